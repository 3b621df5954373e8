//! A session's background terminals.

mod log;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anstream::adapter::StripBytes;
use senota_config::Redactor;
use senota_sandbox::{Job, Program, Terminal};
use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

pub(crate) use self::log::{Log, readable};
use crate::Failure;

const MOST_RUNNING: usize = 8;
/// With those that have ended, whose output can still be read.
const MOST_KEPT: usize = 16;

/// The terminals of one workspace as it is lent to one session. They end when it is dropped.
#[derive(Default)]
pub(crate) struct Terminals(Mutex<BTreeMap<u32, Arc<Entry>>>);

pub(crate) struct Entry {
    pub(crate) id: u32,
    pub(crate) job: Job,
    pub(crate) terminal: Terminal,
    pub(crate) log: watch::Receiver<Log>,
    /// Where the last reading ended.
    pub(crate) cursor: AtomicU64,
    pub(crate) stop: CancellationToken,
    _stops_when_dropped: DropGuard,
}

impl Entry {
    pub(crate) fn is_running(&self) -> bool {
        self.log.borrow().ending.is_none()
    }
}

impl Terminals {
    pub(crate) fn any_running(&self) -> bool {
        self.entries().values().any(|entry| entry.is_running())
    }

    pub(crate) fn all(&self) -> Vec<Arc<Entry>> {
        self.entries().values().cloned().collect()
    }

    pub(crate) fn check_room(&self) -> Result<(), Failure> {
        if self.entries().values().filter(|entry| entry.is_running()).count() >= MOST_RUNNING {
            return Err(Failure(format!("{MOST_RUNNING} terminals are running. Stop one first.")));
        }
        Ok(())
    }

    /// Without an id, the only one that there is.
    pub(crate) fn get(&self, id: Option<u32>) -> Result<Arc<Entry>, Failure> {
        let entries = self.entries();
        if id.is_none() && entries.len() > 1 {
            return Err(Failure(
                "There are several terminals. Give an id; action list shows them.".into(),
            ));
        }
        let only = || entries.values().next();
        id.map_or_else(only, |id| entries.get(&id)).cloned().ok_or_else(|| {
            Failure(
                "That id names no terminal; they end when Senota does. Call terminal with action list, or start one."
                    .into(),
            )
        })
    }

    /// Keeps what `program` prints from now on.
    pub(crate) fn add(
        &self,
        job: Job,
        terminal: Terminal,
        program: Program,
        redactor: &Redactor,
    ) -> Arc<Entry> {
        let ((writer, log), stop) = (watch::channel(Log::default()), CancellationToken::new());
        let (mut secrets, stopped) = (redactor.stream(), stop.clone());
        tokio::spawn(async move {
            let mut escapes = StripBytes::new();
            // Redacted here, since a secret could lie across two readings.
            let mut on_output = |bytes: &[u8]| {
                let text = escapes.strip_next(bytes).collect::<Vec<_>>().concat();
                writer.send_modify(|log| log.push(&secrets.push(&text)));
            };
            let ending = program.watch(&mut on_output, &stopped).await;
            writer.send_modify(|log| {
                log.push(&secrets.finish());
                log.ending = Some(ending.map_err(|error| error.to_string()));
            });
        });

        let mut entries = self.entries();
        let id = entries.keys().next_back().map_or(1, |last| last + 1);
        let oldest = entries.values().find(|entry| !entry.is_running()).map(|entry| entry.id);
        if let Some(oldest) = oldest.filter(|_| entries.len() >= MOST_KEPT) {
            entries.remove(&oldest);
        }
        let (cursor, guard) = (AtomicU64::new(0), stop.clone().drop_guard());
        let entry = Entry { id, job, terminal, log, cursor, stop, _stops_when_dropped: guard };
        Arc::clone(entries.entry(id).or_insert(Arc::new(entry)))
    }

    fn entries(&self) -> MutexGuard<'_, BTreeMap<u32, Arc<Entry>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
