//! The shape of `config.toml`. A refusal here goes on from the setting's name, and quotes no value.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use senota_events::{Mode, Price, ToolFormat, Usd};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use url::Url;

use crate::headers::Headers;
use crate::{ModelId, READY_MADE, ready_made, view};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct File {
    pub default_model: Option<ModelId>,
    #[serde(deserialize_with = "time_zone", serialize_with = "zone_name")]
    pub time_zone: Option<TimeZone>,
    pub agent: AgentSettings,
    pub budget: BudgetSettings,
    pub daemon: DaemonSettings,
    pub delegation: DelegationSettings,
    pub evidence: EvidenceSettings,
    pub sandbox: SandboxSettings,
    pub providers: BTreeMap<String, ProviderSettings>,
    pub models: BTreeMap<ModelId, ModelSettings>,
    /// Each former name of a provider, and what it is called now.
    pub aliases: BTreeMap<String, String>,
}

/// `[agent]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    /// How much runs without asking.
    pub mode: Mode,
    /// The most model replies in one turn.
    pub max_steps: NonZeroU32,
}

impl Default for AgentSettings {
    fn default() -> Self {
        const MAX_STEPS: NonZeroU32 = NonZeroU32::new(250).unwrap();
        Self { mode: Mode::default(), max_steps: MAX_STEPS }
    }
}

/// `[budget]`. A priced model counts in dollars, and any other in tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BudgetSettings {
    /// The most that one turn, with all that it hands over, may cost.
    pub turn_usd: Usd,
    /// The most that one day may cost.
    pub day_usd: Usd,
    /// The most tokens of unpriced models in one turn.
    pub turn_tokens: u64,
    /// The most tokens of unpriced remote models in one day.
    pub day_tokens: u64,
}

impl Default for BudgetSettings {
    fn default() -> Self {
        const DOLLAR: u64 = 1_000_000_000;
        let (turn_usd, day_usd) = (Usd::from_nanos(10 * DOLLAR), Usd::from_nanos(50 * DOLLAR));
        Self { turn_usd, day_usd, turn_tokens: 10_000_000, day_tokens: 50_000_000 }
    }
}

/// `[daemon]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DaemonSettings {
    /// How long running turns may go on once the daemon is told to stop.
    pub stop_grace_s: u32,
    /// How long a session may be idle before it is archived; 0 for ever.
    pub archive_after_days: u16,
}

impl Default for DaemonSettings {
    fn default() -> Self {
        Self { stop_grace_s: 10, archive_after_days: 30 }
    }
}

/// `[delegation]`: the bounds on all the thinking and handing over that one turn sets off.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DelegationSettings {
    /// How many sessions deep it may go.
    pub max_depth: u32,
    /// How many turns it may start.
    pub max_rounds: u32,
    /// How many tokens those may use.
    pub max_tokens: u64,
}

impl Default for DelegationSettings {
    fn default() -> Self {
        Self { max_depth: 2, max_rounds: 8, max_tokens: 200_000 }
    }
}

/// `[evidence]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvidenceSettings {
    /// The most of one call's output that is stored, so that no command can fill the disk.
    pub max_output_mb: NonZeroU32,
}

impl Default for EvidenceSettings {
    fn default() -> Self {
        const MAX_OUTPUT_MB: NonZeroU32 = NonZeroU32::new(256).unwrap();
        Self { max_output_mb: MAX_OUTPUT_MB }
    }
}

/// `[sandbox]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    /// The tier to use; the strongest that works if unset.
    pub tier: Option<SandboxTier>,
    /// More folders that commands may read.
    pub readable: Vec<PathBuf>,
}

/// How commands are confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SandboxTier {
    /// Namespaces, Landlock and seccomp.
    Namespaces,
    /// Landlock and seccomp alone.
    Landlock,
}

/// `[providers.NAME]`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ProviderSettings {
    #[serde(deserialize_with = "ready_made_name")]
    pub based_on: Option<String>,
    pub protocol: Option<Protocol>,
    #[serde(deserialize_with = "http_url", serialize_with = "shown_url")]
    pub base_url: Option<Url>,
    pub api_key: Option<String>,
    #[serde(deserialize_with = "variable_name")]
    pub api_key_env: Option<String>,
    #[serde(skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
    pub timeout_s: Option<NonZeroU32>,
    pub local: Option<bool>,
    pub max_concurrent: Option<NonZeroU32>,
}

/// How a provider is spoken to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    /// Chat Completions, from OpenAI or any compatible server.
    #[default]
    OpenaiChat,
    /// `OpenAI`'s Responses.
    OpenaiResponses,
    /// Anthropic's Messages.
    Anthropic,
    /// Google's `GenerateContent`.
    Gemini,
    /// Ollama's own API.
    Ollama,
}

/// `[models."provider/model"]`. What is unset is not sent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// Its name for people.
    pub display_name: Option<String>,
    /// The heading under which lists show it, in place of its provider.
    pub group: Option<String>,
    /// How many tokens the model can attend to.
    pub context_window: Option<NonZeroU32>,
    /// The sampling temperature.
    #[serde(deserialize_with = "temperature")]
    pub temperature: Option<f64>,
    /// The longest reply.
    pub max_output_tokens: Option<NonZeroU32>,
    /// How its tools and calls are spelled.
    pub tool_format: ToolFormat,
    /// Whether its server can hold a reply to a JSON Schema. If unset, that is tried.
    pub constrained_json: Option<bool>,
    /// Whether it can look at images. If unset, they are sent.
    pub images: Option<bool>,
    /// How hard it thinks, in the provider's word, such as `none`, `low` or `high`.
    #[serde(deserialize_with = "word")]
    pub reasoning_effort: Option<String>,
    /// What its tokens cost.
    pub price: Option<Price>,
}

fn http_url<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    match Url::parse(&String::deserialize(deserializer)?) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(de::Error::custom("must not hold credentials; use api_key"))
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Some(url)),
        _ => Err(de::Error::custom("must be an address such as http://127.0.0.1:8080/v1")),
    }
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn shown_url<S: Serializer>(url: &Option<Url>, serializer: S) -> Result<S::Ok, S::Error> {
    url.as_ref().map(view::address).serialize(serializer)
}

fn variable_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let name = String::deserialize(deserializer)?.trim().to_owned();
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(de::Error::custom("names a variable; the key itself is api_key"));
    }
    Ok(Some(name))
}

fn time_zone<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<TimeZone>, D::Error> {
    let zone = TimeZone::get(String::deserialize(deserializer)?.trim());
    zone.map(Some).map_err(|_| de::Error::custom("must be a name such as Europe/Berlin"))
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn zone_name<S: Serializer>(zone: &Option<TimeZone>, serializer: S) -> Result<S::Ok, S::Error> {
    zone.as_ref().and_then(TimeZone::iana_name).serialize(serializer)
}

fn ready_made_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let name = String::deserialize(deserializer)?.trim().to_lowercase();
    if ready_made::named(&name).is_none() {
        let names: Vec<_> = READY_MADE.iter().map(|provider| provider.name).collect();
        return Err(de::Error::custom(format!("must be one of {}", names.join(", "))));
    }
    Ok(Some(name))
}

fn temperature<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let value = f64::deserialize(deserializer)?;
    if !value.is_finite() || value < 0.0 {
        return Err(de::Error::custom("must be a number from 0 up"));
    }
    Ok(Some(value))
}

fn word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(Some(String::deserialize(deserializer)?.trim().to_lowercase()))
}
