//! Adds up a turn's events into its account.

use std::collections::{BTreeMap, BTreeSet};

use senota_events::{
    Account, Body, CallResult, ChangeKind, Citation, Ending, FileChange, Outcome, Setback, Usage,
};

const MOST_SETBACKS: usize = 20;
const MOST_PATHS: usize = 200;

/// All since the last turn's end, so that a turn which a message overtook is in the next account.
#[derive(Default)]
pub(crate) struct Tally {
    account: Account,
    changes: BTreeMap<String, ChangeKind>,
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
        self.account.change_count += result.more_changes.unwrap_or(0);
        self.outside_undo.extend(result.outside_undo.iter().cloned());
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
