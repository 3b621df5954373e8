//! Asking the person at the terminal whether a call may run.

use console::Style;
use senota_api::Verdict;
use senota_events::{ApprovalRequest, Crossing, Preview, Result};

use super::{Screen, ask_line, describe, inert};

/// Why a call asks, and all of its command or diff. `base` says which stream it is for.
pub(crate) fn request_card(screen: Screen, base: &Style, request: &ApprovalRequest) -> String {
    // That it runs a command goes without saying when there is a better reason.
    let is_telling = |c: &&Crossing| **c != Crossing::Command || request.crossings.len() == 1;
    let reasons: Vec<_> = (request.crossings.iter().filter(is_telling))
        .map(|crossing| screen.text(&format!("crossing.{}", <&str>::from(crossing)), &[]))
        .collect();
    let reasons = reasons.join(&screen.text("approval.and", &[]));
    let heading =
        screen.text("approval.heading", &[("tool", &request.tool), ("reasons", &reasons)]);
    let mut card = vec![base.clone().yellow().bold().apply_to(heading).to_string()];

    let (Preview::Command(text) | Preview::Diff(text) | Preview::Path(text)) = &request.preview;
    for line in inert(text).lines() {
        let line = match request.preview {
            Preview::Diff(_) => describe::diff_line(base, line),
            _ => base.clone().bold().apply_to(line).to_string(),
        };
        card.push(format!("{} {line}", base.clone().yellow().apply_to("│")));
    }
    card.join("\n")
}

/// Takes a whole line, so that no stray key can approve anything. `None` after Ctrl-D.
pub(crate) async fn ask_decision(
    screen: Screen,
    request: &ApprovalRequest,
) -> Result<Option<(Verdict, Option<String>)>> {
    let covers = describe::coverage(screen, &request.tool, &request.coverage);
    screen.note(&screen.text("approval.covers", &[("covers", &covers)]));
    while let Some(line) = ask_line(screen.text("approval.choices", &[])).await? {
        let ends_word = |c: char| c.is_whitespace() || matches!(c, ',' | ':' | '，' | '：');
        let (word, rest) = line.split_once(ends_word).unwrap_or((&line, ""));
        let reason = match (word.to_lowercase().as_str(), rest.trim()) {
            ("y" | "yes" | "once", "") => return Ok(Some((Verdict::Once, None))),
            ("s" | "session", "") => return Ok(Some((Verdict::Session, None))),
            ("a" | "always", "") => return Ok(Some((Verdict::Always, None))),
            ("n" | "no", "") => ask_line(screen.text("approval.reason", &[])).await?,
            ("n" | "no", reason) => Some(reason.to_owned()),
            _ => continue,
        };
        return Ok(Some((Verdict::Deny, reason)));
    }
    Ok(None)
}
