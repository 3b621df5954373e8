//! What undoing or redoing a turn came to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AttemptId, FileChange, Language};

/// One undo or redo. The lists are bounded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reversal {
    /// The `seq` of the turn's first event.
    pub turn: u64,
    /// Whether the turn's changes were made again.
    pub redo: bool,
    /// Names the snapshot of what this replaced.
    pub snapshot: AttemptId,
    /// What it did to the first files, by path.
    pub changes: Vec<FileChange>,
    /// How many files it changed.
    pub change_count: u64,
    /// The files that it left alone: they have changed again, or may be the only copy of something.
    pub refused: Vec<String>,
    /// Where the turn may have changed more, which cannot be put back.
    pub outside_undo: Vec<String>,
}

impl Reversal {
    /// One sentence for people.
    pub fn describe(&self, language: Language) -> String {
        let changes: Vec<_> = self.changes.iter().map(|change| change.describe(language)).collect();
        let key = if self.redo { "replay.redone" } else { "replay.undone" };
        language.text(key, &[("turn", &self.turn.to_string()), ("changes", &changes.join(", "))])
    }
}
