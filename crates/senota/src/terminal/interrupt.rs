//! Ctrl-C during a turn: the first cancels it cleanly, the second ends the process.
//!
//! So do `kill` and a closed terminal, since a turn in the daemon would go on without its command.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Once};

use senota_events::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{SigId, flag};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::line::failure;
use crate::exit::Exit;

/// Whether a request to end the process does so at once, as it would if nobody listened.
static ENDS_AT_ONCE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static MUST_END: AtomicBool = AtomicBool::new(false);

/// Watches for as long as it lives.
pub(crate) struct Watch {
    _tasks: JoinSet<()>,
    hooks: [SigId; 2],
}

pub(crate) fn watch(cancel: &CancellationToken) -> Result<Watch> {
    static REGISTERED: Once = Once::new();
    let endings = if is_ignored(SIGHUP) { &[SIGTERM][..] } else { &[SIGTERM, SIGHUP] };
    ENDS_AT_ONCE.store(false, Ordering::SeqCst);
    REGISTERED.call_once(|| {
        for ending in endings {
            let _ = flag::register_conditional_default(*ending, Arc::clone(&ENDS_AT_ONCE));
        }
    });
    let mut tasks = JoinSet::new();
    for &number in endings.iter().chain(&[SIGINT]) {
        let (mut signals, cancel) =
            (signal(SignalKind::from_raw(number)).map_err(failure)?, cancel.clone());
        tasks.spawn(async move {
            signals.recv().await;
            MUST_END.fetch_or(number != SIGINT, Ordering::SeqCst);
            ENDS_AT_ONCE.store(true, Ordering::SeqCst);
            cancel.cancel();
        });
    }
    // In the handler itself, so that it works when the thread is stuck on a full pipe. It is as
    // safe as `kill -9`: commands die with us, and the next turn reports what was open.
    let (was_interrupted, status) = (Arc::new(AtomicBool::new(false)), Exit::Interrupted as i32);
    let second = flag::register_conditional_shutdown(SIGINT, status, Arc::clone(&was_interrupted));
    let hooks =
        [second.map_err(failure)?, flag::register(SIGINT, was_interrupted).map_err(failure)?];
    Ok(Watch { _tasks: tasks, hooks })
}

/// Whether the caller, such as `nohup`, has asked for a signal to be ignored.
#[expect(unsafe_code, reason = "no safe interface reads what a signal is set to do")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeroes are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Whether the process was asked to end during a turn.
pub(crate) fn must_end() -> bool {
    MUST_END.load(Ordering::SeqCst)
}

impl Drop for Watch {
    fn drop(&mut self) {
        ENDS_AT_ONCE.store(true, Ordering::SeqCst);
        for hook in self.hooks {
            signal_hook::low_level::unregister(hook);
        }
    }
}

pub(super) fn listen() -> Result<Signal> {
    signal(SignalKind::interrupt()).map_err(failure)
}
