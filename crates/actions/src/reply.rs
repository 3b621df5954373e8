//! What a model's reply comes to.

use serde_json::Value;

use crate::{Mend, Problem};

/// Text that can be shown while the reply is still arriving.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    /// Words for the user.
    Prose(String),
    /// The model's thinking.
    Reasoning(String),
}

/// Why the model stopped writing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// It had finished, or the caller stopped reading because the reply was over.
    Complete,
    /// It met a length limit. A call that lacks its closing tag does not run.
    CutOff,
}

/// A whole reply, taken apart.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reply {
    /// The words for the user: trimmed, without calls or reasoning.
    ///
    /// This is what the [`Piece::Prose`] pieces add up to, unless a `</think>` with no opening tag
    /// showed afterwards that some of them were reasoning.
    pub prose: String,
    /// The model's thinking, trimmed.
    pub reasoning: String,
    /// Every call that the model meant to make, valid or not, in order.
    pub calls: Vec<Call>,
    /// What goes back to the model as its own turn.
    ///
    /// Byte for byte what it wrote when nothing needed mending, which keeps caches warm. Otherwise
    /// its prose, with valid calls in the taught form and invalid ones as written. Never holds
    /// reasoning or invented results.
    pub history: String,
}

/// One call. It may run only if it has no problems and waits for no other.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// The real tool's name, or the name as written when there is no such tool, or empty.
    pub name: String,
    /// The arguments after mending; an empty object when they could not be read. Those of a
    /// dependent call are only a draft, and have not been validated.
    pub arguments: Value,
    /// The earlier calls in the same reply that this one depends on, as indexes from zero, in order.
    pub after: Vec<usize>,
    /// What was forgiven, each kind once.
    pub mends: Vec<Mend>,
    /// Why the call cannot run.
    pub problems: Vec<Problem>,
    /// Whether asking for the arguments alone could make it runnable: it has problems or is
    /// dependent, its tool is known and usable, and no limit ended it.
    pub is_fillable: bool,
    /// The call, or the block that holds it, as the model wrote it. Empty if it has no problems.
    pub written: String,
}

impl Call {
    /// Whether the call is whole, unambiguous and valid for its tool, and depends on no other.
    pub fn is_runnable(&self) -> bool {
        self.problems.is_empty() && self.after.is_empty()
    }
}
