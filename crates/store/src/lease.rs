//! One runner for a session at a time, by a file lock that dies with its holder.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use senota_events::{Code, Result, SessionId};

use crate::Store;

/// The lock is also held for a moment by whoever checks on it, or is just letting go of it.
const TRIES: u32 = 10;
const PAUSE: Duration = Duration::from_millis(5);

pub(crate) struct Lease {
    path: PathBuf,
    _lock: File,
}

impl Lease {
    pub(crate) async fn take(store: &Store, session: &SessionId) -> Result<Self> {
        for _ in 0..TRIES {
            let taken = Self::try_take(path(store, session));
            if let Some(lease) = taken.map_err(|cause| store.failure(cause))? {
                return Ok(lease);
            }
            tokio::time::sleep(PAUSE).await;
        }
        Err(Code::SessionBusy.with("session", session))
    }

    /// Whether a living process is running `session`.
    pub(crate) fn is_held(store: &Store, session: &SessionId) -> bool {
        File::open(path(store, session)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    fn try_take(path: PathBuf) -> io::Result<Option<Self>> {
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        loop {
            let file = File::create(&path)?;
            match file.try_lock() {
                Ok(()) if is_unlinked(&file)? => {}
                Ok(()) => return Ok(Some(Self { path, _lock: file })),
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // A file left behind is harmless: only the lock counts.
        if cfg!(unix) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn path(store: &Store, session: &SessionId) -> PathBuf {
    store.folder().join("leases").join(session.as_str())
}

/// Whether the last holder removed the file between our opening and locking it.
fn is_unlinked(file: &File) -> io::Result<bool> {
    #[cfg(unix)]
    return Ok(std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0);
    #[cfg(not(unix))]
    file.metadata().map(|_| false)
}
