//! Naming a model, and reaching its provider.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use senota_events::{Code, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use url::Url;

use crate::{Protocol, view};

/// The provider that runs models inside Senota.
pub const BUILTIN: &str = "builtin";

/// `provider/model`; the model part may hold more slashes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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

impl<'de> Deserialize<'de> for ModelId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = String::deserialize(deserializer)?.parse();
        id.map_err(|_| de::Error::custom("must be provider/model, as in \"builtin/smollm2\""))
    }
}

impl Serialize for ModelId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for ModelId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.provider, self.name)
    }
}

/// All that is needed to reach a provider.
#[derive(Clone)]
pub struct Endpoint {
    /// The provider's name.
    pub provider: String,
    /// What it was called before.
    pub former_names: Vec<String>,
    /// The ready-made provider that it is, under whichever name.
    pub based_on: Option<&'static str>,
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

/// Tells any two endpoints apart, by a salted digest where it cannot show them.
impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        static SALT: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let Self {
            provider,
            former_names,
            based_on,
            protocol,
            base_url,
            api_key,
            timeout,
            headers,
            is_local,
            max_concurrent,
        } = self;
        let key = api_key.as_ref().map(ExposeSecret::expose_secret);
        let headers =
            headers.iter().map(|(name, text)| (name, text.expose_secret())).collect::<Vec<_>>();
        let secrets = SALT.hash_one((base_url, key, headers));
        let rest = (timeout, is_local, max_concurrent, former_names, based_on);
        write!(
            formatter,
            "{provider} {protocol:?} {} {rest:?} {secrets:x}",
            view::address(base_url)
        )
    }
}

/// Whether `url` is on this machine.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
