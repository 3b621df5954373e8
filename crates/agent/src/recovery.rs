//! Gives every attempt its one outcome when a turn did not run to its end. Nothing is run again.

use senota_events::{AttemptId, Body, CallResult, Code, Ending, Excerpt, Outcome, Result};
use senota_store::Store;

use crate::capture::{self, Ends};
use crate::scribe::Scribe;
use crate::transcript::TurnState;

/// Why calls that never started will not: a summary for people, and a sentence for the model.
pub(crate) struct Reason(&'static str, &'static str);

pub(crate) const OVERTAKEN: Reason = Reason(
    "overtaken by a new message",
    "This call did not run: it needed approval, and the user sent a new message instead.",
);
pub(crate) const STOPPED: Reason =
    Reason("the turn was stopped", "This call did not run: the turn was stopped first.");

/// Ends the turn that was running when the session's last runner died, if there is one.
pub(crate) async fn close_interrupted_turn(
    scribe: &mut Scribe<'_>,
    store: &Store,
    page_bytes: usize,
) -> Result<()> {
    if scribe.transcript.turn != TurnState::Running {
        return Ok(());
    }
    close_open_calls(scribe, store, page_bytes, STOPPED).await?;
    scribe.stage(Body::TurnFinished(Ending::Interrupted));
    Ok(())
}

/// Closes the request or the calls that have no outcome.
pub(crate) async fn close_open_calls(
    scribe: &mut Scribe<'_>,
    store: &Store,
    page_bytes: usize,
    Reason(summary, observation): Reason,
) -> Result<()> {
    if let Some(attempt) = scribe.transcript.open_request.clone() {
        let (outcome, error) = (Outcome::UnknownOutcome, Code::Interrupted.into());
        scribe.stage(Body::ModelFailed { attempt, outcome, error, retry_in_ms: None });
    }
    for (call, has_started) in scribe.transcript.open_calls() {
        let result = if has_started {
            unknown_outcome(scribe, store, call.id, page_bytes).await?
        } else {
            CallResult::not_started(call.id, summary.to_owned(), observation.to_owned())
        };
        scribe.stage(Body::CallFinished(result));
    }
    Ok(())
}

async fn unknown_outcome(
    scribe: &mut Scribe<'_>,
    store: &Store,
    call: AttemptId,
    page_bytes: usize,
) -> Result<CallResult> {
    let mut ends = Ends::new(capture::room(Excerpt::HeadAndTail, page_bytes));
    let artifact = store.recover_spool(&call, |bytes| ends.push(bytes))?.finish().await?;
    let output = match ends.excerpt(Some(&artifact.uri())).trim_end() {
        "" => "It had printed nothing.".to_owned(),
        output => format!("Its output so far:\n{output}"),
    };
    let observation = format!(
        "Unknown outcome: Senota was stopped while this call ran. It may have done all, some or \
         none of its work, and it was not run again. Check before you repeat it.\n{output}"
    );
    let result = CallResult {
        outcome: Outcome::UnknownOutcome,
        artifact: Some(artifact.uri()),
        output_sha256: Some(artifact.sha256().to_owned()),
        ..CallResult::not_started(call, "unknown outcome".to_owned(), observation)
    };
    scribe.journal.stage_artifact(artifact);
    Ok(result)
}
