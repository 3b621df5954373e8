//! What came of each instant at which a schedule was due.

use jiff::Timestamp;
use senota_api::{Firing, Page, Schedule, ScheduleState};
use senota_events::{Code, Error, Result, ScheduleId};
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection};

use crate::batch::Batch;
use crate::row::{self, Columns};
use crate::store::begin;
use crate::{Durability, NewTicket, Store, schedules};

/// All that follows from a schedule's being due.
pub struct Due {
    /// The instants that get no turn, oldest first.
    pub missed: Vec<Missed>,
    /// The instant that gets one.
    pub run: Option<Run>,
    /// When it is due next, if ever.
    pub next_at: Option<Timestamp>,
}

/// Instants in a row that get no turn.
pub struct Missed {
    /// The first.
    pub from: Timestamp,
    /// The last.
    pub through: Timestamp,
    /// How many, unless they are too many to count.
    pub count: Option<u32>,
    /// Why.
    pub reason: Error,
}

/// An instant that gets a turn.
pub struct Run {
    /// The instant.
    pub due_at: Timestamp,
    /// Whether it is well past.
    pub late: bool,
    /// Its message.
    pub ticket: NewTicket,
}

impl Store {
    /// Records the firing, queues its message and advances the schedule, all or none. Does nothing
    /// and returns false if the schedule has changed since `seen` was read, as when it has fired.
    pub async fn fire(&self, seen: &Schedule, due: &Due) -> Result<bool> {
        let fire = async {
            let mut database = self.database().await;
            let mut transaction = begin(&mut database, Durability::Flushed).await?;
            if !schedules::is_unchanged(&mut transaction, seen).await? {
                return Ok(false);
            }
            for missed in &due.missed {
                miss(&mut transaction, seen, missed).await?;
            }
            if let Some(instant) = &due.run {
                run(&mut transaction, seen, instant).await?;
            }
            let state = due.next_at.map_or(ScheduleState::Done, |_| ScheduleState::Active);
            schedules::set(&mut transaction, &seen.id, state, due.next_at).await?;
            transaction.commit().await.map(|()| true)
        };
        fire.await.map_err(|cause| self.failure(cause))
    }

    /// Fires a schedule out of turn, and closes the inbox item for which a person asked that.
    pub async fn fire_again(&self, schedule: &Schedule, instant: &Run, item: i64) -> Result<()> {
        let fire = async {
            let mut database = self.database().await;
            let mut transaction = begin(&mut database, Durability::Flushed).await?;
            run(&mut transaction, schedule, instant).await?;
            sqlx::query("DELETE FROM inbox WHERE id = $1")
                .bind(item)
                .execute(&mut *transaction)
                .await?;
            transaction.commit().await
        };
        fire.await.map_err(|cause| self.failure(cause))
    }

    /// Whether the turn of one of a schedule's firings is queued or running.
    pub async fn is_firing(&self, schedule: &Schedule) -> Result<bool> {
        let query = sqlx::query(
            "SELECT 1 FROM tickets t JOIN firings f ON f.id = t.firing
             WHERE t.session = $1 AND t.state <> 'done' AND t.state <> 'waiting' AND f.schedule = $2
             LIMIT 1",
        );
        let query = query.bind(schedule.session.as_str()).bind(schedule.id.as_str());
        Ok(self.one(query, |_| Ok(())).await?.is_some())
    }

    /// A schedule's firings, newest first.
    pub async fn firings(
        &self,
        schedule: &ScheduleId,
        limit: u32,
        cursor: Option<&str>,
    ) -> Result<Page<Firing>> {
        let query = sqlx::query(
            "SELECT * FROM firings WHERE schedule = $1 AND id < $2 ORDER BY id DESC LIMIT $3 + 1",
        );
        let query = query.bind(schedule.as_str()).bind(row::cursor(cursor)?.unwrap_or(i64::MAX));
        Ok(Page::cut(self.all(query.bind(limit), read).await?, limit, |last| last.id.to_string()))
    }
}

async fn run(
    transaction: &mut SqliteConnection,
    schedule: &Schedule,
    run: &Run,
) -> sqlx::Result<()> {
    let firing = sqlx::query_scalar(
        "INSERT INTO firings (schedule, due_at, last_due_at, count, fired_at, late, outcome, ticket)
         VALUES ($1, $2, $2, 1, $3, $4, 'pending', $5) RETURNING id",
    )
    .bind(schedule.id.as_str())
    .bind(run.due_at.as_microsecond())
    .bind(row::now())
    .bind(run.late)
    .bind(run.ticket.id.as_str())
    .fetch_one(&mut *transaction)
    .await?;
    let mut batch = Batch::new(Durability::Flushed);
    run.ticket.insert(&mut batch, Some(firing));
    batch.run_within(transaction).await
}

/// Misses in a row for one reason share a record, and are reported once.
pub(crate) async fn miss(
    transaction: &mut SqliteConnection,
    schedule: &Schedule,
    missed: &Missed,
) -> sqlx::Result<()> {
    let extended = sqlx::query(
        "UPDATE firings SET last_due_at = $1, count = count + $2
         WHERE id = (SELECT max(id) FROM firings WHERE schedule = $3)
           AND outcome = 'missed' AND reason ->> 'code' = $4",
    )
    .bind(missed.through.as_microsecond())
    .bind(missed.count)
    .bind(schedule.id.as_str())
    .bind(missed.reason.code().as_str());
    if extended.execute(&mut *transaction).await?.rows_affected() > 0 {
        return Ok(());
    }
    let mut batch = Batch::new(Durability::Flushed);
    batch
        .add(
            "INSERT INTO firings (schedule, due_at, last_due_at, count, fired_at, reason, late, outcome)
             VALUES (?, ?, ?, ?, ?, ?, FALSE, 'missed')",
        )
        .bind(schedule.id.as_str())
        .bind(missed.from.as_microsecond())
        .bind(missed.through.as_microsecond())
        .bind(missed.count)
        .bind(row::now())
        .bind(row::json(&missed.reason))
        .add(
            "INSERT OR REPLACE INTO inbox (session, kind, subject, at, firing)
             SELECT ?, 'schedule_missed', ?, ?, last_insert_rowid() WHERE ?",
        )
        .bind(schedule.session.as_str())
        .bind(schedule.id.as_str())
        .bind(row::now())
        // Whoever paused or cancelled it needs no telling.
        .bind(missed.reason.code() != Code::MissedWithdrawn);
    batch.run_within(transaction).await
}

pub(crate) fn read(row: &SqliteRow) -> sqlx::Result<Firing> {
    Ok(Firing {
        id: row.try_get("id")?,
        schedule: row.named("schedule")?,
        due_at: row.time("due_at")?,
        last_due_at: row.time("last_due_at")?,
        count: row.try_get("count")?,
        fired_at: row.time("fired_at")?,
        late: row.try_get("late")?,
        outcome: row.named("outcome")?,
        reason: row.json("reason")?,
        ticket: row.named_or_null("ticket")?,
    })
}
