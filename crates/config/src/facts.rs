//! A provider's table, over the ready-made provider that it is based on.

use std::num::NonZeroU32;

use url::Url;

use crate::file::{File, ProviderSettings};
use crate::ready_made::{self, OLLAMA, OPENROUTER};
use crate::{BUILTIN, Protocol, READY_MADE, ReadyMade, is_loopback, view};

const OLLAMA_PORT: u16 = 11434;
/// Asked of Ollama's own API: room for a few files, in memory that a laptop has.
const OLLAMA_WINDOW: u32 = 16_384;
/// Its `/v1` cannot be asked for a window, and past its default drops old messages without a word.
const OLLAMA_DEFAULT_WINDOW: u32 = 4096;

/// What is known of a provider without reading any secret.
#[derive(Clone)]
pub struct ProviderFacts<'a> {
    /// What it is called now.
    pub name: &'a str,
    /// How it is spoken to.
    pub protocol: Protocol,
    /// The variable in which its key is looked for, if none is stored.
    pub key_variable: Option<&'a str>,
    pub(crate) base_url: Option<Url>,
    pub(crate) table: Option<&'a ProviderSettings>,
    pub(crate) ready_made: Option<&'static ReadyMade>,
    file: &'a File,
}

impl File {
    /// The provider that has or had this name.
    pub(crate) fn provider(&self, name: &str) -> Option<ProviderFacts<'_>> {
        let name = self.current_name(name);
        let (name, table) = match self.providers.get_key_value(name) {
            Some((name, table)) => (name.as_str(), Some(table)),
            None => (ready_made::named(name)?.name, None),
        };
        let ready_made =
            ready_made::named(table.and_then(|t| t.based_on.as_deref()).unwrap_or(name));
        let own_url = table.and_then(|table| table.base_url.as_ref());
        let usual = ready_made.map(|its| own_url.map_or(its.protocol, |url| its.protocol_at(url)));
        let protocol = table.and_then(|table| table.protocol).or(usual).unwrap_or_default();
        let named_variable = table.and_then(|table| table.api_key_env.as_deref());
        Some(ProviderFacts {
            name,
            protocol,
            key_variable: named_variable.or_else(|| ready_made?.key_variable),
            base_url: own_url.cloned().or_else(|| ready_made?.address(protocol)),
            table,
            ready_made,
            file: self,
        })
    }

    pub(crate) fn all_providers(&self) -> impl Iterator<Item = ProviderFacts<'_>> {
        let is_free =
            |name: &&str| !self.providers.contains_key(*name) && !self.aliases.contains_key(*name);
        let others = READY_MADE.iter().map(|provider| provider.name).filter(is_free);
        let names = self.providers.keys().map(String::as_str).chain(others);
        names.filter(|name| *name != BUILTIN).filter_map(|name| self.provider(name))
    }
}

impl ProviderFacts<'_> {
    /// Its address, without the query, which may hold a key.
    pub fn address(&self) -> Option<String> {
        self.base_url.as_ref().map(view::address)
    }

    /// Its former names.
    pub fn aliases(&self) -> impl Iterator<Item = &str> {
        let names = self.file.aliases.keys().map(String::as_str);
        names.filter(|old| self.file.current_name(old) == self.name)
    }

    /// Whether it is the user's own server.
    pub fn is_local(&self) -> bool {
        let said = self.table.and_then(|table| table.local);
        said.unwrap_or_else(|| self.base_url.as_ref().is_some_and(is_loopback))
    }

    /// Whether its catalogue is where its prices are found.
    pub fn lists_prices(&self) -> bool {
        self.is_based_on(OPENROUTER) || self.is_at("openrouter.ai")
    }

    /// Whether its models would be sent to another place, or to none, without its table.
    pub fn has_own_address(&self) -> bool {
        self.table.is_some_and(|table| table.base_url.is_some() || table.based_on.is_some())
            || ready_made::named(self.name).is_none()
    }

    /// A ready-made name that is pointed at another server may need no key.
    pub(crate) fn needs_key(&self) -> bool {
        self.table.is_none_or(|table| table.api_key_env.is_some() || table.base_url.is_none())
    }

    pub(crate) fn runs_locally(&self, model: &str) -> bool {
        self.is_local() && !self.is_ollama_cloud(model)
    }

    pub(crate) fn assumed_window(&self, model: &str) -> Option<NonZeroU32> {
        NonZeroU32::new(match self.protocol {
            _ if self.is_ollama_cloud(model) => return None,
            Protocol::Ollama => OLLAMA_WINDOW,
            _ if self.is_based_on(OLLAMA) => OLLAMA_DEFAULT_WINDOW,
            _ => return None,
        })
    }

    /// An Ollama on this machine passes on the requests for a tag such as `120b-cloud`.
    fn is_ollama_cloud(&self, model: &str) -> bool {
        let is_ollama = self.protocol == Protocol::Ollama
            || self.is_based_on(OLLAMA)
            || self.base_url.as_ref().is_some_and(|url| url.port() == Some(OLLAMA_PORT));
        let tag = model.rsplit_once(':').map_or("", |(_, tag)| tag).to_lowercase();
        self.is_at("ollama.com") || is_ollama && (tag == "cloud" || tag.ends_with("-cloud"))
    }

    fn is_based_on(&self, name: &str) -> bool {
        self.ready_made.is_some_and(|provider| provider.name == name)
    }

    fn is_at(&self, host: &str) -> bool {
        self.base_url.as_ref().is_some_and(|url| url.host_str() == Some(host))
    }
}
