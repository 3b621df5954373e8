//! Gives every attempt its one outcome when a turn did not run to its end. Nothing is run again.

use senota_config::Redactor;
use senota_events::{ArtifactUri, Body, Call, CallResult, Code, Ending, Outcome, Receipt, Result};
use senota_store::{Durability, digest};
use senota_tools::{Effects, Snapshots};

use crate::capture::Ends;
use crate::execute::with_effects;
use crate::scribe::Scribe;

/// Why calls that never started will not: a summary for people, and a sentence for the model.
pub(crate) struct Reason(&'static str, &'static str);

pub(crate) const OVERTAKEN: Reason = Reason(
    "overtaken by a new message",
    "This call did not run: it needed approval, and a new message came instead.",
);
pub(crate) const STOPPED: Reason =
    Reason("the turn was stopped", "This call did not run: the turn was stopped first.");

/// Recovery may run before anyone has said which model is next, so it suits a small window.
const PAGE_BYTES: usize = 2_000;

/// Ends a turn that nobody is running: its runner died, or it waits for an approval.
pub(crate) async fn end_turn(mut scribe: Scribe<'_>, ending: Ending) -> Result<()> {
    close_open_calls(&mut scribe, STOPPED).await?;
    scribe.end_turn(ending, Vec::new());
    scribe.commit(Durability::Flushed).await
}

/// Closes the request or the calls that have no outcome.
pub(crate) async fn close_open_calls(
    scribe: &mut Scribe<'_>,
    Reason(summary, observation): Reason,
) -> Result<()> {
    for attempt in scribe.transcript.open_requests.clone() {
        let (outcome, error) = (Outcome::UnknownOutcome, Code::Interrupted.into());
        scribe.stage(Body::ModelFailed { attempt, outcome, error, retry_in_ms: None });
    }
    for (call, has_started) in scribe.transcript.open_calls() {
        let result = if has_started {
            unknown_outcome(scribe, call).await?
        } else {
            CallResult::not_started(call.id, summary.to_owned(), observation.to_owned())
        };
        scribe.stage(Body::CallFinished(result));
    }
    Ok(())
}

async fn unknown_outcome(scribe: &mut Scribe<'_>, call: Call) -> Result<CallResult> {
    let (mut ends, store) = (Ends::new(PAGE_BYTES), scribe.journal.store());
    let blob = store.recover_spool(&call.id, |bytes| ends.push(bytes))?.finish().await?;
    let (uri, kept) = (ArtifactUri(call.id.clone()), blob.digest().clone());
    let output = match ends.excerpt(&uri, kept.bytes).trim_end() {
        "" => "It had printed nothing.".to_owned(),
        output => format!("Its output so far:\n{output}"),
    };
    let observation = format!(
        "Unknown outcome: Senota was stopped while this call ran. It may have done all, some or \
         none of its work, and it was not run again. Check before you repeat it.\n{output}"
    );
    let snapshots = Snapshots::in_data(store.folder());
    snapshots.recover();
    let root = scribe.transcript.workspace.as_ref();
    let effects = root
        .and_then(|root| snapshots.effects(std::slice::from_ref(&call.id), root.as_ref()))
        .unwrap_or_else(|| {
            // By now, what a command did cannot be told from what the user has done since.
            let is_command = call.arguments.get("command").is_some();
            Effects {
                outside_undo: Vec::from_iter(is_command.then(|| "./".into())),
                ..Effects::default()
            }
        });
    let input = digest(call.arguments.to_string().as_bytes());
    let result = CallResult {
        outcome: Outcome::UnknownOutcome,
        artifact: Some(uri),
        output_sha256: Some(kept.sha256.clone()),
        receipt: Some(Receipt { input, output: kept, diff: None, dropped_bytes: 0 }),
        ..CallResult::not_started(call.id, "unknown outcome".to_owned(), observation)
    };
    scribe.draft.add_blob(blob);
    Ok(with_effects(result, &effects, &Redactor::default()))
}
