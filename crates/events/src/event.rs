//! The journal's events. They are stored as JSON, so add fields with defaults and rename nothing.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{
    ApprovalRequest, Approver, AttemptId, Call, CallResult, Decision, Error, Message, Mode,
    OpaqueReasoning, Outcome, SessionId, Usage,
};

/// One entry of a session's journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The session.
    pub session: SessionId,
    /// Its place in the journal, from 1 and without gaps.
    pub seq: u64,
    /// When it was recorded.
    pub at: Timestamp,
    /// What happened.
    #[serde(flatten)]
    pub body: Body,
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Body {
    /// Always the first event.
    SessionStarted {
        /// The folder lent to the session.
        workspace: Option<String>,
    },
    /// The start of every request from here on.
    PromptSet {
        /// The system text.
        system: String,
        /// Exchanges that show the model how to call tools.
        examples: Vec<Message>,
    },
    /// The project's context files differ from what the model was last told.
    ContextChanged {
        /// All of them, as they are now.
        files: Vec<ContextFile>,
    },
    /// The user said something.
    UserMessage {
        /// Their words.
        text: String,
        /// The text files that came with them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        attachments: Vec<ContextFile>,
    },
    /// A turn began, or went on after waiting for an approval.
    TurnStarted {
        /// The `provider/model` that answers.
        model: String,
        /// How much runs without asking.
        mode: Mode,
    },
    /// A request is about to be sent.
    ModelRequested {
        /// The request.
        attempt: AttemptId,
    },
    /// A request gave no usable reply.
    ModelFailed {
        /// The request.
        attempt: AttemptId,
        /// Failed, cancelled, or unknown after a crash.
        outcome: Outcome,
        /// Why.
        error: Error,
        /// The wait before the next attempt, if there is one.
        retry_in_ms: Option<u64>,
    },
    /// A request gave a whole reply.
    ModelReplied(Reply),
    /// The host told the model something, such as that its reply was cut off.
    ModelNotified {
        /// The host's words.
        text: String,
    },
    /// A call waits for the operator.
    ApprovalRequested(ApprovalRequest),
    /// A call was allowed or refused.
    ApprovalDecided {
        /// The call.
        call: AttemptId,
        /// The answer.
        #[serde(flatten)]
        decision: Decision,
        /// Who gave it.
        by: Approver,
    },
    /// A call is about to run. For one that changes something, this is on disk first.
    CallStarted {
        /// The call.
        call: AttemptId,
    },
    /// A call has its outcome.
    CallFinished(CallResult),
    /// A turn ended.
    TurnFinished(Ending),
}

/// A model's reply, taken apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The request.
    pub attempt: AttemptId,
    /// The words for the user: an answer, or the preface to calls.
    pub prose: String,
    /// The calls in it, valid or not.
    pub calls: Vec<Call>,
    /// The reply as later requests repeat it.
    pub history: String,
    /// What the model thought first.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// What the provider wants back with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<OpaqueReasoning>,
    /// Whether the model's output limit ended it.
    pub cut_off: bool,
    /// What it used.
    pub usage: Usage,
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(tag = "status", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    /// The model answered.
    Answered {
        /// The answer.
        answer: String,
    },
    /// The model asked the user something; the next message answers it.
    Asked {
        /// The question, with its choices.
        question: String,
    },
    /// A call needs an approval and nobody could be asked. The turn can be resumed.
    AwaitingApproval,
    /// It could not go on.
    Failed {
        /// Why.
        error: Error,
    },
    /// The user stopped it.
    Cancelled,
    /// Senota died during it.
    Interrupted,
}

/// A text file shown to the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContextFile {
    /// Its name, as the user knows it.
    pub path: String,
    /// Its content.
    pub text: String,
}

/// What clients see while it happens. It is never stored and has no `seq`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Live<'a> {
    /// More of the reply's prose.
    Prose(&'a str),
    /// More of the model's reasoning.
    Reasoning(&'a str),
    /// A slow stage of getting a built-in model to answer.
    Progress(Progress),
}

/// How far a slow stage has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// What is being done.
    pub stage: Stage,
    /// How much is done.
    pub done: u64,
    /// Out of how much, if that is known.
    pub total: Option<u64>,
}

/// A slow stage of getting a built-in model to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    /// Fetching its weights, in bytes.
    Downloading,
    /// Shrinking them, once.
    Quantising,
    /// Reading them into memory.
    Loading,
    /// Reading the prompt, in tokens.
    Reading,
}
