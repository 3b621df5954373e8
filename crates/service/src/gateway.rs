//! Lends the configured models to outside clients. Nothing is run, and only what was spent is kept.

use senota_api::{Caller, Method, Route, Scope};
use senota_calling::{Commission, Model, Recorder, Step};
use senota_config::{BUILTIN, ModelId, Settings};
use senota_events::{Amount, Body, Charge, Code, Error, Live, Outcome, Reply, Result, Usage};
use senota_store::Store;
use tokio_util::sync::CancellationToken;

use crate::terms::Tab;
use crate::{Service, authorise};

const ROUTE: Route = Route {
    name: "The gateway",
    method: Method::Post,
    path: "",
    status: 200,
    level: senota_api::Level::Normal,
    scope: Some(Scope::Gateway),
};

/// One request to the gateway.
#[derive(Default)]
pub struct Order {
    /// The `provider/model`, a configured model's own name, or none for the default.
    pub model: Option<String>,
    /// What is asked of it.
    pub commission: Commission,
    /// In place of the settings'.
    pub temperature: Option<f64>,
    /// It cannot raise the settings'.
    pub max_output_tokens: Option<std::num::NonZeroU32>,
    /// In place of the settings'.
    pub reasoning_effort: Option<String>,
}

/// A model's reply to an [`Order`].
pub struct Served {
    /// Its usage is that of all the requests that it took.
    pub reply: Reply,
    /// What of its prose has not been passed on yet.
    pub unshown: String,
}

