//! Personas, their files, and the revisions of those.

use std::num::NonZeroU32;

use jiff::Timestamp;
use schemars::JsonSchema;
use senota_events::{ContextFile, DateTime, Participant, PersonaName, SessionId};
use serde::{Deserialize, Serialize};

use crate::operation::operations;
use crate::{Page, Session};

/// A lasting character. A normal token is told only its name and when it was made.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Persona {
    /// Its name.
    pub name: PersonaName,
    /// The start of its system text.
    pub system: Option<String>,
    /// Its `provider/model`; null for the settings' default.
    pub model: Option<String>,
    /// What it may call besides its own files and artifacts; null for every built-in tool.
    pub tools: Option<Vec<String>>,
    /// The personas to which it may hand tasks.
    pub partners: Vec<PersonaName>,
    /// Its main session, once that has been opened.
    pub main_session: Option<SessionId>,
    /// When it was made.
    #[schemars(with = "DateTime")]
    pub created_at: Timestamp,
}

impl Persona {
    /// Whether `tool` is in its tool set.
    pub fn may_call(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.iter().any(|name| name == tool))
    }
}

/// One change to one of a persona's files.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    /// Reverts it.
    pub id: i64,
    /// The file's name.
    pub file: String,
    /// Who made it; null for a change that was found on disk.
    pub author: Option<Participant>,
    /// The session in which the persona made it.
    pub session: Option<SessionId>,
    /// When it was made or found.
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    /// The change, as a unified diff.
    pub diff: String,
}

operations! {
    /// Lists the personas that the caller may talk to.
    Get "/personas" => 200 Page<Persona>, Normal, Personas;
    pub struct ListPersonas {}

    /// Makes a persona.
    Post "/personas" => 201 Persona, Master;
    pub struct CreatePersona {
        /// Its name: up to 40 letters, digits, `-` and `_`.
        pub name: String,
        /// The start of its system text, up to 64 kB.
        pub system: Option<String>,
        /// Its `provider/model`.
        pub model: Option<String>,
        /// What it may call besides its own files; `schedule` and `ask_user` unless given.
        pub tools: Option<Vec<String>>,
    }

    /// Describes a persona.
    Get "/personas/{name}" => 200 Persona, Admin, Personas;
    pub struct GetPersona {
        /// The persona, in any letter case.
        pub name: String,
    }

    /// Changes a persona, from its next turn.
    Patch "/personas/{name}" => 200 Persona, Master;
    pub struct UpdatePersona {
        /// The persona.
        pub name: String,
        /// The start of its system text; empty for the usual one.
        pub system: Option<String>,
        /// Its `provider/model`; empty for the settings' default.
        pub model: Option<String>,
        /// What it may call besides its own files; `["all"]` for every built-in tool.
        pub tools: Option<Vec<String>>,
    }

    /// Removes a persona that takes part only in archived sessions. Those and its folder are kept.
    Delete "/personas/{name}" => 204 (), Master;
    pub struct RemovePersona {
        /// The persona.
        pub name: String,
    }

    /// Lets one persona hand tasks to another.
    Put "/personas/{name}/partners/{partner}" => 200 Persona, Master;
    pub struct PairPersona {
        /// The one that hands tasks over.
        pub name: String,
        /// The one that takes them.
        pub partner: String,
    }

    /// Takes a pairing back.
    Delete "/personas/{name}/partners/{partner}" => 200 Persona, Master;
    pub struct UnpairPersona {
        /// The one that hands tasks over.
        pub name: String,
        /// The one that takes them.
        pub partner: String,
    }

    /// Returns a persona's main session, starting it if need be.
    Post "/personas/{name}/main-session" => 200 Session, Admin, Sessions;
    pub struct OpenMainSession {
        /// The persona.
        pub name: String,
    }

    /// Reads all of a persona's files.
    Get "/personas/{name}/files" => 200 Page<ContextFile>, Admin, Personas;
    pub struct ListPersonaFiles {
        /// The persona.
        pub name: String,
    }

    /// Reads one of a persona's files.
    Get "/personas/{name}/files/{file}" => 200 ContextFile, Admin, Personas;
    pub struct GetPersonaFile {
        /// The persona.
        pub name: String,
        /// The file's name.
        pub file: String,
    }

    /// Writes one of a persona's files, as a revision.
    Put "/personas/{name}/files/{file}" => 200 ContextFile, Admin, Personas;
    pub struct WritePersonaFile {
        /// The persona.
        pub name: String,
        /// The file's name, which ends in `.md`.
        pub file: String,
        /// All of its content, up to 64 kB.
        pub text: String,
    }

    /// Removes one of a persona's files, as a revision.
    Delete "/personas/{name}/files/{file}" => 204 (), Admin, Personas;
    pub struct RemovePersonaFile {
        /// The persona.
        pub name: String,
        /// The file's name.
        pub file: String,
    }

    /// Lists the revisions of a persona's files, the newest first.
    Get "/personas/{name}/revisions" => 200 Page<Revision>, Admin, Personas;
    pub struct ListRevisions {
        /// The persona.
        pub name: String,
        /// Only this file's.
        pub file: Option<String>,
        /// The most to list.
        pub limit: Option<NonZeroU32>,
        /// The `next_cursor` of the page before.
        pub cursor: Option<String>,
    }

    /// Undoes one revision and keeps later ones. Returns the file's newest revision.
    Post "/personas/{name}/revisions/{revision}/revert" => 200 Revision, Admin, Personas;
    pub struct RevertRevision {
        /// The persona.
        pub name: String,
        /// The revision's id.
        pub revision: String,
    }
}
