//! What the journal keeps of how a session began and of what was said in it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DateTime, Image, Mode, Participant, PersonaName, ScheduleId, SessionId, TicketId};

/// How a session is set up when it begins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Setup {
    /// The folder lent to it.
    pub workspace: Option<String>,
    /// Who made it. A client also holds its delivery at first.
    pub creator: Participant,
    /// Who takes part. The first persona answers until another is addressed.
    pub participants: Vec<Participant>,
    /// Its title, if it was given one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The `provider/model` chosen for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The mode chosen for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// The session whose persona started this one, to think or to hand over a task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<SessionId>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            workspace: None,
            creator: Participant::Master,
            participants: vec![Participant::Persona(PersonaName::default()), Participant::Master],
            title: None,
            model: None,
            mode: None,
            parent: None,
        }
    }
}

/// A message to the session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Said {
    /// The words.
    pub text: String,
    /// The text files that came with them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<ContextFile>,
    /// The pictures that came with them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// Who sent it, or made the schedule that did.
    pub author: Participant,
    /// What models are told to call the author, where it could be more than one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
    /// The persona that answers it, if the session has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<PersonaName>,
    /// The ticket that its sender got.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticket: Option<TicketId>,
    /// The firing that sent it, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fired: Option<Fired>,
    /// Whether it comes from someone other than the operator.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub untrusted: bool,
    /// The local time that the model was told with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
}

/// Where a scheduled message came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fired {
    /// The schedule.
    pub schedule: ScheduleId,
    /// When it was due.
    #[schemars(with = "DateTime")]
    pub due_at: Timestamp,
    /// Whether it fired well after that.
    pub late: bool,
}

/// A text file shown to the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ContextFile {
    /// Its name, as the user knows it.
    pub path: String,
    /// Its content.
    pub text: String,
}
