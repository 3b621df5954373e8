//! Calls that lack their arguments: invalid ones, and those that wait for others' results.

use senota_calling::Pending;
use senota_events::{Call, CallResult, Outcome, Result};

use crate::turn::Turn;

impl Turn<'_> {
    /// Asks for the arguments of every open call that lacks them and need not wait any longer.
    pub(crate) async fn fill_arguments(&mut self) -> Result<()> {
        let transcript = &*self.scribe.transcript;
        let (calls, results) = (transcript.last_calls(), transcript.observations());
        let is_due = |at: &usize| {
            calls[*at].fillable && results[*at].is_none() && self.unmet(&calls[*at]).is_none()
        };
        let due: Vec<_> = (0..calls.len()).filter(is_due).collect();
        if due.is_empty() {
            return Ok(());
        }
        self.check_cancelled()?;
        let conversation = &transcript.conversation().clone();
        let (step, mut recorder) = self.step();
        let pending = Pending { conversation, calls: &calls, results: &results };
        for call in step.fill(&pending, due, &mut recorder).await? {
            // Nothing was recorded of one whose request failed.
            self.scribe.transcript.revise(&call);
        }
        Ok(())
    }

    /// The result of a call that cannot have what it waits for, once all before it have run.
    pub(crate) fn unmet(&self, call: &Call) -> Option<CallResult> {
        let mut earlier = call.after.iter().filter_map(|id| self.scribe.transcript.progress_of(id));
        let (number, tool, outcome) =
            earlier.find(|(.., outcome)| *outcome != Some(Outcome::Succeeded))?;
        let why = match outcome {
            None => "waits for the user",
            Some(Outcome::NotStarted) => "did not run",
            Some(_) => "failed",
        };
        let observation =
            format!("Skipped, because it depends on call {number} ({tool}), which {why}.");
        Some(CallResult::not_started(
            call.id.clone(),
            format!("skipped: {tool} {why}"),
            observation,
        ))
    }
}
