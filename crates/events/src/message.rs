//! A conversation as models see it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Who speaks. Tool results are the user's words, since the action protocol is plain text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The user, or the host on their behalf.
    User,
    /// The model.
    Assistant,
}

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What they say.
    pub text: String,
    /// What the provider wants back with this turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<OpaqueReasoning>,
}

impl Message {
    /// A turn with no reasoning data.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), opaque: None }
    }
}

/// Reasoning data that only its own model understands, kept unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpaqueReasoning {
    /// The `provider/model` that made it. No other is sent it.
    pub model: String,
    /// The data.
    pub data: Value,
}

/// The tokens that a request used. What the provider did not say is unknown, not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// The whole prompt, cached part included.
    pub input_tokens: Option<u64>,
    /// The part of the prompt that came from a cache.
    pub cached_tokens: Option<u64>,
    /// The reply, reasoning included.
    pub output_tokens: Option<u64>,
}
