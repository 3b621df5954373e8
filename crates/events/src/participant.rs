//! Who takes part in a session.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{Code, Error, TokenId};

const LONGEST_NAME: usize = 40;

/// A persona's name. It is safe to use as a folder's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(inline)]
pub struct PersonaName(String);

impl PersonaName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether a name may hold `character`.
    pub fn allows(character: char) -> bool {
        character.is_alphanumeric() || matches!(character, '-' | '_')
    }

    /// Whether `text` is this name, in any letter case.
    pub fn matches(&self, text: &str) -> bool {
        self.0.to_lowercase() == text.to_lowercase()
    }
}

/// The persona that every installation has.
impl Default for PersonaName {
    fn default() -> Self {
        Self("Agent".to_owned())
    }
}

impl FromStr for PersonaName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_name = text.starts_with(char::is_alphanumeric)
            && text.chars().count() <= LONGEST_NAME
            && text.chars().all(Self::allows);
        if !is_name {
            return Err(Code::NameInvalid.with("name", text).with("limit", LONGEST_NAME));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for PersonaName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// A persona, or a client known by its token.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Participant {
    /// `client:master`: whoever holds the master token.
    #[default]
    Master,
    /// `client:<token id>`.
    Client(TokenId),
    /// `persona:<name>`.
    Persona(PersonaName),
}

impl Participant {
    /// Its name, if it is a persona.
    pub fn persona(&self) -> Option<&PersonaName> {
        match self {
            Self::Persona(name) => Some(name),
            Self::Master | Self::Client(_) => None,
        }
    }
}

impl FromStr for Participant {
    type Err = Error;

    /// A name alone is a persona's.
    fn from_str(text: &str) -> Result<Self, Error> {
        let parsed = match text.split_once(':').unwrap_or(("persona", text)) {
            ("client", "master") => Some(Self::Master),
            ("client", id) => TokenId::parse(id).map(Self::Client),
            ("persona", name) => name.parse().ok().map(Self::Persona),
            _ => None,
        };
        parsed.ok_or_else(|| Code::ParticipantUnknown.with("participant", text))
    }
}

impl fmt::Display for Participant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Master => formatter.write_str("client:master"),
            Self::Client(id) => write!(formatter, "client:{id}"),
            Self::Persona(name) => write!(formatter, "persona:{name}"),
        }
    }
}

impl JsonSchema for Participant {
    fn schema_name() -> Cow<'static, str> {
        "Participant".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "`persona:<name>`, `client:<token id>` or `client:master`.",
            "type": "string",
            "pattern": "^(persona|client):.+$",
            "examples": ["persona:Agent", "client:master"],
        })
    }
}

macro_rules! as_text {
    ($($name:ident),*) => {$(
        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = Error;

            fn try_from(text: String) -> Result<Self, Error> {
                text.parse()
            }
        }
    )*};
}

as_text!(PersonaName, Participant);
