//! One runner for a session at a time, by a file lock that dies with its holder.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use senota_events::{Code, Result, SessionId};

use crate::Store;

pub(crate) struct Lease {
    path: PathBuf,
    _lock: File,
}

impl Lease {
    pub(crate) fn take(store: &Store, session: &SessionId) -> Result<Self> {
        Self::try_take(path(store, session))
            .map_err(|cause| store.failure(cause))?
            .ok_or_else(|| Code::SessionBusy.with("session", session))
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
