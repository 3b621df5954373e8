//! Which model answers, and with whose keys.

use std::sync::Arc;

use senota_api::{Persona, Session, Variables};
use senota_calling::Model;
use senota_config::{ModelId, Settings};
use senota_events::{Code, Result};

use crate::Service;

impl Service {
    /// The settings for a caller whose shell has these variables.
    pub(crate) fn settings_with(&self, variables: Option<&Variables>) -> Arc<Settings> {
        let settings = self.settings();
        variables.map(|lent| Arc::new(settings.with_variables(lent))).unwrap_or(settings)
    }

    /// The session's choice, else the persona's own, else its last one here, else the default.
    pub(crate) async fn model_for(
        &self,
        settings: &Settings,
        session: Option<&Session>,
        persona: &Persona,
    ) -> Result<Model> {
        let mut name = session.and_then(|session| session.model.clone()).or(persona.model.clone());
        if let (None, Some(session)) = (&name, session) {
            name = self.store.last_model(&session.id, &persona.name).await?;
        }
        let not_chosen =
            || Code::ModelNotChosen.with("path", settings.home().settings_file().display());
        let id = match name {
            Some(name) => name.parse()?,
            None => settings.default_model().cloned().ok_or_else(not_chosen)?,
        };
        self.host.model(settings, id)
    }

    /// A model's name as it is kept, if its provider is known. Its key may come with each turn.
    pub(crate) fn known_model(&self, name: &str) -> Result<String> {
        let id: ModelId = name.parse()?;
        match self.host.model(&self.settings(), id.clone()) {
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
