//! The settings as the rest of Senota asks for them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use secrecy::SecretString;
use senota_events::{Code, Error, Result};
use toml_edit::{DocumentMut, Item};
use url::Url;

use crate::file::{self, File, ProviderSettings};
use crate::secret_file::is_sendable;
use crate::vault::{Vault, is_sealed};
use crate::{
    AgentSettings, BUILTIN, BudgetSettings, DaemonSettings, DelegationSettings, Endpoint,
    Environment, Home, ModelId, ModelSettings, READY_MADE, ReadyMade, Redactor, SandboxSettings,
    secret_file,
};

/// The settings file, with the environment that fills its gaps.
#[derive(Clone)]
pub struct Settings {
    home: Home,
    environment: Environment,
    file: Arc<File>,
    /// Each provider's stored key; `None` for one that cannot be decrypted.
    keys: BTreeMap<String, Option<SecretString>>,
    warning: Option<Error>,
}

impl Settings {
    /// Reads the settings file, if there is one, and encrypts in place any key typed into it.
    pub fn load(home: Home, environment: Environment) -> Result<Self> {
        let path = home.settings_file();
        let mut file = file::parse(&path, &file::read(&path)?)?;
        let stored: Vec<_> = (file.providers.iter_mut())
            .filter_map(|(name, provider)| Some((name.clone(), provider.api_key.take()?)))
            .filter(|(_, key)| !key.trim().is_empty())
            .collect();
        let file = Arc::new(file);
        let mut settings = Self { home, environment, file, keys: BTreeMap::new(), warning: None };
        if stored.is_empty() {
            return Ok(settings);
        }

        let vault = Vault::open(&settings.home, &settings.environment)?;
        if stored.iter().any(|(_, key)| !is_sealed(key)) {
            // A read-only file, as in a container, still works.
            settings.warning = file::edit(&path, |document| {
                seal_keys(document, &vault);
                Ok(())
            })
            .err();
        }
        for (name, key) in stored {
            let key = if is_sealed(&key) { vault.unseal(&key) } else { Some(key.trim().into()) };
            settings.keys.insert(name, key);
        }
        Ok(settings)
    }

    /// The same settings for a caller whose shell has these variables, such as a provider's key.
    #[must_use]
    pub fn with_variables(&self, lent: &BTreeMap<String, String>) -> Self {
        Self { environment: self.environment.with(lent), ..self.clone() }
    }

    /// Why the keys in the file could not be encrypted, if so.
    pub fn warning(&self) -> Option<&Error> {
        self.warning.as_ref()
    }

    /// Senota's folder.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// The calling shell's variables.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// `[agent]`.
    pub fn agent(&self) -> &AgentSettings {
        &self.file.agent
    }

    /// `[budget]`.
    pub fn budget(&self) -> &BudgetSettings {
        &self.file.budget
    }

    /// `[daemon]`.
    pub fn daemon(&self) -> &DaemonSettings {
        &self.file.daemon
    }

    /// `[delegation]`.
    pub fn delegation(&self) -> &DelegationSettings {
        &self.file.delegation
    }

    /// `time_zone`, or else the shell's or the system's.
    pub fn time_zone(&self) -> TimeZone {
        let of_shell = || TimeZone::get(self.environment.time_zone()?.trim_start_matches(':')).ok();
        self.file.time_zone.clone().or_else(of_shell).unwrap_or_else(TimeZone::system)
    }

    /// `[sandbox]`.
    pub fn sandbox(&self) -> &SandboxSettings {
        &self.file.sandbox
    }

    /// `default_model`.
    pub fn default_model(&self) -> Option<&ModelId> {
        self.file.default_model.as_ref()
    }

    /// Saves `default_model` to the file, for later runs.
    pub fn save_default_model(&self, model: &ModelId) -> Result<()> {
        file::edit(&self.home.settings_file(), |document| {
            file::set_string(&mut document["default_model"], &model.to_string());
            Ok(())
        })
    }

    /// `[models."provider/model"]`.
    pub fn model(&self, model: &ModelId) -> ModelSettings {
        let mut settings = self.file.models.get(model).cloned().unwrap_or_default();
        let assumed = ready_made(&model.provider).and_then(|provider| provider.context_window);
        settings.context_window = settings.context_window.or(assumed);
        settings
    }

