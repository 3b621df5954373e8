//! The journal's events. They are stored as JSON, so add fields with defaults and rename nothing.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{
    Account, ApprovalRequest, Approver, ArtifactUri, AttemptId, Call, CallResult, ContextFile,
    DateTime, Decision, Error, Message, Mode, NativeTool, OpaqueReasoning, Outcome, Participant,
    PersonaName, Reversal, Said, SessionId, Setup, TicketId, Usage,
};

/// One entry of a session's journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// The session.
    pub session: SessionId,
    /// Its place in the journal, from 1 and without gaps.
    pub seq: u64,
    /// When it was recorded.
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    /// What happened.
    #[serde(flatten)]
    pub body: Body,
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(tag = "type", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Body {
    /// Always the first event.
    SessionStarted(Setup),
    /// The events before this one are a copy of another session's.
    SessionForked {
        /// That session.
        from: SessionId,
        /// How this one goes on.
        #[serde(flatten)]
        setup: Setup,
    },
    /// The events before this one came from an exported file.
    SessionImported(Setup),
    /// The events before this one were not signed by the key that signs from here on.
    SignerChanged {
        /// The key that had signed them, in hexadecimal. Null if they had no sound signature.
        previous: Option<String>,
    },
    /// It was renamed, or another model or mode was chosen for it.
    SessionChanged {
        /// The new title.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        title: Option<String>,
        /// The new `provider/model`; empty for each persona's own.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        model: Option<String>,
        /// The new mode.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mode: Option<Mode>,
    },
    /// It takes no messages and runs no schedules from here on.
    SessionArchived {
        /// Whether this was for being idle, and not on request.
        idle: bool,
    },
    /// It was taken out of the archive.
    SessionRestored,
    /// Someone joined.
    ParticipantAdded {
        /// Who.
        participant: Participant,
    },
    /// Someone left, and gave up delivery if they held it.
    ParticipantRemoved {
        /// Who.
        participant: Participant,
    },
    /// Another client, or none, carries its answers to the outside.
    DeliveryChanged {
        /// Who.
        holder: Option<Participant>,
    },
    /// The start of each of one persona's requests from here on.
    PromptSet {
        /// Whose.
        #[serde(default)]
        persona: PersonaName,
        /// The system text.
        system: String,
        /// Exchanges that show the model how to call tools.
        examples: Vec<Message>,
        /// The tools, for a model that is given them through its provider's tool API.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        tools: Vec<NativeTool>,
    },
    /// The project's context files differ from what a persona was last told.
    ContextChanged {
        /// Who is told.
        #[serde(default)]
        persona: PersonaName,
        /// All of them, as they are now.
        files: Vec<ContextFile>,
    },
    /// A persona's own files differ from what it was last told.
    PersonaFilesChanged {
        /// Whose.
        persona: PersonaName,
        /// Those that differ. One that is gone has no text.
        files: Vec<ContextFile>,
    },
    /// A participant or a schedule said something. During a turn, it steers that turn.
    UserMessage(Said),
    /// The last answer is set aside, to be written again.
    AnswerDiscarded,
    /// A turn began, or went on after an approval or an interruption.
    TurnStarted {
        /// Who answers.
        #[serde(default)]
        persona: PersonaName,
        /// The `provider/model` that it runs on.
        model: String,
        /// How much runs without asking.
        mode: Mode,
        /// What it was started for.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ticket: Option<TicketId>,
    },
    /// A request is about to be sent.
    ModelRequested {
        /// The request.
        attempt: AttemptId,
        /// The call whose arguments it asks for, if it is such a side branch.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fills: Option<AttemptId>,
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
    /// A request for one call's arguments gave a whole reply.
    ArgumentsFilled(Filled),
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
        /// The client through which a person gave it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        client: Option<Participant>,
    },
    /// A call is about to run. For one that changes something, this is on disk first.
    CallStarted {
        /// The call.
        call: AttemptId,
    },
    /// A call has its outcome.
    CallFinished(CallResult),
    /// A persona's earlier messages give way to a summary. The journal keeps them.
    Compacted(Compaction),
    /// The host's account of the turn that ends with the next event.
    TurnAccounted(Account),
    /// A turn ended.
    TurnFinished(Ending),
    /// The operator undid a turn's changes to the workspace, or redid them.
    WorkspaceReverted(Reversal),
    /// Never stored. Stands for an event that its reader may not see, so that `seq` has no gaps.
    Withheld,
}

impl Body {
    /// The calls that it brings, or gives their arguments.
    pub fn calls(&self) -> &[Call] {
        match self {
            Self::ModelReplied(reply) => &reply.calls,
            Self::ArgumentsFilled(filled) => std::slice::from_ref(&filled.call),
            _ => &[],
        }
    }

    /// What the request that it ends is known to have used.
    pub fn usage(&self) -> Option<&Usage> {
        match self {
            Self::ModelReplied(Reply { usage, .. })
            | Self::ArgumentsFilled(Filled { usage, .. }) => Some(usage),
            _ => None,
        }
    }
}

/// A model's reply, taken apart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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

/// The reply to a request for one call's arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Filled {
    /// The request.
    pub attempt: AttemptId,
    /// The call from here on, in place of the one with its id. It still has problems if the reply did.
    pub call: Call,
    /// What the model wrote.
    pub written: String,
    /// What it used.
    pub usage: Usage,
}

/// How a persona's conversation is made shorter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Compaction {
    /// Whose.
    pub persona: PersonaName,
    /// What it is told in place of the rest, after its own files and the project's.
    pub summary: String,
    /// How many of the latest messages stay.
    pub kept: usize,
    /// The most bytes of each result in those, if they are cut too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clip: Option<usize>,
    /// Where the persona can search all that came before. It is made from the journal when read.
    pub record: ArtifactUri,
    /// The estimated size of the request before.
    pub tokens_before: u64,
    /// And after.
    pub tokens_after: u64,
}

/// How a turn ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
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
    /// A call needs an approval. The turn goes on once that is decided.
    AwaitingApproval,
    /// It could not go on.
    Failed {
        /// Why.
        error: Error,
    },
    /// The user stopped it.
    Cancelled,
    /// Senota died or was stopped during it.
    Interrupted,
}

impl Ending {
    /// The answer or the question, if that is how the turn ended.
    pub fn words(&self) -> Option<&str> {
        match self {
            Self::Answered { answer: words } | Self::Asked { question: words } => Some(words),
            _ => None,
        }
    }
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    /// What is being done.
    pub stage: Stage,
    /// How much is done.
    pub done: u64,
    /// Out of how much, if that is known.
    pub total: Option<u64>,
}

/// A slow stage of getting a built-in model to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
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
