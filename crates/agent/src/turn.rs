//! The turn loop: ask the model, run its calls, and again, until it answers or must be stopped.

use senota_calling::Step;
use senota_config::Redactor;
use senota_events::{Body, CallResult, Code, Ending, Reply, Result};
use senota_store::{Durability, Store};
use senota_tools::Context;

use crate::breaker::{Breaker, Verdict};
use crate::calls::Progress;
use crate::scribe::Scribe;
use crate::toolbox::Toolbox;
use crate::{TurnOptions, prompt, recovery};

pub(crate) struct Turn<'a> {
    pub scribe: Scribe<'a>,
    pub store: &'a Store,
    pub toolbox: &'a Toolbox,
    pub options: &'a TurnOptions,
    pub redactor: &'a Redactor,
    pub context: &'a Context,
}

impl Turn<'_> {
    /// However the turn ends, each of its calls has an outcome or waits for an approval.
    pub(crate) async fn run(mut self) -> Result<Ending> {
        let TurnOptions { model, mode, .. } = self.options;
        self.scribe.stage(Body::TurnStarted { model: model.id.to_string(), mode: *mode });
        let ending = match self.steps().await {
            Ok(ending) => ending,
            Err(error) => {
                let page_bytes = self.context.page_bytes;
                recovery::close_open_calls(
                    &mut self.scribe,
                    self.store,
                    page_bytes,
                    recovery::STOPPED,
                )
                .await?;
                match error.code() {
                    Code::Cancelled => Ending::Cancelled,
                    _ => Ending::Failed { error },
                }
            }
        };
        self.scribe.stage(Body::TurnFinished(ending.clone()));
        self.scribe.commit(Durability::Flushed).await?;
        Ok(ending)
    }

    async fn steps(&mut self) -> Result<Ending> {
        // A resumed turn starts with the calls that it left open.
        if let Progress::Waiting(ending) = self.run_open_calls().await? {
            return Ok(ending);
        }
        let mut breaker = Breaker::default();
        for _ in 0..self.options.max_steps.get() {
            let Reply { prose, calls, cut_off, .. } = self.next_reply().await?;
            if calls.is_empty() && cut_off {
                return Err(Code::ReplyCutOff.with("model", &self.options.model.id));
            }
            if calls.is_empty() && prompt::is_answer(&prose) {
                return Ok(Ending::Answered { answer: prose });
            }
            let results = match self.run_open_calls().await? {
                Progress::Finished(results) => results,
                Progress::Waiting(ending) => return Ok(ending),
            };
            let notice = match breaker.judge(&calls, &results)? {
                Verdict::Progress => self.reminder(&results),
                Verdict::NoAnswer => Some(prompt::NO_ANSWER.to_owned()),
                Verdict::Repeat => {
                    let parts = [Some(prompt::REPEATED_CALL.to_owned()), self.reminder(&results)];
                    Some(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
                }
            };
            if let Some(text) = notice {
                self.scribe.stage(Body::ModelNotified { text });
            }
        }
        Err(Code::StepLimit.with("steps", self.options.max_steps))
    }

    /// After an error, its advice must be the last thing that the model reads.
    fn reminder(&self, results: &[CallResult]) -> Option<String> {
        let has_error = results.iter().any(|result| result.result.is_none());
        let is_needed = prompt::is_small(&self.options.model) && !has_error;
        prompt::reminder(&self.context.request).filter(|_| is_needed)
    }

    async fn next_reply(&mut self) -> Result<Reply> {
        self.check_cancelled()?;
        let conversation = self.scribe.transcript.conversation();
        let step = Step {
            model: &self.options.model,
            system: &conversation.system,
            messages: &conversation.messages,
            tools: &self.toolbox.toolset,
            stream: self.options.stream,
            redactor: self.redactor,
            cancel: &self.context.cancel,
        };
        let reply = step.run(&mut self.scribe).await?;
        // While it is shared, adding the reply would copy the whole conversation.
        drop(conversation);
        self.scribe.stage(Body::ModelReplied(reply.clone()));
        Ok(reply)
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.context.cancel.is_cancelled() { Err(Code::Cancelled.into()) } else { Ok(()) }
    }
}
