//! Reading and changing the settings file.

use std::sync::Arc;

use async_trait::async_trait;
use senota_api::{Caller, GetSettings, SettingsView, UpdateSettings};
use senota_config::{BUILTIN, Editor, ModelId, Settings, without_nulls};
use senota_events::{Code, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Perform, Role, Service};

#[async_trait]
impl Perform for GetSettings {
    async fn perform(self, service: &Service, _: &Caller) -> Result<SettingsView> {
        let settings = service.settings();
        let saved = Settings::load(settings.home().clone(), settings.environment().clone());
        Ok(SettingsView {
            path: settings.home().settings_file().display().to_string(),
            settings: convert(settings.view())?,
            error: saved.err(),
            warnings: settings.warnings().to_vec(),
        })
    }
}

#[async_trait]
impl Perform for UpdateSettings {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<SettingsView> {
        let patch = Value::Object(self.settings);
        if let Some(Ok(model)) = patch["default_model"].as_str().map(str::parse) {
            service.check_if_builtin(&model)?;
        }
        let _alone = service.changing_personas.lock().await;
        let settings = service.settings();
        let is_removed = |name: &&str| {
            patch.get("providers").is_some_and(|all| all.get(name).unwrap_or(all).is_null())
        };
        for name in settings.configured_providers().filter(is_removed).collect::<Vec<_>>() {
            service.check_unused(name, patch.get("default_model").is_none()).await?;
        }
        service.edit_settings(move |editor| editor.change(&patch)).await?;
        GetSettings {}.perform(service, caller).await
    }
}

impl Service {
    /// Changes the file, and returns the settings as they are then.
    pub(super) async fn edit_settings(
        &self,
        change: impl FnOnce(&Editor) -> Result<()> + Send + 'static,
    ) -> Result<Arc<Settings>> {
        // A daemon's variables, and those that shells lend it, are not its callers' to send anywhere.
        let editor = self.settings().editor().owning_variables(self.role == Role::Command);
        let edited = tokio::task::spawn_blocking(move || change(&editor)).await;
        edited.map_err(|cause| Code::Internal.with("cause", cause))??;
        Ok(self.reload_settings())
    }

    /// The settings know every provider's name, but not which models are built in.
    pub(super) fn check_if_builtin(&self, model: &ModelId) -> Result<()> {
        if model.provider == BUILTIN {
            self.known_model(&model.to_string())?;
        }
        Ok(())
    }
}

/// The merge patch that sets what `table` has and removes what `unset` names.
pub(super) fn patch_of(table: &impl Serialize, unset: &[String]) -> Result<Value> {
    let mut patch = without_nulls(json!(table));
    for name in unset {
        let place = match name.trim().split_once('.') {
            Some((table @ "headers", header)) => &mut patch[table][header],
            _ => &mut patch[name.trim()],
        };
        if !place.is_null() && *place != json!({}) {
            let cause = "it is both set and unset";
            return Err(Code::ValueInvalid.with("field", name).with("cause", cause));
        }
        *place = Value::Null;
    }
    Ok(patch)
}

/// The same JSON as another type.
pub(super) fn convert<T: DeserializeOwned>(value: impl Serialize) -> Result<T> {
    serde_json::from_value(json!(value)).map_err(|cause| Code::Internal.with("cause", cause))
}
