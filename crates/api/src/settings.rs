//! The settings file.

use schemars::JsonSchema;
use senota_events::Error;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::operation::operations;

/// The settings that are in force.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SettingsView {
    /// The file.
    pub path: String,
    /// Its tables, with their defaults, and `[senota:redacted]` in place of each secret.
    pub settings: Map<String, Value>,
    /// Why the file cannot be used as it is now. `settings` are then the last good ones.
    pub error: Option<Error>,
    /// What is wrong in it, but does not keep the rest from working.
    pub warnings: Vec<Error>,
}

operations! {
    /// Returns the settings without their secrets, and what is wrong with the file.
    Get "/settings" => 200 SettingsView, Admin, Settings;
    pub struct GetSettings {}

    /// Changes the settings file, from the next turn.
    ///
    /// A change that would send a key or a sensitive header somewhere new must give it again.
    Patch "/settings" => 200 SettingsView, Master;
    pub struct UpdateSettings {
        /// A JSON merge patch (RFC 7396), in which null removes. A secret's mark leaves it as it is.
        pub settings: Map<String, Value>,
    }
}
