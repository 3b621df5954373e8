//! Cancelling, resuming and repeating turns, and the approvals that they stop for.

use async_trait::async_trait;
use senota_api::{
    Caller, CancelTurn, DecideApproval, Level, ListRules, Page, Regenerate, ResumeTurn, RevokeRule,
    Session, Status, Ticket, TurnOptions, Verdict,
};
use senota_events::{Body, Code, Crossing, Decision, Result, Rule, TicketId};
use senota_store::{OpenTicket, TicketKind};

use super::check_size;
use crate::access::{Standing, owns, require};
use crate::room::Visit;
use crate::service::lock;
use crate::work::{Loan, Task, Work};
use crate::{Perform, Service};

const LONGEST_REASON_KB: usize = 16;

#[async_trait]
impl Perform for CancelTurn {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<()> {
        let needed = if self.ticket.is_some() { Standing::Participant } else { Standing::Owner };
        let (mut visit, session) = service.enter(caller, &self.id, needed).await?;
        let mut tickets = service.store.open_tickets(&session.id).await?;
        let mut stops_waiting = session.status == Status::AwaitingApproval;
        if let Some(id) = &self.ticket {
            let named = service.store.ticket(&session.id, id).await?;
            if named.author != caller.id && !owns(caller, &session) {
                return Err(Code::NotOwner.with("session", &session.id));
            }
            tickets.retain(|ticket| ticket.id == named.id);
            stops_waiting &= tickets.iter().any(OpenTicket::is_waiting);
        }
        // One that waits ends with its turn, below.
        stops_waiting &= visit.state.running.is_none();
        tickets.retain(|ticket| !(stops_waiting && ticket.is_waiting()));
        let tickets: Vec<_> = tickets.into_iter().map(|ticket| ticket.id).collect();
        if tickets.is_empty() && !stops_waiting {
            return Err(Code::NothingToCancel.with("session", &session.id));
        }
        let running = visit.cancel(&tickets).await?;
        if stops_waiting {
            visit.cancel_waiting_turn().await?;
        }
        match running {
            Some(ticket) => visit.leave_with(caller, &ticket, true).await.map(drop),
            None => Ok(()),
        }
    }
}

impl Visit {
    /// Drops those of `tickets` that are queued, and stops the turn of any that runs. Returns a
    /// ticket that ends with that turn.
    pub(crate) async fn cancel(&mut self, tickets: &[TicketId]) -> Result<Option<TicketId>> {
        let mut stopped = None;
        for ticket in tickets {
            match self.state.running.as_ref().filter(|running| running.tickets.contains(ticket)) {
                Some(running) => {
                    running.cancel.cancel();
                    stopped = running.tickets.last().cloned();
                }
                None => self.drop_ticket(ticket, Code::Cancelled.into()).await?,
            }
        }
        self.room.wake.notify_one();
        Ok(stopped)
    }

    /// Ends the turn that waits for an approval, and lets what is queued behind it run.
    pub(crate) async fn cancel_waiting_turn(&mut self) -> Result<()> {
        let mut open = self.take_open(None).await?;
        open.cancel_waiting_turn().await?;
        self.state.open = Some(open);
        lock(&self.service.waiting_turns).remove(&self.room.id);
        self.room.wake.notify_one();
        Ok(())
    }

    /// Queues the rest of the turn that waits, with an answer to `call` or without one.
    async fn resume(
        mut self,
        caller: &Caller,
        session: &Session,
        answer: Option<(&str, Decision)>,
        options: Option<TurnOptions>,
        wait: bool,
    ) -> Result<Ticket> {
        let store = self.service.store.clone();
        let not_waiting = || Code::ApprovalNotFound.with("session", &session.id);
        let Some(Body::ApprovalRequested(request)) =
            store.waiting_approval(&session.id).await?.map(|event| event.body)
        else {
            return Err(not_waiting());
        };
        // Of two clients that decide at once, the first wins and the second is told.
        let is_decided = (store.open_tickets(&session.id).await?.iter())
            .any(|ticket| ticket.kind == TicketKind::Resume && ticket.is_queued());
        let is_other_call = answer.as_ref().is_some_and(|(call, _)| *call != request.call.as_str());
        if is_decided || is_other_call || self.state.running.is_some() {
            return Err(not_waiting());
        }

        let allows =
            answer.as_ref().is_some_and(|(_, decision)| !matches!(decision, Decision::Deny { .. }));
        if allows && request.crossings.contains(&Crossing::Host) {
            // There, a command could read the master token.
            require(caller, Level::Master, "Running a command on the host")?;
        }
        let earlier = lock(&self.service.waiting_turns).get(&session.id).cloned();
        let (earlier, Loan { variables, chain }) = earlier.unwrap_or_default();
        let options = options.unwrap_or(TurnOptions { environment: variables, ..earlier });
        let persona = store.last_speaker(&session.id).await?;
        let redactor = self.check_turn(caller, session, persona.as_ref(), &options).await?;
        let decided = answer.map(|(_, mut decision)| {
            if let Decision::Deny { reason: Some(reason) } = &mut decision {
                *reason = redactor.text(reason);
            }
            (request.call, decision)
        });
        let ticket = Work::new(Task::Resume(decided), &options).ticket(&session.id, &caller.id);
        self.accept(session, &ticket, Loan { chain, ..Loan::of(options) }).await?;
        self.leave_with(caller, &ticket.id, wait).await
    }
}

#[async_trait]
impl Perform for ResumeTurn {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Ticket> {
        let (visit, session) = service.enter(caller, &self.id, Standing::Owner).await?;
        visit.resume(caller, &session, None, self.options, self.wait).await
    }
}

#[async_trait]
impl Perform for DecideApproval {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Ticket> {
        let reason = self.reason.filter(|reason| !reason.trim().is_empty());
        check_size("reason", reason.as_deref().unwrap_or_default(), LONGEST_REASON_KB)?;
        let decision = match self.decision {
            Verdict::Once => Decision::Once,
            Verdict::Session => Decision::Session,
            Verdict::Always => Decision::Always,
            Verdict::Deny => Decision::Deny { reason },
        };
        let (visit, session) = service.enter(caller, &self.id, Standing::Owner).await?;
        visit.resume(caller, &session, Some((&self.call, decision)), self.options, self.wait).await
    }
}

#[async_trait]
impl Perform for Regenerate {
    async fn perform(mut self, service: &Service, caller: &Caller) -> Result<Ticket> {
        service.check_options(caller, &mut self.options)?;
        let (mut visit, session) = service.enter(caller, &self.id, Standing::Owner).await?;
        visit.check_idle(&session)?;
        let persona = service.store.last_speaker(&session.id).await?;
        let persona = persona.as_ref();
        visit.check_turn(caller, &session, persona, &self.options).await?;
        if persona.is_none() || !visit.open(persona).await?.transcript().can_answer_again() {
            return Err(Code::NothingToRegenerate.with("session", &session.id));
        }
        let ticket = Work::new(Task::Regenerate, &self.options).ticket(&session.id, &caller.id);
        let loan = Loan::of(self.options);
        visit.accept(&session, &ticket, loan).await?;
        visit.leave_with(caller, &ticket.id, self.wait).await
    }
}

#[async_trait]
impl Perform for ListRules {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Page<Rule>> {
        service.store.rules().await.map(Page::whole)
    }
}

#[async_trait]
impl Perform for RevokeRule {
    async fn perform(self, service: &Service, _: &Caller) -> Result<()> {
        service.store.revoke_rule(&self.id).await
    }
}
