//! The settings as the rest of Senota asks for them.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use secrecy::SecretString;
use senota_events::{Code, Error, Result};
use serde_json::Value;

use crate::file::File;
use crate::secret_file::is_sendable;
use crate::secrets::Secrets;
use crate::{
    AgentSettings, BUILTIN, BudgetSettings, DaemonSettings, DelegationSettings, Editor, Endpoint,
    Environment, Home, ModelId, ModelSettings, ProviderFacts, Redactor, SandboxSettings, reading,
    secret_file, view,
};

/// The settings file, with the environment that fills its gaps.
#[derive(Clone)]
pub struct Settings {
    home: Home,
    environment: Environment,
    file: Arc<File>,
    secrets: Arc<Secrets>,
    warnings: Vec<Error>,
}

impl Settings {
    /// Reads the settings file, if there is one, and encrypts in place any secret typed into it.
    pub fn load(home: Home, environment: Environment) -> Result<Self> {
        let path = home.settings_file();
        let text = reading::read(&path)?;
        let file = reading::parse(&text).map_err(|mistake| mistake.in_file(&path, &text))?;
        let secrets = Arc::new(Secrets::of(&file, &home, &environment)?);
        let doubts = file.doubts().into_iter();
        let warnings = doubts.map(|doubt| doubt.in_file(&path, &text)).collect();
        let mut settings = Self { home, environment, file: Arc::new(file), secrets, warnings };
        if settings.secrets.any_in_the_clear {
            // A read-only file, as in a container, still works.
            let failure = settings.editor().seal().err();
            settings.warnings.extend(failure);
        }
        Ok(settings)
    }

    /// The settings that another process's [`Self::view`] shows. They have no stored secret.
    pub fn from_view(home: Home, environment: Environment, view: &Value) -> Self {
        let file = Arc::new(reading::check(view).unwrap_or_default());
        Self { home, environment, file, secrets: Arc::default(), warnings: Vec::new() }
    }

    /// The same settings for a caller whose shell has these variables, such as a provider's key.
    #[must_use]
    pub fn with_variables(&self, lent: &BTreeMap<String, String>) -> Self {
        Self { environment: self.environment.with(lent), ..self.clone() }
    }

    /// What is wrong in the file, but does not keep the rest of it from working.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// The file as JSON, with its defaults filled in and a mark in place of each secret.
    pub fn view(&self) -> Value {
        view::of(&self.file)
    }

    /// The way to change the file.
    pub fn editor(&self) -> Editor {
        Editor::new(self.home.clone(), self.environment.clone())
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

    /// `[evidence]`.
    pub fn evidence(&self) -> &crate::EvidenceSettings {
        &self.file.evidence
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
        self.editor().change(&serde_json::json!({"default_model": model}))
    }

    /// What `model` is called now: its provider may have been renamed.
    pub fn resolve(&self, model: &ModelId) -> ModelId {
        self.file.resolve(model)
    }

    /// `[models."provider/model"]`, with the window that is assumed if it sets none.
    pub fn model(&self, model: &ModelId) -> ModelSettings {
        let mut settings = self.model_table(model).cloned().unwrap_or_default();
        settings.context_window = settings.context_window.or_else(|| self.assumed_window(model));
        settings
    }

    /// `[models."provider/model"]` as it is written.
    pub fn model_table(&self, model: &ModelId) -> Option<&ModelSettings> {
        self.file.models.get(self.file.model_key(model)?)
    }

    fn assumed_window(&self, model: &ModelId) -> Option<NonZeroU32> {
        self.file.provider(&model.provider)?.assumed_window(&model.name)
    }

    /// Whether `model` runs on the user's own machines, and so is free to use.
    pub fn is_local(&self, model: &ModelId) -> bool {
        model.provider == BUILTIN
            || self.file.provider(&model.provider).is_some_and(|its| its.runs_locally(&model.name))
    }

    /// The models that the file names: the default, and each that has a table.
    pub fn configured_models(&self) -> BTreeSet<&ModelId> {
        self.default_model().into_iter().chain(self.file.models.keys()).collect()
    }

    /// The providers that have a table in the file.
    pub fn configured_providers(&self) -> impl Iterator<Item = &str> {
        self.file.providers.keys().map(String::as_str)
    }

    /// Every provider but [`BUILTIN`]: those with a table, and then the other ready-made ones.
    pub fn providers(&self) -> impl Iterator<Item = ProviderFacts<'_>> {
        self.file.all_providers()
    }

    /// The provider that has or had this name.
    pub fn provider(&self, name: &str) -> Result<ProviderFacts<'_>> {
        self.file.provider(name).ok_or_else(|| self.file.unknown_provider(name, &self.home))
    }

    /// How to reach `provider`: its table, over the ready-made provider of that name.
    pub fn endpoint(&self, provider: &str) -> Result<Endpoint> {
        let facts = self.provider(provider)?;
        let fail = |code: Code| {
            code.with("provider", facts.name).with("path", self.home.settings_file().display())
        };
        let base_url = facts.base_url.clone().ok_or_else(|| fail(Code::ProviderIncomplete))?;
        let stored = self.secrets.of_provider(facts.name);
        let stored = stored.ok_or_else(|| fail(Code::SecretUnreadable))?;
        let api_key = stored.key.or_else(|| self.environment.secret(facts.key_variable?));
        if let (None, Some(variable), true) = (&api_key, facts.key_variable, facts.needs_key()) {
            return Err(fail(Code::ApiKeyMissing).with("variable", variable));
        }
        if !api_key.iter().all(is_sendable) {
            return Err(fail(Code::ApiKeyInvalid));
        }
        let timeout = facts.table.and_then(|table| table.timeout_s);
        Ok(Endpoint {
            provider: facts.name.to_owned(),
            former_names: facts.aliases().map(str::to_owned).collect(),
            based_on: facts.ready_made.map(|base| base.name),
            protocol: facts.protocol,
            is_local: facts.is_local(),
            max_concurrent: facts.table.and_then(|table| table.max_concurrent),
            headers: stored.headers,
            base_url,
            api_key,
            timeout: timeout.map(|seconds| Duration::from_secs(seconds.get().into())),
        })
    }

    /// Removes Senota's own secrets, and those of `provider` and of every provider in the file.
    pub fn redactor(&self, provider: &str) -> Redactor {
        let from_environment = self.keys_in_environment(provider).map(|(.., key)| key);
        let token =
            self.environment.token().or_else(|| secret_file::read(&self.home.token_file()).ok());
        let signing_key = secret_file::read(&self.home.signing_key()).ok();
        let own = [self.environment.secret_key(), token, signing_key].into_iter().flatten();
        Redactor::new(self.secrets.to_redact.iter().cloned().chain(own).chain(from_environment))
    }

    /// The provider, variable and value of each key in the environment, for `provider` and for
    /// those that the file names. No other variable is looked at.
    pub fn keys_in_environment<'a>(
        &'a self,
        provider: &'a str,
    ) -> impl Iterator<Item = (&'a str, &'a str, SecretString)> {
        let of_models = self.configured_models().into_iter().map(|model| model.provider.as_str());
        let names = self.configured_providers().chain(of_models).chain([provider]);
        let names: BTreeSet<_> = names.map(|name| self.file.current_name(name)).collect();
        names.into_iter().filter_map(|name| {
            let variable = self.file.provider(name)?.key_variable?;
            Some((name, variable, self.environment.secret(variable)?))
        })
    }
}
