//! Messages, the turns that answer them, approvals, and carrying answers to the outside.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use jiff::Timestamp;
use schemars::JsonSchema;
use senota_events::{
    Account, ContextFile, DateTime, Ending, Error, Image, Participant, Rule, ScheduleId, SessionId,
    TicketId,
};
use serde::{Deserialize, Serialize};

use crate::Page;
use crate::operation::operations;

/// The most for a message and its attachments together: about a million tokens.
pub const MESSAGE_LIMIT_MB: usize = 4;

/// Environment variables.
pub type Variables = BTreeMap<String, String>;

/// How one turn runs.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TurnOptions {
    /// Grants every approval that the turn asks for. Needs admin, and master for the host.
    pub yes: bool,
    /// The most model replies. A normal token cannot raise the settings' limit.
    #[serde(deserialize_with = "crate::operation::whole")]
    pub max_steps: Option<NonZeroU32>,
    /// Asks the provider for each reply whole.
    pub no_stream: bool,
    /// The caller's `PATH`, toolchain variables and provider keys. Keys are never stored. Needs admin.
    pub environment: Option<Variables>,
}

/// What a message does if a turn is running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WhenBusy {
    /// It waits, and gets a turn of its own.
    #[default]
    Queue,
    /// It joins that turn before its next request, or else queues.
    Steer,
}

/// A piece of work that a session has accepted and stored.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ticket {
    /// Its id, which the events of its message and its turn repeat.
    pub id: TicketId,
    /// Its session.
    pub session: SessionId,
    /// Who asked for it.
    pub author: Participant,
    /// How far it has come.
    pub state: TicketState,
    /// The session's last `seq` when it was accepted. A stream after that has all of its turn.
    pub after: u64,
    /// The answer or the question in which its turn ended.
    pub answer: Option<String>,
    /// How its turn ended. Null until then, and for a message to a session without a persona.
    pub ending: Option<Ending>,
    /// The host's account of that turn.
    pub account: Option<Account>,
    /// Why it ended without a turn, if it did.
    pub error: Option<Error>,
}

/// How far a ticket has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TicketState {
    /// It waits for a turn.
    Queued,
    /// Its turn is running.
    Running,
    /// It has ended.
    Done,
}

/// The operator's answer to an approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// This call alone.
    Once,
    /// This call and its like, in this session.
    Session,
    /// This call and its like, in this workspace, until revoked.
    Always,
    /// Not this call.
    #[default]
    Deny,
}

/// An answer that the holder of a session's delivery has yet to carry to the outside.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    /// Confirms it.
    pub id: i64,
    /// Its session.
    pub session: SessionId,
    /// The event that ended its turn.
    pub seq: u64,
    /// When that was.
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    /// The schedule that started its turn, if one did.
    pub schedule: Option<ScheduleId>,
    /// That schedule's message.
    pub message: Option<String>,
    /// The answer or the question.
    pub text: String,
}

operations! {
    /// Sends a message, or answers the session's question. It drops a call that waits for approval.
    Post "/sessions/{id}/messages" => 202 Ticket, Normal, Sessions;
    pub struct SendMessage {
        /// The session.
        pub id: String,
        /// The words. With the attachments, up to 4 MB.
        #[schemars(length(min = 1))]
        pub text: String,
        /// Text files that come with them.
        #[serde(default, deserialize_with = "crate::object::list")]
        pub attachments: Vec<ContextFile>,
        /// Pictures that come with them: up to 20, and 5 MB in all.
        #[serde(default, deserialize_with = "crate::object::list")]
        pub images: Vec<Image>,
        /// The persona that answers. Otherwise the one that the text addresses, or that spoke last.
        pub to: Option<String>,
        /// What it does if a turn is running.
        #[serde(default)]
        pub when_busy: WhenBusy,
        /// Sent again with the same key, it gets its first ticket. Also the header `Idempotency-Key`.
        #[schemars(length(min = 1, max = 255))]
        pub idempotency_key: Option<String>,
        /// How its turn runs.
        #[serde(default, deserialize_with = "crate::object::one")]
        pub options: TurnOptions,
        /// Replies when the turn has ended, and not once the message is stored.
        #[serde(default)]
        pub wait: bool,
    }

    /// Says what has come of a ticket.
    Get "/sessions/{id}/tickets/{ticket}" => 200 Ticket, Normal, Read;
    pub struct GetTicket {
        /// The session.
        pub id: String,
        /// The ticket.
        pub ticket: String,
    }

    /// Ends the turn that runs or waits for approval, and replies when it has ended.
    Post "/sessions/{id}/cancel" => 204 (), Normal, Sessions;
    pub struct CancelTurn {
        /// The session.
        pub id: String,
        /// Cancels this ticket alone, queued or not. Without it, all that is queued is dropped too.
        pub ticket: Option<String>,
    }

    /// Goes on with a turn that waits for approval. It asks again unless a rule or `yes` allows it.
    Post "/sessions/{id}/resume" => 202 Ticket, Admin, Sessions;
    pub struct ResumeTurn {
        /// The session.
        pub id: String,
        /// How the turn goes on; as before unless given.
        #[serde(default, deserialize_with = "crate::object::optional")]
        pub options: Option<TurnOptions>,
        /// Replies when the turn has ended.
        #[serde(default)]
        pub wait: bool,
    }

    /// Has the last answer written again, or a last message answered. Calls are not undone.
    Post "/sessions/{id}/regenerate" => 202 Ticket, Normal, Sessions;
    pub struct Regenerate {
        /// The session.
        pub id: String,
        /// How the turn runs.
        #[serde(default, deserialize_with = "crate::object::one")]
        pub options: TurnOptions,
        /// Replies when the turn has ended.
        #[serde(default)]
        pub wait: bool,
    }

    /// Allows or denies the call that waits, and lets its turn go on. The host needs master.
    Post "/sessions/{id}/approvals/{call}" => 202 Ticket, Admin, Sessions;
    pub struct DecideApproval {
        /// The session.
        pub id: String,
        /// The `call` of its `approval_requested` event.
        pub call: String,
        /// The answer.
        pub decision: Verdict,
        /// Tells the model why it was denied.
        pub reason: Option<String>,
        /// How the turn goes on; as before unless given.
        #[serde(default, deserialize_with = "crate::object::optional")]
        pub options: Option<TurnOptions>,
        /// Replies when the turn has ended.
        #[serde(default)]
        pub wait: bool,
    }

    /// Lists the standing approvals.
    Get "/rules" => 200 Page<Rule>, Admin, Sessions;
    pub struct ListRules {}

    /// Removes a standing approval, so that its calls ask again.
    Delete "/rules/{id}" => 204 (), Admin, Sessions;
    pub struct RevokeRule {
        /// The rule.
        pub id: String,
    }

    /// Lists the answers that the caller has yet to carry to the outside, oldest first.
    Get "/deliveries" => 200 Page<Delivery>, Normal, Read;
    pub struct ListDeliveries {
        /// Only this session's.
        pub session: Option<String>,
        /// The most to list.
        pub limit: Option<NonZeroU32>,
        /// The `next_cursor` of the page before.
        pub cursor: Option<String>,
    }

    /// Says that an answer has reached the outside. Saying so again does no harm.
    Delete "/deliveries/{id}" => 204 (), Normal, Sessions;
    pub struct ConfirmDelivery {
        /// The delivery.
        pub id: String,
    }
}
