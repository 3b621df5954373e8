//! The queue of background jobs, on apalis. Each active schedule has one job, due when it is.
//!
//! apalis may run a job twice, so a job only says which schedule to look at. What makes a firing
//! happen once is its own transaction.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use apalis::prelude::{BackendExt, TaskBuilder, WorkerBuilder, WorkerBuilderExt, WorkerError};
use apalis_sqlite::{Config, SqliteStorage};
use futures_util::future::BoxFuture;
use futures_util::task::AtomicWaker;
use jiff::Timestamp;
use senota_events::{Result, ScheduleId, TicketId};
use sqlx::SqliteConnection;

use crate::row::{self, Columns};
use crate::store::begin;
use crate::{Durability, Store};

const QUEUE: &str = "schedules";
/// Only one worker runs, and [`Store::requeue_jobs`] does what missed heartbeats would.
const HEARTBEAT: Duration = Duration::from_hours(1);
const JOBS_AT_ONCE: usize = 4;

/// What the worker does with a schedule that is due.
pub type Fire = Arc<dyn Fn(ScheduleId) -> BoxFuture<'static, ()> + Send + Sync>;

/// Tells the worker to look for jobs. It does not poll.
#[derive(Clone, Default)]
pub struct JobWaker(Arc<AtomicWaker>);

impl JobWaker {
    /// A wake that comes while the worker is already looking may be lost, so repeat it.
    pub fn wake(&self) {
        self.0.wake();
    }
}

impl Store {
    /// Calls `fire` for each schedule that is due, until the database fails.
    pub async fn run_jobs(&self, waker: JobWaker, fire: Fire) -> Result<()> {
        self.requeue_jobs(true).await?;
        self.worker(waker, fire).await.map_err(|cause| self.failure(cause))
    }

    fn worker(&self, waker: JobWaker, fire: Fire) -> BoxFuture<'static, Result<(), WorkerError>> {
        let alarms = futures_util::stream::poll_fn(move |context| {
            waker.0.register(context.waker());
            Poll::<Option<()>>::Pending
        });
        let config = Config::default().queue(QUEUE).heartbeat_interval(HEARTBEAT);
        let storage = SqliteStorage::<ScheduleId>::new(self.pool()).with_config(config);
        // A name that was used a moment ago would be refused.
        let worker = WorkerBuilder::new(format!("daemon-{}", TicketId::generate()))
            .backend(storage.poll_with_stream(alarms))
            .concurrency(JOBS_AT_ONCE)
            .build(move |schedule: ScheduleId| fire(schedule));
        Box::pin(worker.run())
    }

    /// Gives a waiting job to each active schedule whose job failed, stalled or died with a worker.
    pub async fn requeue_jobs(&self, workers_are_dead: bool) -> Result<()> {
        let requeue = async {
            let mut database = self.database().await;
            let mut transaction = begin(&mut database, Durability::Written).await?;
            sqlx::query("DELETE FROM Jobs WHERE job_type = $1 AND status <> 'Pending'")
                .bind(QUEUE)
                .execute(&mut *transaction)
                .await?;
            sqlx::query("DELETE FROM Workers WHERE worker_type = $1 AND $2")
                .bind(QUEUE)
                .bind(workers_are_dead)
                .execute(&mut *transaction)
                .await?;
            let jobless = sqlx::query(
                "SELECT id, next_at FROM schedules s WHERE state = 'active' AND NOT EXISTS
                     (SELECT 1 FROM Jobs WHERE job_type = $1 AND idempotency_key = s.id)",
            );
            for schedule in jobless.bind(QUEUE).fetch_all(&mut *transaction).await? {
                let (id, due) = (schedule.named("id")?, schedule.time_or_null("next_at")?);
                replace(&mut transaction, &id, due).await?;
            }
            transaction.commit().await
        };
        requeue.await.map_err(|cause| self.failure(cause))
    }
}

/// Removes a schedule's job, and pushes one for `due`.
pub(crate) async fn replace(
    transaction: &mut SqliteConnection,
    schedule: &ScheduleId,
    due: Option<Timestamp>,
) -> sqlx::Result<()> {
    sqlx::query("DELETE FROM Jobs WHERE job_type = $1 AND idempotency_key = $2")
        .bind(QUEUE)
        .bind(schedule.as_str())
        .execute(&mut *transaction)
        .await?;
    let Some(due) = due else { return Ok(()) };
    let job = TaskBuilder::new(row::json(schedule).into_bytes())
        .run_at_timestamp(due.as_second().max(0).unsigned_abs())
        .idempotency_key(schedule.as_str())
        .max_attempts(1)
        .build();
    let pushed = apalis_sqlite::queries::push_tasks(transaction, QUEUE, &[job]).await;
    pushed.map_err(|cause| sqlx::Error::Protocol(cause.to_string()))
}
