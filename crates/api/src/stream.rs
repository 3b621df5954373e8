//! Reading a journal, by the page or as it grows.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use senota_events::{Error, Event, Progress, TicketId};
use serde::{Deserialize, Serialize};

use crate::Page;
use crate::operation::operations;

/// One item of a stream.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Frame {
    /// The journal's next event.
    Event(Box<Event>),
    /// Something that is not stored, and has no `seq`.
    Signal(Signal),
}

/// Something that is not stored, and has no `seq`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Signal {
    /// More of the reply that is being written. `model_replied` then has all of it.
    Prose(Delta),
    /// More of its reasoning.
    Reasoning(Delta),
    /// A slow stage of getting a built-in model to answer.
    Progress(Progress),
    /// Something is amiss, and the turn goes on.
    Warning {
        /// What.
        error: Error,
    },
    /// A ticket ended without a turn, as when it is cancelled in the queue.
    TicketDropped {
        /// Which.
        ticket: TicketId,
        /// Why.
        error: Error,
    },
    /// The stream ends, as when its token is revoked or the daemon stops.
    Closed {
        /// Why.
        error: Error,
    },
}

/// A piece of a text.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Delta {
    /// The bytes of UTF-8 before it. A new stream starts at 0, with all that there is so far.
    pub offset: usize,
    /// The piece.
    pub text: String,
}

operations! {
    /// Reads a page of a session's events, in order.
    ///
    /// With `Accept: text/event-stream`, or as a WebSocket, it streams every `Frame` after `after`
    /// or `Last-Event-ID`. A normal token gets `withheld` in place of all but what was said.
    Get "/sessions/{id}/events" => 200 Page<Event>, Normal, Read;
    pub struct ListEvents {
        /// The session.
        pub id: String,
        /// The `seq` after which to start, such as the `next_cursor` of the page before.
        pub after: Option<u64>,
        /// The most to list. A page also ends at about 4 MB.
        pub limit: Option<NonZeroU32>,
    }
}
