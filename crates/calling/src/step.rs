//! Asking a model for its next reply.

use std::sync::Arc;

use senota_actions::Toolset;
use senota_config::{ModelId, ModelSettings, Redactor};
use senota_events::{AttemptId, Body, Code, Live, Message, Outcome, Reply, Result};
use senota_models::{Failure, Provider, Request, Retries};
use tokio_util::sync::CancellationToken;

use crate::listener::Listener;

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
    /// Stores an event before the step goes on.
    fn record(&mut self, event: Body) -> impl Future<Output = Result<()>> + Send;

    /// Shows what is arriving. If its attempt then fails, what was shown is void.
    fn show(&mut self, live: Live<'_>);
}

/// All that one reply depends on.
pub struct Step<'a> {
    /// Who answers.
    pub model: &'a Model,
    /// The system text.
    pub system: &'a str,
    /// The conversation so far.
    pub messages: &'a [Message],
    /// What the reply may call.
    pub tools: &'a Toolset,
    /// Whether to ask for the reply in pieces.
    pub stream: bool,
    /// Keeps secrets out of the reply and of errors.
    pub redactor: &'a Redactor,
    /// Ends the step with [`Code::Cancelled`].
    pub cancel: &'a CancellationToken,
}

impl Step<'_> {
    /// Gets one whole reply, which the caller records. Nothing of a failed attempt is used.
    pub async fn run(&self, recorder: &mut impl Recorder) -> Result<Reply> {
        self.check_fit()?;
        let mut retries = Retries::default();
        loop {
            let attempt = AttemptId::generate();
            recorder.record(Body::ModelRequested { attempt: attempt.clone() }).await?;
            let tried = self.cancel.run_until_cancelled(self.attempt(&attempt, recorder)).await;
            let (outcome, error, wait) = match tried {
                Some(Ok(reply)) => return Ok(reply),
                Some(Err(failure)) => {
                    let wait = retries.wait_after(&failure);
                    (Outcome::Failed, failure.error.map_details(|d| self.redactor.text(d)), wait)
                }
                None => (Outcome::Cancelled, Code::Cancelled.into(), None),
            };
            let retry_in_ms = wait.map(|wait| wait.as_millis().try_into().unwrap_or(u64::MAX));
            let failed = Body::ModelFailed { attempt, outcome, error: error.clone(), retry_in_ms };
            recorder.record(failed).await?;
            let waited = self.cancel.run_until_cancelled(tokio::time::sleep(wait.ok_or(error)?));
            waited.await.ok_or(Code::Cancelled)?;
        }
    }

    /// Some servers drop the start of a conversation that is too long, and answer as if all is well.
    fn check_fit(&self) -> Result<()> {
        // More than nearly any text has, so that what is refused here surely does not fit.
        const BYTES_PER_TOKEN: usize = 5;
        let texts = self.messages.iter().map(|message| message.text.len());
        let tokens = (self.system.len() + texts.sum::<usize>()) / BYTES_PER_TOKEN;
        match self.model.settings.context_window {
            Some(window) if tokens > window.get() as usize => {
                Err(Code::ContextOverflow.with("cause", format!("{tokens}+ / {window} tokens")))
            }
            _ => Ok(()),
        }
    }

    async fn attempt(
        &self,
        attempt: &AttemptId,
        recorder: &mut impl Recorder,
    ) -> Result<Reply, Failure> {
        let Model { id, settings, provider } = self.model;
        let Self { system, messages, stream, .. } = *self;
        let request = Request {
            model: id,
            settings,
            system,
            messages,
            stream,
            tools: &[],
            schema: None,
            cache_key: None,
        };
        let mut listener = Listener::new(self.tools, self.redactor, recorder);
        let completion = provider.complete(&request, &mut |chunk| listener.hear(chunk)).await?;
        Ok(listener.finish(attempt.clone(), completion))
    }
}
