//! `senota rules`.

use senota_events::{Result, Rule};

use crate::app::App;
use crate::cli::RulesCommand;
use crate::exit::Exit;
use crate::terminal::{Screen, describe, print_json, print_table};

pub(crate) async fn run(app: &App, command: Option<RulesCommand>, json: bool) -> Result<Exit> {
    let screen = app.screen;
    match command.unwrap_or(RulesCommand::List) {
        RulesCommand::List if json => app.store.rules().await?.iter().try_for_each(print_json)?,
        RulesCommand::List => {
            let rows = app.store.rules().await?.iter().map(|rule| row(screen, rule)).collect();
            print_table(screen, "rules", rows)?;
        }
        RulesCommand::Revoke { ids } => {
            for id in ids {
                app.store.revoke_rule(&id).await?;
                screen.note(&screen.text("rule-revoked", &[("rule", &id)]));
            }
        }
    }
    Ok(Exit::Done)
}

fn row(screen: Screen, rule: &Rule) -> Vec<String> {
    let lasts = match &rule.session {
        Some(session) => screen.text("rule-in-session", &[("session", session.as_str())]),
        None => screen.text("rule-always", &[]),
    };
    let crossings: Vec<&str> = rule.crossings.iter().map(Into::into).collect();
    vec![
        rule.id.to_string(),
        lasts,
        rule.workspace.clone().unwrap_or_default(),
        crossings.join(", "),
        describe::coverage(screen, &rule.tool, &rule.coverage),
    ]
}
