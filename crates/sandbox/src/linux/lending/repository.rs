//! Finds the git repository of a workspace, which may lie outside it.

use std::fs;
use std::path::{Path, PathBuf};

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
pub(super) fn read_small(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|metadata| metadata.is_file() && metadata.len() < 1 << 20)?;
    fs::read_to_string(path).ok()
}
