//! Undoing and redoing what turns did to a workspace.

use jiff::Timestamp;
use schemars::JsonSchema;
use senota_events::{DateTime, FileChange, Reversal, SessionId};
use serde::{Deserialize, Serialize};

use crate::Page;
use crate::operation::operations;

/// A turn that changed files.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TurnChanges {
    /// Its session.
    pub session: SessionId,
    /// The `seq` of its first event.
    pub turn: u64,
    /// When it last changed a file.
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    /// The start of the message that it answered.
    pub message: String,
    /// The first files that its calls changed.
    pub changes: Vec<FileChange>,
    /// Whether it was undone, and not redone since.
    pub undone: bool,
    /// When it was last undone or redone.
    #[schemars(with = "Option<DateTime>")]
    pub reverted_at: Option<Timestamp>,
}

operations! {
    /// Lists the turns that can be undone or redone, the latest first.
    Get "/sessions/{id}/changes" => 200 Page<TurnChanges>, Admin, Read;
    pub struct ListChanges {
        /// The session.
        pub id: String,
    }

    /// Puts back the files that a turn changed, but for those that have changed again since.
    ///
    /// A turn that waits for an approval is cancelled first.
    Post "/sessions/{id}/undo" => 200 Reversal, Admin, Sessions;
    pub struct UndoTurn {
        /// The session.
        pub id: String,
        /// The turn; the latest that is not undone unless given.
        #[serde(default, deserialize_with = "crate::operation::whole")]
        pub turn: Option<u64>,
        /// Takes an undo back instead; the latest unless a turn is given.
        #[serde(default)]
        pub redo: bool,
        /// Also replaces the files that would be left alone. Needs `turn`.
        #[serde(default)]
        pub force: bool,
    }
}
