//! Listing models, and changing their settings.

use std::collections::BTreeSet;

use async_trait::async_trait;
use senota_api::{Caller, ListModels, Model, Page, PullModel, Pulled, UpdateModel};
use senota_config::{BUILTIN, ModelId, Settings};
use senota_events::{Code, Result};
use senota_models::Listed;
use serde_json::Value;

use super::settings::{convert, patch_of};
use crate::catalogue::{self, Catalogue};
use crate::{Perform, Service};

const WHOLE_TABLE: &str = "all";

fn describe(settings: &Settings, id: &ModelId, listed: Option<&Listed>) -> Result<Model> {
    let mut known = settings.model(id);
    if let Some(listed) = listed {
        catalogue::fill(&mut known, listed);
    }
    let is_said = |text: &String| !text.trim().is_empty();
    Ok(Model {
        id: id.to_string(),
        display_name: known.display_name.filter(is_said),
        group: known.group.filter(is_said).unwrap_or_else(|| id.provider.clone()),
        is_default: settings.default_model() == Some(id),
        is_local: settings.is_local(id),
        context_window: known.context_window,
        max_output_tokens: known.max_output_tokens.or_else(|| listed?.max_output_tokens),
        images: known.images,
        price: known.price,
        settings: convert(settings.model_table(id))?,
    })
}

fn find(settings: &Settings, id: &ModelId) -> Result<Model> {
    let provider = settings.provider(&id.provider).ok();
    let listed = provider.and_then(|provider| Catalogue::of(settings, &provider).find(&id.name));
    describe(settings, id, listed.as_ref())
}

/// The models in a provider's catalogue, by name.
pub(super) fn offered(
    settings: &Settings,
    provider: &str,
    listed: &[Listed],
) -> Result<Vec<Model>> {
    let models = listed.iter().map(|listed| {
        let id = ModelId { provider: provider.to_owned(), name: listed.name.clone() };
        describe(settings, &id, Some(listed))
    });
    let mut models = models.collect::<Result<Vec<_>>>()?;
    models.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(models)
}

#[async_trait]
impl Perform for ListModels {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Page<Model>> {
        let settings = service.settings();
        let named = settings.configured_models().into_iter().map(|id| settings.resolve(id));
        let (mut named, mut models): (BTreeSet<_>, _) = (named.collect(), Vec::new());
        match self.provider.as_deref() {
            None => {}
            Some(BUILTIN) => named.retain(|id| id.provider == BUILTIN),
            Some(name) => {
                let provider = settings.provider(name)?;
                let listed = Catalogue::of(&settings, &provider).kept("");
                let is_listed = |id: &ModelId| listed.iter().any(|model| model.name == id.name);
                named.retain(|id| id.provider == provider.name && !is_listed(id));
                models = offered(&settings, provider.name, &listed)?;
            }
        }
        for id in &named {
            models.push(find(&settings, id)?);
        }
        models.sort_by(|a, b| (&a.group, &a.id).cmp(&(&b.group, &b.id)));
        Ok(Page::whole(models))
    }
}

#[async_trait]
impl Perform for UpdateModel {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Model> {
        let id: ModelId = self.model.parse()?;
        let mut patch = patch_of(&self.settings, &self.unset)?;
        if let Some(Value::Object(price)) = patch.get_mut("price") {
            // A price is one value: no part of the old one stays.
            for part in ["cached_input", "cache_write"] {
                price.entry(part).or_insert(Value::Null);
            }
        }
        if self.unset == [WHOLE_TABLE] && patch.as_object().is_some_and(|all| all.len() == 1) {
            patch = Value::Null;
        } else {
            service.check_if_builtin(&id)?;
        }
        let model = id.clone();
        let settings = service.edit_settings(move |file| file.change_model(&model, &patch)).await?;
        find(&settings, &settings.resolve(&id))
    }
}

#[async_trait]
impl Perform for PullModel {
    async fn perform(self, service: &Service, _: &Caller) -> Result<Pulled> {
        let (id, service) = (self.model.parse::<ModelId>()?, service.clone());
        if id.provider != BUILTIN {
            return Err(Code::ModelNotBuiltIn.with("model", id));
        }
        let pull = move || service.host.pull(&service.settings(), &id.name, &service.draining);
        let path = tokio::task::spawn_blocking(pull).await;
        let path = path.map_err(|panic| Code::Internal.with("cause", panic))??;
        Ok(Pulled { path: path.display().to_string() })
    }
}
