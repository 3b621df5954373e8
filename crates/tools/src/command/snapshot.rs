//! What the workspace's files hold at one moment.
//!
//! A file is hashed only when its stamp is new, or too recent to trust, so a snapshot of a quiet
//! workspace costs one `stat` for each file.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use rustix::fs::{AtFlags, FileType, RawMode, Stat, readlinkat, statat};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

use super::line::Line;
use crate::Workspace;
use crate::files::open;
use crate::files::walk::{Entry, Step, walk};

const MOST_ENTRIES: usize = 200_000;
const WALK_TIME: Duration = Duration::from_secs(5);
const LARGEST_HASHED: u64 = 16 << 20;
/// For one snapshot. What is left over is hashed before later commands.
const HASHING_TIME: Duration = Duration::from_millis(250);

type Hash = [u8; 32];

/// The latest snapshot, kept for its hashes.
#[derive(Default)]
pub(crate) struct HashCache(Mutex<Arc<Snapshot>>);

impl HashCache {
    fn latest(&self) -> MutexGuard<'_, Arc<Snapshot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Every entry outside ignored folders, by its path from the workspace.
#[derive(Default)]
pub(crate) struct Snapshot {
    /// Strings hash faster than paths.
    entries: HashMap<OsString, Seen>,
    /// The folders that were not looked into.
    pub(super) unopened: HashSet<PathBuf>,
    /// The first entry that was not reached, if the walk gave up.
    stopped_at: Option<PathBuf>,
}

impl Snapshot {
    /// The workspace before `line` runs. The files that it names are hashed however short time is.
    pub(crate) fn before(
        line: &Line,
        workspace: &Workspace,
        cancel: &CancellationToken,
    ) -> Arc<Self> {
        let last = workspace.hashes.latest().clone();
        let words = line.commands().flatten();
        let named: HashSet<&OsStr> = words.filter_map(|word| Path::new(word).file_name()).collect();
        let mut hasher = Hasher::default();
        Self::take(workspace, &last, cancel, |entry, size, _| {
            let is_worth_it = hasher.spent < HASHING_TIME || named.contains(entry.name);
            is_worth_it.then(|| hasher.hash(entry, size))?
        })
    }

    /// The workspace afterwards. What a cancelled command did matters too, so this runs to its end.
    pub(super) fn again(&self, workspace: &Workspace) -> Arc<Self> {
        let mut hasher = Hasher::default();
        Self::take(workspace, self, &CancellationToken::new(), |entry, size, known| {
            // Only a file of the same size can be the same.
            let may_be_same =
                known.is_some_and(|then| then.hash.is_some() && then.stamp.size == size);
            (may_be_same && hasher.spent < 4 * HASHING_TIME).then(|| hasher.hash(entry, size))?
        })
    }

    fn take(
        workspace: &Workspace,
        last: &Self,
        cancel: &CancellationToken,
        mut hash: impl FnMut(&Entry, u64, Option<&Seen>) -> Option<Hash>,
    ) -> Arc<Self> {
        let root = workspace.root();
        let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        let deadline = Instant::now() + WALK_TIME;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut snapshot = Self::default();
        snapshot.entries.reserve(last.entries.len());

        let closed = walk(workspace, root, &mut |entry| {
            let path = relative(entry.path);
            let is_full = snapshot.entries.len() >= MOST_ENTRIES;
            if is_full || cancel.is_cancelled() || Instant::now() > deadline {
                snapshot.stopped_at = Some(path);
                return Step::Stop;
            }
            let Ok(stat) = statat(entry.folder, entry.name, AtFlags::SYMLINK_NOFOLLOW) else {
                snapshot.unopened.insert(path);
                return Step::Skip;
            };
            let (stamp, known) = (Stamp::of(&stat), last.get(&path));
            let cached = known.filter(|known| known.stamp == stamp && known.is_settled);
            let hash =
                cached.and_then(|known| known.hash).or_else(|| hash(entry, stamp.size, known));
            let is_skipped = entry.is_folder() && entry.is_ignored();
            if is_skipped {
                snapshot.unopened.insert(path.clone());
            }
            let is_settled = stamp.is_settled(now);
            snapshot.entries.insert(path.into(), Seen { stamp, hash, is_settled });
            if is_skipped { Step::Skip } else { Step::Enter }
        });
        match closed {
            Ok(closed) => snapshot.unopened.extend(closed.iter().map(|path| relative(path))),
            Err(_) => snapshot.stopped_at = Some(PathBuf::new()),
        }
        let snapshot = Arc::new(snapshot);
        *workspace.hashes.latest() = snapshot.clone();
        snapshot
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&Path, &Seen)> {
        self.entries.iter().map(|(path, seen)| (Path::new(path), seen))
    }

