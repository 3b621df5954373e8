//! Tells which files a command changed, from a snapshot before it and one after.

use std::path::{Path, PathBuf};

use senota_events::{ChangeKind, FileChange};

use super::snapshot::Snapshot;
use crate::Workspace;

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

impl Changes {
    /// Looks at the workspace again, and compares.
    pub(crate) fn since(before: &Snapshot, workspace: &Workspace) -> Self {
        let after = before.again(workspace);
        let show = |path: &Path, is_folder| workspace.show(path) + if is_folder { "/" } else { "" };
        let (mut changed, mut unchecked) = (Vec::new(), Vec::new());
        for (path, now) in after.entries() {
            match before.get(path).map(|then| then.differs_from(now)) {
                None if before.covers(path) => changed.push((path, ChangeKind::Created, now)),
                Some(Some(true)) => changed.push((path, ChangeKind::Modified, now)),
                Some(None) => unchecked.push(show(path, false)),
                None | Some(Some(false)) => {}
            }
        }
        for (path, then) in before.entries() {
            if after.get(path).is_none() && after.covers(path) {
                changed.push((path, ChangeKind::Deleted, then));
            }
        }
        changed.sort_unstable_by_key(|(path, ..)| *path);

        // A folder that came or went is listed as a change already.
        let came_or_went =
            |path: &&PathBuf| before.get(path).is_some() != after.get(path).is_some();
        let unopened = before.unopened.union(&after.unopened).filter(|path| !came_or_went(path));
        unchecked.extend(unopened.map(|path| show(path, true)));
        unchecked.sort_unstable();

        let files = changed.iter().enumerate().filter_map(|(index, &(path, kind, seen))| {
            let lists_content = changed.get(index + 1).is_some_and(|next| next.0.starts_with(path));
            let is_implied = kind != ChangeKind::Modified && lists_content;
            (!is_implied).then(|| FileChange { path: show(path, seen.is_folder()), kind })
        });
        let is_partial = before.is_partial() || after.is_partial();
        Self { files: files.collect(), unchecked, is_partial }
    }
}
