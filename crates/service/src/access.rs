//! Who may do what: a route's level and scope first, then the caller's standing in the session.

use jiff::Timestamp;
use senota_api::{Caller, Level, Persona, Route, Session, Token};
use senota_events::{Code, Participant, PersonaName, Result, SessionId};

use crate::Service;

/// A caller's place in one session. Each may do all that the ones before it may.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    /// Reads what was said, through a reference.
    Reader,
    /// Also watches and talks.
    Participant,
    /// Also manages it: its maker, and every admin.
    Owner,
}

/// Checks a caller's level and scope. The server does so before it reads a request's body.
pub fn authorise(caller: &Caller, route: &Route) -> Result<()> {
    require(caller, route.level, route.name)?;
    match (route.scope, &caller.scopes) {
        (Some(scope), Some(scopes)) if !scopes.contains(&scope) => {
            Err(Code::OutOfScope.with("scope", scope))
        }
        _ => Ok(()),
    }
}

pub(crate) fn require(caller: &Caller, level: Level, what: &str) -> Result<()> {
    if caller.level < level {
        return Err(Code::LevelTooLow
            .with("what", what)
            .with("needed", level)
            .with("level", caller.level));
    }
    Ok(())
}

/// Refuses a normal caller who has set any of these fields.
pub(crate) fn only_operator_sets(caller: &Caller, fields: &[(&str, bool)]) -> Result<()> {
    let set = fields.iter().filter(|(_, is_set)| *is_set);
    set.into_iter().try_for_each(|(field, _)| require(caller, Level::Admin, field))
}

pub(crate) fn may_talk_to(caller: &Caller, persona: &PersonaName) -> Result<()> {
    if caller.personas.as_ref().is_some_and(|personas| !personas.contains(persona)) {
        return Err(Code::OutOfScope.with("scope", Participant::Persona(persona.clone())));
    }
    Ok(())
}

/// The one whose sessions a list is confined to, if it is confined.
pub(crate) fn confined_to(caller: &Caller) -> Option<&Participant> {
    (!caller.is_operator()).then_some(&caller.id)
}

pub(crate) fn owns(caller: &Caller, session: &Session) -> bool {
    caller.is_operator() || session.creator == caller.id
}

impl Service {
    /// Whose token this is, unless it is the master token, which the server knows.
    pub async fn authenticate(&self, secret: &str) -> Result<Caller> {
        caller_of(self.store.token_by_secret(secret).await?.ok_or(Code::TokenRejected)?)
    }

    /// The same caller as it is now. Fails if its token has stopped working.
    pub async fn reauthenticate(&self, caller: &Participant) -> Result<Caller> {
        match caller {
            Participant::Client(id) => caller_of(self.store.token(id.as_str()).await?),
            Participant::Master => Ok(Caller::master()),
            Participant::Persona(_) => Err(Code::TokenRejected.into()),
        }
    }

    /// The session that `id` names, if the caller stands at least so high in it.
    pub(crate) async fn session_for(
        &self,
        caller: &Caller,
        id: &str,
        needed: Standing,
    ) -> Result<Session> {
        if caller.is_operator() {
            return self.store.find_session(id).await;
        }
        // Neither a refusal nor the start of an id may tell a normal token which sessions exist.
        let missing = || Code::SessionNotFound.with("session", id);
        let session = self.store.session(&SessionId::parse(id).ok_or_else(missing)?).await?;
        let standing = if owns(caller, &session) {
            Standing::Owner
        } else if session.participants.contains(&caller.id) {
            Standing::Participant
        } else if self.store.is_referenced(&caller.id, &session.id).await? {
            Standing::Reader
        } else {
            return Err(missing());
        };
        match needed {
            _ if standing >= needed => Ok(session),
            Standing::Owner => Err(Code::NotOwner.with("session", id)),
            _ => Err(Code::NotParticipant.with("session", id)),
        }
    }

    /// The id of the session that a list is narrowed to, if it is.
    pub(crate) async fn narrowed_to(
        &self,
        caller: &Caller,
        id: Option<&str>,
    ) -> Result<Option<SessionId>> {
        let Some(id) = id else { return Ok(None) };
        Ok(Some(self.session_for(caller, id, Standing::Reader).await?.id))
    }

    /// The persona of this name, or else the default one, if the caller may talk to it.
    pub(crate) async fn persona_for(&self, caller: &Caller, name: Option<&str>) -> Result<Persona> {
        let persona = self.store.persona(name.unwrap_or(PersonaName::default().as_str())).await?;
        may_talk_to(caller, &persona.name).map(|()| persona)
    }
}

fn caller_of(token: Token) -> Result<Caller> {
    if token.revoked_at.is_some() || token.expires_at.is_some_and(|end| end <= Timestamp::now()) {
        return Err(Code::TokenRejected.into());
    }
    let Token { id, name, level, scopes, personas, .. } = token;
    Ok(Caller { id: Participant::Client(id), name, level: level.into(), scopes, personas })
}
