//! Locks between processes, which die with their holder.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use crate::error::{InferenceError, Result};
use crate::progress::TICK;

/// Takes the lock at `path`, until the returned file is dropped. While another holds it, `waiting`
/// is called again and again, and may give up with an error.
pub(crate) fn acquire(path: &Path, mut waiting: impl FnMut() -> Result<()>) -> Result<File> {
    create_parent(path)?;
    let file = File::options().create(true).append(true).open(path);
    let file = file.map_err(InferenceError::io(path))?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => waiting()?,
            Err(TryLockError::Error(error)) => return Err(InferenceError::io(path)(error)),
        }
        std::thread::sleep(TICK);
    }
}

pub(crate) fn create_parent(path: &Path) -> Result<()> {
    let Some(parent) = path.parent() else { return Ok(()) };
    fs::create_dir_all(parent).map_err(InferenceError::io(parent))
}
