//! `senota rules`.

use senota_api::{ListRules, RevokeRule};
use senota_events::{Result, Rule};

use crate::app::App;
use crate::cli::RulesCommand;
use crate::terminal::{Screen, describe, print_list};

pub(super) async fn run(app: &App, command: Option<RulesCommand>, json: bool) -> Result<()> {
    let screen = app.screen;
    let Some(RulesCommand::Revoke { ids }) = command else {
        return print_list(screen, "rules", json, &app.call(ListRules {}).await?.items, |rule| {
            row(screen, rule)
        });
    };
    for id in ids {
        app.call(RevokeRule { id: id.clone() }).await?;
        screen.note(&screen.text("rule-revoked", &[("rule", &id)]));
    }
    Ok(())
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
        rule.persona.to_string(),
        crossings.join(", "),
        describe::coverage(screen, &rule.tool, &rule.coverage),
    ]
}
