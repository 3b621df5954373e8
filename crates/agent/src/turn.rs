//! The turn loop: ask the model, run its calls, and again, until it answers or must be stopped.

use senota_calling::{Step, wording};
use senota_config::{Redactor, ToolFormat};
use senota_events::{Body, Call, CallResult, Code, Ending, Reply, Result};
use senota_store::Durability;
use senota_tools::Context;

use crate::breaker::{Breaker, Verdict};
use crate::calls::Progress;
use crate::scribe::{Scribe, StepRecorder};
use crate::toolbox::Toolbox;
use crate::{Client, Decided, Input, PersonaFolder, TurnOptions, citations, prompt, recovery};

pub(crate) struct Turn<'a> {
    pub scribe: Scribe<'a>,
    pub client: &'a mut dyn Client,
    pub breaker: &'a mut Breaker,
    pub toolbox: &'a Toolbox,
    pub options: &'a TurnOptions,
    pub redactor: &'a Redactor,
    pub context: &'a Context,
    /// Whether someone other than the operator talks in the session.
    pub has_stranger: bool,
    /// The answer to the approval that the turn had stopped for.
    pub decided: Option<Decided>,
}

impl<'a> Turn<'a> {
    /// However the turn ends, each of its calls has an outcome or waits for an approval.
    pub(crate) async fn run(mut self, input: Input, folder: &PersonaFolder) -> Result<Ending> {
        match input {
            Input::Message(said) => {
                recovery::close_open_calls(&mut self.scribe, recovery::OVERTAKEN).await?;
                self.brief(folder).await?;
                self.hear(*said);
            }
            Input::Resume(decided) => {
                // Another model may have been chosen while it waited.
                self.set_prompt();
                self.decided = decided;
            }
            Input::Restart => self.brief(folder).await?,
            Input::Regenerate => {
                self.scribe.stage(Body::AnswerDiscarded);
                self.brief(folder).await?;
            }
        }
        let TurnOptions { persona, model, mode, ticket, .. } = self.options;
        let (persona, model, ticket) = (persona.name.clone(), model.id.to_string(), ticket.clone());
        self.scribe.stage(Body::TurnStarted { persona, model, mode: *mode, ticket });
        self.note_terminals();
        let ending = match self.steps().await {
            Ok(ending) => ending,
            Err(error) => {
                recovery::close_open_calls(&mut self.scribe, recovery::STOPPED).await?;
                match error.code() {
                    Code::Cancelled => Ending::Cancelled,
                    _ => Ending::Failed { error },
                }
            }
        };
        let words = ending.words().unwrap_or_default();
        let citations = citations::check(words, &*self.context.artifacts).await;
        if let Some(workspace) =
            self.context.workspace.as_ref().filter(|_| ending != Ending::AwaitingApproval)
        {
            self.scribe.transcript.tally.net(
                &self.context.snapshots,
                workspace.root(),
                self.redactor,
            );
        }
        let ending = self.client.conclude(ending).await;
        self.scribe.end_turn(ending.clone(), citations);
        self.scribe.commit(Durability::Flushed).await?;
        Ok(ending)
    }

    async fn steps(&mut self) -> Result<Ending> {
        // A resumed turn starts with the calls that it left open.
        let mut has_replied = self.scribe.transcript.has_open_attempt();
        loop {
            if has_replied {
                let progress = self.run_open_calls().await;
                self.note_terminals();
                match progress? {
                    Progress::Finished(calls, results) => self.comment(&calls, &results)?,
                    Progress::Waiting(ending) => return Ok(ending),
                }
            }
            if self.scribe.transcript.steps >= self.options.max_steps.get() {
                return Err(Code::StepLimit.with("steps", self.options.max_steps));
            }
            let reply = self.next_reply().await?;
            if reply.calls.is_empty() && reply.cut_off {
                return Err(Code::ReplyCutOff.with("model", &self.options.model.id));
            }
            if reply.calls.is_empty() && prompt::is_answer(&reply.prose) {
                return Ok(Ending::Answered { answer: reply.prose });
            }
            has_replied = true;
        }
    }

    /// What a terminal changes between calls cannot be told from what the user does.
    fn note_terminals(&mut self) {
        if self.context.workspace.as_ref().is_some_and(|it| it.has_running_terminal()) {
            self.scribe.transcript.tally.leave_outside_undo("./");
        }
    }

    /// Tells the model what it should make of a step, or fails a turn that is going nowhere.
    fn comment(&mut self, calls: &[Call], results: &[CallResult]) -> Result<()> {
        let notice = match self.breaker.judge(calls, results)? {
            Verdict::Progress => self.reminder(results),
            Verdict::NoAnswer => Some(prompt::NO_ANSWER.to_owned()),
            Verdict::Repeat => {
                let parts = [Some(prompt::REPEATED_CALL.to_owned()), self.reminder(results)];
                Some(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
            }
        };
        if let Some(text) = notice {
            self.scribe.stage(Body::ModelNotified { text });
        }
        Ok(())
    }

    /// After an error, its advice must be the last thing that the model reads.
    fn reminder(&self, results: &[CallResult]) -> Option<String> {
        let has_error = results.iter().any(|result| result.result.is_none());
        // A tool API takes words after a result for a new request.
        let is_text = self.options.model.settings.tool_format == ToolFormat::Text;
        let is_needed = wording::is_small(&self.options.model) && is_text && !has_error;
        prompt::reminder(&self.scribe.transcript.request).filter(|_| is_needed)
    }

    async fn next_reply(&mut self) -> Result<Reply> {
        self.check_cancelled()?;
        for said in self.client.steering().await? {
            self.hear(said);
        }
        let (model, conversation) = (&self.options.model, self.scribe.transcript.conversation());
        if model.settings.images == Some(false) && conversation.has_unseen_images() {
            return Err(Code::ImagesUnsupported.with("model", &model.id));
        }
        self.make_room();
        let reply = match self.ask().await {
            Err(error) if is_overflow(error.code()) && self.shrink() => self.ask().await?,
            reply => reply?,
        };
        self.scribe.stage(Body::ModelReplied(reply.clone()));
        Ok(reply)
    }

    async fn ask(&mut self) -> Result<Reply> {
        let prompt = self.scribe.transcript.conversation().spell(&self.options.model.settings);
        let (step, mut recorder) = self.step();
        step.run(&prompt, &mut recorder).await
    }

    pub(crate) fn step(&mut self) -> (Step<'a>, StepRecorder<'_, 'a>) {
        let TurnOptions { model, terms, stream, budget, .. } = self.options;
        let (tools, redactor, cancel) =
            (&self.toolbox.toolset, self.redactor, &self.context.cancel);
        let (scribe, budget) = (&mut self.scribe, budget.as_deref());
        let step = Step { model, tools, terms, stream: *stream, redactor, cancel };
        (step, StepRecorder { scribe, client: self.client, budget })
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.context.cancel.is_cancelled() { Err(Code::Cancelled.into()) } else { Ok(()) }
    }
}

pub(crate) fn is_overflow(code: Code) -> bool {
    matches!(code, Code::ContextOverflow | Code::ContextTruncated)
}
