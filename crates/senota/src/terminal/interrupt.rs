//! Ctrl-C during a turn: the first cancels it cleanly, the second ends the process.

use senota_events::{Code, Result};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::exit::Exit;

/// Cancels on an interrupt for as long as the returned handle lives.
pub(crate) fn watch(cancel: CancellationToken) -> Result<AbortOnDropHandle<()>> {
    let mut interrupts = listen()?;
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        interrupts.recv().await;
        cancel.cancel();
        interrupts.recv().await;
        // As safe as `kill -9`: commands die with us, and the next turn reports what was open.
        std::process::exit(Exit::Interrupted as i32);
    })))
}

#[cfg(unix)]
pub(super) fn listen() -> Result<tokio::signal::unix::Signal> {
    let signal = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt());
    signal.map_err(|cause| Code::TerminalFailed.with("cause", cause))
}

#[cfg(windows)]
pub(super) fn listen() -> Result<tokio::signal::windows::CtrlC> {
    tokio::signal::windows::ctrl_c().map_err(|cause| Code::TerminalFailed.with("cause", cause))
}
