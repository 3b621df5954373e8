//! One request to a model: queued, reserved, recorded, sent, and tried again where that may help.

use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use senota_actions::Toolset;
use senota_config::{ModelId, ModelSettings, Redactor};
use senota_events::{
    Amount, AttemptId, Body, Charge, Code, Live, Outcome, Reply, Result, SessionId,
};
use senota_models::{Failure, Provider, Request, Retries};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::listener::Listener;
use crate::queue::Place;
use crate::terms::{self, Traffic};
use crate::{Prompt, Terms};

/// A model, and the way to reach it.
#[derive(Clone)]
pub struct Model {
    /// Its name.
    pub id: ModelId,
    /// What the user configured for it.
    pub settings: ModelSettings,
    /// Who runs it.
    pub provider: Arc<dyn Provider>,
}

/// Where a step's attempts are written down and its words are shown.
pub trait Recorder: Send {
    /// Enters a request in the ledger before it is sent. Fails if it could pass `day_cap`.
    fn reserve(
        &mut self,
        charge: &Charge,
        day_cap: Amount,
    ) -> impl Future<Output = Result<()>> + Send;

    /// Enters what it used. `tokens` is an estimate where the provider did not say.
    fn settle(&mut self, charge: Charge, tokens: u64) -> impl Future<Output = Result<()>> + Send;

    /// Stores an event before the step goes on.
    fn record(&mut self, event: Body) -> impl Future<Output = Result<()>> + Send;

    /// Stores whatever it has held back, since the step has to wait for its turn.
    fn pause(&mut self) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }

    /// Shows what is arriving. If its attempt then fails, what was shown is void.
    fn show(&mut self, live: Live<'_>);
}

/// All that a reply depends on, besides the conversation.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    /// Who answers.
    pub model: &'a Model,
    /// What the reply may call.
    pub tools: &'a Toolset,
    /// Who pays, and how much at most.
    pub terms: &'a Terms,
    /// Whether to ask for the reply in pieces.
    pub stream: bool,
    /// Keeps secrets out of the reply and of errors.
    pub redactor: &'a Redactor,
    /// Ends the step with [`Code::Cancelled`].
    pub cancel: &'a CancellationToken,
}

/// What a request is for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Purpose<'a> {
    /// Whether its text is taken as it is, and not searched for calls.
    pub is_plain: bool,
    /// The JSON that the reply should be.
    pub schema: Option<&'a Value>,
    /// The call whose arguments it asks for. Such a reply is not shown.
    pub fills: Option<&'a AttemptId>,
    pub stops: &'a [String],
}

