//! Tokens.

use async_trait::async_trait;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use senota_api::{
    Caller, CreateToken, GetCaller, ListTokens, NewToken, Page, RevokeToken, Token, TokenLevel,
    UpdateToken,
};
use senota_events::{Participant, Result, TokenId};

use super::label;
use crate::{Perform, Service, when};

#[async_trait]
impl Perform for GetCaller {
    async fn perform(self, _: &Service, caller: &Caller) -> Result<Caller> {
        Ok(caller.clone())
    }
}

#[async_trait]
impl Perform for ListTokens {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Page<Token>> {
        service.store.tokens().await.map(Page::whole)
    }
}

#[async_trait]
impl Perform for CreateToken {
    async fn perform(self, service: &Service, _: &Caller) -> Result<NewToken> {
        let mut personas = self.personas.as_ref().map(|_| Vec::new());
        for name in self.personas.iter().flatten() {
            personas.get_or_insert_default().push(service.store.persona(name).await?.name);
        }
        let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
        let token = Token {
            id: TokenId::generate(),
            name: label("name", &self.name, 80)?,
            level: self.level,
            scopes: self.scopes,
            personas,
            created_at: now.timestamp(),
            expires_at: self.expires_in.map(|delay| when::after(&delay, &now)).transpose()?,
            revoked_at: None,
        };
        let secret = senota_config::random_token();
        service.store.add_token(&token, &secret).await?;
        Ok(NewToken { token: secret, about: service.store.token(token.id.as_str()).await? })
    }
}

#[async_trait]
impl Perform for UpdateToken {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Token> {
        let token = service.store.find_token(&self.id).await?;
        service.store.set_token_level(&token, self.level).await?;
        service.access_changed.send_replace(());
        if (token.level, self.level) == (TokenLevel::Admin, TokenLevel::Normal) {
            service.cut_short(&token.id).await?;
        }
        service.store.token(token.id.as_str()).await
    }
}

#[async_trait]
impl Perform for RevokeToken {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Token> {
        let id = service.store.find_token(&self.id).await?.id;
        service.store.revoke_token(&id).await?;
        service.access_changed.send_replace(());
        service.cut_short(&id).await?;
        service.store.token(id.as_str()).await
    }
}

impl Service {
    /// Ends what a token began with rights that it no longer has.
    async fn cut_short(&self, token: &TokenId) -> Result<()> {
        let author = Participant::Client(token.clone());
        for (session, ticket) in self.store.running_tickets_of(&author).await? {
            let visit = self.visit(&session).await?;
            let running = visit.state.running.iter();
            running
                .filter(|turn| turn.tickets.contains(&ticket))
                .for_each(|turn| turn.cancel.cancel());
        }
        Ok(())
    }
}
