//! Takes a secret from a person or a pipe, since arguments end up in history and in `ps`.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use rustix::termios::{self, LocalModes, OptionalActions};
use senota_events::{Code, Result};
use tokio_util::sync::CancellationToken;

use crate::terminal::{ask_line, interrupt};

const LONGEST: u64 = 16 << 10;

/// Asks without showing what is typed, or else reads the next line of input. It may be empty.
pub(super) async fn ask(prompt: String) -> Result<String> {
    if !io::stdin().is_terminal() {
        return read_line();
    }
    let failed = |cause| Code::TerminalFailed.with("cause", cause);
    let set = |mode| termios::tcsetattr(io::stdin(), OptionalActions::Now, mode).map_err(failed);
    let shown = termios::tcgetattr(io::stdin()).map_err(failed)?;
    let mut hidden = shown.clone();
    hidden.local_modes = (shown.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    // Ctrl-C must come back here, or it would leave the user's shell without its echo.
    let cancel = CancellationToken::new();
    let _watch = interrupt::watch(&cancel)?;
    set(&hidden)?;
    let typed = cancel.run_until_cancelled(ask_line(prompt)).await;
    set(&shown)?;
    if typed.is_none() {
        let _ = writeln!(io::stderr());
    }
    typed.transpose()?.flatten().ok_or_else(|| Code::Cancelled.into())
}

/// The same, where nothing is no answer.
pub(super) async fn require(prompt: String, name: &str) -> Result<String> {
    let secret = Some(ask(prompt).await?).filter(|secret| !secret.is_empty());
    let cause = "nothing was typed or piped in for it";
    secret.ok_or_else(|| Code::ValueInvalid.with("field", name).with("cause", cause))
}

fn read_line() -> Result<String> {
    let mut line = String::new();
    let read = io::stdin().lock().take(LONGEST).read_line(&mut line);
    let unreadable = |cause| Code::InputUnreadable.with("path", "stdin").with("cause", cause);
    if read.map_err(unreadable)? as u64 == LONGEST {
        return Err(Code::RequestTooLarge.with("what", "A key").with("limit", "16 kB"));
    }
    Ok(line.trim_start_matches('\u{feff}').trim().to_owned())
}
