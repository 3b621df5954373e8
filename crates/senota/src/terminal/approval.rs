//! Asking the person at the terminal whether a call may run.

use console::{Style, style};
use senota_events::{ApprovalRequest, Crossing, Decision, Preview, Result};

use super::{Screen, ask_line, describe, inert};

/// Shows why a call asks, and all of its command or diff.
pub(super) fn show_request(screen: Screen, request: &ApprovalRequest) {
    // That it runs a command goes without saying when there is a better reason.
    let is_telling = |c: &&Crossing| **c != Crossing::Command || request.crossings.len() == 1;
    let reasons: Vec<_> = (request.crossings.iter().filter(is_telling))
        .map(|crossing| screen.text(&format!("crossing.{}", <&str>::from(crossing)), &[]))
        .collect();
    let reasons = reasons.join(&screen.text("approval.and", &[]));
    let heading =
        screen.text("approval.heading", &[("tool", &request.tool), ("reasons", &reasons)]);
    let mut card = vec![style(heading).for_stderr().yellow().bold().to_string()];

    let (Preview::Command(text) | Preview::Diff(text) | Preview::Path(text)) = &request.preview;
    let plain = Style::new().for_stderr();
    for line in inert(text).lines() {
        let colour = match (&request.preview, line.chars().next()) {
            (Preview::Diff(_), Some('+')) => plain.clone().green(),
            (Preview::Diff(_), Some('-')) => plain.clone().red(),
            (Preview::Diff(_), Some('@')) => plain.clone().cyan(),
            (Preview::Diff(_), _) => plain.clone(),
            _ => plain.clone().bold(),
        };
        card.push(format!("{} {}", plain.clone().yellow().apply_to("│"), colour.apply_to(line)));
    }
    screen.say(&card.join("\n"));
}

/// Takes a whole line, so that no stray key can approve anything. `None` after Ctrl-D.
pub(super) async fn ask_decision(
    screen: Screen,
    request: &ApprovalRequest,
) -> Result<Option<Decision>> {
    let covers = describe::coverage(screen, &request.tool, &request.coverage);
    screen.note(&screen.text("approval.covers", &[("covers", &covers)]));
    while let Some(line) = ask_line(screen.text("approval.choices", &[])).await? {
        let ends_word = |c: char| c.is_whitespace() || matches!(c, ',' | ':' | '，' | '：');
        let (word, rest) = line.split_once(ends_word).unwrap_or((&line, ""));
        let reason = match (word.to_lowercase().as_str(), rest.trim()) {
            ("y" | "yes" | "once", "") => return Ok(Some(Decision::Once)),
            ("s" | "session", "") => return Ok(Some(Decision::Session)),
            ("a" | "always", "") => return Ok(Some(Decision::Always)),
            ("n" | "no", "") => ask_line(screen.text("approval.reason", &[])).await?,
            ("n" | "no", reason) => Some(reason.to_owned()),
            _ => continue,
        };
        return Ok(Some(Decision::Deny { reason: reason.filter(|reason| !reason.is_empty()) }));
    }
    Ok(None)
}
