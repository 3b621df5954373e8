//! What a call did to files, as its result tells it.

use std::path::Path;

use senota_events::{ChangeKind, FileChange};

use super::State;
use crate::workspace::shown;

/// What a call did to files.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// In order of path. A folder is listed, with a slash, only if nothing in it is.
    pub changes: Vec<FileChange>,
    /// Those changes as a unified diff, as far as they are text.
    pub diff: String,
    /// Whether a snapshot was kept.
    pub undoable: bool,
    /// The files and folders in which `undo` cannot put back what may have changed.
    pub outside_undo: Vec<String>,
}

/// A path, and what was there before and after.
pub(super) type Move<'a> = (&'a Path, State, State);

impl Effects {
    /// Of `moves`, which are in order of path, and of which a snapshot is kept where it can be.
    pub(super) fn of_files(root: &Path, moves: &[Move]) -> Self {
        let mut effects = Self::default();
        for (index, &(path, before, after)) in moves.iter().enumerate() {
            let (kind, state) = match (before, after) {
                (State::Absent, _) => (ChangeKind::Created, after),
                (_, State::Absent) => (ChangeKind::Deleted, before),
                _ => (ChangeKind::Modified, after),
            };
            let is_recorded = is_within_undo(root, path);
            let is_undoable = is_recorded && before.is_kept() && after.is_kept();
            effects.undoable |= is_recorded;
            let lists_content = moves.get(index + 1).is_some_and(|next| next.0.starts_with(path));
            if kind == ChangeKind::Modified || !lists_content {
                let path = shown(root, path) + if state.is_folder() { "/" } else { "" };
                effects.outside_undo.extend((!is_undoable).then(|| path.clone()));
                effects.changes.push(FileChange { path, kind });
            }
        }
        effects
    }
}

pub(super) fn is_within_undo(root: &Path, path: &Path) -> bool {
    let is_git = |name: &std::ffi::OsStr| name.eq_ignore_ascii_case(".git");
    path.strip_prefix(root).is_ok_and(|inner| !inner.iter().any(is_git))
}
