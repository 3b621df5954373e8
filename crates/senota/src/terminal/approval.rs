//! Asking the person at the terminal.

use std::io;

use console::{Style, style};
use senota_events::{ApprovalRequest, Code, Crossing, Decision, Error, Preview, Result};

use super::{Screen, describe, inert};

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

/// Takes a whole line, so that no stray key can approve anything.
pub(super) async fn ask_decision(screen: Screen, request: &ApprovalRequest) -> Result<Decision> {
    let covers = describe::coverage(screen, &request.tool, &request.coverage);
    screen.note(&screen.text("approval.covers", &[("covers", &covers)]));
    loop {
        discard_typed_ahead();
        let line = ask_line(screen.text("approval.choices", &[])).await?;
        let (word, rest) = line.trim().split_once([' ', ',', ':']).unwrap_or((line.trim(), ""));
        match (word.to_lowercase().as_str(), rest.trim()) {
            ("y" | "yes" | "once", "") => return Ok(Decision::Once),
            ("s" | "session", "") => return Ok(Decision::Session),
            ("a" | "always", "") => return Ok(Decision::Always),
            ("n" | "no", "") => {
                return Ok(deny(&ask_line(screen.text("approval.reason", &[])).await?));
            }
            ("n" | "no", reason) => return Ok(deny(reason)),
            _ => {}
        }
    }
}

fn deny(reason: &str) -> Decision {
    Decision::Deny { reason: Some(reason.trim().to_owned()).filter(|reason| !reason.is_empty()) }
}

/// Reads one line. Ctrl-C is [`Code::Cancelled`].
pub(crate) async fn ask_line(prompt: String) -> Result<String> {
    let ask = move || dialoguer::Input::new().with_prompt(prompt).allow_empty(true).interact_text();
    let asked = tokio::task::spawn_blocking(ask).await;
    asked.map_err(|cause| Code::TerminalFailed.with("cause", cause))?.map_err(prompt_error)
}

pub(super) fn prompt_error(dialoguer::Error::IO(cause): dialoguer::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::Interrupted => Code::Cancelled.into(),
        _ => Code::TerminalFailed.with("cause", cause),
    }
}

/// What was typed before the question appeared is no answer to it.
fn discard_typed_ahead() {
    #[cfg(unix)]
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
}
