//! Where a command may write.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::worktrees::OtherWorktrees;
use crate::PROTECTED;
use crate::platform::jail::Jail;
use crate::platform::lending::{Loan, repository};
use crate::platform::wire::Order;
use crate::trail::Trail;

/// A writable area. Nothing is linked or renamed from one to another, as if each were a file system
/// of its own. So no hard link leads out of `.git`, and nothing enters the workspace unchecked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Zone {
    Workspace,
    Repository,
    Cache,
    Temp,
    SharedMemory,
}

/// What an entry is about to become.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Becoming {
    Absent,
    Folder,
    Symlink,
    File,
}

pub(super) struct Zones<'a> {
    jail: &'a Jail,
    workspace_writable: bool,
    git_writable: bool,
    /// [`Zone::Workspace`] is all of the work tree, and only `.git` is protected.
    whole_work_tree: bool,
    other_worktrees: OtherWorktrees,
    /// Found before the command's first change to the workspace. Many commands make none.
    guards: OnceCell<Guards>,
}

/// What the protected names lead to, as [`folded`] paths relative to [`Zone::Workspace`].
#[derive(Default)]
struct Guards {
    /// Read-only, with all that they contain.
    frozen: Vec<PathBuf>,
    /// The same, unless git access was given.
    repository: Option<PathBuf>,
    /// Folders and symlinks on the way to those. Replacing one would redirect a protected name.
    pinned: Vec<PathBuf>,
}

impl<'a> Zones<'a> {
    pub(super) fn new(jail: &'a Jail, order: &Order) -> Self {
        let Order { workspace_writable, git_writable, whole_work_tree, .. } = *order;
        let other_worktrees =
            if git_writable { OtherWorktrees::find(jail) } else { OtherWorktrees::default() };
        let guards = OnceCell::new();
        Self { jail, workspace_writable, git_writable, whole_work_tree, other_worktrees, guards }
    }

    /// The zone in which the file at `location` may be changed, if any.
    pub(super) fn of_file(&self, location: &Path) -> Option<Zone> {
        let (zone, relative) = self.locate(location)?;
        match zone {
            Zone::Workspace if !self.workspace_writable => None,
            Zone::Workspace => {
                let (guards, relative) = (self.guards(), folded(relative));
                if guards.frozen.iter().any(|frozen| relative.starts_with(frozen)) {
                    None
                } else if guards.repository.as_ref().is_some_and(|git| relative.starts_with(git)) {
                    self.git_writable.then_some(Zone::Repository)
                } else {
                    Some(Zone::Workspace)
                }
            }
            Zone::Repository => self.git_writable.then_some(zone),
            Zone::Cache | Zone::Temp | Zone::SharedMemory => Some(zone),
        }
    }

    /// The zone in which the entry at `location` may be made, replaced or removed, if any.
    pub(super) fn of_entry(&self, location: &Path, becoming: Becoming) -> Option<Zone> {
        let zone = self.of_file(location)?;
        let (area, relative) = self.locate(location)?;
        let (relative, git) = (folded(relative), folded(Path::new(".git")));
        // A `.git` that points elsewhere would decide what a later sandbox lends. Symlinks are
        // trusted for that, so none may be made at any depth.
        let redirects_git = match becoming {
            Becoming::Symlink => relative.ends_with(&git),
            Becoming::File => relative == git || self.is_workspaces_git(location),
            Becoming::Absent | Becoming::Folder => false,
        };
        let refused = relative.as_os_str().is_empty()
            || becoming == Becoming::Absent && self.other_worktrees.need(location)
            || area == Zone::Workspace
                && (redirects_git || self.guards().pinned.contains(&relative));
        (!refused).then_some(zone)
    }

