//! Walks a folder in order of name, never through a link and never into what is off limits.
//!
//! `ignore`'s own walker goes by path, so a link swapped in could redirect it, and it hides the
//! ignored entries that results must own up to. This one goes by descriptor.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::Gitignore;
use rustix::fs::{AtFlags, Dir, FileType, statat};

use super::ignored::is_ignored;
use super::open;
use crate::Workspace;

/// Each level holds a descriptor and a stack frame.
pub(crate) const DEEPEST: usize = 100;

/// One name in a folder.
pub(crate) struct Entry<'a> {
    pub(crate) folder: BorrowedFd<'a>,
    pub(crate) name: &'a OsStr,
    pub(crate) path: &'a Path,
    pub(crate) kind: FileType,
    /// 1 for what is directly in the starting folder.
    pub(crate) depth: usize,
    rules: Option<&'a [Arc<Gitignore>]>,
}

impl Entry<'_> {
    pub(crate) fn is_folder(&self) -> bool {
        self.kind == FileType::Directory
    }

    pub(crate) fn is_git(&self) -> bool {
        self.name == ".git"
    }

    /// Whether it is `.git`, generated, or named by a `.gitignore`.
    pub(crate) fn is_ignored(&self) -> bool {
        self.is_git() || self.rules.is_some_and(|all| is_ignored(all, self.path, self.is_folder()))
    }

    /// Its path as the model sees it, with a slash after a folder.
    pub(crate) fn show(&self, workspace: &Workspace) -> String {
        workspace.show(self.path) + if self.is_folder() { "/" } else { "" }
    }
}

/// What to do after an entry. For a file, `Enter` and `Skip` both go on to the next.
#[derive(PartialEq)]
pub(crate) enum Step {
    Enter,
    Skip,
    Stop,
}

/// Visits all that is below the resolved path `start`, and returns the folders that it could not
/// enter. In a `start` that is itself ignored, nothing is: the caller asked for it by name.
pub(crate) fn walk(
    workspace: &Workspace,
    start: &Path,
    visit: &mut dyn FnMut(&Entry) -> Step,
) -> io::Result<Vec<PathBuf>> {
    let mut walker = Walker {
        workspace,
        visit,
        path: start.to_owned(),
        rules: rules_above(workspace, start),
        is_outside: !start.starts_with(workspace.root()),
        closed: Vec::new(),
    };
    walker.enter(&open::folder(start)?, 1)?;
    Ok(walker.closed)
}

struct Walker<'a> {
    workspace: &'a Workspace,
    visit: &'a mut dyn FnMut(&Entry) -> Step,
    path: PathBuf,
    rules: Option<Vec<Arc<Gitignore>>>,
    is_outside: bool,
    closed: Vec<PathBuf>,
}

impl Walker<'_> {
    fn enter(&mut self, folder: &OwnedFd, depth: usize) -> io::Result<Step> {
        let names = sorted_names(folder)?;
        let outer_rules = self.rules.as_ref().map_or(0, Vec::len);
        if let Some(rules) = &mut self.rules
            && names.iter().any(|(name, kind)| name == ".gitignore" && kind.is_file())
            && let Ok(file) = open::file_in(folder, ".gitignore".as_ref())
        {
            rules.extend(self.workspace.ignore_rules.load(&self.path, file));
        }
        for (name, kind) in &names {
            self.path.push(name);
            if self.visit_one(folder, name, *kind, depth) == Step::Stop {
                return Ok(Step::Stop);
            }
            self.path.pop();
        }
        if let Some(rules) = &mut self.rules {
            rules.truncate(outer_rules);
        }
        Ok(Step::Skip)
    }

    fn visit_one(&mut self, folder: &OwnedFd, name: &OsStr, kind: FileType, depth: usize) -> Step {
        if self.is_outside && self.workspace.is_off_limits(&self.path) {
            self.closed.push(self.path.clone());
            return Step::Skip;
        }
        let (path, rules) = (self.path.as_path(), self.rules.as_deref());
        let step = (self.visit)(&Entry { folder: folder.as_fd(), name, path, kind, depth, rules });
        if step != Step::Enter || kind != FileType::Directory {
            return step;
        }
        let inner = open::folder_in(folder, name).ok().filter(|_| depth < DEEPEST);
        inner.and_then(|inner| self.enter(&inner, depth + 1).ok()).unwrap_or_else(|| {
            self.closed.push(self.path.clone());
            Step::Skip
        })
    }
}

pub(crate) fn sorted_names(folder: &OwnedFd) -> io::Result<Vec<(OsString, FileType)>> {
    let mut names = Vec::new();
    for entry in Dir::new(folder.try_clone()?)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name == "." || name == ".." {
            continue;
        }
        let kind = match entry.file_type() {
            FileType::Unknown => statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)
                .map_or(FileType::Unknown, |stat| FileType::from_raw_mode(stat.st_mode)),
            kind => kind,
        };
        names.push((name.to_owned(), kind));
    }
    names.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    Ok(names)
}

/// The rules that reach `start` from above, or `None` if they ignore it.
pub(crate) fn rules_above(workspace: &Workspace, start: &Path) -> Option<Vec<Arc<Gitignore>>> {
    let root = workspace.root();
    if !start.starts_with(root) {
        return Some(Vec::new());
    }
    let top = root.ancestors().find(|folder| folder.join(".git").symlink_metadata().is_ok());
    // A repository that ignores the whole workspace has no say in it.
    let outer = top.and_then(|top| {
        let exclude = load_rules(workspace, top, ".git/info/exclude");
        rules_down(workspace, Vec::from_iter(exclude), top, root)
    });
    rules_down(workspace, outer.unwrap_or_default(), root, start)
}

/// Adds the rules met on the way from `from` to `to`, unless they ignore a folder on that way.
fn rules_down(
    workspace: &Workspace,
    mut rules: Vec<Arc<Gitignore>>,
    from: &Path,
    to: &Path,
) -> Option<Vec<Arc<Gitignore>>> {
    let mut folder = from.to_owned();
    for name in to.strip_prefix(from).ok()? {
        rules.extend(load_rules(workspace, &folder, ".gitignore"));
        folder.push(name);
        if is_ignored(&rules, &folder, true) {
            return None;
        }
    }
    Some(rules)
}

fn load_rules(workspace: &Workspace, folder: &Path, file: &str) -> Option<Arc<Gitignore>> {
    workspace.ignore_rules.load(folder, open::file(&folder.join(file)).ok()?)
}
