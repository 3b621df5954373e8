//! Makes all of a changeset's changes or none, across a crash too.
//!
//! The record of what will be replaced is flushed first, and is locked by whoever is at work. New
//! content is then staged, and renamed into place. A record that is still pending and has no holder
//! is rolled back.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::fchown;
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, Mode, OFlags, chmodat, fchmod, fstat, fsync, mkdirat, openat, renameat, statat,
    symlinkat, unlinkat,
};
use rustix::io::Errno;
use senota_events::AttemptId;

use super::changeset::unchanged;
use super::record::{Record, Writer};
use super::revert::{Insistence, plan};
use super::state::{look, raw_mode, short_name};
use super::{Changeset, Snapshots, State, files_in, remove};
use crate::files::open;

/// Beyond this, flushing the whole file system once is quicker.
const MOST_FLUSHED_APART: usize = 32;

/// Where a changeset failed.
pub(crate) struct Fault {
    pub path: PathBuf,
    pub cause: io::Error,
    /// Whether rolling back failed too, and is left to the next recovery.
    pub is_half_done: bool,
}

pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Fault + Copy {
    move |cause| Fault { path: path.to_owned(), cause, is_half_done: false }
}

impl Changeset {
    /// Makes the changes, and keeps what they replace under `id` if that can undo any in `root`.
    pub(crate) fn apply(
        &self,
        snapshots: &Snapshots,
        id: &AttemptId,
        root: &Path,
    ) -> Result<(), Fault> {
        let (moves, folder) = (self.moves(), snapshots.pending_folder());
        let Some(&(first, ..)) = moves.first() else { return self.check() };
        let unrecorded = |cause| {
            at(first)(io::Error::other(format!("Senota's data folder takes no snapshot: {cause}")))
        };
        let mut writer = Writer::new(snapshots).map_err(unrecorded)?;
        for &(path, before, after) in &moves {
            let old = unchanged(path, before).map_err(at(path))?;
            writer.add(path, before, after, &old).map_err(unrecorded)?;
        }
        let pending = folder.join(id.as_str());
        // A single rename cannot be half done.
        let settle = |file: &File| if moves.len() > 1 { file.sync_all() } else { Ok(()) };
        let begun = writer.finish().and_then(|record| {
            record.as_file().lock()?;
            settle(record.as_file())?;
            senota_config::create_private(&folder)?;
            let held = record.persist(&pending)?;
            settle(&File::open(&folder)?).map(|()| held)
        });
        let _held = begun.map_err(unrecorded)?;

        let done = self.make(id).and_then(|()| {
            let is_kept = self.effects(root).undoable;
            let ended = if is_kept {
                fs::rename(&pending, snapshots.finished(id))
            } else {
                remove(&pending)
            };
            ended.map_err(unrecorded)
        });
        if let Err(fault) = done {
            return Err(Fault { is_half_done: roll_back(&pending, id).is_err(), ..fault });
        }
        let _ = File::open(&folder).and_then(|folder| settle(&folder));
        Ok(())
    }

    fn check(&self) -> Result<(), Fault> {
        let check =
            |(path, before): (&Path, State)| unchanged(path, before).map(drop).map_err(at(path));
        self.steps.iter().map(|(path, step)| (path.as_path(), step.before)).try_for_each(check)
    }

    fn make(&self, id: &AttemptId) -> Result<(), Fault> {
        let moves = self.moves();
        let is_many = cfg!(target_os = "linux") && moves.len() > MOST_FLUSHED_APART;
        let flush_all =
            || moves.first().map_or(Ok(()), |it| self.flush_all(it.0).map_err(at(it.0)));
        for &(path, before, after) in moves.iter().filter(|(.., after)| after.sha256().is_some()) {
            self.stage(id, path, before, after, !is_many).map_err(at(path))?;
        }
        if is_many {
            flush_all()?;
        }
        // Flushing is the slow part, and an editor may have saved meanwhile.
        self.check()?;

        for &(path, before, _) in &moves {
            if let State::Folder { mode } = before
                && mode & 0o700 != 0o700
            {
                set_mode(path, mode | 0o700).map_err(at(path))?;
            }
        }
        for &(path, before, after) in moves.iter().rev() {
            clear(path, before, after).map_err(at(path))?;
        }
        for &(path, before, after) in &moves {
            self.place(id, path, before, after).map_err(at(path))?;
        }
        for &(path, _, after) in moves.iter().rev() {
            if let State::Folder { mode } = after {
                set_mode(path, mode).map_err(at(path))?;
            }
        }
        if is_many {
            return flush_all();
        }
        // One that cannot be opened is gone, and its own folder is among these.
        for folder in moves.iter().filter_map(|(path, ..)| open::folder(path.parent()?).ok()) {
            let _ = fsync(folder);
        }
        Ok(())
    }

