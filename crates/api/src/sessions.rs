//! Sessions: finding them, their participants, and their life from start to archive.

use std::num::NonZeroU32;

use jiff::Timestamp;
use schemars::JsonSchema;
use senota_events::{DateTime, Mode, Participant, PersonaName, SessionId};
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::Page;
use crate::operation::operations;

/// A session at a glance.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    /// Its id.
    pub id: SessionId,
    /// The folder lent to it. Null for a normal token.
    pub workspace: Option<String>,
    /// Its name, or the start of its first message.
    pub title: Option<String>,
    /// Whether a turn is running, or how the last one ended.
    pub status: Status,
    /// When it began.
    #[schemars(with = "DateTime")]
    pub created_at: Timestamp,
    /// When it was last used.
    #[schemars(with = "DateTime")]
    pub updated_at: Timestamp,
    /// When it was archived, if it is.
    #[schemars(with = "Option<DateTime>")]
    pub archived_at: Option<Timestamp>,
    /// Who made it.
    pub creator: Participant,
    /// Who takes part. With nobody, it is inactive.
    pub participants: Vec<Participant>,
    /// Who answers a message that addresses nobody: the persona that asked, or that spoke last.
    pub persona: Option<PersonaName>,
    /// The persona whose main session it is.
    pub main_of: Option<PersonaName>,
    /// The client that carries its answers to the outside.
    pub delivery: Option<Participant>,
    /// The sessions that its participants may read.
    pub references: Vec<SessionId>,
    /// The `provider/model` chosen for it. Without one, each persona uses its own.
    pub model: Option<String>,
    /// How much runs without asking. Null until it is chosen or the first turn starts.
    pub mode: Option<Mode>,
    /// The session whose persona started it.
    pub parent: Option<SessionId>,
    /// The session of which it is a fork.
    pub forked_from: Option<SessionId>,
    /// The `seq` of its last event.
    pub last_seq: u64,
    /// The messages that wait for a turn.
    pub queued: u32,
}

impl Session {
    /// The personas that take part.
    pub fn personas(&self) -> impl Iterator<Item = &PersonaName> {
        self.participants.iter().filter_map(Participant::persona)
    }
}

/// Whether a turn is running, or how the last one ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "all but two are endings, which are described there")]
pub enum Status {
    New,
    Running,
    Answered,
    Asked,
    AwaitingApproval,
    Failed,
    Cancelled,
    Interrupted,
}

/// A message, answer or title that a search found.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    /// Its session.
    pub session: SessionId,
    /// That session's title.
    pub title: Option<String>,
    /// Whether that session is archived.
    pub archived: bool,
    /// Its event.
    pub seq: u64,
    /// When it was said.
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    /// The words around the match, as plain text.
    pub excerpt: String,
}

