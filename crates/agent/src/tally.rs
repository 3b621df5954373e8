//! Adds up a turn's events into its account.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use senota_config::Redactor;
use senota_events::{
    Account, AttemptId, Body, CallResult, ChangeKind, Citation, Ending, FileChange, Outcome,
    Setback, Usage,
};
use senota_tools::Snapshots;

const MOST_SETBACKS: usize = 20;
const MOST_PATHS: usize = 200;

/// All since the last turn's end, so that a turn which a message overtook is in the next account.
#[derive(Default)]
pub(crate) struct Tally {
    account: Account,
    changes: BTreeMap<String, ChangeKind>,
    /// The calls whose snapshots list all that they changed, and what the others changed.
    recorded: Vec<AttemptId>,
    unrecorded: BTreeSet<String>,
    outside_undo: BTreeSet<String>,
    usage: Option<Usage>,
}

impl Tally {
    pub(crate) fn apply(&mut self, event: &Body) {
        match event {
            Body::TurnFinished(Ending::AwaitingApproval) => {}
            Body::TurnFinished(_) => *self = Self::default(),
            Body::ModelRequested { .. } => self.account.requests += 1,
            _ => {}
        }
        if let Some(&used) = event.usage() {
            self.usage = Some(self.usage.map_or(used, |earlier| earlier + used));
        }
    }

    /// `what` is the call in a few words.
    pub(crate) fn count(&mut self, tool: &str, what: String, result: &CallResult) {
        let Account { succeeded, setbacks, setback_count, .. } = &mut self.account;
        if result.outcome == Outcome::Succeeded {
            *succeeded.entry(tool.to_owned()).or_default() += 1;
        } else {
            let (call, summary) = (result.call.clone(), result.summary.clone());
            setbacks.push(Setback { call, what, outcome: result.outcome, summary });
            setbacks.drain(..setbacks.len().saturating_sub(MOST_SETBACKS));
            *setback_count += 1;
        }
        for FileChange { path, kind } in &result.changes {
            let since_start = match (self.changes.remove(path), *kind) {
                (Some(ChangeKind::Created), ChangeKind::Deleted) => continue,
                (Some(ChangeKind::Created), _) => ChangeKind::Created,
                (Some(ChangeKind::Deleted), ChangeKind::Created) => ChangeKind::Modified,
                (_, kind) => kind,
            };
            self.changes.insert(path.clone(), since_start);
        }
        if result.undoable {
            self.recorded.push(result.call.clone());
        } else {
            self.unrecorded.extend(result.changes.iter().map(|change| change.path.clone()));
        }
        self.account.change_count += result.more_changes.unwrap_or(0);
        self.outside_undo.extend(result.outside_undo.iter().cloned());
    }

    /// Drops the changes that a later call took back.
    pub(crate) fn net(&mut self, snapshots: &Snapshots, root: &Path, redactor: &Redactor) {
        let several = Some(&self.recorded).filter(|calls| calls.len() > 1);
        let Some(net) = several.and_then(|calls| snapshots.effects(calls, root)) else { return };
        self.changes.retain(|path, _| self.unrecorded.contains(path));
        self.changes.extend(net.changes.into_iter().map(|it| (redactor.text(&it.path), it.kind)));
        self.account.change_count = 0;
    }

    pub(crate) fn leave_outside_undo(&mut self, path: &str) {
        self.outside_undo.insert(path.to_owned());
    }

    pub(crate) fn account(&self, citations: Vec<Citation>) -> Account {
        let change =
            |(path, kind): (&String, &ChangeKind)| FileChange { path: path.clone(), kind: *kind };
        Account {
            changes: self.changes.iter().take(MOST_PATHS).map(change).collect(),
            change_count: self.account.change_count + self.changes.len() as u64,
            outside_undo: self.outside_undo.iter().take(MOST_PATHS).cloned().collect(),
            usage: self.usage.unwrap_or_default(),
            citations,
            ..self.account.clone()
        }
    }
}
