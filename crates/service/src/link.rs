//! A running turn's link to its room: what it shows, what steers it, and how it ends.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;
use senota_agent::{Client, TurnOptions};
use senota_api::{Session, Signal};
use senota_events::{Ending, Error, Live, Participant, Result, Said};
use senota_store::{OpenTicket, TicketKind};

use crate::Service;
use crate::room::{Room, Visit};
use crate::work::{Task, Work};

pub(crate) struct Link<'a> {
    service: Service,
    room: Arc<Room>,
    ticket: &'a OpenTicket,
    options: &'a TurnOptions,
    /// Held from before the turn's end is stored, so that whoever sees that finds the session free.
    visit: Option<Visit>,
}

impl<'a> Link<'a> {
    /// Leaves the room, so that others can come in while the turn runs.
    pub(crate) fn new(visit: Visit, ticket: &'a OpenTicket, options: &'a TurnOptions) -> Self {
        let Visit { service, room, .. } = visit;
        Self { service, room, ticket, options, visit: None }
    }

    pub(crate) async fn visit(&mut self) -> Result<Visit> {
        match self.visit.take() {
            Some(visit) => Ok(visit),
            None => self.service.visit(&self.room.id).await,
        }
    }

    /// A message joins a turn only if it gains nothing by that, and loses nothing it asked for.
    async fn admits(&self, said: &Said, wants_yes: bool, now: &Session) -> bool {
        let TurnOptions { persona, model, mode, grants_approvals, .. } = self.options;
        // What the turn goes on to do, it does with its author's rights and in its author's name.
        let is_own = said.author == self.ticket.author && !self.ticket.is_scheduled;
        (is_own || said.author == Participant::Master)
            && said.to.as_ref() == Some(&persona.name)
            && (*grants_approvals || !wants_yes)
            && now.mode.is_none_or(|chosen| chosen == *mode)
            && now.model.as_ref().is_none_or(|chosen| {
                chosen.parse().is_ok_and(|id| self.options.settings.resolve(&id) == model.id)
            })
            && self.service.reauthenticate(&said.author).await.is_ok()
    }
}

#[async_trait]
impl Client for Link<'_> {
    fn live(&mut self, live: Live<'_>) {
        self.room.feed.show(live);
    }

    fn warn(&mut self, warning: &Error) {
        self.room.feed.signal(Signal::Warning { error: warning.clone() });
    }

    async fn steering(&mut self) -> Result<Vec<Said>> {
        if !self.room.has_steering.swap(false, Ordering::Relaxed) {
            return Ok(Vec::new());
        }
        let mut visit = self.visit().await?;
        let (store, now, mut messages) = (&self.service.store, visit.session().await?, Vec::new());
        for ticket in store.open_tickets(&now.id).await? {
            let state = &mut *visit.state;
            if let Some(running) = &mut state.running
                && ticket.kind == TicketKind::Steering
                && !running.tickets.contains(&ticket.id)
                && let Some(Work { task: Task::Message(said), yes, .. }) =
                    store.work_of(&ticket.id).await?
                && self.admits(&said, yes, &now).await
            {
                state.loans.remove(&ticket.id);
                running.tickets.push(ticket.id.clone());
                messages.push(Said { ticket: Some(ticket.id), ..*said });
            }
        }
        Ok(messages)
    }

    async fn conclude(&mut self, ending: Ending) -> Ending {
        self.visit = self.visit().await.ok();
        match ending {
            Ending::Cancelled if self.service.halting.is_cancelled() => Ending::Interrupted,
            ending => ending,
        }
    }
}
