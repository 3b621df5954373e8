//! The task that works through one session's queue, a turn at a time.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use senota_api::{Session, Status};
use senota_events::{Code, Error, Event, Result};
use senota_store::{OpenTicket, TicketKind};
use tokio::sync::OwnedSemaphorePermit;

use crate::room::{Room, Visit};
use crate::{Role, Service, turn};

/// How long a schedule or a guest waits for an approval to be decided before it takes the session.
const APPROVAL_GRACE: SignedDuration = SignedDuration::from_mins(5);
/// How long an idle session stays open: longer if it has a sandbox, with caches and a `/tmp`.
const KEPT_OPEN: Duration = Duration::from_secs(30);
const KEPT_OPEN_WITH_WORKSPACE: Duration = Duration::from_mins(10);

enum Choice {
    Run(OpenTicket),
    /// All that is queued waits behind an approval, at most for so long.
    Wait(Option<Duration>),
    Idle,
}

pub(crate) fn start(service: &Service, room: Arc<Room>) {
    let mut runner = Runner { service: service.clone(), room, permit: None, has_lingered: false };
    service.tasks.spawn(async move {
        let Runner { service, room, .. } = &runner;
        let (service, room) = (service.clone(), Arc::clone(room));
        // On a task of its own, so that even a panic leaves the session usable.
        let ran = tokio::spawn(async move { runner.run().await }).await;
        if let Err(error) = ran.unwrap_or_else(|panic| Err(Code::Internal.with("cause", panic))) {
            give_up(&service, &room, error).await;
        }
    });
}

/// Tells whoever waits. What is still queued is taken up again by the daemon's next round.
async fn give_up(service: &Service, room: &Room, error: Error) {
    if service.role == Role::Daemon && error.code() != Code::SessionNotFound {
        service.host.report(&error);
    }
    let Ok(mut visit) = service.visit(&room.id).await else { return };
    let running = visit.state.running.take().into_iter().flat_map(|running| running.tickets);
    for ticket in running.chain(std::mem::take(&mut visit.state.loans).into_keys()) {
        let _ = visit.drop_ticket(&ticket, error.clone()).await;
    }
    (visit.state.open, visit.state.has_runner) = (None, false);
}

struct Runner {
    service: Service,
    room: Arc<Room>,
    /// The right to run a scheduled turn.
    permit: Option<OwnedSemaphorePermit>,
    has_lingered: bool,
}

impl Runner {
    async fn run(&mut self) -> Result<()> {
        loop {
            let mut visit = self.service.visit(&self.room.id).await?;
            // A command stays only for what it accepted itself, and what is ahead of that.
            let is_wanted = self.service.role == Role::Daemon || !visit.state.loans.is_empty();
            if self.service.is_stopping() {
                visit.state.has_runner = false;
                return Ok(());
            }
            if !is_wanted {
                self.wait(visit, None).await;
                continue;
            }
            let mut session = visit.session().await?;
            visit.recover(&mut session).await?;
            let permit = self.permit.take();
            match self.choose(&session).await? {
                Choice::Run(ticket) if ticket.is_scheduled && permit.is_none() => {
                    drop(visit);
                    self.wait_for_permit().await;
                }
                Choice::Run(ticket) => {
                    self.has_lingered = false;
                    let _permit = permit.filter(|_| ticket.is_scheduled);
                    turn::run(visit, session, ticket).await?;
                }
                Choice::Wait(time) => _ = self.wait(visit, time).await,
                Choice::Idle => {
                    if !self.linger(visit, &session).await {
                        return Ok(());
                    }
                }
            }
        }
    }

    async fn choose(&self, session: &Session) -> Result<Choice> {
        if session.queued == 0 {
            return Ok(Choice::Idle);
        }
        let store = &self.service.store;
        let mut tickets = store.open_tickets(&session.id).await?;
        tickets.retain(OpenTicket::is_queued);
        // The rest of a turn comes before whatever would part it from its start.
        tickets
            .sort_by_key(|ticket| !matches!(ticket.kind, TicketKind::Resume | TicketKind::Restart));
        let approval = match session.status {
            Status::AwaitingApproval => store.waiting_approval(&session.id).await?,
            _ => None,
        };
        Ok(match approval {
            Some(approval) => behind(&approval, &tickets),
            None => tickets.into_iter().next().map_or(Choice::Idle, Choice::Run),
        })
    }

    /// Keeps the session open for a while, in case more comes. False once that is over.
    async fn linger(&mut self, mut visit: Visit, session: &Session) -> bool {
        let is_over = self.has_lingered && self.room.feed.changed.receiver_count() == 0;
        let service = self.service.clone();
        // Its terminals would end with it.
        if visit.state.open.as_ref().is_some_and(senota_agent::Session::has_running_terminal) {
            self.wait(visit, Some(KEPT_OPEN)).await;
            return true;
        }
        let (Ok(_slot), false) = (service.idle_sessions.try_acquire(), is_over) else {
            visit.state.has_runner = false;
            return false;
        };
        visit.state.loans.clear();
        let time = if session.workspace.is_some() { KEPT_OPEN_WITH_WORKSPACE } else { KEPT_OPEN };
        self.has_lingered = !self.wait(visit, Some(time)).await;
        true
    }

    /// Whether it was woken before the time was up.
    async fn wait(&self, visit: Visit, time: Option<Duration>) -> bool {
        drop(visit);
        let woken = self.service.draining.run_until_cancelled(self.room.wake.notified());
        tokio::time::timeout(time.unwrap_or(Duration::MAX), woken).await.is_ok()
    }

    async fn wait_for_permit(&mut self) {
        tokio::select! {
            biased;
            permit = Arc::clone(&self.service.scheduled_turns).acquire_owned() => {
                self.permit = permit.ok();
            }
            () = self.room.wake.notified() => {}
            () = self.service.draining.cancelled() => {}
        }
    }
}

/// Only a decision gets past an approval at once, or a new message from whoever could cancel it.
fn behind(approval: &Event, queue: &[OpenTicket]) -> Choice {
    let passes = |ticket: &OpenTicket| {
        ticket.kind == TicketKind::Resume || (ticket.may_overtake && ticket.after >= approval.seq)
    };
    if queue.iter().any(passes) {
        return Choice::Run(queue[0].clone());
    }
    // What the operator queued earlier was meant to follow that turn, however long it takes.
    let Some(impatient) = queue.iter().find(|ticket| !ticket.may_overtake) else {
        return Choice::Wait(None);
    };
    match Duration::try_from(APPROVAL_GRACE - Timestamp::now().duration_since(approval.at)) {
        Ok(left) => Choice::Wait(Some(left)),
        Err(_) => Choice::Run(impatient.clone()),
    }
}