    /// Whether everything inside `folder` is sure to be writable.
    pub(super) fn is_unguarded(&self, folder: &Path) -> bool {
        let loan = &self.jail.loan;
        let mut guarded = loan.git_folder.iter().chain([&loan.options.workspace]);
        self.locate(folder).is_some_and(|(zone, _)| zone != Zone::Workspace)
            && !guarded.any(|path| path.starts_with(folder))
    }

    /// The workspace comes first: any of the others may contain it.
    fn locate<'p>(&self, location: &'p Path) -> Option<(Zone, &'p Path)> {
        let Jail { loan, places, .. } = self.jail;
        let is_lent = |_: &&PathBuf| {
            location.starts_with(&loan.options.workspace) || loan.view.covers(location)
        };
        let top = self.wider_top().filter(is_lent);
        // A work tree in the host's `/tmp` is mounted inside the command's, but is no part of it.
        let in_work_tree = loan.work_tree.as_ref().filter(|top| location.starts_with(top));
        let is_own = |place: &&PathBuf| !in_work_tree.is_some_and(|top| top.starts_with(place));
        let roots = [
            (Zone::Workspace, top.or(Some(&loan.options.workspace))),
            (Zone::Repository, loan.git_folder.as_ref()),
            (Zone::Cache, Some(&loan.cache)),
            (Zone::Temp, Some(&places.temp).filter(is_own)),
            (Zone::SharedMemory, Some(&places.shared_memory).filter(is_own)),
        ];
        roots.into_iter().find_map(|(zone, root)| Some((zone, location.strip_prefix(root?).ok()?)))
    }

    /// Where [`Zone::Workspace`] starts, if that is above the workspace.
    fn wider_top(&self) -> Option<&PathBuf> {
        self.jail.loan.work_tree.as_ref().filter(|_| self.whole_work_tree)
    }

    fn is_workspaces_git(&self, location: &Path) -> bool {
        let relative = location.strip_prefix(&self.jail.loan.options.workspace);
        relative.is_ok_and(|relative| folded(relative) == folded(Path::new(".git")))
    }

    fn guards(&self) -> &Guards {
        let loan = &self.jail.loan;
        self.guards.get_or_init(|| match self.wider_top() {
            Some(top) => Guards::above_workspace(loan, top),
            None if self.whole_work_tree => Guards::find(&loan.options.workspace, &[".git"]),
            None => Guards::find(&loan.options.workspace, &PROTECTED),
        })
    }
}

impl Guards {
    /// The workspace and what is hidden stay where they are, since both are known by their paths.
    fn above_workspace(loan: &Loan, top: &Path) -> Self {
        let mut guards = Self::find(top, &[".git"]);
        for path in loan.view.holes.iter().chain([&loan.options.workspace]) {
            let end = guards.pin_the_way(path, top);
            guards.pinned.extend(end);
        }
        guards
    }

    fn find(workspace: &Path, protected: &[&str]) -> Self {
        let mut guards = Self::default();
        for &name in protected {
            let path = workspace.join(name);
            let end = guards.pin_the_way(&path, workspace);
            if name != ".git" {
                guards.frozen.extend(end);
            } else if path.is_file() {
                guards.frozen.extend(end);
                let target = repository::pointer(&path);
                guards.repository = target.and_then(|git| guards.pin_the_way(&git, workspace));
            } else {
                guards.repository = end;
            }
        }
        guards
    }

    /// Pins the steps of `path`, and returns its end if that is in the workspace.
    fn pin_the_way(&mut self, path: &Path, workspace: &Path) -> Option<PathBuf> {
        let inside = |path: &PathBuf| path.strip_prefix(workspace).ok().map(folded);
        let Trail { steps, end, .. } = Trail::of(path);
        self.pinned.extend(steps.iter().filter(|step| **step != end).filter_map(inside));
        inside(&end)
    }
}

/// One spelling for the names that a case-insensitive file system takes to be the same, less
/// the mark that the kernel adds to a file whose name it has forgotten.
fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().trim_end_matches(" (deleted)").to_uppercase().into()
}
