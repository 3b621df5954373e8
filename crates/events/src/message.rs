//! A conversation as models see it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Image, Usd};

/// Who speaks. Tool results are on the user's side.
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
    /// What the user shows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The model's calls, after its text, where they are not spelled in that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolUse>,
    /// One result for each of the calls before, in their order, ahead of the user's text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<ToolOutput>,
}

impl Message {
    /// A turn of text alone.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        let (images, calls, results) = (Vec::new(), Vec::new(), Vec::new());
        Self { role, text: text.into(), opaque: None, images, calls, results }
    }
}

/// How tools and calls are spelled at the provider.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolFormat {
    /// In the prompt and the reply, which any model can do.
    #[default]
    Text,
    /// In the provider's tool API.
    Native,
}

/// A tool for a provider's tool API.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NativeTool {
    /// Any text. An adapter respells what its service forbids, and spells it back in calls.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub input_schema: Value,
}

/// A call as a provider's tool API spells it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolUse {
    /// The id that a provider gave it, or else the host's. Unique in its conversation.
    pub id: String,
    /// The tool's name, which may be one that no tool has or no service allows.
    pub name: String,
    /// Its arguments, as an object.
    pub arguments: Value,
}

/// A call's result as a provider's tool API spells it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolOutput {
    /// The id of the call.
    pub id: String,
    /// The name in the call.
    pub name: String,
    /// What came of it. It may be empty.
    pub text: String,
}

/// Reasoning data that only its own model understands, kept unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OpaqueReasoning {
    /// The `provider/model` that made it. No other is sent it.
    pub model: String,
    /// The data.
    pub data: Value,
}

/// What a request used. What the provider did not say is unknown, not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// The whole prompt, cached part included.
    pub input_tokens: Option<u64>,
    /// The part of the prompt that came from a cache.
    pub cached_tokens: Option<u64>,
    /// The part of the prompt that was written to a cache.
    #[serde(default)]
    pub cache_write_tokens: Option<u64>,
    /// The reply, reasoning included.
    pub output_tokens: Option<u64>,
    /// What the provider charged, or else what the tokens cost at the model's price.
    #[serde(default)]
    pub cost_usd: Option<Usd>,
}

/// What two requests used together. A number is known only if it is known of both.
impl std::ops::Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = |of: fn(&Self) -> Option<u64>| of(&self)?.checked_add(of(&other)?);
        Self {
            input_tokens: sum(|usage| usage.input_tokens),
            cached_tokens: sum(|usage| usage.cached_tokens),
            cache_write_tokens: sum(|usage| usage.cache_write_tokens),
            output_tokens: sum(|usage| usage.output_tokens),
            cost_usd: sum(|usage| usage.cost_usd.map(Usd::nanos)).map(Usd::from_nanos),
        }
    }
}
