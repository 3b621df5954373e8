//! The settings file, the environment, and secrets.

mod environment;
mod file;
mod home;
mod provider;
mod redact;
mod settings;
mod vault;

pub use environment::Environment;
pub use file::{AgentSettings, ModelSettings, Protocol, SandboxSettings, SandboxTier};
pub use home::Home;
pub use provider::{BUILTIN, Endpoint, ModelId, READY_MADE, ReadyMade};
pub use redact::{Redactor, StreamRedactor};
pub use settings::Settings;
