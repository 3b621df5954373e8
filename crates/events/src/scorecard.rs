//! What a probe found. Whatever it could not find out is `None`.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, ToolFormat, Usd};

/// What an endpoint can do, and the settings that follow from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scorecard {
    /// The model, as `provider/model`.
    pub model: String,
    /// Calls with the tools described in the prompt.
    pub text_calls: CallTrials,
    /// Calls through the provider's tool API.
    pub native_calls: CallTrials,
    /// Whether the server holds a reply to a JSON Schema.
    pub constrained_json: Ability,
    /// Whether the model sees a picture.
    pub images: Ability,
    /// How much it can be told.
    pub context: ContextSize,
    /// How fast it is.
    pub speed: Speed,
    /// What the probe used.
    pub usage: ProbeUsage,
    /// The settings to save.
    pub recommended: Recommended,
}

/// How a few requests for a call went. A slow model gets fewer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CallTrials {
    /// Right as they were written.
    pub clean: usize,
    /// Right once their spelling was mended.
    pub mended: usize,
    /// Missing, invalid or wrong.
    pub failed: usize,
    /// Whether the server took the tools and did not show them to the model.
    pub tools_dropped: bool,
    /// What ended the trials early.
    pub error: Option<Error>,
}

/// Something that works or does not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ability {
    /// Whether it works, if the trial showed that.
    pub works: Option<bool>,
    /// What the server said in place of a reply.
    pub error: Option<Error>,
}

/// What is known of the context window, in tokens.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ContextSize {
    /// Its size, if the server stated one and no trial contradicted that.
    pub window: Option<NonZeroU32>,
    /// Where the server stated it.
    pub source: Option<WindowSource>,
    /// The longest prompt whose start the model could repeat.
    pub at_least: Option<u32>,
    /// About the shortest prompt that the server refused or cut.
    pub less_than: Option<u32>,
    /// Whether the server cuts a long prompt and answers as if all is well.
    pub truncates_silently: bool,
    /// About the shortest prompt whose start was lost, by the model or the server, with no sign of a cut.
    pub lost_at: Option<u32>,
    /// What ended the trials early.
    pub error: Option<Error>,
}

/// Where a server stated its window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WindowSource {
    /// In its list of models.
    Catalogue,
    /// When it refused a long prompt.
    Refusal,
}

/// Rough speeds, from the trials' own requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Speed {
    /// The shortest wait for the start of a reply.
    pub first_token_ms: Option<u64>,
    /// Of the longest prompt, the wait for its reply included.
    pub input_tokens_per_s: Option<f64>,
    /// Of the replies that came in pieces.
    pub output_tokens_per_s: Option<f64>,
}

/// What a probe used, as the provider reported it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProbeUsage {
    /// Every request, refused ones too.
    pub requests: u32,
    /// The requests that may have used tokens that are not counted here.
    pub unreported_requests: u32,
    /// The tokens of the prompts.
    pub input_tokens: Option<u64>,
    /// The tokens of the replies.
    pub output_tokens: Option<u64>,
    /// What those tokens cost.
    pub cost_usd: Option<Usd>,
    /// How long it took, loading the model included.
    pub elapsed_ms: u64,
}

/// Settings for the model's table. One that the trials do not support is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Recommended {
    /// `native` only if more of the same trials came out right with it.
    pub tool_format: Option<ToolFormat>,
    /// Whether the server enforces a schema.
    pub constrained_json: Option<bool>,
    /// The stated window, or else the most that worked below a limit that was met.
    pub context_window: Option<NonZeroU32>,
    /// Whether the model sees pictures.
    pub images: Option<bool>,
}
