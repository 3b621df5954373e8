//! `senota token`.

use senota_api::{CreateToken, ListTokens, RevokeToken, Token, UpdateToken};
use senota_events::Result;

use crate::app::App;
use crate::cli::TokenCommand;
use crate::terminal::{Screen, joined, local_time, print_json, print_line, print_list};

pub(super) async fn run(app: &App, command: Option<TokenCommand>, json: bool) -> Result<()> {
    let screen = app.screen;
    let tokens = match command.unwrap_or(TokenCommand::List) {
        TokenCommand::List => app.call(ListTokens {}).await?.items,
        TokenCommand::Create { name, level, scope, persona, expires_in } => {
            let new = app
                .call(CreateToken { name, level, scopes: scope, personas: persona, expires_in })
                .await?;
            screen.note(&screen.text("tokens.created", &[("id", new.about.id.as_str())]));
            return if json { print_json(&new) } else { print_line(&new.token) };
        }
        TokenCommand::Set { id, level } => vec![app.call(UpdateToken { id, level }).await?],
        TokenCommand::Revoke { id } => vec![app.call(RevokeToken { id }).await?],
    };
    print_list(screen, "tokens", json, &tokens, |token| row(screen, token))
}

fn row(screen: Screen, token: &Token) -> Vec<String> {
    let all = || screen.text("word.all", &[]);
    let until = match (token.revoked_at, token.expires_at) {
        (Some(_), _) => screen.text("tokens.revoked", &[]),
        (None, end) => end.map(local_time).unwrap_or_default(),
    };
    vec![
        token.id.to_string(),
        token.level.to_string(),
        token.scopes.as_ref().map_or_else(all, joined),
        token.personas.as_ref().map_or_else(all, joined),
        until,
        token.name.clone(),
    ]
}
