//! Runs the calls of one reply: together where they are independent, in order where they are not.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use senota_calling::wording;
use senota_events::{Body, Call, CallResult, Code, Crossing, Ending, Outcome, Result, Target};
use senota_store::Durability;
use senota_tools::{Claim, Failure, Report};

use crate::execute::{Executed, Ready};
use crate::policy::Permission;
use crate::toolbox::Toolbox;
use crate::turn::Turn;

/// Bounds the processes and open files of one step.
const MOST_AT_ONCE: usize = 16;

pub(crate) enum Progress {
    /// Every call has its outcome. These are the calls as they ran, and the new outcomes.
    Finished(Vec<Call>, Vec<CallResult>),
    /// The turn must stop for a person.
    Waiting(Ending),
}

/// The calls of one reply, on their way through.
#[derive(Default)]
struct Queue<'a> {
    /// Allowed, independent of each other, and not started yet.
    batch: Vec<Ready<'a>>,
    /// What refused calls would have touched. Later calls there were counting on them.
    refused: Vec<Claim>,
    results: Vec<CallResult>,
    questions: Vec<String>,
}

impl<'a> Turn<'a> {
    pub(crate) async fn run_open_calls(&mut self) -> Result<Progress> {
        self.fill_arguments().await?;
        let (mut all, mut calls) =
            (self.scribe.transcript.last_calls(), self.scribe.transcript.open_calls());
        // A question ends the turn, so it waits for the other calls.
        calls.sort_by_key(|(call, _)| {
            self.toolbox
                .get(&call.tool)
                .is_some_and(|tool| tool.contract().target == Target::Person)
        });
        let mut queue = Queue::default();
        let mut calls = calls.into_iter().map(|(call, _)| call);
        while let Some(mut call) = calls.next() {
            self.check_cancelled()?;
            if call.fillable {
                self.run_batch(&mut queue).await?;
                if let Some(skipped) = self.unmet(&call) {
                    self.finish(skipped, &mut queue);
                    continue;
                }
                self.fill_arguments().await?;
                call = self.scribe.transcript.call(&call.id).cloned().unwrap_or(call);
                all.iter_mut().filter(|old| old.id == call.id).for_each(|old| *old = call.clone());
            }
            let ready = match self.prepare_in_order(call, &mut queue).await? {
                Ok(ready) => ready,
                Err(result) => {
                    self.finish(*result, &mut queue);
                    continue;
                }
            };
            match self.permission(&ready.call, ready.prepared.as_ref()).await? {
                Permission::Granted => queue.batch.push(ready),
                Permission::Refused(result) => {
                    queue.refused.extend_from_slice(ready.claims());
                    self.finish(*result, &mut queue);
                }
                Permission::Needed(request) => {
                    self.run_batch(&mut queue).await?;
                    self.skip_dependants(calls, &mut queue);
                    // Last, so that it is stored with the ending and can be decided once it is seen.
                    self.scribe.stage(Body::ApprovalRequested(*request));
                    return Ok(Progress::Waiting(Ending::AwaitingApproval));
                }
            }
        }
        self.run_batch(&mut queue).await?;
        if queue.questions.is_empty() {
            return Ok(Progress::Finished(all, queue.results));
        }
        Ok(Progress::Waiting(Ending::Asked { question: queue.questions.join("\n\n") }))
    }

    /// What was refused is forgotten while the turn waits, so its dependants are settled first.
    fn skip_dependants(&mut self, calls: impl Iterator<Item = Call>, queue: &mut Queue<'a>) {
        if queue.refused.is_empty() {
            return;
        }
        for call in calls.filter(Call::is_runnable) {
            let tool = self.toolbox.get(&call.tool);
            if let Some(Ok(prepared)) = tool.map(|tool| tool.prepare(&call.arguments, self.context))
                && clash(&queue.refused, &prepared.plan().claims)
            {
                self.finish(skipped(&call), queue);
            }
        }
    }

