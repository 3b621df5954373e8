//! What model requests have used, and what is reserved for those under way.

use jiff::civil::Date;
use senota_api::Page;
use senota_events::{
    Amount, Charge, Grouping, Period, PersonaName, Result, SessionId, Spent, TicketId, Usage, Usd,
};
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Row};

use crate::batch::Batch;
use crate::row::{self, Columns};
use crate::store::begin;
use crate::{Durability, Store};

const OF_DAY: &str = "SELECT nanos, tokens FROM days WHERE day = $1";

/// Which requests to sum, and how.
#[derive(Clone, Debug, Default)]
pub struct UsageQuery {
    /// What each sum has in common.
    pub by: Grouping,
    /// Only those of this session.
    pub session: Option<SessionId>,
    /// Only those of this persona.
    pub persona: Option<PersonaName>,
    /// Only those from this day on.
    pub since: Option<Date>,
}

impl Store {
    /// Enters a request before it is sent, unless it could pass `cap` on its day. Processes that
    /// share the store take turns here, so they cannot pass it together.
    pub async fn reserve(&self, charge: &Charge, cap: Amount) -> Result<()> {
        if !charge.is_daily {
            return self.charge(charge).await;
        }
        let mut database = self.database().await;
        let reserve = async {
            let mut transaction = begin(&mut database, Durability::Written).await?;
            let day = sqlx::query(OF_DAY).bind(charge.day.to_string());
            let used = day.fetch_optional(&mut *transaction).await?.as_ref().map(amount);
            let admitted =
                used.transpose()?.unwrap_or_default().admit(charge.counted, cap, Period::Day);
            if admitted.is_ok() {
                let mut batch = Batch::new(Durability::Written);
                write(&mut batch, charge);
                batch.run_within(&mut transaction).await?;
            }
            transaction.commit().await.map(|()| admitted)
        };
        reserve.await.map_err(|cause| self.failure(cause))?
    }

    /// Enters or settles a request that has no journal to be committed with.
    pub async fn charge(&self, charge: &Charge) -> Result<()> {
        let mut batch = Batch::new(Durability::Written);
        write(&mut batch, charge);
        self.commit(batch).await
    }

    /// What counts against the cap of `day`, reservations included.
    pub async fn counted_on(&self, day: Date) -> Result<Amount> {
        Ok(self.one(sqlx::query(OF_DAY).bind(day.to_string()), amount).await?.unwrap_or_default())
    }

    /// What counts against the cap of a turn of `session`, with all that it handed over.
    pub async fn counted_in(&self, session: &SessionId, turn: &TicketId) -> Result<Amount> {
        let query = sqlx::query(
            "WITH RECURSIVE family (id) AS (
                 SELECT $1 UNION SELECT s.id FROM sessions s JOIN family f ON s.parent = f.id)
             SELECT coalesce(sum(counted_nanos), 0) AS nanos, coalesce(sum(counted_tokens), 0) AS tokens
             FROM attempts WHERE kind = 'model' AND session IN family AND turn = $2",
        );
        let query = query.bind(session.as_str()).bind(turn.as_str());
        Ok(self.one(query, amount).await?.unwrap_or_default())
    }

    /// Sums of requests, the latest first.
    pub async fn usage(
        &self,
        query: &UsageQuery,
        limit: u32,
        cursor: Option<&str>,
    ) -> Result<Page<Spent>> {
        let key = match query.by {
            Grouping::Request => "id".to_owned(),
            column => column.to_string(),
        };
        let session = if query.session.is_some() { "session = $1" } else { "$1 IS NULL" };
        let statement = format!(
            "SELECT {key} AS key, max(started_at) AS at, count(*) AS requests,
                    sum(input_tokens) AS input, sum(cached_tokens) AS cached,
                    sum(cache_write_tokens) AS written, sum(output_tokens) AS output,
                    sum(cost_nanos) AS cost, sum(cost_nanos IS NULL) AS unknown_cost,
                    sum(input_tokens IS NULL OR output_tokens IS NULL) AS unknown_tokens
             FROM attempts
             WHERE kind = 'model' AND {session} AND ($2 IS NULL OR persona = $2)
               AND ($3 IS NULL OR day >= $3)
             GROUP BY 1 ORDER BY at DESC, key LIMIT $4 OFFSET $5"
        );
        let skipped = row::cursor(cursor)?.unwrap_or(0).max(0);
        let statement = sqlx::query(AssertSqlSafe(statement))
            .bind(query.session.as_ref().map(SessionId::as_str))
            .bind(query.persona.as_ref().map(PersonaName::as_str))
            .bind(query.since.map(|day| day.to_string()))
            .bind(limit + 1)
            .bind(skipped);
        let next = skipped.saturating_add(limit.into());
        Ok(Page::cut(self.all(statement, spent).await?, limit, |_| next.to_string()))
    }
}

/// Adds a request to the ledger, or brings its entry up to date.
pub(crate) fn write(batch: &mut Batch, charge: &Charge) {
    let Charge { attempt, payer, model, day, counted, is_daily, settled } = charge;
    let (nanos, tokens) = (row::seq(counted.usd.nanos()), row::seq(counted.tokens));
    match settled {
        None => batch
            .add(
                "INSERT INTO attempts (kind, started_at, session, turn, client, persona, model, day,
                                       is_daily, counted_nanos, counted_tokens, id)
                 VALUES ('model', ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            )
            .bind(row::now())
            .bind(payer.session.as_ref().map(SessionId::as_str))
            .bind(payer.turn.as_str())
            .bind(payer.client.to_string())
            .bind(payer.persona.as_ref().map(PersonaName::as_str))
            .bind(model)
            .bind(day.to_string())
            .bind(is_daily),
        Some((outcome, usage)) => batch
            .add(
                "UPDATE attempts SET finished_at = ?, outcome = ?, input_tokens = ?, cached_tokens = ?,
                     cache_write_tokens = ?, output_tokens = ?, cost_nanos = ?, counted_nanos = ?,
                     counted_tokens = ? WHERE id = ?",
            )
            .bind(row::now())
            .bind(<&str>::from(outcome))
            .bind(usage.input_tokens.map(row::seq))
            .bind(usage.cached_tokens.map(row::seq))
            .bind(usage.cache_write_tokens.map(row::seq))
            .bind(usage.output_tokens.map(row::seq))
            .bind(usage.cost_usd.map(|cost| row::seq(cost.nanos()))),
    }
    .bind(nanos)
    .bind(tokens)
    .bind(attempt.as_str());
}

fn amount(row: &SqliteRow) -> sqlx::Result<Amount> {
    Ok(Amount { usd: Usd::from_nanos(row.try_get("nanos")?), tokens: row.try_get("tokens")? })
}

fn spent(row: &SqliteRow) -> sqlx::Result<Spent> {
    Ok(Spent {
        key: row.try_get("key")?,
        at: row.time("at")?,
        requests: row.try_get("requests")?,
        usage: Usage {
            input_tokens: row.try_get("input")?,
            cached_tokens: row.try_get("cached")?,
            cache_write_tokens: row.try_get("written")?,
            output_tokens: row.try_get("output")?,
            cost_usd: row.try_get::<Option<u64>, _>("cost")?.map(Usd::from_nanos),
        },
        unknown_tokens: row.try_get("unknown_tokens")?,
        unknown_cost: row.try_get("unknown_cost")?,
    })
}
