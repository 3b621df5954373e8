//! Tells which files a command changed, by their content.
//!
//! The workspace is walked before and after. A file is hashed only when its stamp is new, or too
//! recent to trust, so a walk of a quiet workspace costs one `stat` for each file.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use rustix::fs::{AtFlags, FileType, RawMode, Stat, readlinkat, statat};
use senota_events::{ChangeKind, FileChange};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use crate::Workspace;
use crate::files::open;
use crate::files::walk::{Entry, Step, walk};

const MOST_ENTRIES: usize = 200_000;
const WALK_TIME: Duration = Duration::from_secs(5);
const LARGEST_HASHED: u64 = 16 << 20;
/// For one walk. What is left over is hashed before later commands.
const HASHING_TIME: Duration = Duration::from_millis(250);

/// What the last walk saw, kept for its hashes.
#[derive(Default)]
pub(crate) struct Tracker(Mutex<Arc<Snapshot>>);

/// The workspace at one moment.
#[derive(Default)]
pub(crate) struct Snapshot {
    /// By path from the workspace.
    entries: HashMap<OsString, Seen>,
    /// The folders that were not looked into.
    unopened: HashSet<PathBuf>,
    /// The first entry that was not reached, if the walk gave up.
    stopped_at: Option<PathBuf>,
}

/// What a command did to the workspace.
#[derive(Default)]
pub(crate) struct Changes {
    /// In order of path. A folder is listed, with a slash, only if nothing in it is.
    pub(crate) files: Vec<FileChange>,
    /// The folders and files in which a change could have been missed.
    pub(crate) unchecked: Vec<String>,
    /// Whether a part of the workspace was not even walked.
    pub(crate) is_partial: bool,
}

/// Looks at the workspace before a command.
pub(crate) fn before(workspace: &Workspace, cancel: &CancellationToken) -> Arc<Snapshot> {
    let last = workspace.tracker.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
    Snapshot::take(workspace, &last, Moment::Before(cancel))
}

/// Looks again, and compares.
pub(crate) fn since(workspace: &Workspace, before: &Snapshot) -> Changes {
    let after = Snapshot::take(workspace, before, Moment::After);
    let mut unchecked: Vec<(&Path, bool)> =
        before.unopened.intersection(&after.unopened).map(|path| (path.as_path(), true)).collect();
    let mut changed = Vec::new();
    for (path, now) in &after.entries {
        let path = Path::new(path);
        match before.entries.get(path.as_os_str()).map(|then| then.differs_from(now)) {
            None if before.covers(path) => changed.push((path, ChangeKind::Created, now)),
            Some(Some(true)) => changed.push((path, ChangeKind::Modified, now)),
            Some(None) => unchecked.push((path, false)),
            None | Some(Some(false)) => {}
        }
    }
    for (path, then) in &before.entries {
        if !after.entries.contains_key(path) && after.covers(path.as_ref()) {
            changed.push((path.as_ref(), ChangeKind::Deleted, then));
        }
    }
    // A folder that the command made ignored, or no longer ignored, was seen only once.
    let seen_once = before.unopened.symmetric_difference(&after.unopened);
    let in_both =
        |path: &&PathBuf| [before, &after].iter().all(|s| s.entries.contains_key(path.as_os_str()));
    unchecked.extend(seen_once.filter(in_both).map(|path| (path.as_path(), true)));
    unchecked.sort_unstable();
    changed.sort_unstable_by_key(|(path, ..)| *path);

    let show = |path: &Path, is_folder| workspace.show(path) + if is_folder { "/" } else { "" };
    let files = changed.iter().enumerate().filter_map(|(index, &(path, kind, seen))| {
        let has_listed_content =
            changed.get(index + 1).is_some_and(|next| next.0.starts_with(path));
        let is_implied = seen.is_folder() && kind != ChangeKind::Modified && has_listed_content;
        (!is_implied).then(|| FileChange { path: show(path, seen.is_folder()), kind })
    });
    Changes {
        files: files.collect(),
        unchecked: unchecked.into_iter().map(|(path, is_folder)| show(path, is_folder)).collect(),
        is_partial: before.stopped_at.is_some() || after.stopped_at.is_some(),
    }
}

#[derive(Clone, Copy)]
enum Moment<'a> {
    Before(&'a CancellationToken),
    /// Not cancellable: what a cancelled command did matters as much.
    After,
}

