//! Calls, results and rules in a few words. All that is returned is safe for a terminal.

use console::{Style, truncate_str};
use senota_api::Firing;
use senota_events::{Call, CallResult, Coverage, FileChange, Outcome, Participant};

use super::{Screen, inert, local_time};

const CALL_WIDTH: usize = 72;
const CHANGES_NAMED: usize = 3;

/// The tool and its main argument, on one line.
pub(crate) fn call(call: &Call) -> String {
    shortened(&format!("{} {}", call.tool, call.subject()))
}

/// The start of `text`, on one line.
pub(crate) fn shortened(text: &str) -> String {
    truncate_str(&one_line(text), CALL_WIDTH, "…").into_owned()
}

pub(crate) fn participant(participant: &Participant) -> String {
    participant.persona().map_or_else(|| participant.to_string(), ToString::to_string)
}

/// When a firing was due: one instant, or the first and the last of several.
pub(crate) fn instants(screen: Screen, firing: &Firing) -> String {
    let (from, through) = (local_time(firing.due_at), local_time(firing.last_due_at));
    let count = match firing.count {
        Some(1) => return from,
        count => count.map_or_else(|| "?".to_owned(), |count| count.to_string()),
    };
    screen.text("firing.several", &[("from", &from), ("through", &through), ("count", &count)])
}

/// An inert line of a diff, in its colour. `base` says which stream it is for.
pub(crate) fn diff_line(base: &Style, line: &str) -> String {
    let colour = match line.chars().next() {
        Some('+') => base.clone().green(),
        Some('-') => base.clone().red(),
        Some('@') => base.clone().cyan(),
        _ => base.clone(),
    };
    colour.apply_to(line).to_string()
}

/// The one line of a finished call. `base` says which stream it is for.
pub(super) fn result(screen: Screen, base: &Style, what: &str, result: &CallResult) -> String {
    let colour = base.clone();
    let mark = match result.outcome {
        Outcome::Succeeded => colour.green().apply_to("✓"),
        Outcome::Failed => colour.red().apply_to("✗"),
        Outcome::NotStarted | Outcome::Cancelled => colour.yellow().apply_to("⊘"),
        Outcome::UnknownOutcome => colour.yellow().apply_to("?"),
    };
    let mut facts = vec![one_line(&result.summary)];
    facts.extend(result.changes.iter().take(CHANGES_NAMED).map(|it| change(screen, it)));
    if let Some(more @ 1..) = result.changes.len().checked_sub(CHANGES_NAMED) {
        facts.push(screen.text("change.more", &[("count", &more.to_string())]));
    }
    format!("{mark} {what} {}", base.clone().dim().apply_to(format!("· {}", facts.join(" · "))))
}

pub(crate) fn change(screen: Screen, change: &FileChange) -> String {
    one_line(&change.describe(screen.language))
}

/// What a rule allows.
pub(crate) fn coverage(screen: Screen, tool: &str, coverage: &Coverage) -> String {
    let (key, value) = match coverage {
        Coverage::Command(command) => ("coverage.command", command.as_str()),
        Coverage::CommandPrefix(prefix) => ("coverage.prefix", prefix.as_str()),
        Coverage::Path(path) => ("coverage.path", path.as_str()),
        Coverage::Workspace => ("coverage.workspace", ""),
        Coverage::Tool => ("coverage.tool", ""),
    };
    screen.text(key, &[("tool", tool), ("value", &one_line(value))])
}

fn one_line(text: &str) -> String {
    inert(text.trim()).replace('\n', " ⏎ ").replace('\t', " ")
}
