//! Runs one allowed call, and turns what it gave into an artifact and a result.

use senota_config::{EvidenceSettings, Redactor};
use senota_events::{
    ArtifactUri, Call, CallResult, Error, Evidence, FileChange, Outcome, Receipt, Target,
};
use senota_store::{Blob, Opened, Store, digest};
use senota_tools::{Context, Effects, Failure, Prepared, Report, Stored};

use crate::capture::{self, Capture, Captured};
use crate::toolbox::Entry;

/// Of each list of paths in an event.
const MOST_RECORDED: usize = 200;

/// A valid, prepared call.
pub(crate) struct Ready<'a> {
    pub call: Call,
    pub tool: &'a Entry,
    pub prepared: Box<dyn Prepared>,
}

pub(crate) struct Executed {
    pub result: CallResult,
    /// Its output, and its diff if it has one.
    pub blobs: Vec<Blob>,
    /// What to ask the user, if that is what the tool does.
    pub question: Option<String>,
    /// Why one of those could not be stored, if so.
    pub lost: Option<Error>,
}

impl Ready<'_> {
    pub(crate) async fn execute(
        self,
        store: &Store,
        settings: &EvidenceSettings,
        context: &Context,
    ) -> Executed {
        let (contract, redactor) = (self.tool.contract(), &context.redactor);
        let (uri, spool) = (ArtifactUri(self.call.id.clone()), store.spool(&self.call.id));
        let context = &Context { call: self.call.id.clone(), ..context.clone() };
        let room = capture::room(contract.excerpt, context.page_bytes);
        let mut capture =
            Capture::new(spool, redactor, room, u64::from(settings.max_output_mb.get()) << 20);
        let mut report = match self.prepared.run(context, &mut capture).await {
            Ok(report) => held_to_schema(report, self.tool),
            Err(Failure(why)) => Failure(redactor.text(&why)).into(),
        };
        if report.outcome == Outcome::Failed && context.cancel.is_cancelled() {
            report.outcome = Outcome::Cancelled;
        }
        let Captured { excerpt, blob, dropped_bytes, failure } = capture.finish(&uri).await;

        let question = (contract.target == Target::Person).then(|| excerpt.trim().to_owned());
        let observation = if question.is_some() && report.outcome == Outcome::Succeeded {
            "The user was asked. Their answer follows.".to_owned()
        } else {
            let (lead, note) = (redactor.text(&report.lead), redactor.text(&report.note));
            let outline = index(&blob, store).await.unwrap_or_default();
            let parts = [&lead, excerpt.strip_suffix('\n').unwrap_or(&excerpt), &outline, &note];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
        };
        let (diff, lost) = match redactor.text(&report.effects.diff) {
            diff if diff.is_empty() => (None, failure),
            diff => store
                .blob(diff.into())
                .await
                .map_or_else(|it| (None, Some(it)), |it| (Some(it), failure)),
        };
        let receipt = Receipt {
            input: digest(self.call.arguments.to_string().as_bytes()),
            output: blob.digest().clone(),
            diff: diff.as_ref().map(|diff| diff.digest().clone()),
            dropped_bytes,
        };
        redactor.json(&mut report.result);
        for evidence in &mut report.evidence {
            let (Evidence::File { path: text, .. }
            | Evidence::Url { url: text }
            | Evidence::Command { command: text, .. }) = evidence;
            *text = redactor.text(text);
        }
        let result = CallResult {
            outcome: report.outcome,
            artifact: Some(uri),
            output_sha256: Some(receipt.output.sha256.clone()),
            receipt: Some(receipt),
            result: Some(report.result).filter(|result| !result.is_null()),
            evidence: report.evidence,
            confinement: report.confinement,
            untrusted: report.untrusted,
            ..CallResult::not_started(self.call.id, redactor.text(&report.summary), observation)
        };
        let result = with_effects(result, &report.effects, redactor);
        Executed { result, blobs: std::iter::once(blob).chain(diff).collect(), question, lost }
    }
}

pub(crate) fn with_effects(
    result: CallResult,
    effects: &Effects,
    redactor: &Redactor,
) -> CallResult {
    let Effects { changes, outside_undo, undoable, .. } = effects;
    let change = |it: &FileChange| FileChange { path: redactor.text(&it.path), kind: it.kind };
    CallResult {
        changes: changes.iter().take(MOST_RECORDED).map(change).collect(),
        more_changes: Some(changes.len().saturating_sub(MOST_RECORDED) as u64).filter(|it| *it > 0),
        undoable: *undoable,
        outside_undo: outside_undo.iter().take(MOST_RECORDED).map(|it| redactor.text(it)).collect(),
        ..result
    }
}

/// A failure may have no result. What a call did stays on record even if its result is wrong.
fn held_to_schema(report: Report, tool: &Entry) -> Report {
    if report.outcome == Outcome::Failed && report.result.is_null() {
        return report;
    }
    let Err(breach) = tool.check_result(&report.result) else { return report };
    let Report { effects, evidence, confinement, .. } = report;
    Report { effects, evidence, confinement, ..breach.into() }
}

/// What the model is told of a large output that is JSON.
async fn index(blob: &Blob, store: &Store) -> Option<String> {
    let Opened { content, index } = blob.open_to_index(store)?;
    let stored = Stored { content: Box::new(content), index };
    tokio::task::spawn_blocking(move || senota_tools::index_output(stored)).await.ok()?
}