operations! {
    /// Lists sessions, the most recently used first. A normal token sees only its own.
    Get "/sessions" => 200 Page<Session>, Normal, Read;
    pub struct ListSessions {
        /// Lists the archived ones instead.
        pub archived: Option<bool>,
        /// Only those lent this folder; empty for those with none.
        pub workspace: Option<String>,
        /// Only those in which this persona takes part.
        pub persona: Option<String>,
        /// Only those that the caller made.
        pub mine: Option<bool>,
        /// The most to list: 100 unless given, and never more than 1,000.
        pub limit: Option<NonZeroU32>,
        /// The `next_cursor` of the page before.
        pub cursor: Option<String>,
    }

    /// Starts a session with the caller and one persona in it.
    Post "/sessions" => 201 Session, Normal, Sessions;
    pub struct CreateSession {
        /// The persona; `Agent` unless given.
        pub persona: Option<String>,
        /// The absolute path of a folder to lend. Needs admin.
        pub workspace: Option<String>,
        /// Its name.
        #[schemars(length(min = 1, max = 200))]
        pub title: Option<String>,
        /// The `provider/model` that answers. Needs admin.
        pub model: Option<String>,
        /// How much runs without asking. Needs admin.
        pub mode: Option<Mode>,
    }

    /// Describes a session.
    Get "/sessions/{id}" => 200 Session, Normal, Read;
    pub struct GetSession {
        /// The session. From admin up, the start of an id is enough, here and everywhere.
        pub id: String,
    }

    /// Renames a session, or chooses the model or mode of its next turns.
    Patch "/sessions/{id}" => 200 Session, Normal, Sessions;
    pub struct UpdateSession {
        /// The session.
        pub id: String,
        /// Its name.
        #[schemars(length(min = 1, max = 200))]
        pub title: Option<String>,
        /// The `provider/model` that answers; empty for each persona's own. Needs admin.
        pub model: Option<String>,
        /// How much runs without asking. Needs admin.
        pub mode: Option<Mode>,
    }

    /// Erases a session for good, with its artifacts, schedules and the sessions that it started.
    Delete "/sessions/{id}" => 204 (), Master;
    pub struct EraseSession {
        /// The session.
        pub id: String,
        /// Its whole id again.
        pub confirm: String,
    }

    /// Archives a session. It then takes no messages and runs no schedules.
    Post "/sessions/{id}/archive" => 200 Session, Normal, Sessions;
    pub struct ArchiveSession {
        /// The session.
        pub id: String,
    }

    /// Takes a session out of the archive.
    Post "/sessions/{id}/restore" => 200 Session, Normal, Sessions;
    pub struct RestoreSession {
        /// The session.
        pub id: String,
    }

    /// Starts a session from a copy of this one's history, with its personas and workspace.
    Post "/sessions/{id}/fork" => 201 Session, Normal, Sessions;
    pub struct ForkSession {
        /// The session.
        pub id: String,
        /// The `seq` of the last message to keep; all of them unless given.
        #[serde(default, deserialize_with = "crate::operation::whole")]
        pub at: Option<u64>,
    }

    /// Adds a persona or a client, who then shares the whole history.
    Put "/sessions/{id}/participants/{participant}" => 200 Session, Normal, Sessions;
    pub struct AddParticipant {
        /// The session.
        pub id: String,
        /// `persona:<name>`, `client:<token id>` or `client:master`.
        pub participant: String,
    }

    /// Removes a participant. Any client may remove itself.
    Delete "/sessions/{id}/participants/{participant}" => 200 Session, Normal, Sessions;
    pub struct RemoveParticipant {
        /// The session.
        pub id: String,
        /// `persona:<name>`, `client:<token id>` or `client:master`.
        pub participant: String,
    }

    /// Hands delivery to one client that takes part, or to none.
    Put "/sessions/{id}/delivery" => 200 Session, Normal, Sessions;
    pub struct SetDelivery {
        /// The session.
        pub id: String,
        /// `client:<token id>` or `client:master`.
        pub holder: Option<String>,
    }

    /// Lets a session's participants read what was said in another.
    Put "/sessions/{id}/references/{target}" => 200 Session, Master;
    pub struct AddReference {
        /// The session that reads.
        pub id: String,
        /// The session that is read.
        pub target: String,
    }

    /// Takes a reference back.
    Delete "/sessions/{id}/references/{target}" => 200 Session, Master;
    pub struct RemoveReference {
        /// The session that reads.
        pub id: String,
        /// The session that is read.
        pub target: String,
    }

    /// Searches messages, answers and titles in all that the caller may read, the newest first.
    Get "/search" => 200 Page<Hit>, Normal, Read;
    pub struct SearchSessions {
        /// Words that must all occur, or a "quoted phrase". Up to 20 kB.
        pub query: String,
        /// Only in this session.
        pub session: Option<String>,
        /// The most to list.
        pub limit: Option<NonZeroU32>,
        /// The `next_cursor` of the page before.
        pub cursor: Option<String>,
    }

    /// Lists what the caller said lately in any session, oldest first, for an editor's history.
    Get "/recent-messages" => 200 Page<String>, Admin, Read;
    pub struct ListRecentMessages {
        /// The most to list.
        pub limit: Option<NonZeroU32>,
    }
}