    pub(super) fn get(&self, path: &Path) -> Option<&Seen> {
        self.entries.get(path.as_os_str())
    }

    pub(super) fn is_partial(&self) -> bool {
        self.stopped_at.is_some()
    }

    /// Whether the walk would have seen `path` had it been there. Walks go in order of path.
    pub(super) fn covers(&self, path: &Path) -> bool {
        self.stopped_at.as_ref().is_none_or(|stopped_at| path < stopped_at)
            && !path.ancestors().any(|folder| self.unopened.contains(folder))
    }
}

/// One entry of a snapshot.
pub(super) struct Seen {
    stamp: Stamp,
    /// Of a file's content or a link's target, if it was taken.
    hash: Option<Hash>,
    /// Whether any later write is sure to give it another stamp.
    is_settled: bool,
}

impl Seen {
    pub(super) fn is_folder(&self) -> bool {
        FileType::from_raw_mode(self.stamp.mode) == FileType::Directory
    }

    /// `None` if there is no telling. A file without a hash differs once it has been written.
    pub(super) fn differs_from(&self, later: &Self) -> Option<bool> {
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

#[derive(Default)]
struct Hasher {
    spent: Duration,
    buffer: Vec<u8>,
}

impl Hasher {
    fn hash(&mut self, entry: &Entry, size: u64) -> Option<Hash> {
        if size > LARGEST_HASHED {
            return None;
        }
        let started = Instant::now();
        let mut hash = Sha256::new();
        if entry.kind.is_symlink() {
            hash.update(readlinkat(entry.folder, entry.name, []).ok()?.as_bytes());
        } else if entry.kind.is_file() {
            let mut file = open::file_in(entry.folder, entry.name).ok()?.take(size);
            self.buffer.resize(32 << 10, 0);
            while let length @ 1.. = file.read(&mut self.buffer).ok()? {
                hash.update(&self.buffer[..length]);
            }
        }
        self.spent += started.elapsed();
        Some(hash.finalize().into())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::command::changes::Changes;
    use crate::command::tests::project;

    #[test]
    fn a_write_that_leaves_the_stamp_as_it_was_is_seen() {
        let (_folder, workspace) = project(&[("a.txt", "one")]);
        let look = || Snapshot::before(&Line::default(), &workspace, &CancellationToken::new());
        let hash = look().get("a.txt".as_ref()).unwrap().hash;
        fs::write(workspace.root().join("a.txt"), "two").unwrap();
        // As on a coarse clock: the old content was seen under the stamp that the new one has.
        let stamp = look().get("a.txt".as_ref()).unwrap().stamp;
        let seen = Seen { stamp, hash, is_settled: false };
        let before = Snapshot { entries: [("a.txt".into(), seen)].into(), ..Snapshot::default() };
        assert_eq!(Changes::since(&before, &workspace).files.len(), 1);
    }

    #[test]
    fn whole_second_stamps_are_trusted_later_than_fine_ones() {
        let at = Duration::from_millis;
        let stamp = |ms| Stamp { mode: 0, inode: 0, size: 0, modified: at(0), changed: at(ms) };
        assert!(!stamp(10_000).is_settled(at(12_000)));
        assert!(stamp(10_000).is_settled(at(14_000)));
        assert!(!stamp(10_500).is_settled(at(10_510)));
        assert!(stamp(10_500).is_settled(at(10_600)));
    }
}
