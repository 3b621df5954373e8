//! Full-text search of what was said. The index catches up when it is needed, never in a turn.

use futures_util::TryStreamExt;
use senota_api::{Hit, Page};
use senota_events::{Participant, Result, SessionId};
use sqlx::{Row, SqliteConnection};

use crate::row::{self, Columns};
use crate::store::begin;
use crate::{Durability, Store, words};

/// Both bound how long indexing holds up a turn's commit.
const EVENTS_AT_ONCE: usize = 200;
const BYTES_AT_ONCE: usize = 256 << 10;
/// More words than this narrow nothing down, and each costs a pass over the index.
const MOST_TERMS: usize = 64;

/// The words of the event `e` that a search can find: only what every participant may see.
macro_rules! said {
    () => {
        "CASE e.kind WHEN 'user_message' THEN e.payload ->> 'text'
                     WHEN 'model_replied' THEN e.payload ->> 'prose'
                     WHEN 'turn_finished' THEN e.payload ->> 'question'
                     ELSE e.payload ->> 'title' END"
    };
}

impl Store {
    /// The events that hold all of `query`, newest first. With `reader`, only in the sessions that
    /// it made, takes part in, or has a reference to.
    pub async fn search(
        &self,
        query: &str,
        reader: Option<&Participant>,
        session: Option<&SessionId>,
        limit: u32,
        cursor: Option<&str>,
    ) -> Result<Page<Hit>> {
        let (cursor, mut terms) = (row::cursor(cursor)?, words::terms(query));
        terms.truncate(MOST_TERMS);
        let Some(first) = terms.first() else { return Ok(Page::whole(Vec::new())) };
        self.update_index(|| false).await?;
        let query = sqlx::query(concat!(
            "SELECT d.id, d.session, d.seq, e.at, s.title, s.archived_at IS NOT NULL AS archived, ",
            said!(),
            " AS text
             FROM said_words w CROSS JOIN said d ON d.id = w.rowid
             CROSS JOIN sessions s ON s.id = d.session
             CROSS JOIN events e ON e.session = d.session AND e.seq = d.seq
             WHERE said_words MATCH $1 AND w.rowid < $2 AND d.session = coalesce($3, d.session)
               AND ($4 IS NULL OR s.creator = $4
                    OR EXISTS (SELECT 1 FROM participants WHERE session = s.id AND participant = $4)
                    OR s.id IN (SELECT target FROM session_references
                                JOIN participants USING (session) WHERE participant = $4))
             ORDER BY w.rowid DESC LIMIT $5 + 1"
        ))
        .bind(words::query(&terms))
        .bind(cursor.unwrap_or(i64::MAX))
        .bind(session.map(SessionId::as_str))
        .bind(reader.map(Participant::to_string))
        .bind(limit);
        let found = self.all(query, |row| {
            let hit = Hit {
                session: row.named("session")?,
                title: row.try_get("title")?,
                archived: row.try_get("archived")?,
                seq: row.try_get("seq")?,
                at: row.time("at")?,
                excerpt: words::excerpt(row.try_get("text")?, first),
            };
            Ok((row.try_get::<i64, _>("id")?, hit))
        });
        Ok(Page::cut(found.await?, limit, |(id, _)| id.to_string()).map(|(_, hit)| hit))
    }

    /// Indexes whatever was said since the last time, a little at a time, until `must_stop`.
    pub async fn update_index(&self, must_stop: impl Fn() -> bool) -> Result<()> {
        let stale = || sqlx::query("SELECT 1 FROM sessions WHERE is_indexed = 0 LIMIT 1");
        while !must_stop() && self.one(stale(), |_| Ok(())).await?.is_some() {
            index_some(&mut *self.database().await).await.map_err(|cause| self.failure(cause))?;
        }
        Ok(())
    }
}

async fn index_some(database: &mut SqliteConnection) -> sqlx::Result<()> {
    let mut transaction = begin(database, Durability::Written).await?;
    let stale: Vec<(String, i64)> =
        sqlx::query_as("SELECT id, indexed_seq FROM sessions WHERE is_indexed = 0 LIMIT 50")
            .fetch_all(&mut *transaction)
            .await?;
    let (mut found, mut bytes) = (Vec::new(), 0);
    for (session, after) in &stale {
        let mut events = sqlx::query_as::<_, (i64, i64, Option<String>)>(concat!(
            "SELECT at, seq, ",
            said!(),
            " FROM events e WHERE session = $1 AND seq > $2 AND kind IN ('user_message',
                'model_replied', 'turn_finished', 'session_started', 'session_changed')
             ORDER BY seq"
        ))
        .bind(session)
        .bind(after)
        .fetch(&mut *transaction);
        let (mut through, mut has_room) = (*after, true);
        while has_room && let Some((at, seq, text)) = events.try_next().await? {
            let text = text.unwrap_or_default();
            (through, bytes) = (seq, bytes + text.len());
            found.extend((!text.is_empty()).then_some((at, session, seq, text)));
            has_room = found.len() < EVENTS_AT_ONCE && bytes < BYTES_AT_ONCE;
        }
        drop(events);
        sqlx::query("UPDATE sessions SET indexed_seq = $1, is_indexed = $2 WHERE id = $3")
            .bind(through)
            .bind(has_room)
            .bind(session)
            .execute(&mut *transaction)
            .await?;
        if !has_room {
            break;
        }
    }
    let mut entries = Vec::with_capacity(found.len());
    for (mut id, session, seq, text) in found {
        // A fork's events have the times of their originals.
        let claim = "INSERT OR IGNORE INTO said (id, session, seq) VALUES ($1, $2, $3)";
        let claim = |id| sqlx::query(claim).bind(id).bind(session).bind(seq);
        while claim(id).execute(&mut *transaction).await?.rows_affected() == 0 {
            id += 1;
        }
        entries.push((id, words::spaced(&text)));
    }
    // The index writes out a segment whenever an id is lower than the one before.
    entries.sort_unstable();
    sqlx::query(
        "INSERT INTO said_words (rowid, words) SELECT value ->> 0, value ->> 1 FROM json_each($1)",
    )
    .bind(row::json(&entries))
    .execute(&mut *transaction)
    .await?;
    transaction.commit().await
}
