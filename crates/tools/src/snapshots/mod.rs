//! Keeps what calls replace in a workspace, so that it can be put back. See `docs/undo.md`.
//!
//! File tools say what they will change, as a [`Changeset`]. What commands changed is found by the
//! [`Tracker`]. Either way a call leaves one record, named after it, which nothing else depends on.

mod apply;
mod changeset;
mod effects;
mod record;
mod revert;
mod state;
mod tracker;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;
use std::{fs, io};

pub(crate) use apply::Fault;
pub(crate) use changeset::Changeset;
pub use effects::Effects;
use senota_events::AttemptId;
pub(crate) use state::{LARGEST_BYTES, State};
pub(crate) use tracker::Tracker;

/// The snapshots in one data folder.
#[derive(Clone)]
pub struct Snapshots(Arc<Path>);

impl Snapshots {
    /// Does no I/O.
    pub fn in_data(data: &Path) -> Self {
        Self(data.join("snapshots").into())
    }

    /// Removes these snapshots, if they exist.
    pub fn forget(&self, ids: &[AttemptId]) -> io::Result<()> {
        ids.iter().try_for_each(|id| remove(&self.finished(id)))
    }

    /// Removes the copy of a workspace's files, which is only a cache.
    pub fn forget_mirror(&self, root: &Path) -> io::Result<()> {
        files_in(&self.mirror(root)).try_for_each(|(path, _)| remove(&path))
    }

    /// When each file was last written, and its size.
    pub fn kept(&self) -> Vec<(SystemTime, u64)> {
        self.files().map(|(_, file)| (written(&file), file.len())).collect()
    }

    /// Removes the files that have not been written since `time`.
    pub fn prune(&self, time: SystemTime) -> io::Result<()> {
        self.files()
            .filter(|(_, file)| written(file) <= time)
            .try_for_each(|(path, _)| remove(&path))
    }

    fn files(&self) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
        let mirrors = files_in(&self.0.join("mirrors")).flat_map(|(folder, _)| files_in(&folder));
        files_in(&self.finished_folder()).chain(mirrors)
    }

    fn finished_folder(&self) -> PathBuf {
        self.0.join("calls")
    }

    fn finished(&self, id: &AttemptId) -> PathBuf {
        self.finished_folder().join(id.as_str())
    }

    /// Holds the records of changes that are being made, or that a crash cut short.
    fn pending_folder(&self) -> PathBuf {
        self.0.join("pending")
    }

    fn mirror(&self, root: &Path) -> PathBuf {
        self.0.join("mirrors").join(state::short_name(root))
    }
}

fn files_in(folder: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
}

fn written(file: &fs::Metadata) -> SystemTime {
    file.modified().unwrap_or(SystemTime::UNIX_EPOCH)
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
