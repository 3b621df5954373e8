//! Works out how to put back what some calls replaced, without losing what was done since.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use senota_events::{AttemptId, Code, FileChange, Result};

use super::apply::at;
use super::changeset::Content;
use super::effects::is_within_undo;
use super::record::{Entry, Record};
use super::{Changeset, Effects, Fault, Snapshots, State};
use crate::workspace::shown;

/// What to do with a path that is not as the calls left it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Insistence {
    Refuse,
    /// Refuse too, unless it is gone: the change may have been cut short just there.
    HalfDone,
    Replace,
}

/// All that the calls did to one path.
struct History<'a> {
    record: &'a Record,
    first: &'a Entry,
    last: State,
    /// Whether something else changed it between two of them.
    was_interrupted: bool,
}

impl History<'_> {
    fn can_be_undone(&self) -> bool {
        let before = self.first.before;
        before.is_kept() && before != self.last && (before != State::Absent || self.last.is_kept())
    }
}

impl Snapshots {
    /// What some calls did in `root` in all, if each left a snapshot.
    pub fn effects(&self, ids: &[AttemptId], root: &Path) -> Option<Effects> {
        let records = self.records(ids).ok()?;
        let moves =
            histories(&records).into_iter().map(|(path, it)| (path, it.first.before, it.last));
        let lasting = moves.filter(|(_, before, after)| before != after || !after.is_kept());
        Some(Effects::of_files(root, &lasting.collect::<Vec<_>>()))
    }

    fn records(&self, ids: &[AttemptId]) -> std::io::Result<Vec<Record>> {
        ids.iter().map(|id| Record::open(&self.finished(id))).collect()
    }

    /// Puts back in `root` what some calls replaced, and keeps what that replaces under `new`.
    /// Returns its changes, and the paths that it left alone. It blocks.
    ///
    /// Each layer is a run of calls, in order. A path goes by the first layer that changed it.
    pub fn revert(
        &self,
        layers: &[Vec<AttemptId>],
        root: &Path,
        new: &AttemptId,
        is_forced: bool,
    ) -> Result<(Vec<FileChange>, Vec<String>)> {
        let records: std::io::Result<Vec<_>> = layers.iter().map(|ids| self.records(ids)).collect();
        let records = records.map_err(|cause| Code::SnapshotMissing.with("cause", cause))?;
        let insistence = if is_forced { Insistence::Replace } else { Insistence::Refuse };
        let failed = |Fault { path, cause, .. }| {
            Code::UndoFailed.with("path", shown(root, &path)).with("cause", cause)
        };
        let (changeset, refused) =
            plan(&records, |path| is_within_undo(root, path), insistence).map_err(failed)?;
        changeset.apply(self, new, root).map_err(failed)?;
        Ok((
            changeset.effects(root).changes,
            refused.iter().map(|path| shown(root, path)).collect(),
        ))
    }
}

/// Also returns the paths that are left alone.
pub(super) fn plan(
    layers: &[Vec<Record>],
    is_wanted: impl Fn(&Path) -> bool,
    insistence: Insistence,
) -> Result<(Changeset, Vec<PathBuf>), Fault> {
    let (mut changeset, mut refused, mut targets) = (Changeset::default(), Vec::new(), Vec::new());
    let mut all: BTreeMap<_, _> = layers.iter().rev().flat_map(|layer| histories(layer)).collect();
    // What became of a file that is lost, as by compressing it, may be in any of the new ones.
    let has_loss = all.values().any(|it| {
        it.first.before == State::Unkept { is_folder: false } && it.last == State::Absent
    });
    let restored: HashSet<_> = all.values().filter_map(|it| it.first.before.sha256()).collect();
    all.retain(|path, it| is_wanted(path) && it.can_be_undone());
    // From the inside out, since a folder can only go once it is empty.
    for (path, history) in all.into_iter().rev() {
        let at = at(path);
        let (now, before) = (changeset.state(path).map_err(at)?, history.first.before);
        let is_as_left = now.is_kept() && now.is_like(history.last) && !history.was_interrupted;
        let is_only_copy = has_loss
            && before == State::Absent
            && now.sha256().is_some_and(|it| !restored.contains(&it));
        let may_go = match insistence {
            Insistence::Refuse => is_as_left && !is_only_copy,
            Insistence::HalfDone => is_as_left || now == State::Absent,
            Insistence::Replace => true,
        };
        if now == before || (!may_go && now.is_like(before)) {
            continue;
        }
        let is_occupied = now.is_folder()
            && !before.is_folder()
            && !changeset.children(path).map_err(at)?.is_empty();
        if !may_go || is_occupied {
            // A new folder stays for the sake of what is in it, and that is named if need be.
            refused.extend((!may_go || before != State::Absent).then(|| path.to_owned()));
        } else if before == State::Absent {
            changeset.set(path, before, Content::InPlace).map_err(at)?;
        } else {
            // A mode that was set since stays.
            let target = if now == history.last { before } else { before.with_mode_of(now) };
            let content =
                Content::Recorded(Arc::clone(&history.record.path), history.first.content);
            targets.push((path, target, content));
        }
    }
    for (path, target, content) in targets.into_iter().rev() {
        match changeset.set(path, target, content) {
            Err(cause) if cause.kind() == ErrorKind::NotADirectory => refused.push(path.to_owned()),
            set => set.map_err(at(path))?,
        }
    }
    // What is left alone may go on changing.
    changeset.steps.retain(|_, step| step.before != step.after);
    refused.sort_unstable();
    Ok((changeset, refused))
}

fn histories(records: &[Record]) -> BTreeMap<&Path, History<'_>> {
    let mut histories = BTreeMap::new();
    for record in records {
        for entry in &record.entries {
            let fresh =
                History { record, first: entry, last: entry.before, was_interrupted: false };
            let history = histories.entry(entry.path()).or_insert(fresh);
            history.was_interrupted |= !history.last.is_like(entry.before);
            history.last = entry.after;
        }
    }
    histories
}
