//! Runs one allowed call, and turns what it gave into an artifact and a result.

use senota_config::Redactor;
use senota_events::{Call, CallResult, Error, Outcome, Result, Target};
use senota_store::{Artifact, Store};
use senota_tools::{Context, Failure, Prepared, Report};

use crate::capture::{self, Capture};
use crate::toolbox::Entry;

const SUMMARY_CHARACTERS: usize = 160;

/// A valid, prepared call.
pub(crate) struct Ready<'a> {
    pub call: Call,
    pub tool: &'a Entry,
    pub prepared: Box<dyn Prepared>,
}

pub(crate) struct Executed {
    pub result: CallResult,
    pub artifact: Artifact,
    /// What to ask the user, if that is what the tool does.
    pub question: Option<String>,
    /// Why its output could not be stored, if so.
    pub lost: Option<Error>,
}

impl Ready<'_> {
    /// A tool's failure is a result. An error means that the store is out of order.
    pub(crate) async fn execute(
        self,
        store: &Store,
        redactor: &Redactor,
        context: &Context,
    ) -> Result<Executed> {
        let contract = self.tool.contract();
        let context = &Context { call: self.call.id.clone(), ..context.clone() };
        let room = capture::room(contract.excerpt, context.page_bytes);
        let mut capture = Capture::new(store.spool(&self.call.id), redactor, room);
        let mut report = match self.prepared.run(context, &mut capture).await {
            Ok(report) => match self.tool.check_result(&report.result) {
                Ok(()) => report,
                Err(breach) => Report {
                    changes: report.changes,
                    diff: report.diff,
                    outside_undo: report.outside_undo,
                    confinement: report.confinement,
                    ..failed(breach)
                },
            },
            Err(Failure(why)) => failed(Failure(redactor.text(&why))),
        };
        if report.outcome == Outcome::Failed && context.cancel.is_cancelled() {
            report.outcome = Outcome::Cancelled;
        }
        let (excerpt, artifact, lost) = capture.finish().await?;

        let question = (contract.target == Target::Person).then(|| excerpt.trim().to_owned());
        let observation = if question.is_some() && report.outcome == Outcome::Succeeded {
            "The user was asked. Their answer follows.".to_owned()
        } else {
            let (lead, note) = (redactor.text(&report.lead), redactor.text(&report.note));
            let parts = [&lead, excerpt.strip_suffix('\n').unwrap_or(&excerpt), &note];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
        };
        redactor.json(&mut report.result);
        for change in &mut report.changes {
            change.path = redactor.text(&change.path);
        }
        let result = CallResult {
            call: self.call.id,
            outcome: report.outcome,
            summary: redactor.text(&report.summary),
            observation,
            artifact: Some(artifact.uri()),
            output_sha256: Some(artifact.sha256().to_owned()),
            result: Some(report.result).filter(|result| !result.is_null()),
            changes: report.changes,
            outside_undo: report.outside_undo,
            evidence: report.evidence,
            confinement: report.confinement,
            untrusted: report.untrusted,
        };
        Ok(Executed { result, artifact, question, lost })
    }
}

fn failed(Failure(why): Failure) -> Report {
    Report {
        outcome: Outcome::Failed,
        ..Report::new((), failure_summary(&why), format!("Error: {why}"))
    }
}

/// A failure's first sentence, which gives the cause.
pub(crate) fn failure_summary(why: &str) -> String {
    let sentence = why.lines().next().unwrap_or_default().split(". ").next().unwrap_or_default();
    sentence.trim_end_matches('.').chars().take(SUMMARY_CHARACTERS).collect()
}