    /// Beside `path`, or beside the outermost of its folders that changes too.
    fn staging_folder(&self, path: &Path) -> io::Result<OwnedFd> {
        let changes =
            |it: &&Path| self.steps.get(*it).is_some_and(|step| step.before != step.after);
        Ok(open::parent(path.ancestors().filter(changes).last().unwrap_or(path))?.0)
    }

    fn stage(
        &self,
        id: &AttemptId,
        path: &Path,
        before: State,
        after: State,
        flush: bool,
    ) -> io::Result<()> {
        let (folder, name, bytes) =
            (self.staging_folder(path)?, staged_name(id, path), self.bytes(path)?);
        let State::File { mode, .. } = after else { return Ok(symlinkat(bytes, &folder, name)?) };
        // The copy of a private file must not be readable even for a moment.
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = match openat(&folder, name, flags, Mode::RUSR | Mode::WUSR) {
            Err(Errno::ACCESS) => return Err(io::Error::other("its folder is not writable")),
            opened => File::from(opened?),
        };
        file.write_all(&bytes)?;
        if let State::File { .. } = before {
            let (parent, name) = open::parent(path)?;
            let (old, new) = (statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?, fstat(&file)?);
            if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid) {
                fchown(&file, Some(old.st_uid), Some(old.st_gid)).map_err(|_| {
                    io::Error::other("it would lose its owner. Call shell to change it in place")
                })?;
            }
        }
        // Some file systems have no modes.
        let _ = fchmod(&file, Mode::from_raw_mode(raw_mode(mode)));
        if flush { file.sync_all() } else { Ok(()) }
    }

    fn place(&self, id: &AttemptId, path: &Path, before: State, after: State) -> io::Result<()> {
        if after.sha256().is_some() {
            let (folder, name) = open::parent(path)?;
            renameat(self.staging_folder(path)?, staged_name(id, path), folder, name)?;
        } else if after.is_folder() && !before.is_folder() {
            let (folder, name) = open::parent(path)?;
            mkdirat(folder, name, Mode::RWXU)?;
        }
        Ok(())
    }

    fn flush_all(&self, path: &Path) -> io::Result<()> {
        let folder = open::folder_in(self.staging_folder(path)?, ".".as_ref())?;
        #[cfg(target_os = "linux")]
        rustix::fs::syncfs(&folder)?;
        Ok(fsync(folder)?)
    }
}

/// Removes what is at `path`, unless a rename will replace it or it stays a folder.
fn clear(path: &Path, before: State, after: State) -> io::Result<()> {
    if before != State::Absent
        && (after == State::Absent || before.is_folder() != after.is_folder())
    {
        let (folder, name) = open::parent(path)?;
        unlinkat(
            folder,
            name,
            if before.is_folder() { AtFlags::REMOVEDIR } else { AtFlags::empty() },
        )?;
    }
    Ok(())
}

/// Keeps the set-group bit that a folder has from the one above.
fn set_mode(folder: &Path, mode: u32) -> io::Result<()> {
    let (parent, name) = open::parent(folder)?;
    let now = super::state::mode(&statat(&parent, name, AtFlags::SYMLINK_NOFOLLOW)?);
    let mode = Mode::from_raw_mode(raw_mode(mode | (now & 0o2000)));
    // Some file systems have no modes.
    let _ = match open::folder_in(&parent, name) {
        Ok(opened) => fchmod(opened, mode),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            chmodat(&parent, name, mode, AtFlags::empty())
        }
        Err(error) => return Err(error),
    };
    Ok(())
}

fn staged_name(id: &AttemptId, path: &Path) -> String {
    format!(".senota-{id}-{}.tmp", short_name(path))
}

/// For whoever holds the record's lock. It can itself be cut short and done again.
fn roll_back(pending: &Path, id: &AttemptId) -> io::Result<()> {
    let record = match Record::open(pending) {
        // Only a single change's is not flushed, and that needs no rolling back.
        Err(error) if error.kind() == io::ErrorKind::InvalidData => return remove(pending),
        record => record?,
    };
    for path in record.entries.iter().map(super::record::Entry::path) {
        for (folder, _) in path.ancestors().filter_map(|inner| open::parent(inner).ok()) {
            let _ = unlinkat(folder, staged_name(id, path), AtFlags::empty());
        }
    }
    // What cannot even be looked at was not changed, and must not hold up the rest.
    let planned = plan(&[vec![record]], |path| look(path).is_ok(), Insistence::HalfDone);
    planned.and_then(|(changeset, _)| changeset.make(id)).map_err(|fault| fault.cause)?;
    remove(pending)
}

impl Snapshots {
    /// Rolls back the changes that a crash cut short. What cannot be yet is tried again next time.
    pub fn recover(&self) {
        for (path, _) in files_in(&self.pending_folder()) {
            let id = path.file_name().and_then(|name| AttemptId::parse(name.to_str()?));
            // Its holder may have finished between our opening and locking it.
            if let (Some(id), Ok(file)) = (id, File::open(&path))
                && file.try_lock().is_ok()
                && path.exists()
            {
                let _ = roll_back(&path, &id);
            }
        }
    }
}
