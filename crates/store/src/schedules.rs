//! Schedules. An active one has a job for its next instant, pushed in the same transaction.

use jiff::Timestamp;
use senota_api::{Page, Schedule, ScheduleState};
use senota_events::{Code, Participant, PersonaName, Result, ScheduleId, SessionId};
use sqlx::sqlite::SqliteRow;
use sqlx::{Row, SqliteConnection};

use crate::batch::Batch;
use crate::row::{self, Columns};
use crate::store::begin;
use crate::{Durability, Missed, Store, firings, jobs};

impl Store {
    /// Keeps a new schedule.
    pub async fn add_schedule(&self, schedule: &Schedule) -> Result<()> {
        let add = async {
            let mut database = self.database().await;
            let mut transaction = begin(&mut database, Durability::Flushed).await?;
            sqlx::query(
                "INSERT INTO schedules (id, session, author, persona, untrusted, cron, time_zone,
                                        created_at, message, sponsor, state)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, 'active')",
            )
            .bind(schedule.id.as_str())
            .bind(schedule.session.as_str())
            .bind(schedule.author.to_string())
            .bind(schedule.to.as_ref().map(PersonaName::as_str))
            .bind(schedule.untrusted)
            .bind(&schedule.cron)
            .bind(&schedule.time_zone)
            .bind(schedule.created_at.as_microsecond())
            .bind(&schedule.message)
            .bind(schedule.sponsor.to_string())
            .execute(&mut *transaction)
            .await?;
            set(&mut transaction, &schedule.id, schedule.state, schedule.next_at).await?;
            transaction.commit().await
        };
        add.await.map_err(|cause| self.failure(cause))
    }

    /// Gives a schedule another state, unless it has changed since `seen` was read.
    pub async fn change_schedule(
        &self,
        seen: &Schedule,
        state: ScheduleState,
        next_at: Option<Timestamp>,
        overdue: Option<&Missed>,
    ) -> Result<bool> {
        let change = async {
            let mut database = self.database().await;
            let mut transaction = begin(&mut database, Durability::Flushed).await?;
            if !is_unchanged(&mut transaction, seen).await? {
                return Ok(false);
            }
            if let Some(missed) = overdue {
                firings::miss(&mut transaction, seen, missed).await?;
            }
            set(&mut transaction, &seen.id, state, next_at).await?;
            transaction.commit().await.map(|()| true)
        };
        change.await.map_err(|cause| self.failure(cause))
    }

    /// Cancels the schedules of a session that were made for a client, or that a persona answers.
    pub async fn cancel_schedules_of(
        &self,
        participant: &Participant,
        session: &SessionId,
    ) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch.add(
            "UPDATE schedules SET state = 'cancelled', next_at = NULL
             WHERE ? IN (sponsor, 'persona:' || persona) AND session = ?
               AND state IN ('active', 'paused')",
        );
        batch.bind(participant.to_string()).bind(session.as_str());
        self.commit(batch).await
    }

    /// The schedule with this id, in any letter case.
    pub async fn schedule(&self, id: &str) -> Result<Schedule> {
        let query = sqlx::query("SELECT * FROM schedules WHERE id = lower(trim($1))").bind(id);
        self.one(query, read).await?.ok_or_else(|| Code::ScheduleNotFound.with("schedule", id))
    }

    /// Schedules, newest first. With `member`, only in the sessions that it made or takes part in.
    pub async fn schedules(
        &self,
        member: Option<&Participant>,
        session: Option<&SessionId>,
        with_ended: bool,
        limit: u32,
        cursor: Option<&str>,
    ) -> Result<Page<Schedule>> {
        let query = sqlx::query(
            "SELECT rowid, * FROM schedules c
             WHERE session = coalesce($1, session) AND ($2 OR state IN ('active', 'paused'))
               AND ($3 IS NULL OR (SELECT creator FROM sessions WHERE id = c.session) = $3
                    OR EXISTS (SELECT 1 FROM participants
                               WHERE session = c.session AND participant = $3))
               AND rowid < $4
             ORDER BY rowid DESC LIMIT $5 + 1",
        )
        .bind(session.map(SessionId::as_str))
        .bind(with_ended)
        .bind(member.map(Participant::to_string))
        .bind(row::cursor(cursor)?.unwrap_or(i64::MAX))
        .bind(limit);
        let found = self.all(query, |row| Ok((row.try_get::<i64, _>(0)?, read(row)?))).await?;
        Ok(Page::cut(found, limit, |(row, _)| row.to_string()).map(|(_, schedule)| schedule))
    }

    /// How many of a session's schedules are active or paused.
    pub async fn count_schedules(&self, session: &SessionId) -> Result<u32> {
        let query = sqlx::query(
            "SELECT count(*) FROM schedules WHERE session = $1 AND state IN ('active', 'paused')",
        );
        Ok(self.one(query.bind(session.as_str()), |row| row.try_get(0)).await?.unwrap_or(0))
    }

    /// When the next schedule is due.
    pub async fn next_due(&self) -> Result<Option<Timestamp>> {
        let query = sqlx::query("SELECT min(next_at) AS due FROM schedules WHERE state = 'active'");
        Ok(self.one(query, |row| row.time_or_null("due")).await?.flatten())
    }
}

pub(crate) async fn is_unchanged(
    transaction: &mut SqliteConnection,
    seen: &Schedule,
) -> sqlx::Result<bool> {
    let found =
        sqlx::query("SELECT 1 FROM schedules WHERE id = $1 AND state = $2 AND next_at IS $3")
            .bind(seen.id.as_str())
            .bind(<&str>::from(seen.state))
            .bind(seen.next_at.map(Timestamp::as_microsecond))
            .fetch_optional(transaction);
    Ok(found.await?.is_some())
}

pub(crate) async fn set(
    transaction: &mut SqliteConnection,
    id: &ScheduleId,
    state: ScheduleState,
    next_at: Option<Timestamp>,
) -> sqlx::Result<()> {
    sqlx::query("UPDATE schedules SET state = $1, next_at = $2 WHERE id = $3")
        .bind(<&str>::from(state))
        .bind(next_at.map(Timestamp::as_microsecond))
        .bind(id.as_str())
        .execute(&mut *transaction)
        .await?;
    jobs::replace(transaction, id, next_at.filter(|_| state == ScheduleState::Active)).await
}

fn read(row: &SqliteRow) -> sqlx::Result<Schedule> {
    Ok(Schedule {
        id: row.named("id")?,
        session: row.named("session")?,
        author: row.named("author")?,
        sponsor: row.named("sponsor")?,
        to: row.named_or_null("persona")?,
        message: row.try_get("message")?,
        untrusted: row.try_get("untrusted")?,
        cron: row.try_get("cron")?,
        time_zone: row.try_get("time_zone")?,
        state: row.named("state")?,
        next_at: row.time_or_null("next_at")?,
        created_at: row.time("created_at")?,
    })
}
