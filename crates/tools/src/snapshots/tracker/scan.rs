//! Brings the tree up to date, copies what is new, and notes each difference.
//!
//! A file is read only when its stamp is new, or too recent to trust.

use std::ffi::OsStr;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use ignore::gitignore::Gitignore;
use rustix::fs::{AtFlags, FileType, Stat, statat};
use rustix::io::Errno;
use tokio_util::sync::CancellationToken;

use super::mirror::Mirror;
use super::tree::{Copied, Dirty, Held, Node, Stamp, Tree};
use super::watch::Watch;
use crate::Workspace;
use crate::files::ignored::is_ignored;
use crate::files::{open, walk};
use crate::snapshots::{LARGEST_BYTES, State, state};

const MOST_ENTRIES: usize = 200_000;
/// For one look before a command. The next goes further, since less is left to copy.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MOST_COPIED: u64 = 2 << 30;
const LARGEST_IGNORED: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) enum Phase<'a> {
    Before(&'a CancellationToken),
    /// What a cancelled command did matters too, so this runs to its end.
    After,
}

pub(super) struct Difference {
    pub path: PathBuf,
    pub before: Side,
    pub after: Side,
}

#[derive(Clone, Copy)]
pub(super) struct Side {
    pub state: State,
    pub copy: Option<Copied>,
    pub inode: u64,
}

impl Side {
    const ABSENT: Self = Self { state: State::Absent, copy: None, inode: 0 };

    fn of(node: &Node) -> Self {
        let (copy, Stamp { mode, inode, .. }) = (node.copy(), node.stamp);
        let state = match node.held {
            Held::Unopened => State::Unkept { is_folder: true },
            _ => State::of(mode, copy.map(|copy| copy.sha256)),
        };
        Self { state, copy, inode }
    }
}