    /// Prepares `call` against the files as they will be when it runs, by first running the batch
    /// if that could change them. The inner error is the result of a call that cannot run.
    async fn prepare_in_order(
        &mut self,
        call: Call,
        queue: &mut Queue<'a>,
    ) -> Result<Result<Ready<'a>, Box<CallResult>>> {
        let not_started = |summary: String, observation: String| {
            Ok(Err(Box::new(CallResult::not_started(call.id.clone(), summary, observation))))
        };
        let Some(tool) = self.toolbox.get(&call.tool).filter(|_| call.is_runnable()) else {
            let observation = explain_problems(&call, self.toolbox);
            return not_started(format!("invalid call: {}", first_problem(&call)), observation);
        };
        let mut prepared = tool.prepare(&call.arguments, self.context);
        let must_wait = match &prepared {
            Ok(prepared) => {
                queue.batch.iter().any(|earlier| clash(earlier.claims(), &prepared.plan().claims))
            }
            // An earlier call may be about to make the file that this one misses.
            Err(_) => queue.batch.iter().any(Ready::has_effect),
        };
        if must_wait || queue.batch.len() == MOST_AT_ONCE {
            self.run_batch(queue).await?;
            prepared = tool.prepare(&call.arguments, self.context);
        }
        match prepared {
            Ok(prepared) if clash(&queue.refused, &prepared.plan().claims) => {
                Ok(Err(Box::new(skipped(&call))))
            }
            Ok(prepared) => Ok(Ok(Ready { call, tool, prepared })),
            Err(Failure(why)) => {
                let Report { summary, lead, .. } = Failure(self.redactor.text(&why)).into();
                not_started(summary, lead)
            }
        }
    }

    async fn run_batch(&mut self, queue: &mut Queue<'a>) -> Result<()> {
        let batch = std::mem::take(&mut queue.batch);
        if batch.is_empty() {
            return Ok(());
        }
        self.check_cancelled()?;
        for ready in &batch {
            self.scribe.stage(Body::CallStarted { call: ready.call.id.clone() });
        }
        // Intent before effect: no crash can hide that these may have run.
        let has_effect = batch.iter().any(Ready::has_effect);
        self.scribe
            .commit(if has_effect { Durability::Flushed } else { Durability::Written })
            .await?;

        let (store, settings) = (self.scribe.journal.store(), self.options.settings.evidence());
        let mut running: FuturesUnordered<_> =
            batch.into_iter().map(|ready| ready.execute(store, settings, self.context)).collect();
        while let Some(executed) = running.next().await {
            let Executed { mut result, blobs, question, lost } = executed;
            if let Some(error) = lost {
                self.client.warn(&error.recode(Code::OutputNotStored));
            }
            match question.filter(|_| result.outcome == Outcome::Succeeded) {
                Some(question) => queue.questions.push(question),
                None => self.add_address(&mut result),
            }
            for blob in blobs {
                self.scribe.draft.add_blob(blob);
            }
            self.finish(result, queue);
            // The last outcome shares the next commit, which follows at once.
            if !running.is_empty() {
                self.scribe.commit(Durability::Written).await?;
            }
        }
        self.check_cancelled()
    }

    /// So that the answer can cite it. A small model would only try to read it again.
    fn add_address(&self, result: &mut CallResult) {
        let uri = result.artifact.as_ref().map(ToString::to_string);
        let uri = uri.filter(|uri| !result.observation.contains(uri));
        if let Some(uri) = uri.filter(|_| !wording::is_small(&self.options.model)) {
            result.observation.extend(["\n(", &uri, ")"]);
        }
    }

    fn finish(&mut self, result: CallResult, queue: &mut Queue<'a>) {
        queue.results.push(result.clone());
        self.scribe.stage(Body::CallFinished(result));
    }
}

impl Ready<'_> {
    fn claims(&self) -> &[Claim] {
        &self.prepared.plan().claims
    }

    fn has_effect(&self) -> bool {
        self.prepared.plan().crossings.iter().any(|crossing| *crossing != Crossing::OutsideRead)
    }
}

fn clash(earlier: &[Claim], later: &[Claim]) -> bool {
    earlier.iter().any(|one| later.iter().any(|other| one.clashes_with(other)))
}

fn skipped(call: &Call) -> CallResult {
    let observation = "Skipped, because it depends on an earlier call that was refused.";
    CallResult::not_started(
        call.id.clone(),
        "skipped after a refused call".into(),
        observation.into(),
    )
}

fn first_problem(call: &Call) -> String {
    call.problems.first().map_or_else(|| "no such tool".to_owned(), ToString::to_string)
}

fn explain_problems(call: &Call, toolbox: &Toolbox) -> String {
    let text = wording::refusal(call);
    let is_invented = !call.tool.is_empty() && toolbox.get(&call.tool).is_none();
    match toolbox.catch_all().filter(|_| is_invented) {
        Some(tool) => {
            format!("{text}\nIf none of them fits, call {tool} with a command that does this.")
        }
        None => text + "\nWrite the call again, corrected.",
    }
}
