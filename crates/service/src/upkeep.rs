//! What the daemon does unasked: fire schedules, take up left-over work, and archive idle sessions.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use senota_events::{Code, Result, SessionId};
use senota_store::{Fire, JobWaker};

use crate::Service;

/// Also bounds how late a schedule is after the machine slept or its clock was set.
const ROUND: Duration = Duration::from_secs(10);
const ROUNDS_BETWEEN_ARCHIVING: u32 = 360;
/// While something is due, the worker is woken this often, and its jobs are mended if that goes on.
const WAKE_AGAIN: Duration = Duration::from_millis(50);
const WAKES_BEFORE_MENDING: u32 = 40;

pub(crate) fn start(service: &Service) {
    let waker = JobWaker::default();
    service.tasks.spawn(work(service.clone(), waker.clone()));
    service.tasks.spawn(keep_time(service.clone(), waker));
    service.tasks.spawn(make_rounds(service.clone()));
}

async fn work(service: Service, waker: JobWaker) {
    let firing = service.clone();
    // On a task of its own, so that stopping the worker cannot cut a firing short.
    let fire: Fire = Arc::new(move |id| {
        let service = firing.clone();
        let fired =
            firing.tasks.spawn(async move { service.report_failure(service.fire(&id).await) });
        Box::pin(async { drop(fired.await) })
    });
    while let Some(ended) = service
        .draining
        .run_until_cancelled(service.store.run_jobs(waker.clone(), fire.clone()))
        .await
    {
        service.report_failure(ended);
        service.pause(Duration::from_secs(1)).await;
    }
}

/// apalis has no timer, so this wakes it when the next schedule is due.
async fn keep_time(service: Service, waker: JobWaker) {
    let (mut stuck_on, mut tries) = (None, 0);
    while !service.is_stopping() {
        let next = service.store.next_due().await.unwrap_or_else(|error| {
            service.host.report(&error);
            None
        });
        let time = match next.map(|next| Duration::try_from(Timestamp::now().duration_until(next)))
        {
            None => ROUND,
            Some(Ok(left)) => left.min(ROUND),
            Some(Err(_)) => {
                tries = if std::mem::replace(&mut stuck_on, next) == next { tries + 1 } else { 0 };
                if tries == WAKES_BEFORE_MENDING {
                    tries = 0;
                    service.report_failure(service.store.requeue_jobs(false).await);
                }
                waker.wake();
                service.pause(WAKE_AGAIN).await;
                continue;
            }
        };
        let changed = tokio::time::timeout(time, service.schedules_changed.notified());
        service.draining.run_until_cancelled(changed).await;
    }
}

async fn make_rounds(service: Service) {
    for round in (0..ROUNDS_BETWEEN_ARCHIVING).cycle() {
        if service.is_stopping() {
            return;
        }
        service.report_failure(service.take_up_left_over_work().await);
        if round == 0 {
            service.report_failure(service.archive_idle_sessions().await);
        }
        service.host.release_idle_memory();
        service.pause(ROUND).await;
        service.report_failure(service.store.update_index(|| service.is_stopping()).await);
    }
}

impl Service {
    /// Has a session's queue looked at. If a command has it open, the next round tries again.
    pub(crate) async fn nudge(&self, session: &SessionId) {
        match self.visit(session).await {
            Ok(mut visit) => visit.kick(),
            Err(error) if error.code() == Code::SessionBusy => {}
            Err(error) => self.host.report(&error),
        }
    }

    async fn pause(&self, time: Duration) {
        self.draining.run_until_cancelled(tokio::time::sleep(time)).await;
    }

    async fn take_up_left_over_work(&self) -> Result<()> {
        for session in self.store.unsettled_sessions().await? {
            self.nudge(&session).await;
        }
        Ok(())
    }

    async fn archive_idle_sessions(&self) -> Result<()> {
        let days = i64::from(self.settings().daemon().archive_after_days);
        if days == 0 {
            return Ok(());
        }
        let idle_since = Timestamp::now() - SignedDuration::from_hours(24 * days);
        for id in self.store.idle_sessions(idle_since).await? {
            if self.is_stopping() {
                break;
            }
            let Ok(mut visit) = self.visit(&id).await else { continue };
            let Ok(session) = visit.session().await else { continue };
            let is_idle = session.updated_at < idle_since && session.archived_at.is_none();
            if is_idle && visit.check_idle(&session).is_ok() {
                self.report_failure(visit.archive(&session, true).await);
            }
        }
        Ok(())
    }
}
