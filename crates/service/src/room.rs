//! A session while this process has the right to write to it.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, Weak};

use senota_api::{Caller, Session, Status};
use senota_events::{Body, Code, PersonaName, Result, SessionId, Setup, TicketId};
use senota_store::Journal;
use tokio::sync::{Notify, OnceCell, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use crate::access::Standing;
use crate::feed::Feed;
use crate::service::lock;
use crate::work::Loan;
use crate::{Service, runner, visibility};

/// The rooms and feeds that are in use.
#[derive(Default)]
pub(crate) struct Rooms {
    rooms: Shared<Room>,
    feeds: Shared<Feed>,
}

impl Rooms {
    pub(crate) fn feed(&self, session: &SessionId) -> Arc<Feed> {
        self.feeds.get(session, Feed::default)
    }
}

/// One `T` for each session, for as long as anyone holds it.
struct Shared<T>(Mutex<HashMap<SessionId, Weak<T>>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Shared<T> {
    fn get(&self, session: &SessionId, make: impl FnOnce() -> T) -> Arc<T> {
        let mut all = lock(&self.0);
        all.get(session).and_then(Weak::upgrade).unwrap_or_else(|| {
            if all.len() == all.capacity() {
                all.retain(|_, held| held.strong_count() > 0);
            }
            let fresh = Arc::new(make());
            all.insert(session.clone(), Arc::downgrade(&fresh));
            fresh
        })
    }
}

pub(crate) struct Room {
    pub id: SessionId,
    pub feed: Arc<Feed>,
    /// Tells its runner to look at the queue again.
    pub wake: Notify,
    /// Spares the running turn a look at the queue before each request.
    pub has_steering: AtomicBool,
    journal: OnceCell<Journal>,
    state: Arc<tokio::sync::Mutex<State>>,
}

/// Whoever decides anything about a session holds this meanwhile. A running turn does not.
#[derive(Default)]
pub(crate) struct State {
    /// Its folded journal, between turns.
    pub open: Option<senota_agent::Session>,
    pub running: Option<Running>,
    /// What came with the queued tickets and is never stored.
    pub loans: HashMap<TicketId, Loan>,
    pub has_runner: bool,
}

pub(crate) struct Running {
    /// The ticket that started the turn, and those that have steered it.
    pub tickets: Vec<TicketId>,
    pub cancel: CancellationToken,
}

/// Being in a room, alone.
pub(crate) struct Visit {
    pub service: Service,
    pub room: Arc<Room>,
    pub journal: Journal,
    pub state: OwnedMutexGuard<State>,
}

impl Service {
    /// Takes the session's lease if need be, and waits until nobody else is deciding anything.
    pub(crate) async fn visit(&self, id: &SessionId) -> Result<Visit> {
        let room = self.rooms.rooms.get(id, || Room {
            id: id.clone(),
            feed: self.rooms.feed(id),
            wake: Notify::new(),
            has_steering: AtomicBool::new(false),
            journal: OnceCell::new(),
            state: Arc::default(),
        });
        let feed = Arc::clone(&room.feed);
        let open = || self.store.journal(id, move |events| feed.publish(events));
        let journal = room.journal.get_or_try_init(open).await?.clone();
        let state = Arc::clone(&room.state).lock_owned().await;
        Ok(Visit { service: self.clone(), room, journal, state })
    }

    /// Visits a session in which the caller stands high enough, and says how it is by then.
    pub(crate) async fn enter(
        &self,
        caller: &Caller,
        id: &str,
        needed: Standing,
    ) -> Result<(Visit, Session)> {
        let id = self.session_for(caller, id, needed).await?.id;
        let mut visit = self.visit(&id).await?;
        let mut session = self.session_for(caller, id.as_str(), needed).await?;
        visit.recover(&mut session).await?;
        Ok((visit, session))
    }

    pub(crate) async fn start_session(&self, setup: Setup) -> Result<Session> {
        let visit = self.visit(&SessionId::generate()).await?;
        visit.journal.append([Body::SessionStarted(setup)]).await?;
        visit.session().await
    }
}

impl Visit {
    pub(crate) async fn session(&self) -> Result<Session> {
        self.service.store.session(&self.room.id).await
    }

    /// Stores events, and says how the session is after them.
    pub(crate) async fn record(
        &self,
        caller: &Caller,
        events: impl IntoIterator<Item = Body>,
    ) -> Result<Session> {
        self.journal.append(events).await?;
        Ok(visibility::session(caller, self.session().await?))
    }

    /// Ends the turn that the session's last runner died in, if there is one.
    pub(crate) async fn recover(&mut self, session: &mut Session) -> Result<()> {
        if session.status == Status::Running && self.state.running.is_none() {
            self.state.open = None;
            self.open(session.persona.as_ref()).await?;
            *session = self.session().await?;
        }
        Ok(())
    }

    /// The session as `persona` sees it, or as any does.
    pub(crate) async fn open(
        &mut self,
        persona: Option<&PersonaName>,
    ) -> Result<&mut senota_agent::Session> {
        let open = self.take_open(persona).await?;
        Ok(self.state.open.insert(open))
    }

    /// The same, for work that may fail halfway. Put it back once that has succeeded.
    pub(crate) async fn take_open(
        &mut self,
        persona: Option<&PersonaName>,
    ) -> Result<senota_agent::Session> {
        if self.state.running.is_some() {
            return Err(Code::SessionRunning.with("session", &self.room.id));
        }
        match self.state.open.take() {
            Some(open) if persona.is_none_or(|name| name == open.transcript().persona()) => {
                Ok(open)
            }
            earlier => {
                let persona = persona.cloned().unwrap_or_default();
                let mut open = self.service.agent.open(self.journal.clone(), persona).await?;
                if let Some(earlier) = earlier {
                    open.inherit(earlier);
                }
                Ok(open)
            }
        }
    }

    /// Fails if a turn is running or queued.
    pub(crate) fn check_idle(&self, session: &Session) -> Result<()> {
        if self.state.running.is_some() || session.queued > 0 {
            return Err(Code::SessionRunning.with("session", &session.id));
        }
        Ok(())
    }

    /// Has the queue looked at.
    pub(crate) fn kick(&mut self) {
        if std::mem::replace(&mut self.state.has_runner, true) {
            self.room.wake.notify_one();
        } else {
            runner::start(&self.service, Arc::clone(&self.room));
        }
    }
}
