//! Accepting work into a session's queue, and waiting for its end.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use senota_api::{Caller, Session, Signal, Ticket, TicketState, TurnOptions, Variables};
use senota_config::Redactor;
use senota_events::{
    AttemptId, Code, Decision, Error, Participant, PersonaName, Result, Said, SessionId, TicketId,
};
use senota_store::{NewTicket, TicketKind};
use serde::{Deserialize, Serialize};

use crate::access::{may_talk_to, only_operator_sets};
use crate::room::Visit;
use crate::tools::Chain;
use crate::{Service, visibility};

const MOST_QUEUED: u32 = 100;

/// What a ticket asks for. It is stored as JSON, so add fields with defaults and rename nothing.
#[derive(Serialize, Deserialize)]
pub(crate) struct Work {
    pub task: Task,
    pub yes: bool,
    pub max_steps: Option<NonZeroU32>,
    pub no_stream: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    Message(Box<Said>),
    Resume(Option<(AttemptId, Decision)>),
    Regenerate,
    Restart,
}

/// What comes with a ticket and is never stored.
#[derive(Clone, Default)]
pub(crate) struct Loan {
    /// The variables of its sender's shell, keys among them.
    pub variables: Option<Variables>,
    /// The bounds that its turn shares with others.
    pub chain: Option<Chain>,
}

impl Loan {
    pub(crate) fn of(options: TurnOptions) -> Self {
        Self { variables: options.environment, chain: None }
    }
}

impl Work {
    pub(crate) fn new(task: Task, options: &TurnOptions) -> Self {
        let TurnOptions { yes, max_steps, no_stream, .. } = *options;
        Self { task, yes, max_steps, no_stream }
    }

    pub(crate) fn ticket(&self, session: &SessionId, author: &Participant) -> NewTicket {
        NewTicket {
            id: TicketId::generate(),
            session: session.clone(),
            author: author.clone(),
            kind: match self.task {
                Task::Message(_) => TicketKind::Message,
                Task::Resume(_) => TicketKind::Resume,
                Task::Regenerate => TicketKind::Regenerate,
                Task::Restart => TicketKind::Restart,
            },
            work: serde_json::to_string(self).expect("work is plain data"),
            key: None,
            may_overtake: false,
        }
    }
}

/// Fails unless the session takes messages.
pub(crate) fn check_active(session: &Session) -> Result<()> {
    if session.archived_at.is_some() {
        return Err(Code::SessionArchived.with("session", &session.id));
    }
    if session.participants.is_empty() {
        return Err(Code::SessionInactive.with("session", &session.id));
    }
    Ok(())
}

impl Service {
    /// Refuses what a normal caller may not ask of a turn, and holds it to the settings' limit.
    pub(crate) fn check_options(&self, caller: &Caller, options: &mut TurnOptions) -> Result<()> {
        let lends = options.environment.is_some();
        only_operator_sets(
            caller,
            &[("options.yes", options.yes), ("options.environment", lends)],
        )?;
        if !caller.is_operator() {
            let most = self.settings().agent().max_steps;
            options.max_steps = options.max_steps.map(|steps| steps.min(most));
        }
        Ok(())
    }

    /// The ticket as it is now, or once it has ended.
    pub(crate) async fn ticket_for(
        &self,
        caller: &Caller,
        session: &SessionId,
        id: &TicketId,
        wait: bool,
    ) -> Result<Ticket> {
        let ticket = if wait {
            self.ticket_when_done(session, id).await?
        } else {
            self.store.ticket(session, id.as_str()).await?
        };
        Ok(visibility::ticket(caller, ticket))
    }

