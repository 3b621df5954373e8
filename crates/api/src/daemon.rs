//! The daemon itself.

use jiff::Timestamp;
use schemars::JsonSchema;
use senota_events::DateTime;
use serde::{Deserialize, Serialize};

use crate::Variables;
use crate::operation::operations;

/// How the daemon is doing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Daemon {
    /// Senota's version.
    pub version: String,
    /// Its process.
    pub pid: u32,
    /// When it started.
    #[schemars(with = "DateTime")]
    pub started_at: Timestamp,
    /// Whether it is waiting for its turns to end, to stop.
    pub stopping: bool,
    /// The turns that are running.
    pub running: u32,
    /// The messages that wait for a turn.
    pub queued: u32,
    /// The schedules that will fire.
    pub schedules: u32,
    /// The items in the inbox.
    pub inbox: u32,
}

/// A model that can be asked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckedModel {
    /// Its `provider/model`.
    pub model: String,
}

operations! {
    /// Says how the daemon is doing.
    Get "/daemon" => 200 Daemon, Admin;
    pub struct GetDaemon {}

    /// Stops the daemon once its turns have ended or their time is up.
    Post "/daemon/stop" => 200 Daemon, Master;
    pub struct StopDaemon {
        /// Interrupts the running turns at once.
        #[serde(default)]
        pub now: bool,
    }

    /// Says which model would answer, and checks that it has a provider and a key. Sends nothing.
    Post "/models/check" => 200 CheckedModel, Admin, Sessions;
    pub struct CheckModel {
        /// The `provider/model` to check in place of the one that would answer.
        pub model: Option<String>,
        /// The session in which it would answer.
        pub session: Option<String>,
        /// The persona for which it would answer.
        pub persona: Option<String>,
        /// The caller's variables, which may hold the provider's key.
        pub environment: Option<Variables>,
    }
}