/// Takes a reply's words as they come.
pub type Audience = Box<dyn FnMut(Live<'_>) + Send>;

/// A plugin is not given the run of the operator's models unless master has said so.
pub fn authorise_gateway(caller: &Caller) -> Result<()> {
    if !caller.is_operator() && caller.scopes.is_none() {
        return Err(Code::OutOfScope.with("scope", Scope::Gateway));
    }
    authorise(caller, &ROUTE)
}

impl Service {
    /// The models that the settings name.
    pub fn offered_models(&self, caller: &Caller) -> Result<Vec<ModelId>> {
        authorise_gateway(caller)?;
        Ok(self.settings().configured_models().into_iter().cloned().collect())
    }

    /// The model that an order means, if the caller may use it.
    pub fn offered_model(&self, caller: &Caller, name: Option<&str>) -> Result<ModelId> {
        let (settings, offered) = (self.settings(), self.offered_models(caller)?);
        let refusal = || Code::ModelNotOffered.with("model", name.unwrap_or("default"));
        let Some(name) = name.filter(|name| *name != "default") else {
            return settings.default_model().cloned().ok_or_else(refusal);
        };
        // Any other provider would have its key read, and any other built-in model be fetched. A
        // model without a table has no price, and so would escape the cap in dollars.
        let is_offered = |id: &ModelId| {
            let is_configured = settings.configured_providers().any(|name| name == id.provider);
            offered.iter().any(|known| settings.resolve(known) == *id)
                || id.provider != BUILTIN && is_configured && caller.is_operator()
        };
        let whole = name.parse().ok().map(|id| settings.resolve(&id)).filter(is_offered);
        let mut alike = offered.iter().filter(|id| id.name == name);
        whole
            .or_else(|| alike.next().filter(|_| alike.next().is_none()).cloned())
            .ok_or_else(refusal)
    }

    /// Gets a reply whose calls are all valid. Await it to its end, and use `cancel` to stop it.
    pub async fn serve(
        &self,
        caller: &Caller,
        order: Order,
        audience: Option<Audience>,
        cancel: &CancellationToken,
    ) -> Result<Served> {
        if self.is_stopping() {
            return Err(Code::DaemonStopping.into());
        }
        let _counted_among_the_running = self.tasks.token();
        let mut serving = std::pin::pin!(self.mediate(caller, order, audience, cancel));
        let served = tokio::select! {
            served = &mut serving => served,
            () = self.halting.cancelled() => {
                cancel.cancel();
                serving.await.map_err(|_| Code::DaemonStopping.into())
            }
        };
        served.map_err(|error| discreet(caller, error))
    }

    async fn mediate(
        &self,
        caller: &Caller,
        order: Order,
        audience: Option<Audience>,
        cancel: &CancellationToken,
    ) -> Result<Served> {
        let (id, settings) = (self.offered_model(caller, order.model.as_deref())?, self.settings());
        let model = &self.tuned(&settings, &id, &order).await?;
        let (mut commission, redactor) = (order.commission, &settings.redactor(&id.provider));
        if commission.has_unseen_images() && model.settings.images == Some(false) {
            return Err(Code::ImagesUnsupported.with("model", &id));
        }
        commission.redact(redactor);
        let prefix = self.thoughts.restore(caller, &mut commission);
        let checking = tokio::task::spawn_blocking(|| (commission.check(), commission));
        let (tools, commission) =
            checking.await.map_err(|cause| Code::Internal.with("cause", cause))?;

        let tools = &tools?;
        let terms = &self.terms(&settings, model, Tab::new(caller.id.clone()), None)?;
        let step = Step { model, tools, terms, stream: true, redactor, cancel };
        let audience = audience.filter(|_| commission.may_stream());
        let mut till = Till { store: &self.store, audience, shown: String::new(), usage: None };
        let mut reply = step.mediate(&commission, &mut till).await?;
        reply.usage = till.usage.unwrap_or_default();
        self.thoughts.keep(prefix, &reply);

        let shown = till.shown.trim_end();
        let unshown = match reply.prose.strip_prefix(shown) {
            Some(rest) => rest.strip_prefix(&till.shown[shown.len()..]).unwrap_or(rest).to_owned(),
            None if reply.prose.is_empty() => String::new(),
            None => format!("\n\n{}", reply.prose),
        };
        Ok(Served { reply, unshown })
    }

    async fn tuned(&self, settings: &Settings, id: &ModelId, order: &Order) -> Result<Model> {
        let mut model = self.model_named(settings, &id.to_string()).await?;
        let own = &mut model.settings;
        own.temperature = order.temperature.or(own.temperature);
        own.max_output_tokens =
            own.max_output_tokens.into_iter().chain(order.max_output_tokens).min();
        own.reasoning_effort = order.reasoning_effort.clone().or(own.reasoning_effort.take());
        Ok(model)
    }
}

/// A normal token learns what went wrong, but not where the provider or the settings are.
fn discreet(caller: &Caller, error: Error) -> Error {
    let hide = |error: Error, detail| match error.detail(detail) {
        Some(_) if !caller.is_operator() => error.with(detail, "…"),
        _ => error,
    };
    ["url", "path"].into_iter().fold(error, hide)
}

/// Enters an order's requests in the ledger, and passes on the words of the first.
struct Till<'a> {
    store: &'a Store,
    audience: Option<Audience>,
    shown: String,
    usage: Option<Usage>,
}

impl Recorder for Till<'_> {
    async fn reserve(&mut self, charge: &Charge, day_cap: Amount) -> Result<()> {
        self.store.reserve(charge, day_cap).await
    }

    async fn settle(&mut self, charge: Charge, _: u64) -> Result<()> {
        if let Some((Outcome::Succeeded, usage)) = charge.settled {
            self.usage = Some(self.usage.map_or(usage, |earlier| earlier + usage));
            self.audience = None;
        }
        self.store.charge(&charge).await
    }

    async fn record(&mut self, event: Body) -> Result<()> {
        match event {
            // Words that a client has been sent cannot be taken back for another attempt.
            Body::ModelFailed { error, .. }
                if self.audience.is_some() && !self.shown.is_empty() =>
            {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    fn show(&mut self, live: Live<'_>) {
        if let Some(audience) = &mut self.audience {
            if let Live::Prose(text) = live {
                self.shown.push_str(text);
            }
            audience(live);
        }
    }
}
