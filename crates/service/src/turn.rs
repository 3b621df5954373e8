//! From a ticket to its turn.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_trait::async_trait;
use senota_agent::{Client, Decided, Input, TurnOptions};
use senota_api::{Session, Signal};
use senota_events::{Code, Ending, Error, Live, Participant, PersonaName, Result, Said};
use senota_store::{OpenTicket, TicketKind};

use crate::room::{Room, Running, Visit};
use crate::service::lock;
use crate::work::{Loan, Task, Work, check_active};
use crate::{Service, tools};

/// Runs a ticket's turn, or ends the ticket without one. An error means that the store failed.
pub(crate) async fn run(mut visit: Visit, session: Session, ticket: OpenTicket) -> Result<()> {
    let service = visit.service.clone();
    let restart = || Work::new(Task::Restart, &senota_api::TurnOptions::default());
    let mut work: Work = service.store.work_of(&ticket.id).await?.unwrap_or_else(restart);
    let mut persona = session.persona.clone();
    if let Task::Message(said) = &mut work.task {
        persona = said.to.take().filter(|to| session.personas().any(|name| name == to)).or(persona);
        (said.to, said.ticket) = (persona.clone(), Some(ticket.id.clone()));
    }
    let loan = visit.state.loans.get(&ticket.id).cloned();
    let opened = async {
        check_still_wanted(&service, &session, &ticket, loan.is_some()).await?;
        visit.take_open(persona.as_ref()).await
    };
    let mut open = match opened.await {
        Ok(open) => open,
        Err(error) => return visit.drop_ticket(&ticket.id, error).await,
    };
    let loan = loan.unwrap_or_default();
    let options = match &persona {
        Some(name) => Some(options(&service, &session, name, &open, &ticket, &work, &loan).await),
        None => None,
    };
    let (options, task) = match (options, work.task) {
        (Some(Ok(options)), task) => (options, task),
        (failure, Task::Message(said)) => {
            open.note(*said, failure.and_then(Result::err)).await?;
            visit.state.loans.remove(&ticket.id);
            visit.state.open = Some(open);
            return Ok(());
        }
        (failure, _) => {
            let nobody = || Code::SessionInactive.with("session", &session.id);
            let error = failure.and_then(Result::err).unwrap_or_else(nobody);
            return visit.drop_ticket(&ticket.id, error).await;
        }
    };

    let cancel = service.halting.child_token();
    visit.state.loans.remove(&ticket.id);
    visit.state.running =
        Some(Running { tickets: vec![ticket.id.clone()], cancel: cancel.clone() });
    lock(&service.waiting_turns).remove(&session.id);
    let room = Arc::clone(&visit.room);
    drop(visit);

    let input = input(task, &ticket.author);
    let mut link = Link { service, room, session, ticket, options: &options, visit: None };
    let ended = open.run_turn(input, &options, &mut link, cancel).await;
    let mut visit = link.visit().await?;
    let tickets = visit.state.running.take().map(|running| running.tickets).unwrap_or_default();
    match ended {
        Ok(ending) => {
            visit.state.open = Some(open);
            if ending == Ending::AwaitingApproval {
                let (max_steps, no_stream) = (work.max_steps, work.no_stream);
                let environment = loan.variables;
                let options =
                    senota_api::TurnOptions { yes: false, max_steps, no_stream, environment };
                lock(&link.service.waiting_turns).insert(link.session.id, options);
            }
        }
        Err(error) => {
            // Each is told before a failure to store that ends the runner.
            let mut dropped = Ok(());
            for ticket in &tickets {
                dropped = visit.drop_ticket(ticket, error.clone()).await.and(dropped);
            }
            dropped?;
        }
    }
    Ok(())
}

async fn check_still_wanted(
    service: &Service,
    session: &Session,
    ticket: &OpenTicket,
    has_loan: bool,
) -> Result<()> {
    check_active(session)?;
    match &ticket.author {
        // The persona that waited for this died with the last process.
        Participant::Persona(_) if !has_loan && !ticket.is_scheduled => {
            Err(Code::Interrupted.into())
        }
        Participant::Client(_) => service.reauthenticate(&ticket.author).await.map(drop),
        _ => Ok(()),
    }
}

async fn options(
    service: &Service,
    session: &Session,
    persona: &PersonaName,
    open: &senota_agent::Session,
    ticket: &OpenTicket,
    work: &Work,
    loan: &Loan,
) -> Result<TurnOptions> {
    let variables = match &loan.variables {
        Some(variables) => Some(variables.clone()),
        None if session.workspace.is_some() => service.store.environment(&session.id).await?,
        None => None,
    };
    let settings = service.settings_with(variables.as_ref());
    open.check_workspace(&settings)?;
    let persona = service.store.persona(persona.as_str()).await?;
    let mut options = TurnOptions {
        model: service.model_for(&settings, Some(session), &persona).await?,
        persona,
        tools: Vec::new(),
        environment: match variables {
            Some(lent) => {
                lent.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
            }
            None => settings.environment().variables().to_vec(),
        },
        mode: session.mode.unwrap_or(settings.agent().mode),
        grants_approvals: work.yes,
        max_steps: work.max_steps.unwrap_or(settings.agent().max_steps),
        stream: !work.no_stream,
        ticket: Some(ticket.id.clone()),
        budget: loan.chain.as_ref().map(tools::Chain::tokens),
        settings,
    };
    let is_untrusted = matches!(&work.task, Task::Message(said) if said.untrusted);
    let origin = tools::Origin {
        is_untrusted: is_untrusted || open.transcript().has_untrusted(),
        is_scheduled: ticket.is_scheduled,
    };
    tools::equip(service, session, &mut options, loan, origin).await?;
    Ok(options)
}

fn input(task: Task, author: &Participant) -> Input {
    match task {
        Task::Message(said) => Input::Message(said),
        Task::Resume(decided) => Input::Resume(decided.map(|(call, decision)| Decided {
            call,
            decision,
            client: author.clone(),
        })),
        Task::Regenerate => Input::Regenerate,
        Task::Restart => Input::Restart,
    }
}

/// The running turn's link to its room.
struct Link<'a> {
    service: Service,
    room: Arc<Room>,
    session: Session,
    ticket: OpenTicket,
    options: &'a TurnOptions,
    /// Held from before the turn's end is stored, so that whoever sees that finds the session free.
    visit: Option<Visit>,
}

impl Link<'_> {
    async fn visit(&mut self) -> Result<Visit> {
        match self.visit.take() {
            Some(visit) => Ok(visit),
            None => self.service.visit(&self.room.id).await,
        }
    }

    /// A message joins a turn only if it gains nothing by that, and loses nothing it asked for.
    fn admits(&self, said: &Said, work_yes: bool, now: &Session) -> bool {
        let TurnOptions { persona, model, mode, grants_approvals, .. } = self.options;
        (!said.untrusted || (said.author == self.ticket.author && !self.ticket.is_scheduled))
            && said.to.as_ref() == Some(&persona.name)
            && (*grants_approvals || !work_yes)
            && now.mode.is_none_or(|chosen| chosen == *mode)
            && now.model.as_ref().is_none_or(|chosen| *chosen == model.id.to_string())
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
                && self.admits(&said, yes, &now)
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
