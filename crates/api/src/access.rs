//! Levels, scopes and tokens.

use jiff::Timestamp;
use schemars::JsonSchema;
use senota_events::{DateTime, Participant, PersonaName, TokenId};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::Page;
use crate::operation::operations;

/// How much a caller may do. Each level may do all that the ones before it may.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    /// Manages the sessions that it made, and sees only what was said.
    Normal,
    /// Works in any session as the operator would.
    Admin,
    /// Everything.
    Master,
}

/// A level that master can give to a token.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TokenLevel {
    /// Manages the sessions that it made, and sees only what was said.
    #[default]
    Normal,
    /// Works in any session as the operator would.
    Admin,
}

impl From<TokenLevel> for Level {
    fn from(level: TokenLevel) -> Self {
        match level {
            TokenLevel::Normal => Self::Normal,
            TokenLevel::Admin => Self::Admin,
        }
    }
}

/// A part of the API that a token can be confined to.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    /// Reading sessions: lists, events, streams, search, artifacts and usage.
    Read,
    /// Making, managing and talking in sessions, and deciding approvals.
    Sessions,
    /// Personas and their files.
    Personas,
    /// Schedules and their firings.
    Schedules,
    /// The inbox.
    Inbox,
    /// Reading the settings, and listing and testing providers and models.
    Settings,
    /// The gateway, at `/v1`.
    Gateway,
}

/// Whoever makes a request.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Caller {
    /// How sessions know it.
    pub id: Participant,
    /// Its token's name.
    pub name: String,
    /// How much it may do.
    pub level: Level,
    /// The parts of the API that it may use; null for all.
    pub scopes: Option<Vec<Scope>>,
    /// The personas that it may talk to; null for all.
    pub personas: Option<Vec<PersonaName>>,
}

impl Caller {
    /// Whoever holds the master token, or the data folder.
    pub fn master() -> Self {
        let (id, name) = (Participant::Master, "master".to_owned());
        Self { id, name, level: Level::Master, scopes: None, personas: None }
    }

    /// Whether it acts for the operator.
    pub fn is_operator(&self) -> bool {
        self.level >= Level::Admin
    }
}

/// A token, without its secret.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    /// Its id. In sessions it is `client:<id>`.
    pub id: TokenId,
    /// What it is for.
    pub name: String,
    /// How much it may do.
    pub level: TokenLevel,
    /// The parts of the API that it may use; null for all.
    pub scopes: Option<Vec<Scope>>,
    /// The personas that it may talk to; null for all.
    pub personas: Option<Vec<PersonaName>>,
    /// When it was made.
    #[schemars(with = "DateTime")]
    pub created_at: Timestamp,
    /// When it stops working, if ever.
    #[schemars(with = "Option<DateTime>")]
    pub expires_at: Option<Timestamp>,
    /// When it was revoked, if it was.
    #[schemars(with = "Option<DateTime>")]
    pub revoked_at: Option<Timestamp>,
}

/// A token that has just been made.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct NewToken {
    /// What to send as `Authorization: Bearer`. Only its hash is kept, so it is never shown again.
    pub token: String,
    /// The rest of it.
    #[serde(flatten)]
    pub about: Token,
}

operations! {
    /// Says whose token this is.
    Get "/me" => 200 Caller, Normal;
    pub struct GetCaller {}

    /// Lists the tokens, revoked ones too.
    Get "/tokens" => 200 Page<Token>, Master;
    pub struct ListTokens {}

    /// Makes a token.
    Post "/tokens" => 201 NewToken, Master;
    pub struct CreateToken {
        /// What it is for. Personas call it this in a session with several clients.
        #[schemars(length(min = 1, max = 80))]
        pub name: String,
        /// How much it may do.
        #[serde(default)]
        pub level: TokenLevel,
        /// Confines it to these parts of the API.
        pub scopes: Option<Vec<Scope>>,
        /// Confines it to talking to these personas.
        pub personas: Option<Vec<String>>,
        /// How long it works, such as `30 days`.
        pub expires_in: Option<String>,
    }

    /// Appoints a token admin, or takes that back and cancels its schedules.
    Patch "/tokens/{id}" => 200 Token, Master;
    pub struct UpdateToken {
        /// The token's id, or its name if no other working token has that.
        pub id: String,
        /// Its new level.
        pub level: TokenLevel,
    }

    /// Revokes a token. Its streams end and its schedules are cancelled.
    Delete "/tokens/{id}" => 200 Token, Master;
    pub struct RevokeToken {
        /// The token's id, or its name if no other working token has that.
        pub id: String,
    }
}
