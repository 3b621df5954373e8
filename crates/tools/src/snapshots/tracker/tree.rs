//! The workspace as it was last seen.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::Stat;
use serde::{Deserialize, Serialize};

use crate::snapshots::state::{self, Extent, Hash};

pub(super) type Tree = BTreeMap<OsString, Node>;

#[derive(Serialize, Deserialize)]
pub(super) struct Node {
    pub stamp: Stamp,
    /// Whether any later write is sure to give it another stamp.
    pub is_settled: bool,
    pub held: Held,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Held {
    Folder(Tree),
    /// A folder that was not looked into.
    Unopened,
    Copy(Copied),
    Nothing,
}

/// A file's content, or a link's target, in the mirror.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Copied {
    pub sha256: Hash,
    pub extent: Extent,
    /// Whether it may hold secrets, and so stays out of diffs.
    pub is_private: bool,
}

impl Node {
    pub(super) fn copy(&self) -> Option<Copied> {
        if let Held::Copy(copied) = self.held { Some(copied) } else { None }
    }

    pub(super) fn is_folder(&self) -> bool {
        matches!(self.held, Held::Folder(_) | Held::Unopened)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub mode: u32,
    pub inode: u64,
    size: u64,
    modified: Duration,
    /// The time of the last change of any kind, which no program can set back.
    changed: Duration,
}

impl Stamp {
    pub(super) fn of(stat: &Stat) -> Self {
        Self {
            mode: state::mode(stat),
            inode: stat.st_ino,
            size: stat.st_size.try_into().unwrap_or_default(),
            modified: since_epoch(stat.st_mtime, stat.st_mtime_nsec),
            changed: since_epoch(stat.st_ctime, stat.st_ctime_nsec),
        }
    }

    /// Two writes within one tick of the file system's clock get the same stamp. That tick is at
    /// most 10 ms where times have fractions, and up to 2 s where they do not.
    pub(super) fn is_settled(&self, now: Duration) -> bool {
        let margin_ms = if self.changed.subsec_nanos() == 0 { 3000 } else { 30 };
        self.changed + Duration::from_millis(margin_ms) < now
    }
}

/// The types of these fields differ between systems.
fn since_epoch(seconds: impl TryInto<u64>, nanoseconds: impl TryInto<u32>) -> Duration {
    Duration::new(seconds.try_into().unwrap_or(0), nanoseconds.try_into().unwrap_or(0))
}

/// The part of a tree that may have changed.
pub(super) enum Dirty {
    All,
    Some(BTreeMap<OsString, Dirty>),
}

impl Dirty {
    pub(super) fn nothing() -> Self {
        Self::Some(BTreeMap::new())
    }

    /// Adds all that is at and below a path from the tree's top.
    pub(super) fn add(&mut self, path: &Path) {
        let mut place = self;
        for name in path {
            let Self::Some(inner) = place else { return };
            place = inner.entry(name.to_owned()).or_insert_with(Self::nothing);
        }
        *place = Self::All;
    }
}

/// A tree in sum.
#[derive(Default)]
pub(super) struct Survey {
    pub entries: usize,
    /// Of its copies.
    pub bytes: u64,
    pub unopened: Vec<PathBuf>,
}

impl Survey {
    pub(super) fn of(tree: &Tree, root: &Path) -> Self {
        let mut survey = Self::default();
        survey.add(tree, &mut root.to_owned());
        survey
    }

    fn add(&mut self, tree: &Tree, path: &mut PathBuf) {
        self.entries += tree.len();
        for (name, node) in tree {
            match &node.held {
                Held::Folder(inner) => {
                    path.push(name);
                    self.add(inner, path);
                    path.pop();
                }
                Held::Unopened => self.unopened.push(path.join(name)),
                Held::Copy(copied) => self.bytes += copied.extent.length as u64,
                Held::Nothing => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
