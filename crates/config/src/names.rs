//! Providers' names, present and former, and the settings that refer to them.

use senota_events::{Code, Error, Result};

use crate::file::File;
use crate::mistake::{Mistake, did_you_mean};
use crate::{BUILTIN, Home, ModelId};

const LONGEST_NAME: usize = 40;

impl File {
    /// Follows `[aliases]`, which may be a chain if it was written by hand.
    pub(crate) fn current_name<'a>(&'a self, name: &'a str) -> &'a str {
        let next = |name: &&str| self.aliases.get(*name).map(String::as_str);
        std::iter::successors(Some(name), next).take(self.aliases.len() + 1).last().unwrap_or(name)
    }

    pub(crate) fn resolve(&self, model: &ModelId) -> ModelId {
        let provider = self.current_name(&model.provider).to_owned();
        ModelId { provider, name: model.name.clone() }
    }

    /// The name of `model`'s table, which may use a former name of its provider.
    pub(crate) fn model_key(&self, model: &ModelId) -> Option<&ModelId> {
        let model = self.resolve(model);
        let exact = self.models.get_key_value(&model).map(|(key, _)| key);
        let is_same = |key: &&ModelId| {
            key.name == model.name && self.current_name(&key.provider) == model.provider
        };
        exact.or_else(|| self.models.keys().find(is_same))
    }

    pub(crate) fn unknown_provider(&self, name: &str, home: &Home) -> Error {
        if name == BUILTIN {
            let cause = "it runs inside Senota, so it has no address, key or other name";
            return Code::ValueInvalid.with("field", name).with("cause", cause);
        }
        Code::ProviderUnknown
            .with("provider", self.current_name(name))
            .with("path", home.settings_file().display())
            .with("known", self.provider_names().join(", "))
    }

    fn provider_names(&self) -> Vec<&str> {
        self.all_providers().map(|provider| provider.name).chain([BUILTIN]).collect()
    }

    /// Sessions remember their model by name, so a former name cannot stand for two services.
    pub(crate) fn check_aliases(&self) -> Result<(), Mistake> {
        for (old, new) in &self.aliases {
            if self.providers.contains_key(old) {
                let cause = format!(
                    "is a former name of {new}, which old sessions use; choose another, or \
                     remove it from [aliases] to send those sessions here"
                );
                return Err(Mistake::at(&["providers", old], cause));
            }
            if old == BUILTIN || self.aliases.contains_key(self.current_name(old)) {
                return Err(Mistake::at(&["aliases", old], "must lead to another provider"));
            }
        }
        Ok(())
    }

    /// Refuses a name that a provider cannot have, or that `provider` would take from another.
    pub(crate) fn check_new_name(&self, name: &str, provider: Option<&str>) -> Result<()> {
        let is_plain = name.starts_with(|c: char| c.is_alphanumeric())
            && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        if !is_plain || name.chars().count() > LONGEST_NAME {
            return Err(Code::ProviderNameInvalid.with("limit", LONGEST_NAME));
        }
        let owner = self.current_name(name);
        let is_taken = match provider {
            _ if owner != name && Some(owner) != provider => {
                return Err(Code::ProviderNameRetired.with("name", name).with("provider", owner));
            }
            // Sessions may be using a ready-made provider that has no table.
            Some(_) => owner == name && self.provider(name).is_some(),
            None => self.providers.contains_key(name),
        };
        if is_taken || name == BUILTIN {
            return Err(Code::ProviderExists.with("provider", name));
        }
        Ok(())
    }

    /// What cannot work as it is written, though the rest of the file can.
    pub(crate) fn doubts(&self) -> Vec<Mistake> {
        let orphan = |model: &ModelId, path: &[&str]| {
            let name = self.current_name(&model.provider);
            (name != BUILTIN && self.provider(name).is_none()).then(|| {
                let advice = did_you_mean(name, &self.provider_names())
                    .unwrap_or_else(|| "add it with `senota provider add`".to_owned());
                Mistake::at(path, format!("names a provider that does not exist; {advice}"))
            })
        };
        let default = self.default_model.iter().map(|model| orphan(model, &["default_model"]));
        let tables = self.models.keys().map(|model| orphan(model, &["models", &model.to_string()]));
        let incomplete = self.providers.keys().filter(|name| *name != BUILTIN).map(|name| {
            let has_no_address = self.provider(name)?.base_url.is_none();
            has_no_address.then(|| Mistake::at(&["providers", name], "needs a base_url"))
        });
        default.chain(tables).chain(incomplete).flatten().collect()
    }
}
