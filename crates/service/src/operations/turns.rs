//! Cancelling, resuming and repeating turns, and the approvals that they stop for.

use async_trait::async_trait;
use senota_api::{
    Caller, CancelTurn, DecideApproval, ListRules, Page, Regenerate, ResumeTurn, RevokeRule,
    Session, Status, Ticket, TicketState, TurnOptions, Verdict,
};
use senota_events::{Body, Code, Decision, Ending, Result, Rule, TicketId};
use senota_store::TicketKind;

use super::check_size;
use crate::access::{Standing, owns};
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
        let mut tickets: Vec<TicketId> = Vec::new();
        let mut stops_waiting = session.status == Status::AwaitingApproval;
        if let Some(id) = &self.ticket {
            let ticket = service.store.ticket(&session.id, id).await?;
            if ticket.author != caller.id && !owns(caller, &session) {
                return Err(Code::NotOwner.with("session", &session.id));
            }
            stops_waiting &= ticket.ending == Some(Ending::AwaitingApproval);
            tickets.extend((ticket.state != TicketState::Done).then_some(ticket.id));
        } else {
            let open = service.store.open_tickets(&session.id).await?;
            tickets.extend(open.into_iter().map(|ticket| ticket.id));
        }
        if tickets.is_empty() && !stops_waiting {
            return Err(Code::NothingToCancel.with("session", &session.id));
        }
        let running = visit.cancel(&tickets).await?;
        if stops_waiting && visit.state.running.is_none() {
            visit.cancel_waiting_turn().await?;
        }
        match running {
            Some(ticket) => visit.leave_with(caller, &ticket, true).await.map(drop),
            None => Ok(()),
        }
    }
}

impl Visit {
    /// Drops those of `tickets` that are queued, and stops the turn of any that runs. Returns that.
    pub(crate) async fn cancel(&mut self, tickets: &[TicketId]) -> Result<Option<TicketId>> {
        let mut stopped = None;
        for ticket in tickets {
            match self.state.running.as_ref().filter(|running| running.tickets.contains(ticket)) {
                Some(running) => {
                    running.cancel.cancel();
                    stopped = Some(ticket.clone());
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
            .any(|ticket| ticket.kind == TicketKind::Resume);
        let is_other_call = answer.as_ref().is_some_and(|(call, _)| *call != request.call.as_str());
        if is_decided || is_other_call || self.state.running.is_some() {
            return Err(not_waiting());
        }

        let earlier =
            lock(&self.service.waiting_turns).get(&session.id).cloned().unwrap_or_default();
        let options = options.unwrap_or(earlier);
        let redactor = self.check_turn(caller, session, session.persona.as_ref(), &options).await?;
        let decided = answer.map(|(_, mut decision)| {
            if let Decision::Deny { reason: Some(reason) } = &mut decision {
                *reason = redactor.text(reason);
            }
            (request.call, decision)
        });
        let ticket = Work::new(Task::Resume(decided), &options).ticket(&session.id, &caller.id);
        self.accept(session, &ticket, Loan { variables: options.environment, chain: None }).await?;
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
        let persona = session.persona.as_ref();
        visit.check_turn(caller, &session, persona, &self.options).await?;
        if persona.is_none() || !visit.open(persona).await?.transcript().can_answer_again() {
            return Err(Code::NothingToRegenerate.with("session", &session.id));
        }
        let ticket = Work::new(Task::Regenerate, &self.options).ticket(&session.id, &caller.id);
        let loan = Loan { variables: self.options.environment, chain: None };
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
