//! Providers, ready-made and the user's own.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::operation::{operations, whole};
use crate::{Model, Page, Variables};

/// A service or server that runs models.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Provider {
    /// Its name in `provider/model`.
    pub name: String,
    /// Its former names, which still lead to it.
    pub aliases: Vec<String>,
    /// How it is spoken to.
    pub protocol: String,
    /// Its address, with `[senota:redacted]` in place of a query.
    pub base_url: Option<String>,
    /// The variable in which its key is looked for, if none is stored.
    pub key_variable: Option<String>,
    /// Whether it is the user's own server.
    pub is_local: bool,
    /// Its table in the settings; null for a ready-made provider that has none.
    pub settings: Option<ProviderTable>,
}

/// `[providers.NAME]`. A secret is shown as `[senota:redacted]`.
///
/// In a change, what is null stays as it is, and so does a secret that is blank or that mark.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub struct ProviderTable {
    /// The ready-made provider that fills its gaps, if not the one of its own name.
    pub based_on: Option<String>,
    /// `openai-chat`, `openai-responses`, `anthropic`, `gemini` or `ollama`.
    pub protocol: Option<String>,
    /// Its address.
    pub base_url: Option<String>,
    /// Its key, which is stored encrypted.
    pub api_key: Option<String>,
    /// The variable that holds its key. Only the file and the command line can point one anywhere new.
    pub api_key_env: Option<String>,
    /// More headers for each request. All but a few well-known ones are treated as secrets.
    pub headers: BTreeMap<String, String>,
    /// How many seconds it may stay silent.
    #[serde(deserialize_with = "whole")]
    pub timeout_s: Option<NonZeroU32>,
    /// Whether it is the user's own server. If unset, one on loopback is.
    pub local: Option<bool>,
    /// How many requests it may be sent at once.
    #[serde(deserialize_with = "whole")]
    pub max_concurrent: Option<NonZeroU32>,
}

/// What a provider answered when it was asked for its models.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ProviderTest {
    /// Its name.
    pub provider: String,
    /// How long it took.
    pub elapsed_ms: u64,
    /// The models that it offers.
    pub models: Vec<Model>,
}

operations! {
    /// Lists the providers in the settings, and then the other ready-made ones. Sends nothing.
    Get "/providers" => 200 Page<Provider>, Admin, Settings;
    pub struct ListProviders {}

    /// Adds a provider to the settings.
    Post "/providers" => 201 Provider, Master;
    pub struct AddProvider {
        /// Its name: up to 40 letters, digits, `-`, `_` and dots.
        pub name: String,
        /// Its table. It needs `base_url`, unless it is ready-made or based on one that is.
        #[serde(default, deserialize_with = "crate::object::one")]
        pub settings: ProviderTable,
    }

    /// Describes a provider.
    Get "/providers/{name}" => 200 Provider, Admin, Settings;
    pub struct GetProvider {
        /// Its name, or a former one.
        pub name: String,
    }

    /// Changes a provider. A new address or protocol needs its key and its sensitive headers again.
    Patch "/providers/{name}" => 200 Provider, Master;
    pub struct UpdateProvider {
        /// The provider.
        pub name: String,
        /// What to set.
        #[serde(default, deserialize_with = "crate::object::one")]
        pub settings: ProviderTable,
        /// What to remove, such as `api_key` or `headers.X-Team`.
        #[serde(default)]
        pub unset: Vec<String>,
    }

    /// Removes a provider that neither the default nor a persona uses, and its models' settings.
    ///
    /// A ready-made provider goes back to how it comes, and keeps its models' settings.
    Delete "/providers/{name}" => 204 (), Master;
    pub struct RemoveProvider {
        /// The provider.
        pub name: String,
    }

    /// Renames a provider in its models, their groups, the default and personas.
    ///
    /// The old name becomes an alias, so that old sessions go on.
    Post "/providers/{name}/rename" => 200 Provider, Master;
    pub struct RenameProvider {
        /// The provider.
        pub name: String,
        /// Its new name.
        pub to: String,
    }

    /// Asks a provider for its models, and keeps the answer for their prices and windows.
    Post "/providers/{name}/test" => 200 ProviderTest, Admin, Settings;
    pub struct TestProvider {
        /// The provider.
        pub name: String,
        /// The caller's variables, which may hold the provider's key.
        pub environment: Option<Variables>,
    }
}