impl Step<'_> {
    /// Gets the next reply, which the caller records. Nothing of a failed attempt is used.
    pub async fn run(&self, prompt: &Prompt, recorder: &mut impl Recorder) -> Result<Reply> {
        self.ask(prompt, Purpose::default(), &Mutex::new(recorder)).await
    }

    /// Requests for arguments share their recorder, and hold it only to write.
    pub(crate) async fn ask(
        &self,
        prompt: &Prompt,
        purpose: Purpose<'_>,
        recorder: &Mutex<&mut impl Recorder>,
    ) -> Result<Reply> {
        let sent = prompt.bytes();
        self.check_fit(sent)?;
        let mut retries = Retries::default();
        loop {
            let place = self.wait_in_line(recorder).await?;
            let mut charge = self.begin(sent, purpose, *recorder.lock().await).await?;
            let attempt = charge.attempt.clone();
            let (tried, received) = self.attempt(&attempt, prompt, purpose, recorder).await;
            drop(place);

            let traffic = Traffic { sent, received };
            let ended = match &tried {
                Ok(reply) => (Outcome::Succeeded, reply.usage),
                Err(failure) => {
                    let is_cancelled = failure.error.code() == Code::Cancelled;
                    let outcome = if is_cancelled { Outcome::Cancelled } else { Outcome::Failed };
                    (outcome, terms::of_failure(self.model, failure, traffic))
                }
            };
            let tokens = self.terms.settle(&mut charge, self.model, ended, traffic);
            recorder.lock().await.settle(charge, tokens).await?;
            let failure = match tried {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };

            let wait = retries.wait_after(&failure);
            let error = failure.error.map_details(|detail| self.redactor.text(detail));
            let retry_in_ms = wait.map(|wait| wait.as_millis().try_into().unwrap_or(u64::MAX));
            let failed =
                Body::ModelFailed { attempt, outcome: ended.0, error: error.clone(), retry_in_ms };
            recorder.lock().await.record(failed).await?;
            self.until_cancelled(tokio::time::sleep(wait.ok_or(error)?)).await?;
        }
    }

    async fn wait_in_line(
        &self,
        recorder: &Mutex<&mut impl Recorder>,
    ) -> Result<Option<Place<'_>>> {
        let Some(lane) = &self.terms.lane else { return Ok(None) };
        let mut entering = pin!(lane.enter());
        if let Some(place) = entering.as_mut().now_or_never() {
            return Ok(Some(place));
        }
        recorder.lock().await.pause().await?;
        self.until_cancelled(entering).await.map(Some)
    }

    async fn until_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        Ok(self.cancel.run_until_cancelled(work).await.ok_or(Code::Cancelled)?)
    }

    /// Some servers drop the start of a conversation that is too long, and answer as if all is well.
    fn check_fit(&self, bytes: usize) -> Result<()> {
        // More than nearly any text has, so that what is refused here surely does not fit.
        const BYTES_PER_TOKEN: usize = 5;
        let tokens = bytes / BYTES_PER_TOKEN;
        match self.model.settings.context_window {
            Some(window) if tokens > window.get() as usize => {
                Err(Code::ContextOverflow.with("cause", format!("{tokens}+ / {window} tokens")))
            }
            _ => Ok(()),
        }
    }

    async fn begin(
        &self,
        bytes: usize,
        purpose: Purpose<'_>,
        recorder: &mut impl Recorder,
    ) -> Result<Charge> {
        let charge = self.terms.reserve(self.model, bytes)?;
        let reserved = recorder.reserve(&charge, self.terms.day_cap()).await;
        reserved.inspect_err(|_| self.terms.release(&charge))?;
        let (attempt, fills) = (charge.attempt.clone(), purpose.fills.cloned());
        recorder.record(Body::ModelRequested { attempt, fills }).await.map(|()| charge)
    }

    /// Also returns how many bytes came.
    async fn attempt(
        &self,
        attempt: &AttemptId,
        prompt: &Prompt,
        Purpose { is_plain, schema, fills, stops }: Purpose<'_>,
        recorder: &Mutex<&mut impl Recorder>,
    ) -> (Result<Reply, Failure>, usize) {
        let Model { id, settings, provider } = self.model;
        let request = Request {
            model: id,
            settings,
            system: &prompt.system,
            messages: &prompt.messages,
            stream: self.stream,
            tools: &prompt.tools,
            schema,
            cache_key: self.terms.payer.session.as_ref().map(SessionId::as_str),
        };
        let mut held = if fills.is_none() { Some(recorder.lock().await) } else { None };
        let audience = held.as_mut().map(|recorder| &mut ***recorder);
        let mut listener = Listener::new(audience, self.tools, !is_plain, stops, self.redactor);
        let mut hear = |chunk: senota_models::Chunk<'_>| listener.hear(chunk);
        let completed = self.until_cancelled(provider.complete(&request, &mut hear)).await;
        let mut received = listener.received;
        let reply = completed.map_err(Failure::from).flatten().map(|mut completion| {
            received += completion.calls.iter().map(|call| call.arguments.len()).sum::<usize>();
            completion.usage = terms::believed(self.model, completion.usage);
            listener.finish(attempt.clone(), completion)
        });
        (reply, received)
    }
}
