//! The daemon itself.

use async_trait::async_trait;
use senota_api::{Caller, CheckModel, CheckedModel, Daemon, GetDaemon, StopDaemon};
use senota_events::{PersonaName, Result};
use senota_store::Load;

use crate::{Perform, Service};

#[async_trait]
impl Perform for GetDaemon {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Daemon> {
        let Load { running, queued, schedules, inbox } = service.store.load().await?;
        Ok(Daemon {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            pid: std::process::id(),
            started_at: service.started_at,
            stopping: service.is_stopping(),
            running,
            queued,
            schedules,
            inbox,
        })
    }
}

#[async_trait]
impl Perform for StopDaemon {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Daemon> {
        let daemon = GetDaemon {}.perform(service, caller).await;
        service.begin_to_stop(self.now);
        Ok(Daemon { stopping: true, ..daemon? })
    }
}

#[async_trait]
impl Perform for CheckModel {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<CheckedModel> {
        let settings = service.settings_with(self.environment.as_ref());
        let session = match &self.session {
            Some(id) => Some(service.store.find_session(id).await?),
            None => None,
        };
        let usual = session.as_ref().and_then(|session| session.persona.as_ref());
        let name = self.persona.as_deref().or(usual.map(PersonaName::as_str));
        let persona = service.persona_for(caller, name).await?;
        let model = match self.model {
            Some(name) => name,
            None => service.chosen_model(&settings, session.as_ref(), &persona).await?,
        };
        Ok(CheckedModel { model: service.reach_model(&settings, &model)?.id.to_string() })
    }
}
