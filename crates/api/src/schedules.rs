//! Schedules, and what came of each instant at which they were due.

use std::num::NonZeroU32;

use jiff::Timestamp;
use schemars::JsonSchema;
use senota_events::{DateTime, Error, Participant, PersonaName, ScheduleId, SessionId, TicketId};
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::Page;
use crate::operation::operations;

/// A message that is sent later, once or again and again.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Schedule {
    /// Its id.
    pub id: ScheduleId,
    /// Where the message goes.
    pub session: SessionId,
    /// Who made it.
    pub author: Participant,
    /// The client for which it was made. It fires only while that may talk in the session.
    pub sponsor: Participant,
    /// The persona that answers.
    pub to: Option<PersonaName>,
    /// The message.
    pub message: String,
    /// Whether someone other than the operator had a say in it.
    pub untrusted: bool,
    /// Its pattern, if it repeats.
    pub cron: Option<String>,
    /// The time zone of its pattern.
    pub time_zone: String,
    /// Whether it will fire.
    pub state: ScheduleState,
    /// When it is due next.
    #[schemars(with = "Option<DateTime>")]
    pub next_at: Option<Timestamp>,
    /// When it was made.
    #[schemars(with = "DateTime")]
    pub created_at: Timestamp,
}

/// Whether a schedule will fire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ScheduleState {
    /// It will.
    Active,
    /// Not until it is resumed.
    Paused,
    /// Its last instant has come.
    Done,
    /// It never will again.
    Cancelled,
}

/// What came of a due instant, or of several in a row that were missed for one reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Firing {
    /// Its id.
    pub id: i64,
    /// Its schedule.
    pub schedule: ScheduleId,
    /// The first instant.
    #[schemars(with = "DateTime")]
    pub due_at: Timestamp,
    /// The last.
    #[schemars(with = "DateTime")]
    pub last_due_at: Timestamp,
    /// How many instants; null if they were too many to count.
    pub count: Option<u32>,
    /// When it was recorded.
    #[schemars(with = "DateTime")]
    pub fired_at: Timestamp,
    /// Whether it was due before the daemon started, or over half a minute earlier.
    pub late: bool,
    /// What came of it.
    pub outcome: FiringOutcome,
    /// Why it failed or was missed.
    pub reason: Option<Error>,
    /// The ticket of its message.
    pub ticket: Option<TicketId>,
}

/// What came of a due instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FiringOutcome {
    /// Its turn is queued, running, or waiting for an approval.
    Pending,
    /// Its turn answered, or asked a question.
    Ran,
    /// Its turn failed or was cancelled.
    Failed,
    /// No turn was started.
    Missed,
}

operations! {
    /// Lists schedules, the newest first.
    Get "/schedules" => 200 Page<Schedule>, Normal, Schedules;
    pub struct ListSchedules {
        /// Only this session's.
        pub session: Option<String>,
        /// Also those that are done or cancelled.
        pub all: Option<bool>,
        /// The most to list.
        pub limit: Option<NonZeroU32>,
        /// The `next_cursor` of the page before.
        pub cursor: Option<String>,
    }

    /// Schedules a message. Give exactly one of `at`, `in` and `cron`.
    Post "/schedules" => 201 Schedule, Normal, Schedules;
    pub struct CreateSchedule {
        /// Where the message goes. Without it, the main session of `to`, which needs admin.
        pub session: Option<String>,
        /// The persona that answers.
        pub to: Option<String>,
        /// The message, up to 16 kB.
        #[schemars(length(min = 1))]
        pub message: String,
        /// A time: RFC 3339, or local, as in `17:30`, `tomorrow 9am` or `2030-01-31 17:30`.
        pub at: Option<String>,
        /// A delay, such as `90s` or `2 hours`.
        #[serde(rename = "in")]
        pub delay: Option<String>,
        /// A cron pattern. A sixth field in front gives the seconds, and needs admin.
        pub cron: Option<String>,
        /// The zone of a local time or a pattern, such as `Europe/Berlin`.
        pub time_zone: Option<String>,
    }

    /// Describes a schedule.
    Get "/schedules/{id}" => 200 Schedule, Normal, Schedules;
    pub struct GetSchedule {
        /// The schedule.
        pub id: String,
    }

    /// Keeps a schedule from firing. A pattern's instants meanwhile are not due.
    Post "/schedules/{id}/pause" => 200 Schedule, Normal, Schedules;
    pub struct PauseSchedule {
        /// The schedule.
        pub id: String,
    }

    /// Lets a paused schedule fire again. One whose only time has passed fires now.
    Post "/schedules/{id}/resume" => 200 Schedule, Normal, Schedules;
    pub struct ResumeSchedule {
        /// The schedule.
        pub id: String,
    }

    /// Ends a schedule for good. Its firings are kept.
    Post "/schedules/{id}/cancel" => 200 Schedule, Normal, Schedules;
    pub struct CancelSchedule {
        /// The schedule.
        pub id: String,
    }

    /// Lists what came of a schedule's due instants, the newest first.
    Get "/schedules/{id}/firings" => 200 Page<Firing>, Normal, Schedules;
    pub struct ListFirings {
        /// The schedule.
        pub id: String,
        /// The most to list.
        pub limit: Option<NonZeroU32>,
        /// The `next_cursor` of the page before.
        pub cursor: Option<String>,
    }
}
