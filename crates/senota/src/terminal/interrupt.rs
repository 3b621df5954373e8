//! Ctrl-C during a turn: the first cancels it cleanly, the second ends the process.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use senota_events::Result;
use signal_hook::consts::SIGINT;
use signal_hook::{SigId, flag};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::line::failure;
use crate::exit::Exit;

/// Watches for as long as it lives.
pub(crate) struct Watch {
    task: JoinHandle<()>,
    hooks: [SigId; 2],
}

pub(crate) fn watch(cancel: CancellationToken) -> Result<Watch> {
    let mut interrupts = listen()?;
    // In the handler itself, so that it works when the thread is stuck on a full pipe. It is as
    // safe as `kill -9`: commands die with us, and the next turn reports what was open.
    let (was_interrupted, status) = (Arc::new(AtomicBool::new(false)), Exit::Interrupted as i32);
    let second = flag::register_conditional_shutdown(SIGINT, status, Arc::clone(&was_interrupted));
    let hooks =
        [second.map_err(failure)?, flag::register(SIGINT, was_interrupted).map_err(failure)?];
    let task = tokio::spawn(async move {
        interrupts.recv().await;
        cancel.cancel();
    });
    Ok(Watch { task, hooks })
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
        for hook in self.hooks {
            signal_hook::low_level::unregister(hook);
        }
    }
}

pub(super) fn listen() -> Result<Signal> {
    signal(SignalKind::interrupt()).map_err(failure)
}
