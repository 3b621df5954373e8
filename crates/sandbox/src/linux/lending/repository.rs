//! Finds the git repository of a workspace, which may lie outside it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{environment, view};
use crate::Options;
use crate::trail::resolve;

pub(super) struct Repository {
    /// The workspace, or a folder above it.
    pub(super) work_tree: PathBuf,
    /// The folder that `.git` leads to.
    pub(super) own: PathBuf,
    /// The folder with the objects and refs. It contains `own`, and differs in a linked worktree.
    pub(super) shared: PathBuf,
}

impl Repository {
    pub(super) fn around(options: &Options) -> Option<Self> {
        let has_git = |folder: &&Path| folder.join(".git").symlink_metadata().is_ok();
        let work_tree = options.workspace.ancestors().find(has_git)?;
        let link = work_tree.join(".git");
        // A command may have written this file, back when a folder above was the workspace. So the
        // repository must name this work tree in return. A symlink needs no proof: the supervisor
        // makes none by this name.
        let own = if link.is_file() {
            pointer(&link)?.canonicalize().ok().filter(|own| points_back(own, work_tree))?
        } else {
            link.canonicalize().ok()?
        };
        // By its place, since the `commondir` file is writable with git access.
        let shared = match own.parent() {
            Some(parent) if parent.ends_with("worktrees") => parent.parent()?.to_owned(),
            _ => own.clone(),
        };

        let data = resolve(&options.data);
        let home = options.home.as_deref().map(resolve);
        let holds_home = |folder: &Path| home.as_ref().is_some_and(|home| home.starts_with(folder));
        let is_lendable = own.join("HEAD").is_file()
            && shared.join("objects").is_dir()
            && !holds_home(work_tree)
            && !holds_home(&shared)
            && !data.starts_with(&shared)
            && !shared.starts_with(&data);
        is_lendable.then(|| Self { work_tree: work_tree.to_owned(), own, shared })
    }

    /// What git tracks at the top of the work tree under the name of a credential file. Hiding it
    /// would only break git, which shows it anyway.
    pub(super) fn tracked_secrets(&self, options: &Options) -> Vec<PathBuf> {
        if self.work_tree == options.workspace {
            return Vec::new();
        }
        let mut named: Vec<PathBuf> =
            view::entries(&self.work_tree).filter(|path| view::has_credential_name(path)).collect();
        let git = environment::program(options, "git").filter(|_| !named.is_empty());
        // It runs unconfined, so the repository's settings must not make it start a program.
        let output = git.and_then(|git| {
            Command::new(git)
                .args(["-c", "core.fsmonitor=", "ls-files", "-z", "--"])
                .args(named.iter().filter_map(|path| path.file_name()))
                .envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")])
                .envs([("GIT_DIR", &self.own), ("GIT_WORK_TREE", &self.work_tree)])
                .current_dir(&self.work_tree)
                .output()
                .ok()
        });
        let listing = output.map(|output| output.stdout).unwrap_or_default();
        let listing = String::from_utf8_lossy(&listing);
        let files: Vec<PathBuf> =
            listing.split('\0').map(|file| self.work_tree.join(file)).collect();
        // A folder that is lent for what it tracks may hold credentials in turn.
        let inner = named.iter().flat_map(|folder| view::entries(folder));
        named.extend(inner.filter(|path| view::has_credential_name(path)).collect::<Vec<_>>());
        named.retain(|path| files.iter().any(|file| file.starts_with(path)));
        named
    }
}

/// Where the `.git` file at `link` points.
pub(in crate::platform) fn pointer(link: &Path) -> Option<PathBuf> {
    let text = read_small(link)?;
    Some(link.parent()?.join(text.strip_prefix("gitdir: ")?.trim_end_matches(['\r', '\n'])))
}

/// A linked worktree's folder names its `.git` file, and a submodule's names its work tree.
fn points_back(own: &Path, work_tree: &Path) -> bool {
    let leads_to = |written: &str, expected: &Path| resolve(&own.join(written.trim())) == expected;
    let as_worktree = read_small(&own.join("gitdir"));
    let as_submodule = read_small(&own.join("config")).unwrap_or_default();
    let mut settings = as_submodule.lines().filter_map(|line| line.split_once('='));
    as_worktree.is_some_and(|link| leads_to(&link, &work_tree.join(".git")))
        || settings.any(|(key, value)| key.trim() == "worktree" && leads_to(value, work_tree))
}

/// Reads a regular file of a sensible size, so never blocks on a FIFO.
pub(in crate::platform) fn read_small(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|metadata| metadata.is_file() && metadata.len() < 1 << 20)?;
    fs::read_to_string(path).ok()
}
