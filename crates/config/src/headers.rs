//! `[providers.NAME.headers]`.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de};

/// Every other header is taken to hold a secret.
const PUBLIC: &[&str] = &[
    "accept-language",
    "anthropic-beta",
    "anthropic-version",
    "http-referer",
    "openai-beta",
    "referer",
    "user-agent",
    "x-openrouter-title",
    "x-title",
];
/// These would send a request elsewhere, or change how it or its reply is framed.
const RESERVED: &[&str] = &[
    "accept-encoding",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "host",
    "te",
    "transfer-encoding",
    "upgrade",
];

pub(crate) type Headers = BTreeMap<HeaderName, HeaderValue>;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct HeaderName(pub String);

#[derive(Serialize)]
pub(crate) struct HeaderValue(pub String);

pub(crate) fn is_sensitive(name: &str) -> bool {
    !PUBLIC.iter().any(|public| public.eq_ignore_ascii_case(name))
}

impl<'de> Deserialize<'de> for HeaderName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        if name.is_empty() || !name.chars().all(is_token) {
            return Err(de::Error::custom("is no header's name; write \"X-Name\" = \"value\""));
        }
        if RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(&name)) {
            return Err(de::Error::custom("is a header that Senota sets itself"));
        }
        Ok(Self(name))
    }
}

impl<'de> Deserialize<'de> for HeaderValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = String::deserialize(deserializer)?.trim().to_owned();
        if !value.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
            return Err(de::Error::custom("must be one line of ASCII text"));
        }
        Ok(Self(value))
    }
}
