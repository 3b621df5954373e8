//! Tells the model how a command ended, what it changed, and what to try next.

use std::sync::Arc;

use schemars::JsonSchema;
use senota_events::{Evidence, Outcome};
use senota_sandbox::{Exit, Finished, Job};
use serde::Serialize;

use super::line::Line;
use super::tracked::Changes;
use super::{denial, missing};
use crate::wording::count;
use crate::{Report, Workspace};

pub(crate) const LONGEST_TIMEOUT_S: u64 = 3600;

const TAIL_BYTES: usize = 8 << 10;

/// The result of `shell`.
#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ran {
    /// Null if the command was killed.
    exit_code: Option<i32>,
    timed_out: bool,
    files_changed: usize,
    /// Whether the whole workspace was checked for changes.
    checked_all: bool,
}

/// The end of a command's output, where it says what went wrong.
#[derive(Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        self.0.drain(..self.0.len().saturating_sub(TAIL_BYTES));
    }
}

/// `changes` is `None` for a command that could not write.
pub(crate) fn describe(
    workspace: &Arc<Workspace>,
    job: &Job,
    finished: Finished,
    tail: &Tail,
    changes: Option<Changes>,
) -> Report {
    let Finished { exit, confinement } = finished;
    let output = String::from_utf8_lossy(&tail.0);
    let could_write = changes.is_some();
    let changes = changes.unwrap_or_default();
    let result = Ran {
        exit_code: exit_code(exit),
        timed_out: exit == Exit::TimedOut,
        files_changed: changes.effects.changes.len(),
        checked_all: changes.unchecked.is_empty(),
    };
    let (outcome, summary, mut lead) = ending(exit, job, output.is_empty());
    lead.push_str(if output.is_empty() { " It printed nothing." } else { " It printed:" });
    let mut report = Report::new(result, summary, lead);
    // That nothing changed is news only of a silent command, and not of one that works on `.git`.
    let is_news = !changes.effects.changes.is_empty() || (output.is_empty() && !job.access.git);
    if could_write && is_news {
        report.add_note(&changes.in_words());
    }
    if exit == Exit::TimedOut {
        report.add_note(&format!(
            "If it needs longer, call shell with a larger timeout_s, at most {LONGEST_TIMEOUT_S}."
        ));
    }
    // Also after a success: a pipe's status is that of its last command.
    for advice in missing::advice(workspace, job, &output) {
        report.add_note(&advice);
    }
    if let Some(advice) = denial::advice(job, outcome, &output, &confinement) {
        report.add_note(&advice);
    }
    let confinement = serde_json::to_value(confinement).ok();
    let evidence = vec![evidence(workspace, job, exit_code(exit))];
    Report { outcome, effects: changes.effects, evidence, confinement, ..report }
}

pub(crate) fn exit_code(exit: Exit) -> Option<i32> {
    if let Exit::Code(code) = exit { Some(code) } else { None }
}

pub(crate) fn evidence(workspace: &Workspace, job: &Job, exit_code: Option<i32>) -> Evidence {
    let folder = workspace.root().to_string_lossy().into_owned();
    Evidence::Command { command: job.command.clone(), exit_code, folder }
}

/// The outcome, the summary and the lead.
fn ending(exit: Exit, job: &Job, is_silent: bool) -> (Outcome, String, String) {
    let ends_in_grep = || {
        let line = Line::parse(&job.command);
        line.commands().last().is_some_and(|words| matches!(words[..], ["grep" | "rg", ..]))
    };
    let (summary, lead) = match exit {
        Exit::Code(0) => ("exit 0".into(), "Exit status 0.".into()),
        Exit::Code(1) if is_silent && ends_in_grep() => {
            ("exit 1".into(), "Exit status 1, which from grep means no matches.".into())
        }
        Exit::Code(code) => {
            (format!("exit {code}"), format!("The command failed with exit status {code}."))
        }
        Exit::Signal(signal) => {
            (format!("signal {signal}"), format!("The command was killed by signal {signal}."))
        }
        Exit::TimedOut => {
            let time = count(job.timeout.as_secs(), "second");
            ("timed out".into(), format!("The command timed out and was killed after {time}."))
        }
        Exit::Cancelled => {
            ("cancelled".into(), "The command was cancelled before it ended.".into())
        }
    };
    let outcome = match exit {
        Exit::Code(0) => Outcome::Succeeded,
        Exit::Cancelled => Outcome::Cancelled,
        _ => Outcome::Failed,
    };
    (outcome, summary, lead)
}
