//! Forking a session at a message.

use async_trait::async_trait;
use senota_agent::Transcript;
use senota_api::{Caller, ForkSession, Session};
use senota_events::{Body, Code, Ending, Event, Participant, Result, Said, SessionId, Setup};

use crate::access::{Standing, only_operator_sets};
use crate::{Perform, Service, visibility};

#[async_trait]
impl Perform for ForkSession {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Session> {
        let origin = service.session_for(caller, &self.id, Standing::Owner).await?;
        only_operator_sets(
            caller,
            &[("Forking a session with a workspace", origin.workspace.is_some())],
        )?;
        let events = service.store.events(&origin.id).await?;
        let at = self.at.unwrap_or(origin.last_seq);
        if !(1..=origin.last_seq).contains(&at) {
            return Err(Code::EventNotFound.with("session", &origin.id).with("seq", at));
        }
        let (kept, is_in_turn) = cut(&events, at);

        let addressed = kept.iter().rev().find_map(|event| match &event.body {
            Body::UserMessage(Said { to, .. }) => to.as_ref(),
            _ => None,
        });
        let mut personas: Vec<_> = origin.personas().cloned().collect();
        personas.sort_by_key(|persona| Some(persona) != addressed);
        let personas = personas.into_iter().map(Participant::Persona);
        let setup = Setup {
            workspace: origin.workspace,
            creator: caller.id.clone(),
            participants: personas.chain([caller.id.clone()]).collect(),
            title: origin.title,
            model: origin.model,
            mode: origin.mode,
            parent: None,
        };
        let mut more = vec![Body::SessionForked { from: origin.id.clone(), setup }];
        more.extend(is_in_turn.then_some(Body::TurnFinished(Ending::Cancelled)));
        let fork = SessionId::generate();
        service.store.fork(&origin.id, kept.len() as u64, &fork, more).await?;
        Ok(visibility::session(caller, service.store.session(&fork).await?))
    }
}

/// The events to keep, and whether they end within a turn.
///
/// No call is ever parted from its outcome: the cut moves on to where all have one, or back if
/// there is no such place yet.
fn cut(events: &[Event], at: u64) -> (&[Event], bool) {
    let (mut transcript, mut cut) = (Transcript::default(), (&events[..0], false));
    for (index, event) in events.iter().enumerate() {
        transcript.apply(&event.body);
        if transcript.has_open_attempt() {
            continue;
        }
        cut = (&events[..=index], transcript.is_in_turn());
        let next = events.get(index + 1).map(|next| &next.body);
        if event.seq >= at && !matches!(next, Some(Body::TurnFinished(_))) {
            break;
        }
    }
    cut
}
