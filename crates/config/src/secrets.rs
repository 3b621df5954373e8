//! The secrets that the settings file holds: providers' keys, and their sensitive headers.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use senota_events::Result;

use crate::file::{File, ProviderSettings};
use crate::headers::is_sensitive;
use crate::vault::{Vault, is_sealed};
use crate::{Environment, Home};

const WORDS_FOR_SECRET: &[&str] =
    &["auth", "cookie", "credential", "key", "pass", "secret", "sig", "token"];

#[derive(Default)]
pub(crate) struct Secrets {
    /// `None` for a provider with one that cannot be decrypted.
    providers: BTreeMap<String, Option<Credentials>>,
    pub to_redact: Vec<SecretString>,
    pub any_in_the_clear: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Credentials {
    pub key: Option<SecretString>,
    /// The public ones too.
    pub headers: Vec<(String, SecretString)>,
}

/// Each secret as the table has it, with its header's name, or `None` for the key.
pub(crate) fn stored_in(table: &ProviderSettings) -> impl Iterator<Item = (Option<&str>, &str)> {
    let headers = table.headers.iter().map(|(name, value)| (name.0.as_str(), value.0.as_str()));
    let headers = headers.filter(|(name, value)| is_sensitive(name) || is_sealed(value));
    let key = table.api_key.iter().map(|key| (None, key.trim()));
    key.chain(headers.map(|(name, value)| (Some(name), value))).filter(|(_, text)| !text.is_empty())
}

impl Secrets {
    pub(crate) fn of(file: &File, home: &Home, environment: &Environment) -> Result<Self> {
        let vault = LazyCell::new(|| Vault::open(home, environment));
        let mut secrets = Self::default();
        for (provider, table) in &file.providers {
            let (mut key, mut is_readable) = (None, true);
            let mut headers: BTreeMap<_, SecretString> = (table.headers.iter())
                .map(|(name, value)| (name.0.clone(), value.0.as_str().into()))
                .collect();
            for (header, text) in stored_in(table) {
                secrets.any_in_the_clear |= !is_sealed(text);
                let plain = if is_sealed(text) {
                    vault.as_ref().map_err(Clone::clone)?.unseal(text)
                } else {
                    Some(text.into())
                };
                let Some(plain) = plain else {
                    is_readable = false;
                    continue;
                };
                secrets.note(header.unwrap_or("key"), plain.expose_secret());
                match header {
                    Some(name) => drop(headers.insert(name.to_owned(), plain)),
                    None => key = Some(plain),
                }
            }
            let query = table.base_url.iter().flat_map(url::Url::query_pairs);
            query.filter(|(name, _)| names_secret(name)).for_each(|(n, v)| secrets.note(&n, &v));
            let credentials = Credentials { key, headers: headers.into_iter().collect() };
            secrets.providers.insert(provider.clone(), is_readable.then_some(credentials));
        }
        Ok(secrets)
    }

    /// `None` if one of them cannot be decrypted.
    pub(crate) fn of_provider(&self, name: &str) -> Option<Credentials> {
        self.providers.get(name).cloned().unwrap_or_else(|| Some(Credentials::default()))
    }

    /// Removing the plain word of a header such as `X-Team: platform` would mangle ordinary text.
    fn note(&mut self, name: &str, value: &str) {
        if names_secret(name) || value.contains(|c: char| c.is_ascii_digit()) {
            let after_scheme = value.split_once(' ').map(|(_, token)| token.trim());
            self.to_redact.extend([value].into_iter().chain(after_scheme).map(SecretString::from));
        }
    }
}

fn names_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    WORDS_FOR_SECRET.iter().any(|word| name.contains(word))
}
