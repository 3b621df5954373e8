//! The settings file, the environment, and secrets.

mod document;
mod editor;
mod environment;
mod exposure;
mod facts;
mod file;
mod headers;
mod home;
mod lenient;
mod mistake;
mod names;
mod network;
mod provider;
mod reading;
mod ready_made;
mod redact;
mod secret_file;
mod secrets;
mod settings;
mod vault;
mod view;

pub use document::{parse_key, spell_key};
pub use editor::Editor;
pub use environment::Environment;
pub use facts::ProviderFacts;
pub use file::{
    AgentSettings, BudgetSettings, DaemonSettings, DelegationSettings, EvidenceSettings,
    ModelSettings, Protocol, SandboxSettings, SandboxTier,
};
pub use home::{Home, SIGNING_KEY, create_private, replace_file};
pub use network::Network;
pub use provider::{BUILTIN, Endpoint, ModelId, is_loopback};
pub use ready_made::{READY_MADE, ReadyMade};
pub use redact::{Redactor, StreamRedactor};
pub use secret_file::{random_token, read_or_generate};
pub use senota_events::ToolFormat;
pub use settings::Settings;
pub use view::without_nulls;
