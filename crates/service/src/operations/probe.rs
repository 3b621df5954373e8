//! Finding out what a model can do.

use async_trait::async_trait;
use senota_api::{Caller, ModelTable, ProbeModel, Probed, UpdateModel};
use senota_calling::{Model, ProbeUsage};
use senota_config::Settings;
use senota_events::{Amount, AttemptId, Charge, Outcome, Payer, Result, TicketId, Usage};
use serde_json::json;

use super::settings::convert;
use super::usage::{day_cap, today};
use crate::{Perform, Service};

#[async_trait]
impl Perform for ProbeModel {
    async fn perform(self, service: &Service, caller: &Caller) -> Result<Probed> {
        let settings = service.settings_with(self.environment.as_ref());
        let model = service.model_named(&settings, &self.model).await?;
        let redactor = settings.redactor(&model.id.provider);

        let mut charge = charge(&settings, &model, caller);
        if charge.is_daily {
            service.store.reserve(&charge, day_cap(&settings)).await?;
        } else {
            service.store.charge(&charge).await?;
        }
        let found = senota_calling::probe(&model, &service.draining).await;
        settle(&mut charge, &model, found.as_ref().ok().map(|scorecard| scorecard.usage));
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

/// A whole probe is one entry in the ledger. It reserves a token, so that a spent day refuses it.
fn charge(settings: &Settings, model: &Model, caller: &Caller) -> Charge {
    let (turn, client) = (TicketId::generate(), caller.id.clone());
    let least = Usage { input_tokens: Some(1), output_tokens: Some(0), ..Usage::default() };
    let cost_usd = model.settings.price.and_then(|price| price.of(&least));
    Charge {
        attempt: AttemptId::generate(),
        payer: Payer { turn, client, session: None, persona: None },
        model: model.id.to_string(),
        day: today(settings),
        counted: counted(model, &Usage { cost_usd, ..least }),
        is_daily: !settings.is_local(&model.id) || model.settings.price.is_some(),
        settled: None,
    }
}

fn settle(charge: &mut Charge, model: &Model, used: Option<ProbeUsage>) {
    let ProbeUsage { input_tokens, output_tokens, cost_usd, .. } = used.unwrap_or_default();
    let usage = Usage { input_tokens, output_tokens, cost_usd, ..Usage::default() };
    let outcome = if used.is_some() { Outcome::Succeeded } else { Outcome::Failed };
    (charge.counted, charge.settled) = (counted(model, &usage), Some((outcome, usage)));
}

fn counted(model: &Model, usage: &Usage) -> Amount {
    let tokens = usage.input_tokens.unwrap_or(0).saturating_add(usage.output_tokens.unwrap_or(0));
    let tokens = if model.settings.price.is_some() { 0 } else { tokens };
    Amount { usd: usage.cost_usd.unwrap_or_default(), tokens }
}
