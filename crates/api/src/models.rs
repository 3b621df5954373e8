//! Models, and their settings.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use senota_events::Price;
use senota_events::scorecard::Scorecard;
use serde::{Deserialize, Serialize};

use crate::operation::{operations, whole};
use crate::{Page, Variables};

/// A model as the settings and its provider's catalogue describe it. What neither says is null.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Model {
    /// Its `provider/model`.
    pub id: String,
    /// Its name for people.
    pub display_name: Option<String>,
    /// The heading under which to list it: its provider, unless the settings say otherwise.
    pub group: String,
    /// Whether it is `default_model`.
    pub is_default: bool,
    /// Whether it runs on the user's own machines.
    pub is_local: bool,
    /// How many tokens it can attend to.
    pub context_window: Option<NonZeroU32>,
    /// Its longest reply.
    pub max_output_tokens: Option<NonZeroU32>,
    /// Whether it can look at images.
    pub images: Option<bool>,
    /// What its tokens cost.
    pub price: Option<Price>,
    /// Its table in the settings, if it has one.
    pub settings: Option<ModelTable>,
}

/// `[models."provider/model"]`. In a change, what is null stays as it is.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub struct ModelTable {
    /// Its name for people.
    pub display_name: Option<String>,
    /// The heading under which lists show it.
    pub group: Option<String>,
    /// How many tokens it can attend to.
    #[serde(deserialize_with = "whole")]
    pub context_window: Option<NonZeroU32>,
    /// The sampling temperature.
    pub temperature: Option<f64>,
    /// The cap on each reply.
    #[serde(deserialize_with = "whole")]
    pub max_output_tokens: Option<NonZeroU32>,
    /// `text` or `native`.
    pub tool_format: Option<String>,
    /// Whether its server can hold a reply to a JSON Schema.
    pub constrained_json: Option<bool>,
    /// Whether it can look at images.
    pub images: Option<bool>,
    /// How hard it thinks, in the provider's word, such as `none`, `low` or `high`.
    pub reasoning_effort: Option<String>,
    /// What its tokens cost.
    #[serde(default, deserialize_with = "crate::object::optional")]
    pub price: Option<Price>,
}

/// What trying a model showed.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Probed {
    /// The result of each trial.
    pub scorecard: Scorecard,
    /// The settings that follow from it.
    pub recommended: ModelTable,
    /// Whether they were saved.
    pub saved: bool,
}

/// A built-in model that is ready to load.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Pulled {
    /// Its file.
    pub path: String,
}

operations! {
    /// Downloads and quantises a built-in model, which can take many minutes.
    Post "/models/pull" => 200 Pulled, Master;
    pub struct PullModel {
        /// Its `builtin/NAME`.
        pub model: String,
    }

    /// Lists the models that the settings name, by group. Sends nothing.
    Get "/models" => 200 Page<Model>, Admin, Settings;
    pub struct ListModels {
        /// Only this provider's, with those that it offered when it was last tested.
        pub provider: Option<String>,
    }

    /// Changes a model's settings, from the next turn.
    Patch "/models" => 200 Model, Master;
    pub struct UpdateModel {
        /// Its `provider/model`.
        pub model: String,
        /// What to set.
        #[serde(default, deserialize_with = "crate::object::one")]
        pub settings: ModelTable,
        /// What to remove, such as `temperature`; `all` removes its table.
        #[serde(default)]
        pub unset: Vec<String>,
    }

    /// Tries a model for about a minute, to find what it can do. Its provider charges for that.
    Post "/models/probe" => 200 Probed, Master;
    pub struct ProbeModel {
        /// Its `provider/model`.
        pub model: String,
        /// Saves the settings that suit it best.
        #[serde(default)]
        pub save: bool,
        /// The caller's variables, which may hold the provider's key.
        pub environment: Option<Variables>,
    }
}