pub(super) struct Scan<'a> {
    /// Empty before a command, since what changed until then is not its doing.
    pub differences: Vec<Difference>,
    pub unwatched: Vec<PathBuf>,
    workspace: &'a Workspace,
    mirror: Option<&'a mut Mirror>,
    watch: Option<&'a mut Watch>,
    phase: Phase<'a>,
    path: PathBuf,
    rules: Vec<Arc<Gitignore>>,
    now: Duration,
    deadline: Instant,
    visited: usize,
    room: u64,
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        mirror: Option<&'a mut Mirror>,
        watch: Option<&'a mut Watch>,
        phase: Phase<'a>,
    ) -> Self {
        // A change can be undone only if there is room for both of its sides.
        let most = if let Phase::After = phase { 2 * MOST_COPIED } else { MOST_COPIED };
        Self {
            differences: Vec::new(),
            unwatched: Vec::new(),
            room: mirror.as_ref().map_or(0, |mirror| mirror.room(most)),
            path: workspace.root().to_owned(),
            rules: walk::rules_above(workspace, workspace.root()).unwrap_or_default(),
            now: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default(),
            deadline: Instant::now() + TIME_LIMIT,
            visited: 0,
            workspace,
            mirror,
            watch,
            phase,
        }
    }

    /// Whether the workspace's own folder could be read.
    pub(super) fn root(&mut self, tree: &mut Tree, dirty: &Dirty) -> bool {
        open::folder(&self.path).and_then(|root| self.folder(&root, tree, dirty, 0)).is_ok()
    }

    fn folder(
        &mut self,
        folder: &OwnedFd,
        tree: &mut Tree,
        dirty: &Dirty,
        depth: usize,
    ) -> io::Result<()> {
        // Fails in a folder that can be listed and not entered.
        statat(folder, ".", AtFlags::empty())?;
        let outer_rules = self.rules.len();
        if let Dirty::Some(names) = dirty {
            self.load_rules(folder);
            for (name, dirty) in names {
                let node = self.entry(folder, name, tree.remove(name), dirty, depth);
                tree.extend(node.map(|node| (name.clone(), node)));
            }
        } else {
            let inner = self.path.strip_prefix(self.workspace.root()).unwrap_or(&self.path);
            if self.watch.as_mut().is_some_and(|watch| !watch.add(folder, inner)) {
                self.unwatched.push(self.path.clone());
            }
            let names = walk::sorted_names(folder)?;
            if names.iter().any(|(name, _)| name == ".gitignore") {
                self.load_rules(folder);
            }
            let mut old = std::mem::take(tree);
            let seen = names.into_iter().filter_map(|(name, _)| {
                let node = self.entry(folder, &name, old.remove(&name), dirty, depth)?;
                Some((name, node))
            });
            *tree = seen.collect();
            self.all_gone(old);
        }
        self.rules.truncate(outer_rules);
        Ok(())
    }

    fn load_rules(&mut self, folder: &OwnedFd) {
        let file = open::file_in(folder, ".gitignore".as_ref()).ok();
        self.rules.extend(file.and_then(|file| self.workspace.ignore_rules.load(&self.path, file)));
    }

    fn entry(
        &mut self,
        folder: &OwnedFd,
        name: &OsStr,
        old: Option<Node>,
        dirty: &Dirty,
        depth: usize,
    ) -> Option<Node> {
        self.visited += 1;
        self.path.push(name);
        let node = match statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) if state::kind(state::mode(&stat)) == FileType::Directory => {
                Some(self.subfolder(folder, name, &stat, old, dirty, depth))
            }
            Ok(stat) => Some(self.file(folder, name, &stat, old)),
            Err(Errno::NOENT) => {
                self.replaced(old, Side::ABSENT);
                None
            }
            Err(_) => old,
        };
        self.path.pop();
        node
    }

    fn subfolder(
        &mut self,
        parent: &OwnedFd,
        name: &OsStr,
        stat: &Stat,
        mut old: Option<Node>,
        dirty: &Dirty,
        depth: usize,
    ) -> Node {
        let stamp = Stamp::of(stat);
        let (old_mode, known) = match old.take_if(|old| old.is_folder()) {
            Some(Node { stamp, held: Held::Folder(tree), .. }) => (Some(stamp.mode), Some(tree)),
            unopened => (unopened.map(|node| node.stamp.mode), None),
        };
        let is_excluded = name == ".git"
            || depth + 1 >= walk::DEEPEST
            || is_ignored(&self.rules, &self.path, true);
        let opens = match (self.phase, old_mode) {
            // A change of the ignore rules neither hides a change, nor makes old files new.
            (Phase::After, Some(_)) => known.is_some(),
            _ => !is_excluded && !self.is_spent(),
        };
        let dirty = if known.is_some() { dirty } else { &Dirty::All };
        let mut tree = known.unwrap_or_default();
        let is_open = opens
            && open::folder_in(parent, name)
                .and_then(|it| self.folder(&it, &mut tree, dirty, depth + 1))
                .is_ok();
        if is_open == is_excluded {
            self.unwatched.push(self.path.clone());
        }
        let held = if is_open { Held::Folder(tree) } else { Held::Unopened };
        let node = Node { stamp, is_settled: true, held };
        let folder = |mode| Side { state: State::of(mode, None), ..Side::ABSENT };
        match old_mode {
            None => self.replaced(old, Side::of(&node)),
            Some(mode) if mode != stamp.mode => self.note(folder(mode), folder(stamp.mode)),
            Some(_) => {}
        }
        node
    }

    fn file(&mut self, folder: &OwnedFd, name: &OsStr, stat: &Stat, old: Option<Node>) -> Node {
        let (stamp, known) = (Stamp::of(stat), old.as_ref().and_then(Node::copy));
        if stat.st_nlink > 1 {
            self.unwatched.push(self.path.clone());
        }
        let is_same = old.as_ref().is_some_and(|old| old.stamp == stamp && old.is_settled);
        let copy = known.filter(|_| is_same).or_else(|| self.copy(folder, name, stat, known));
        let held = copy.map_or(Held::Nothing, Held::Copy);
        let node = Node { stamp, is_settled: stamp.is_settled(self.now), held };
        let differs = old.as_ref().is_none_or(|old| match (known, copy) {
            (Some(then), Some(now)) => then.sha256 != now.sha256 || old.stamp.mode != stamp.mode,
            _ => old.stamp != stamp,
        });
        if differs {
            self.replaced(old, Side::of(&node));
        }
        node
    }

    fn copy(
        &mut self,
        folder: &OwnedFd,
        name: &OsStr,
        stat: &Stat,
        known: Option<Copied>,
    ) -> Option<Copied> {
        let is_ignored = is_ignored(&self.rules, &self.path, false);
        let largest = if is_ignored { LARGEST_IGNORED } else { LARGEST_BYTES as u64 };
        if name == ".git" {
            return None;
        }
        if matches!(self.phase, Phase::Before(_)) && self.is_spent() {
            self.unwatched.push(self.path.clone());
            return None;
        }
        let bytes = state::content(folder, name, stat, largest.min(self.room))?;
        let (sha256, is_private) =
            (state::hash(&bytes), is_ignored || name.as_encoded_bytes().starts_with(b".env"));
        let extent = if let Some(same) = known.filter(|known| known.sha256 == sha256) {
            same.extent
        } else {
            self.room -= bytes.len() as u64;
            self.mirror.as_mut()?.add(&bytes).ok()?
        };
        Some(Copied { sha256, extent, is_private })
    }

    fn is_spent(&self) -> bool {
        self.visited > MOST_ENTRIES
            || matches!(self.phase, Phase::Before(cancel) if cancel.is_cancelled() || Instant::now() > self.deadline)
    }

    /// Notes that `after` is where `old` was, with all that was in it.
    fn replaced(&mut self, old: Option<Node>, after: Side) {
        if old.is_some() || after.state != State::Absent {
            self.note(old.as_ref().map_or(Side::ABSENT, Side::of), after);
        }
        if let Some(Node { held: Held::Folder(tree), .. }) = old {
            self.all_gone(tree);
        }
    }

    fn all_gone(&mut self, tree: Tree) {
        for (name, node) in tree {
            self.path.push(name);
            self.replaced(Some(node), Side::ABSENT);
            self.path.pop();
        }
    }

    fn note(&mut self, before: Side, after: Side) {
        if matches!(self.phase, Phase::After) {
            self.differences.push(Difference { path: self.path.clone(), before, after });
        }
    }
}
