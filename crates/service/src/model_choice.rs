//! Which model answers, and with whose keys.

use std::sync::Arc;

use senota_api::{Persona, Session, Variables};
use senota_calling::Model;
use senota_config::{ModelId, Settings};
use senota_events::{Code, Result};

use crate::{Service, catalogue};

impl Service {
    /// The settings for a caller whose shell has these variables.
    pub(crate) fn settings_with(&self, variables: Option<&Variables>) -> Arc<Settings> {
        let settings = self.settings();
        variables.map(|lent| Arc::new(settings.with_variables(lent))).unwrap_or(settings)
    }

    /// The model that answers for `persona` in `session`.
    pub(crate) async fn model_for(
        &self,
        settings: &Settings,
        session: Option<&Session>,
        persona: &Persona,
    ) -> Result<Model> {
        self.model_named(settings, &self.chosen_model(settings, session, persona).await?).await
    }

    /// The model that has or had this name, with what its provider's catalogue adds to the settings.
    pub(crate) async fn model_named(&self, settings: &Settings, name: &str) -> Result<Model> {
        let mut model = self.reach_model(settings, name)?;
        catalogue::complete(settings, &mut model).await;
        Ok(model)
    }

    /// The same as the settings alone have it. Nothing is sent.
    pub(crate) fn reach_model(&self, settings: &Settings, name: &str) -> Result<Model> {
        self.host.model(settings, settings.resolve(&name.parse()?))
    }

    /// The session's choice, else the persona's own, else its last one here, else the default.
    pub(crate) async fn chosen_model(
        &self,
        settings: &Settings,
        session: Option<&Session>,
        persona: &Persona,
    ) -> Result<String> {
        let mut name = session.and_then(|session| session.model.clone()).or(persona.model.clone());
        if let (None, Some(session)) = (&name, session) {
            name = self.store.last_model(&session.id, &persona.name).await?;
        }
        let not_chosen =
            || Code::ModelNotChosen.with("path", settings.home().settings_file().display());
        name.or_else(|| settings.default_model().map(ModelId::to_string)).ok_or_else(not_chosen)
    }

    /// A model's name as it is kept, if its provider is known. Its key may come with each turn.
    pub(crate) fn known_model(&self, name: &str) -> Result<String> {
        let settings = self.settings();
        let id = settings.resolve(&name.parse()?);
        match self.host.model(&settings, id.clone()) {
            Err(error) if error.code() != Code::ApiKeyMissing => Err(error),
            _ => Ok(id.to_string()),
        }
    }

    /// The same for a change, where an empty name takes the choice back.
    pub(crate) fn known_model_or_none(&self, name: &str) -> Result<Option<String>> {
        if name.is_empty() { Ok(None) } else { self.known_model(name).map(Some) }
    }

    /// `text` without the secrets that the daemon knows.
    pub(crate) fn redacted(&self, text: &str) -> String {
        self.settings().redactor("").text(text)
    }
}
