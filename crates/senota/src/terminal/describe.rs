//! Calls, results and rules in a few words. All that is returned is safe for a terminal.

use console::{Style, truncate_str};
use senota_events::{Call, CallResult, Coverage, Outcome};
use serde_json::Value;

use super::{Screen, inert};

const CALL_WIDTH: usize = 72;
const CHANGES_NAMED: usize = 3;

/// The tool and its main argument, on one line.
pub(super) fn call(call: &Call) -> String {
    let named = ["command", "pattern", "path"].iter().find_map(|name| call.arguments.get(name));
    let main = named.or_else(|| call.arguments.as_object()?.values().next());
    let text = format!("{} {}", call.tool, main.and_then(Value::as_str).unwrap_or_default());
    truncate_str(&one_line(&text), CALL_WIDTH, "…").into_owned()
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
    facts.extend(result.changes.iter().take(CHANGES_NAMED).map(|change| {
        let key = format!("change.{}", <&str>::from(change.kind));
        screen.text(&key, &[("path", &one_line(&change.path))])
    }));
    if let Some(more @ 1..) = result.changes.len().checked_sub(CHANGES_NAMED) {
        facts.push(screen.text("change.more", &[("count", &more.to_string())]));
    }
    format!("{mark} {what} {}", base.clone().dim().apply_to(format!("· {}", facts.join(" · "))))
}

/// What a rule allows.
pub(crate) fn coverage(screen: Screen, tool: &str, coverage: &Coverage) -> String {
    let (key, value) = match coverage {
        Coverage::Command(command) => ("coverage.command", command.as_str()),
        Coverage::CommandPrefix(prefix) => ("coverage.prefix", prefix.as_str()),
        Coverage::Path(path) => ("coverage.path", path.as_str()),
        Coverage::Workspace => ("coverage.workspace", ""),
    };
    screen.text(key, &[("tool", tool), ("value", &one_line(value))])
}

fn one_line(text: &str) -> String {
    inert(text.trim()).replace('\n', " ⏎ ").replace('\t', " ")
}
