//! Reads a short answer. The terminal does the editing, so no way out can leave it in a strange mode.

use std::fmt::Display;
use std::io::{self, Write};
use std::os::fd::AsFd;

use rustix::termios::{self, LocalModes, OptionalActions, QueueSelector};
use senota_events::{Code, Error, Result};
use tokio::net::unix::pipe::Receiver;

/// Asks on stderr. `None` after Ctrl-D. Dropping the future leaves the input unread.
pub(crate) async fn ask_line(prompt: String) -> Result<Option<String>> {
    let ask = async {
        // What was typed before the question appeared is no answer to it.
        termios::tcflush(io::stdin(), QueueSelector::IFlush)?;
        write!(io::stderr(), "{prompt}: ")?;
        // Only waited on, so it may stay in blocking mode, which the user's shell shares.
        let stdin = io::stdin().as_fd().try_clone_to_owned()?;
        Receiver::from_owned_fd_unchecked(stdin)?.readable().await?;
        read_all_typed()
    };
    let typed: Vec<u8> = ask.await.map_err(failure)?;
    if !typed.ends_with(b"\n") {
        let _ = writeln!(io::stderr());
    }
    Ok((!typed.is_empty()).then(|| String::from_utf8_lossy(&typed).trim().to_owned()))
}

/// Takes the rest of a paste too, which the user's shell would otherwise run once Senota has gone.
fn read_all_typed() -> io::Result<Vec<u8>> {
    let (stdin, mut typed) = (io::stdin(), Vec::with_capacity(4096));
    rustix::io::read(&stdin, rustix::buffer::spare_capacity(&mut typed))?;

    let by_line = termios::tcgetattr(&stdin)?;
    let mut by_byte = by_line.clone();
    by_byte.local_modes.remove(LocalModes::ICANON);
    // A read returns empty once nothing has come for a tenth of a second.
    by_byte.special_codes[termios::SpecialCodeIndex::VMIN] = 0;
    by_byte.special_codes[termios::SpecialCodeIndex::VTIME] = 1;
    termios::tcsetattr(&stdin, OptionalActions::Now, &by_byte)?;
    let rest = io::copy(&mut stdin.lock(), &mut typed);
    termios::tcsetattr(&stdin, OptionalActions::Now, &by_line)?;
    rest.map(|_| typed)
}

pub(super) fn failure(cause: impl Display) -> Error {
    Code::TerminalFailed.with("cause", cause)
}
