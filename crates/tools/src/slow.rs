//! Keeps slow work off the calls' shared thread, and bounds it.

use std::time::{Duration, Instant};

use senota_events::Outcome;
use tokio_util::sync::CancellationToken;

use crate::{Failure, Report};

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Runs `work` on a thread that may block.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Failure(format!("The tool broke down: {error}.")))
}

/// Tells a long read or search when to stop.
pub(crate) struct Limit {
    cancel: CancellationToken,
    deadline: Instant,
}

impl Limit {
    pub(crate) fn start(cancel: &CancellationToken) -> Self {
        Self { cancel: cancel.clone(), deadline: Instant::now() + TIME_LIMIT }
    }

    pub(crate) fn is_reached(&self) -> bool {
        self.cancel.is_cancelled() || Instant::now() > self.deadline
    }

    /// Marks the report of work that this limit stopped, so that it cannot pass for the whole.
    pub(crate) fn mark_stopped(&self, report: &mut Report) {
        let cause = if self.cancel.is_cancelled() {
            report.outcome = Outcome::Cancelled;
            "The call was cancelled".to_owned()
        } else {
            format!("The call was stopped after {} seconds", TIME_LIMIT.as_secs())
        };
        report.lead = format!("{cause}, so this result is incomplete. {}", report.lead);
    }
}
