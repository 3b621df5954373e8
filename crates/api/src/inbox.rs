//! Whatever needs a person.

use std::num::NonZeroU32;

use jiff::Timestamp;
use schemars::JsonSchema;
use senota_events::{
    ApprovalRequest, ArtifactUri, Call, Code, DateTime, Error, PersonaName, SessionId,
};
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::operation::operations;
use crate::{Firing, Page, Ticket, TurnOptions};

/// Something that needs a person.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct InboxItem {
    /// Its number.
    pub id: i64,
    /// Its session.
    pub session: SessionId,
    /// That session's title.
    pub title: Option<String>,
    /// The persona whose call or question it is.
    pub persona: Option<PersonaName>,
    /// When it came up.
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    /// What it is.
    #[serde(flatten)]
    pub matter: Matter,
}

/// What needs a person.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Matter {
    /// A call waits for approval. Retrying asks again; dismissing cancels its turn.
    Approval {
        /// What it would do.
        request: ApprovalRequest,
    },
    /// A call was dropped for a schedule or a stranger's message. Retrying asks the model for it again.
    LapsedApproval {
        /// What it would have done.
        request: ApprovalRequest,
    },
    /// The model asked something. The next message answers it.
    Question {
        /// The question, with its choices.
        question: String,
    },
    /// Senota died while a call ran. Retrying asks the model to check it and finish it.
    UnknownOutcome {
        /// The call.
        call: Call,
        /// What it had printed.
        artifact: Option<ArtifactUri>,
    },
    /// A schedule's turn failed. Retrying fires it now.
    ScheduleFailed {
        /// Its message.
        message: String,
        /// The latest such firing.
        firing: Firing,
    },
    /// A schedule was missed. Retrying fires it now.
    ScheduleMissed {
        /// Its message.
        message: String,
        /// The latest such firing.
        firing: Firing,
    },
}

impl InboxItem {
    /// Says that something was asked of it which its kind does not take.
    pub fn wrong_verb(&self) -> Error {
        let verbs = match self.matter {
            Matter::Approval { .. } => "approve, deny, retry, dismiss",
            Matter::Question { .. } => "answer, dismiss",
            _ => "retry, dismiss",
        };
        Code::WrongVerb
            .with("item", self.id)
            .with("kind", <&str>::from(&self.matter))
            .with("verbs", verbs)
    }
}

operations! {
    /// Lists whatever needs a person, oldest first.
    ///
    /// A normal token gets the questions and schedules of the sessions that it made.
    Get "/inbox" => 200 Page<InboxItem>, Normal, Inbox;
    pub struct ListInbox {
        /// Only this session's.
        pub session: Option<String>,
        /// The most to list.
        pub limit: Option<NonZeroU32>,
        /// The `next_cursor` of the page before.
        pub cursor: Option<String>,
    }

    /// Describes an item.
    Get "/inbox/{id}" => 200 InboxItem, Normal, Inbox;
    pub struct GetInboxItem {
        /// The item.
        pub id: String,
    }

    /// Tries an item again, which takes it out of the inbox.
    Post "/inbox/{id}/retry" => 202 Ticket, Normal, Inbox;
    pub struct RetryInboxItem {
        /// The item.
        pub id: String,
        /// How the turn runs.
        #[serde(default, deserialize_with = "crate::object::one")]
        pub options: TurnOptions,
        /// Replies when the turn has ended.
        #[serde(default)]
        pub wait: bool,
    }

    /// Takes an item out of the inbox.
    Post "/inbox/{id}/dismiss" => 204 (), Normal, Inbox;
    pub struct DismissInboxItem {
        /// The item.
        pub id: String,
    }
}