    pub(crate) async fn ticket_when_done(
        &self,
        session: &SessionId,
        id: &TicketId,
    ) -> Result<Ticket> {
        let feed = self.rooms.feed(session);
        let mut settled = feed.settled.subscribe();
        loop {
            let is_closed = self.closed.is_cancelled();
            let ticket = self.store.ticket(session, id.as_str()).await?;
            if ticket.state == TicketState::Done {
                return Ok(ticket);
            }
            if let Some(error) = feed.why_dropped(id) {
                return Ok(Ticket { state: TicketState::Done, error: Some(error), ..ticket });
            }
            if is_closed {
                return Err(Code::DaemonStopping.into());
            }
            let changed = tokio::time::timeout(self.patience(), settled.changed());
            self.closed.run_until_cancelled(changed).await;
        }
    }
}

impl Visit {
    /// Checks that a turn of `persona` could start, so that its sender hears at once if not.
    /// Returns what keeps that turn's secrets out of text.
    pub(crate) async fn check_turn(
        &mut self,
        caller: &Caller,
        session: &Session,
        persona: Option<&PersonaName>,
        options: &TurnOptions,
    ) -> Result<Redactor> {
        check_active(session)?;
        let service = self.service.clone();
        let settings = service.settings_with(options.environment.as_ref());
        let Some(name) = persona else { return Ok(settings.redactor("")) };
        may_talk_to(caller, name)?;
        let persona = service.store.persona(name.as_str()).await?;
        let check = async {
            let model = service.model_for(&settings, Some(session), &persona).await?;
            if self.state.running.is_none() {
                self.open(Some(name)).await?.check_workspace(&settings)?;
            }
            Ok(settings.redactor(&model.id.provider))
        };
        check.await.map_err(|error| visibility::failure(caller, error))
    }

    /// Stores a ticket, and sees to it that it is taken up.
    pub(crate) async fn accept(
        &mut self,
        session: &Session,
        ticket: &NewTicket,
        loan: Loan,
    ) -> Result<()> {
        if self.service.is_stopping() {
            return Err(Code::DaemonStopping.into());
        }
        // A queue that is full behind an approval must not keep out the answer to that.
        if session.queued >= MOST_QUEUED && ticket.kind != TicketKind::Resume {
            return Err(Code::QueueFull.with("session", &session.id).with("limit", MOST_QUEUED));
        }
        // Master's later turns get these too, and its commands may run on the host.
        let is_kept = session.workspace.is_some() && ticket.author == Participant::Master;
        if let Some(variables) = loan.variables.as_ref().filter(|_| is_kept) {
            self.service.store.set_environment(&session.id, &storable(variables)).await?;
        }
        self.service.store.add_ticket(ticket).await?;
        self.take_up(ticket, loan);
        Ok(())
    }

    /// Sees to it that a stored ticket is taken up.
    pub(crate) fn take_up(&mut self, ticket: &NewTicket, loan: Loan) {
        self.state.loans.insert(ticket.id.clone(), loan);
        self.room.has_steering.fetch_or(ticket.kind == TicketKind::Steering, Ordering::Relaxed);
        self.kick();
    }

    /// Ends a ticket that will get no turn. Those who wait are told even if the store fails.
    pub(crate) async fn drop_ticket(&mut self, ticket: &TicketId, error: Error) -> Result<()> {
        self.state.loans.remove(ticket);
        let dropped = self.service.store.drop_ticket(ticket, &error).await;
        self.room.feed.signal(Signal::TicketDropped { ticket: ticket.clone(), error });
        dropped
    }

    /// Leaves the room, and says how the ticket is now or once it has ended.
    pub(crate) async fn leave_with(
        self,
        caller: &Caller,
        ticket: &TicketId,
        wait: bool,
    ) -> Result<Ticket> {
        let (service, session, feed) =
            (self.service.clone(), self.room.id.clone(), Arc::clone(&self.room.feed));
        drop(self);
        let ticket = service.ticket_for(caller, &session, ticket, wait).await;
        drop(feed);
        ticket
    }
}

/// What commands may be given of a shell's variables, less any proxy with a password.
fn storable(variables: &Variables) -> Variables {
    let all = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
    let lendable = senota_sandbox::lendable_variables(all).into_iter();
    lendable
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .filter(|(name, value)| {
            !(name.to_ascii_lowercase().ends_with("proxy") && value.contains('@'))
        })
        .collect()
}
