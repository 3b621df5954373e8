//! Finding out what a model can do.

use async_trait::async_trait;
use senota_api::{Caller, ModelTable, ProbeModel, Probed, UpdateModel};
use senota_calling::Traffic;
use senota_events::scorecard::ProbeUsage;
use senota_events::{Outcome, Result, Usage};
use serde_json::json;

use super::settings::convert;
use crate::terms::Tab;
use crate::{Perform, Service};

/// About what all of a probe's prompts may come to.
const RESERVED_BYTES: usize = 150_000;

#[async_trait]
impl Perform for ProbeModel {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Probed> {
        let settings = service.settings_with(self.environment.as_ref());
        let model = service.model_named(&settings, &self.model).await?;
        let redactor = settings.redactor(&model.id.provider);

        // A whole probe is one entry in the ledger.
        let terms = service.terms(&settings, &model, Tab::new(caller.id.clone()), None)?;
        let mut charge = terms.reserve(&model, RESERVED_BYTES)?;
        service.store.reserve(&charge, terms.day_cap()).await?;
        let found = senota_calling::probe(&model, &service.draining).await;
        let ProbeUsage { input_tokens, output_tokens, cost_usd, .. } =
            found.as_ref().map(|scorecard| scorecard.usage).unwrap_or_default();
        let usage = Usage { input_tokens, output_tokens, cost_usd, ..Usage::default() };
        let outcome = if found.is_ok() { Outcome::Succeeded } else { Outcome::Failed };
        terms.settle(&mut charge, &model, (outcome, usage), Traffic::default());
        service.store.charge(&charge).await?;

        let found = found.map_err(|error| error.map_details(|text| redactor.text(text)))?;
        let recommended: ModelTable = convert(found.recommended)?;
        if self.save {
            let (model, settings) = (self.model, recommended.clone());
            UpdateModel { model, settings, unset: Vec::new() }.perform(service, caller).await?;
        }
        let mut scorecard = json!(found);
        redactor.json(&mut scorecard);
        Ok(Probed { scorecard: convert(scorecard)?, recommended, saved: self.save })
    }
}
