//! Naming a model, and the providers that need no settings.

use std::fmt;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use secrecy::SecretString;
use senota_events::{Code, Error};
use serde::Deserialize;
use url::Url;

use crate::Protocol;

/// The provider that runs models inside Senota.
pub const BUILTIN: &str = "builtin";

/// A provider that works by name, with its usual key variable.
#[derive(Clone, Copy, Debug)]
pub struct ReadyMade {
    /// Its name in `provider/model`.
    pub name: &'static str,
    /// Its address.
    pub base_url: &'static str,
    /// The variable that holds its key, if it needs one.
    pub key_variable: Option<&'static str>,
    /// The window to assume of its models, where a larger guess would be unsafe.
    pub context_window: Option<NonZeroU32>,
}

/// The ready-made providers, besides [`BUILTIN`].
pub const READY_MADE: &[ReadyMade] = &[
    ReadyMade {
        name: "openai",
        base_url: "https://api.openai.com/v1",
        key_variable: Some("OPENAI_API_KEY"),
        context_window: None,
    },
    ReadyMade {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variable: Some("OPENROUTER_API_KEY"),
        context_window: None,
    },
    ReadyMade {
        name: "deepseek",
        base_url: "https://api.deepseek.com",
        key_variable: Some("DEEPSEEK_API_KEY"),
        context_window: None,
    },
    ReadyMade {
        name: "ollama",
        base_url: "http://127.0.0.1:11434/v1",
        key_variable: None,
        // Its default, beyond which it drops old messages without a word.
        context_window: NonZeroU32::new(4096),
    },
];

/// `provider/model`; the model part may hold more slashes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelId {
    /// The part before the first slash.
    pub provider: String,
    /// The provider's own name for the model.
    pub name: String,
}

impl FromStr for ModelId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().split_once('/') {
            Some((provider, name)) if !provider.is_empty() && !name.is_empty() => {
                Ok(Self { provider: provider.to_owned(), name: name.to_owned() })
            }
            _ => Err(Code::ModelNameInvalid.with("model", text)),
        }
    }
}

impl TryFrom<String> for ModelId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl fmt::Display for ModelId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.provider, self.name)
    }
}

/// All that is needed to reach a provider.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// The provider's name.
    pub provider: String,
    /// How it is spoken to.
    pub protocol: Protocol,
    /// Its address.
    pub base_url: Url,
    /// Its key, if it has one.
    pub api_key: Option<SecretString>,
    /// How long it may stay silent, if the user said.
    pub timeout: Option<Duration>,
    /// More headers for each request. Any of them may be a secret.
    pub headers: Vec<(String, SecretString)>,
    /// Whether it is the user's own server: slow, and free to use.
    pub is_local: bool,
    /// How many requests it may be sent at once, if the user said.
    pub max_concurrent: Option<NonZeroU32>,
}

/// Whether `url` is on this machine.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
