//! Adding, changing, renaming and testing providers.

use std::time::Instant;

use async_trait::async_trait;
use senota_api::{
    AddProvider, Caller, GetProvider, ListProviders, Page, Provider, ProviderTest, RemoveProvider,
    RenameProvider, TestProvider, UpdateProvider,
};
use senota_config::{ModelId, ProviderFacts, Settings};
use senota_events::{Code, PersonaName, Result};
use serde_json::Value;

use super::models;
use super::settings::{convert, patch_of};
use crate::catalogue::Catalogue;
use crate::{Perform, Service};

fn describe(provider: &ProviderFacts<'_>, view: &Value) -> Result<Provider> {
    Ok(Provider {
        name: provider.name.to_owned(),
        aliases: provider.aliases().map(str::to_owned).collect(),
        protocol: convert(provider.protocol)?,
        base_url: provider.address(),
        key_variable: provider.key_variable.map(str::to_owned),
        is_local: provider.is_local(),
        settings: convert(&view["providers"][provider.name])?,
    })
}

fn find(settings: &Settings, name: &str) -> Result<Provider> {
    describe(&settings.provider(name)?, &settings.view())
}

#[async_trait]
impl Perform for ListProviders {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Page<Provider>> {
        let settings = service.settings();
        let view = settings.view();
        let providers = settings.providers().map(|provider| describe(&provider, &view));
        providers.collect::<Result<_>>().map(Page::whole)
    }
}

#[async_trait]
impl Perform for GetProvider {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Provider> {
        find(&service.settings(), &self.name)
    }
}

#[async_trait]
impl Perform for AddProvider {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Provider> {
        let (name, table) = (self.name.clone(), patch_of(&self.settings, &[])?);
        let settings = service.edit_settings(move |file| file.add_provider(&name, &table)).await?;
        find(&settings, &self.name)
    }
}

#[async_trait]
impl Perform for UpdateProvider {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Provider> {
        let (name, patch) = (self.name.clone(), patch_of(&self.settings, &self.unset)?);
        let changed = service.edit_settings(move |file| file.change_provider(&name, &patch));
        find(&*changed.await?, &self.name)
    }
}

#[async_trait]
impl Perform for RemoveProvider {
    async fn perform(self, service: &Service, _: &Caller) -> Result<()> {
        let _alone = service.changing_personas.lock().await;
        service.check_unused(&self.name, true).await?;
        service.edit_settings(move |file| file.remove_provider(&self.name)).await.map(drop)
    }
}

#[async_trait]
impl Perform for RenameProvider {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Provider> {
        let _alone = service.changing_personas.lock().await;
        let new = self.to.clone();
        // The file goes first: after a crash here, its alias serves the personas as it does sessions.
        let renamed = service.edit_settings(move |file| file.rename_provider(&self.name, &self.to));
        let settings = renamed.await?;
        for (persona, model) in service.personas_using(&settings, &new).await? {
            service.store.set_persona_model(&persona, &model.to_string()).await?;
        }
        find(&settings, &new)
    }
}

#[async_trait]
impl Perform for TestProvider {
    async fn perform(self, service: &Service, _: &Caller) -> Result<ProviderTest> {
        let settings = service.settings_with(self.environment.as_ref());
        let provider = settings.provider(&self.name)?;
        let any = ModelId { provider: provider.name.to_owned(), name: String::new() };
        let connection = service.host.model(&settings, any)?.provider;
        let started = Instant::now();
        let listed = Catalogue::of(&settings, &provider).fetch(&*connection).await;
        let elapsed_ms = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        let redactor = settings.redactor(provider.name);
        let listed = listed.map_err(|error| error.map_details(|text| redactor.text(text)))?;
        let models = models::offered(&settings, provider.name, &listed)?;
        Ok(ProviderTest { provider: provider.name.to_owned(), elapsed_ms, models })
    }
}

impl Service {
    /// Refuses to remove a provider from under a persona, or from under a default that is to stay.
    pub(super) async fn check_unused(&self, name: &str, keeps_default: bool) -> Result<()> {
        let settings = self.settings();
        let provider = settings.provider(name)?;
        let personas = self.personas_using(&settings, provider.name).await?;
        let default = settings.default_model().filter(|model| model.provider == provider.name);
        let users = (default.filter(|_| keeps_default).map(|_| "default_model").into_iter())
            .chain(personas.iter().map(|(persona, _)| persona.as_str()))
            .collect::<Vec<_>>();
        if users.is_empty() || !provider.has_own_address() {
            return Ok(());
        }
        Err(Code::ProviderInUse.with("provider", provider.name).with("users", users.join(", ")))
    }

    /// Each persona whose own model is `provider`'s, and what that model is called now.
    async fn personas_using(
        &self,
        settings: &Settings,
        provider: &str,
    ) -> Result<Vec<(PersonaName, ModelId)>> {
        let personas = self.store.personas().await?.into_iter().filter_map(|persona| {
            Some((persona.name, settings.resolve(&persona.model?.parse().ok()?)))
        });
        Ok(personas.filter(|(_, model)| model.provider == provider).collect())
    }
}
