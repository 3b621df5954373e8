//! The service's shared state, its start and its stop.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use jiff::Timestamp;
use senota_agent::Agent;
use senota_api::{Caller, Operation, TurnOptions};
use senota_calling::{Model, Queue};
use senota_config::{ModelId, Settings};
use senota_events::{Error, Result, SessionId};
use senota_store::Store;
use senota_tools::Tool;
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::room::Rooms;
use crate::thoughts::Thoughts;
use crate::work::Loan;
use crate::{authorise, upkeep};

/// Keeps a burst of schedules, as after downtime, from flooding a provider.
const SCHEDULED_TURNS_AT_ONCE: usize = 32;
/// Each idle session that stays open costs its history, and perhaps a sandbox.
const IDLE_SESSIONS_KEPT: usize = 64;

/// What the service needs of the program that hosts it.
pub trait Host: Send + Sync {
    /// Finds the way to a model, without sending or loading anything.
    fn model(&self, settings: &Settings, id: ModelId) -> Result<Model>;

    /// Fetches a built-in model, and returns its file. It blocks.
    fn pull(&self, settings: &Settings, name: &str, stop: &CancellationToken) -> Result<PathBuf>;

    /// Lets go of the models that have not been used for a while, and of memory that is free.
    fn release_idle_memory(&self);

    /// Something failed that no caller is there to hear of.
    fn report(&self, error: &Error);
}

/// How long the service's process means to stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It fires schedules, and takes up whatever work is left over.
    Daemon,
    /// It does what it is asked, and no more.
    Command,
}

/// An operation that the service can carry out.
#[async_trait]
pub trait Perform: Operation {
    /// Carries it out for a caller whose level and scope [`Service::call`] has checked.
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Self::Reply>;
}

/// All of Senota behind its API. Clones share it.
#[derive(Clone)]
pub struct Service(Arc<Shared>);

/// What the clones of a [`Service`] share.
pub struct Shared {
    pub(crate) role: Role,
    pub(crate) started_at: Timestamp,
    pub(crate) store: Store,
    pub(crate) agent: Agent,
    pub(crate) host: Box<dyn Host>,
    pub(crate) rooms: Rooms,
    /// How each turn that waits for an approval was running. It may hold keys, so it is not stored.
    pub(crate) waiting_turns: Mutex<HashMap<SessionId, (TurnOptions, Loan)>>,
    /// The queue of each model server that has one, by its address.
    pub(crate) queues: Mutex<HashMap<String, Arc<Queue>>>,
    pub(crate) thoughts: Thoughts,
    pub(crate) scheduled_turns: Arc<Semaphore>,
    pub(crate) idle_sessions: Semaphore,
    /// Held while a persona is made, changed or given its main session.
    pub(crate) changing_personas: tokio::sync::Mutex<()>,
    /// Changes whenever someone may have lost the right to a stream.
    pub(crate) access_changed: watch::Sender<()>,
    pub(crate) schedules_changed: Notify,
    pub(crate) tasks: TaskTracker,
    /// No more turns start.
    pub(crate) draining: CancellationToken,
    /// The running turns are interrupted.
    pub(crate) halting: CancellationToken,
    /// Nothing more will happen.
    pub(crate) closed: CancellationToken,
    settings: Mutex<(Option<SystemTime>, Arc<Settings>)>,
}

impl std::ops::Deref for Service {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Service {
    /// Starts a service. As a daemon, it at once takes up the work that was left over.
    pub fn start(
        role: Role,
        settings: Arc<Settings>,
        store: Store,
        tools: Vec<Box<dyn Tool>>,
        host: Box<dyn Host>,
    ) -> Self {
        let service = Self(Arc::new(Shared {
            role,
            started_at: Timestamp::now(),
            agent: Agent::new(store.clone(), tools),
            store,
            host,
            rooms: Rooms::default(),
            waiting_turns: Mutex::default(),
            queues: Mutex::default(),
            thoughts: Thoughts::default(),
            scheduled_turns: Arc::new(Semaphore::new(SCHEDULED_TURNS_AT_ONCE)),
            idle_sessions: Semaphore::new(IDLE_SESSIONS_KEPT),
            changing_personas: tokio::sync::Mutex::default(),
            access_changed: watch::Sender::new(()),
            schedules_changed: Notify::new(),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            halting: CancellationToken::new(),
            closed: CancellationToken::new(),
            settings: Mutex::new((saved_at(&settings), settings)),
        }));
        if role == Role::Daemon {
            service.store.read_apart();
            upkeep::start(&service);
        }
        service
    }

    /// Carries out an operation, if `caller` may ask for it.
    ///
    /// Dropping the future could leave a commit half known, so await it to its end.
    pub async fn call<O: Perform>(&self, caller: &Caller, operation: O) -> Result<O::Reply> {
        authorise(caller, &O::ROUTE)?;
        operation.perform(self, caller).await
    }

    /// Starts no more turns. With `now`, also interrupts the running ones.
    pub fn begin_to_stop(&self, now: bool) {
        self.draining.cancel();
        if now {
            self.halting.cancel();
        }
    }

    /// Whether it has been told to stop.
    pub fn is_stopping(&self) -> bool {
        self.draining.is_cancelled()
    }

    /// Waits until it is told to stop, and then for its turns to end or be interrupted.
    pub async fn stopped(&self) {
        self.draining.cancelled().await;
        self.tasks.close();
        let grace = Duration::from_secs(self.settings().daemon().stop_grace_s.into());
        if tokio::time::timeout(grace, self.tasks.wait()).await.is_err() {
            self.halting.cancel();
            self.tasks.wait().await;
        }
        self.closed.cancel();
    }

    /// The settings as they were last saved. After a bad edit, the last good ones.
    pub(crate) fn settings(&self) -> Arc<Settings> {
        let (known, settings) = &mut *lock(&self.settings);
        let saved = saved_at(settings);
        if saved != *known {
            *known = saved;
            match Settings::load(settings.home().clone(), settings.environment().clone()) {
                Ok(fresh) => *settings = Arc::new(fresh),
                Err(error) => self.host.report(&error),
            }
        }
        Arc::clone(settings)
    }

    /// Reads the settings again after a write, which the file's time may be too coarse to show.
    pub(crate) fn reload_settings(&self) -> Arc<Settings> {
        lock(&self.settings).0 = Some(SystemTime::UNIX_EPOCH);
        self.settings()
    }

    /// How soon to look again for what another process may have written.
    pub(crate) fn patience(&self) -> Duration {
        match self.role {
            Role::Daemon => Duration::from_secs(15),
            Role::Command => Duration::from_millis(500),
        }
    }

    pub(crate) fn report_failure<T>(&self, result: Result<T>) {
        if let Err(error) = result {
            self.host.report(&error);
        }
    }
}

fn saved_at(settings: &Settings) -> Option<SystemTime> {
    settings.home().settings_file().metadata().and_then(|file| file.modified()).ok()
}

/// Nothing that is guarded here can be left half changed by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
