//! From a ticket to its turn.

use senota_agent::{Decided, Input, TurnOptions};
use senota_api::{Caller, Session};
use senota_events::{Code, Ending, Participant, PersonaName, Result};
use senota_store::OpenTicket;

use crate::Service;
use crate::access::{Standing, may_talk_to};
use crate::addressing::{check_present, speaker};
use crate::link::Link;
use crate::room::{Running, Visit};
use crate::service::lock;
use crate::tools::{self, Chain, Origin};
use crate::work::{Loan, Task, Work, check_active};

/// A ticket that is about to get its turn.
struct Job {
    ticket: OpenTicket,
    /// The tickets of the turn that it goes on with, the first of which started that.
    waiting: Vec<OpenTicket>,
    work: Work,
    loan: Loan,
    persona: Option<PersonaName>,
}

/// Runs a ticket's turn, or ends the ticket without one. An error means that the store failed.
pub(crate) async fn run(mut visit: Visit, session: Session, ticket: OpenTicket) -> Result<()> {
    let (service, id) = (visit.service.clone(), ticket.id.clone());
    let opened = async {
        let job =
            Job::read(&service, &session, ticket, visit.state.loans.get(&id).cloned()).await?;
        Ok((visit.take_open(job.persona.as_ref()).await?, job))
    };
    let (mut open, mut job) = match opened.await {
        Ok(opened) => opened,
        Err(error) => return visit.drop_ticket(&id, error).await,
    };
    visit.state.loans.remove(&id);
    let options = match (job.options(&service, &session, &open).await, job.work.task) {
        (Ok(Some(options)), task) => {
            job.work.task = task;
            options
        }
        (failure, Task::Message(said)) => {
            open.note(*said, failure.err()).await?;
            visit.state.open = Some(open);
            return Ok(());
        }
        (failure, _) => {
            let nobody = || Code::SessionInactive.with("session", &session.id);
            return visit.drop_ticket(&id, failure.err().unwrap_or_else(nobody)).await;
        }
    };

    let Job { ticket, waiting, work: Work { task, max_steps, no_stream, .. }, loan, .. } = job;
    let cancel = service.halting.child_token();
    let tickets = waiting.into_iter().map(|ticket| ticket.id).chain([id]).collect();
    visit.state.running = Some(Running { tickets, cancel: cancel.clone() });
    lock(&service.waiting_turns).remove(&session.id);
    let mut link = Link::new(visit, &ticket, &options);
    let ended =
        open.run_turn(input(task, &ticket.author), &options, &mut link, cancel.clone()).await;

    let mut visit = link.visit().await?;
    let tickets = visit.state.running.take().map(|running| running.tickets).unwrap_or_default();
    let was_cancelled = cancel.is_cancelled() && !service.halting.is_cancelled();
    match ended {
        Ok(ending) => {
            visit.state.open = Some(open);
            if ending == Ending::AwaitingApproval {
                // The request to cancel came just as the turn stopped to ask.
                if was_cancelled {
                    return visit.cancel_waiting_turn().await;
                }
                let options =
                    senota_api::TurnOptions { max_steps, no_stream, ..Default::default() };
                lock(&service.waiting_turns).insert(session.id, (options, loan));
            }
            Ok(())
        }
        Err(error) => {
            // Each is told before a failure to store that ends the runner.
            let mut dropped = Ok(());
            for ticket in &tickets {
                dropped = visit.drop_ticket(ticket, error.clone()).await.and(dropped);
            }
            dropped
        }
    }
}

