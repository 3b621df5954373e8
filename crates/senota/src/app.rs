//! What every command starts from.

use std::sync::Arc;

use senota_agent::Agent;
use senota_calling::Model;
use senota_config::{BUILTIN, Environment, Home, ModelId, Settings};
use senota_events::Result;
use senota_store::Store;

use crate::builtin;
use crate::terminal::Screen;

pub(crate) struct App {
    pub settings: Arc<Settings>,
    pub store: Store,
    pub screen: Screen,
}

impl App {
    pub(crate) async fn open(environment: Environment, screen: Screen) -> Result<Self> {
        let settings = Settings::load(Home::locate(&environment)?, environment)?;
        if let Some(warning) = settings.warning() {
            screen.warning(warning);
        }
        let store = Store::open(&settings.home().data()?).await?;
        Ok(Self { settings: Arc::new(settings), store, screen })
    }

    /// All that matters is committed by now, so a failure here loses nothing.
    pub(crate) async fn close(self) {
        if let Err(error) = self.store.close().await {
            self.screen.warning(&error);
        }
    }

    pub(crate) fn agent(&self) -> Agent {
        Agent::new(Arc::clone(&self.settings), self.store.clone(), senota_tools::built_in())
    }

    /// Finds the way to a model, without sending or loading anything.
    pub(crate) fn model(&self, id: ModelId) -> Result<Model> {
        let mut settings = self.settings.model(&id);
        let provider = if id.provider == BUILTIN {
            builtin::connect(&id.name, &mut settings, self.settings.home().models())?
        } else {
            senota_models::connect(self.settings.endpoint(&id.provider)?)?
        };
        Ok(Model { id, settings, provider })
    }
}