impl Snapshot {
    fn take(workspace: &Workspace, last: &Self, moment: Moment) -> Arc<Self> {
        let root = workspace.root();
        let started = Instant::now();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut hasher = Hasher { time_left: HASHING_TIME, buffer: Vec::new() };
        let mut snapshot =
            Self { entries: HashMap::with_capacity(last.entries.len()), ..Self::default() };
        let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();

        let closed = walk(workspace, root, &mut |entry| {
            let path = relative(entry.path);
            let is_cancelled = matches!(moment, Moment::Before(cancel) if cancel.is_cancelled());
            if is_cancelled
                || snapshot.entries.len() >= MOST_ENTRIES
                || started.elapsed() > WALK_TIME
            {
                snapshot.stopped_at = Some(path);
                return Step::Stop;
            }
            let stat = statat(entry.folder, entry.name, AtFlags::SYMLINK_NOFOLLOW);
            let is_skipped = stat.is_err() || (entry.is_folder() && entry.is_ignored());
            if is_skipped {
                snapshot.unopened.insert(path.clone());
            }
            if let Ok(stat) = stat {
                let stamp = Stamp::of(&stat);
                let known = last.entries.get(path.as_os_str());
                let kept = known.filter(|known| known.stamp == stamp && known.is_settled);
                // Afterwards a hash is of use only beside an earlier one.
                let is_useful = matches!(moment, Moment::Before(_))
                    || known.is_some_and(|known| known.hash.is_some());
                let hash = kept
                    .and_then(|known| known.hash)
                    .or_else(|| is_useful.then(|| hasher.hash(entry, stamp.size))?);
                snapshot
                    .entries
                    .insert(path.into(), Seen { stamp, hash, is_settled: stamp.is_settled(now) });
            }
            if is_skipped { Step::Skip } else { Step::Enter }
        });
        match closed {
            Ok(closed) => snapshot.unopened.extend(closed.iter().map(|path| relative(path))),
            Err(_) => snapshot.stopped_at = Some(PathBuf::new()),
        }
        let snapshot = Arc::new(snapshot);
        *workspace.tracker.0.lock().unwrap_or_else(PoisonError::into_inner) = snapshot.clone();
        snapshot
    }

    /// Whether the walk would have seen `path` had it been there. Walks go in order of path.
    fn covers(&self, path: &Path) -> bool {
        self.stopped_at.as_ref().is_none_or(|stopped_at| path < stopped_at)
            && !path.ancestors().any(|folder| self.unopened.contains(folder))
    }
}

struct Seen {
    stamp: Stamp,
    /// Of a file's content or a link's target, if there was time for it.
    hash: Option<[u8; 32]>,
    /// Whether any later write is sure to give it another stamp.
    is_settled: bool,
}

impl Seen {
    fn is_folder(&self) -> bool {
        FileType::from_raw_mode(self.stamp.mode) == FileType::Directory
    }

    /// `None` if there is no telling. A file too large to hash differs once it has been written.
    fn differs_from(&self, later: &Self) -> Option<bool> {
        match (self.hash, later.hash) {
            _ if self.stamp.mode != later.stamp.mode => Some(true),
            _ if self.is_folder() => Some(false),
            (Some(then), Some(now)) => Some(then != now),
            _ if self.stamp != later.stamp => Some(true),
            _ => self.is_settled.then_some(false),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    mode: RawMode,
    inode: u64,
    size: u64,
    modified: Duration,
    /// The time of the last change of any kind, which no program can set back.
    changed: Duration,
}

impl Stamp {
    fn of(stat: &Stat) -> Self {
        Self {
            mode: stat.st_mode,
            inode: stat.st_ino,
            size: stat.st_size.try_into().unwrap_or_default(),
            modified: since_epoch(stat.st_mtime, stat.st_mtime_nsec),
            changed: since_epoch(stat.st_ctime, stat.st_ctime_nsec),
        }
    }

    /// Two writes within one tick of the file system's clock get the same stamp. That tick is at
    /// most 10 ms where times have fractions, and up to 2 s where they do not.
    fn is_settled(&self, now: Duration) -> bool {
        let margin_ms = if self.changed.subsec_nanos() == 0 { 3000 } else { 30 };
        self.changed + Duration::from_millis(margin_ms) < now
    }
}

/// The types of these fields differ between systems.
fn since_epoch(seconds: impl TryInto<u64>, nanoseconds: impl TryInto<u32>) -> Duration {
    Duration::new(seconds.try_into().unwrap_or(0), nanoseconds.try_into().unwrap_or(0))
}

struct Hasher {
    time_left: Duration,
    buffer: Vec<u8>,
}

impl Hasher {
    fn hash(&mut self, entry: &Entry, size: u64) -> Option<[u8; 32]> {
        if size > LARGEST_HASHED || self.time_left.is_zero() {
            return None;
        }
        let started = Instant::now();
        let mut hash = Sha256::new();
        match entry.kind {
            FileType::RegularFile => {
                let mut file = open::file_in(entry.folder, entry.name).ok()?.take(size);
                self.buffer.resize(32 << 10, 0);
                while let length @ 1.. = file.read(&mut self.buffer).ok()? {
                    hash.update(&self.buffer[..length]);
                }
            }
            FileType::Symlink => {
                hash.update(readlinkat(entry.folder, entry.name, []).ok()?.as_bytes());
            }
            _ => {}
        }
        self.time_left = self.time_left.saturating_sub(started.elapsed());
        Some(hash.finalize().into())
    }
}