impl Job {
    /// Fails if the ticket is no longer wanted, or its author may no longer ask for it.
    async fn read(
        service: &Service,
        session: &Session,
        ticket: OpenTicket,
        loan: Option<Loan>,
    ) -> Result<Self> {
        check_active(session)?;
        let store = &service.store;
        let restart = || Work::new(Task::Restart, &senota_api::TurnOptions::default());
        let mut work: Work = store.work_of(&ticket.id).await?.unwrap_or_else(restart);
        let persona = match &mut work.task {
            Task::Message(said) => {
                said.to = said.to.take().or(session.persona.clone());
                said.ticket = Some(ticket.id.clone());
                said.to.clone()
            }
            _ => store.last_speaker(&session.id).await?,
        };
        let mut waiting = Vec::new();
        if matches!(work.task, Task::Resume(_)) {
            waiting = store.open_tickets(&session.id).await?;
            waiting.retain(OpenTicket::is_waiting);
        }
        let loan = match (&ticket.author, loan) {
            // The persona that waited for this died with the last process.
            (Participant::Persona(_), None) => return Err(Code::Interrupted.into()),
            (_, loan) => loan.unwrap_or_default(),
        };
        let mut job = Self { ticket, waiting, work, loan, persona };
        if job.ticket.author.persona().is_none() {
            let author = service.reauthenticate(&job.ticket.author).await?;
            service.session_for(&author, session.id.as_str(), Standing::Participant).await?;
            job.hold_to(&author, session)?;
        }
        Ok(job)
    }

    /// Holds the work to what its author may do now, which may be less than when it was accepted.
    fn hold_to(&mut self, author: &Caller, session: &Session) -> Result<()> {
        self.persona.iter().try_for_each(|persona| may_talk_to(author, persona))?;
        if author.is_operator() {
            return Ok(());
        }
        self.work.yes = false;
        match &mut self.work.task {
            Task::Message(said) => {
                (said.untrusted, said.speaker) = (true, speaker(author, session));
            }
            Task::Resume(_) => return Err(Code::NotOwner.with("session", &session.id)),
            Task::Regenerate | Task::Restart => {}
        }
        Ok(())
    }

    /// `None` if the session has no persona to run a turn.
    async fn options(
        &mut self,
        service: &Service,
        session: &Session,
        open: &senota_agent::Session,
    ) -> Result<Option<TurnOptions>> {
        let Some(persona) = &self.persona else { return Ok(None) };
        check_present(session, persona)?;
        let variables = match &self.loan.variables {
            Some(variables) => Some(variables.clone()),
            None if session.workspace.is_some() => service.store.environment(&session.id).await?,
            None => None,
        };
        let settings = service.settings_with(variables.as_ref());
        open.check_workspace(&settings)?;
        let persona = service.store.persona(persona.as_str()).await?;
        let first = self.waiting.first().unwrap_or(&self.ticket);
        let chain = if let Some(chain) = &self.loan.chain {
            chain.clone()
        } else {
            let goes_on = matches!(self.work.task, Task::Resume(_) | Task::Restart);
            let tab = service.tab(&session.id, first, goes_on).await?;
            self.loan.chain.insert(Chain::new(settings.delegation(), session, tab)).clone()
        };
        let model = service.model_for(&settings, Some(session), &persona).await?;
        let place = Some((session.id.clone(), persona.name.clone()));
        let mut options = TurnOptions {
            terms: service.terms(&settings, &model, chain.tab.clone(), place)?,
            model,
            persona,
            tools: Vec::new(),
            environment: match variables {
                Some(lent) => {
                    lent.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
                }
                None => settings.environment().variables().to_vec(),
            },
            mode: session.mode.unwrap_or(settings.agent().mode),
            grants_approvals: self.work.yes,
            // Master's answer to one approval does not make the rest of another's turn master's.
            may_reach_host: [first, &self.ticket]
                .iter()
                .all(|ticket| ticket.author == Participant::Master),
            max_steps: self.work.max_steps.unwrap_or(settings.agent().max_steps),
            stream: !self.work.no_stream,
            ticket: Some(self.ticket.id.clone()),
            budget: chain.budget(),
            settings,
        };
        let is_untrusted = matches!(&self.work.task, Task::Message(said) if said.untrusted);
        let origin = Origin {
            sponsor: first.author.clone(),
            is_scheduled: first.is_scheduled,
            is_untrusted: (is_untrusted || open.transcript().has_untrusted()).into(),
            variables: self.loan.variables.clone(),
            chain,
        };
        tools::equip(service, session, &mut options, origin);
        Ok(Some(options))
    }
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