    /// The models that the file names: the default, and each that has a table.
    pub fn configured_models(&self) -> BTreeSet<&ModelId> {
        self.default_model().into_iter().chain(self.file.models.keys()).collect()
    }

    /// The providers that have a table in the file.
    pub fn configured_providers(&self) -> impl Iterator<Item = &str> {
        self.file.providers.keys().map(String::as_str)
    }

    /// How to reach `provider`: its table, over the ready-made provider of that name.
    pub fn endpoint(&self, provider: &str) -> Result<Endpoint> {
        let fail = |code: Code| {
            code.with("provider", provider).with("path", self.home.settings_file().display())
        };
        let (table, ready_made) = (self.file.providers.get(provider), ready_made(provider));
        if table.is_none() && ready_made.is_none() {
            let mut known: BTreeSet<_> = self.configured_providers().collect();
            known.extend(READY_MADE.iter().map(|provider| provider.name).chain([BUILTIN]));
            return Err(fail(Code::ProviderUnknown).with("known", Vec::from_iter(known).join(", ")));
        }
        let no_table = ProviderSettings::default();
        let table = table.unwrap_or(&no_table);
        let base_url = (table.base_url.clone())
            .or_else(|| Url::parse(ready_made?.base_url).ok())
            .ok_or_else(|| fail(Code::ProviderIncomplete))?;
        let api_key = match (self.keys.get(provider), self.key_variable(provider)) {
            (Some(stored), _) => Some(stored.clone().ok_or_else(|| fail(Code::SecretUnreadable))?),
            (None, Some(variable)) => {
                let key = self.environment.secret(variable);
                // A ready-made name pointed at another server may need no key.
                let is_required = table.api_key_env.is_some() || table.base_url.is_none();
                if key.is_none() && is_required {
                    return Err(fail(Code::ApiKeyMissing).with("variable", variable));
                }
                key
            }
            (None, None) => None,
        };
        if !api_key.iter().all(is_sendable) {
            return Err(fail(Code::ApiKeyInvalid));
        }
        Ok(Endpoint {
            provider: provider.to_owned(),
            protocol: table.protocol.unwrap_or_default(),
            is_local: table.local.unwrap_or_else(|| crate::is_loopback(&base_url)),
            max_concurrent: table.max_concurrent,
            headers: Vec::new(),
            base_url,
            api_key,
            timeout: table.timeout_s.map(|seconds| Duration::from_secs(seconds.get().into())),
        })
    }

    /// Removes Senota's own secrets, and the keys of `provider` and of every provider in the file.
    pub fn redactor(&self, provider: &str) -> Redactor {
        let from_environment = self.keys_in_environment(provider).map(|(.., key)| key);
        let token =
            self.environment.token().or_else(|| secret_file::read(&self.home.token_file()).ok());
        let own = [self.environment.secret_key(), token];
        let stored = self.keys.values().cloned();
        Redactor::new(stored.chain(own).flatten().chain(from_environment))
    }

    /// The provider, variable and value of each key in the environment, for `provider` and for
    /// those that the file names. No other variable is looked at.
    pub fn keys_in_environment<'a>(
        &'a self,
        provider: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str, SecretString)> {
        let default = self.default_model().map(|model| model.provider.as_str());
        self.configured_providers().chain(default).chain([provider]).filter_map(|name| {
            let variable = self.key_variable(name)?;
            Some((name, variable, self.environment.secret(variable)?))
        })
    }

    fn key_variable(&self, provider: &str) -> Option<&str> {
        let named =
            self.file.providers.get(provider).and_then(|table| table.api_key_env.as_deref());
        named.or_else(|| ready_made(provider)?.key_variable)
    }
}

fn ready_made(name: &str) -> Option<&'static ReadyMade> {
    READY_MADE.iter().find(|provider| provider.name == name)
}

fn seal_keys(document: &mut DocumentMut, vault: &Vault) {
    let providers = document.get_mut("providers").and_then(Item::as_table_like_mut);
    for (_, provider) in providers.into_iter().flat_map(|providers| providers.iter_mut()) {
        if let Some(item) = provider.as_table_like_mut().and_then(|table| table.get_mut("api_key"))
            && let Some(key) = item.as_str().map(str::trim)
            && !key.is_empty()
            && !is_sealed(key)
        {
            let sealed = vault.seal(key);
            file::set_string(item, &sealed);
        }
    }
}
