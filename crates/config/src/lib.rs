//! The settings file, the environment, and secrets.

mod environment;
mod file;
mod home;
mod network;
mod provider;
mod redact;
mod secret_file;
mod settings;
mod vault;

pub use environment::Environment;
pub use file::{
    AgentSettings, BudgetSettings, DaemonSettings, DelegationSettings, ModelSettings, Protocol,
    SandboxSettings, SandboxTier, ToolFormat,
};
pub use home::{Home, create_private};
pub use network::Network;
pub use provider::{BUILTIN, Endpoint, ModelId, READY_MADE, ReadyMade, is_loopback};
pub use redact::{Redactor, StreamRedactor};
pub use secret_file::random_token;
pub use settings::Settings;
