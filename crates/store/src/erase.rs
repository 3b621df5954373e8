//! The one way that a conversation is ever deleted.

use senota_events::{AttemptId, Result, SessionId};
use sqlx::SqliteConnection;

use crate::store::begin;
use crate::{Durability, Store};

/// Each takes the session. The ledger keeps its attempts, which hold no content.
const STATEMENTS: &[&str] = &[
    "DELETE FROM seals WHERE session = $1",
    "DELETE FROM said_words WHERE rowid IN (SELECT id FROM said WHERE session = $1)",
    "DELETE FROM said WHERE session = $1",
    "DELETE FROM firings WHERE schedule IN (SELECT id FROM schedules WHERE session = $1)",
    "DELETE FROM schedules WHERE session = $1",
    "DELETE FROM session_references WHERE session = $1 OR target = $1",
    "DELETE FROM participants WHERE session = $1",
    "DELETE FROM deliveries WHERE session = $1",
    "DELETE FROM tickets WHERE session = $1",
    "DELETE FROM inbox WHERE session = $1",
    "DELETE FROM rules WHERE session = $1",
    "DELETE FROM events WHERE session = $1",
    "DELETE FROM sessions WHERE id = $1",
    "UPDATE sessions SET forked_from = NULL WHERE forked_from = $1",
    "UPDATE personas SET main_session = NULL WHERE main_session = $1",
    "UPDATE revisions SET session = NULL WHERE session = $1",
    "UPDATE attempts SET session = NULL WHERE session = $1",
];

impl Store {
    /// Erases sessions, and overwrites their text in the database. A fork keeps its own copy.
    ///
    /// Returns the ids under which snapshots may be kept that nothing names any more.
    pub async fn erase(&self, sessions: &[SessionId]) -> Result<Vec<AttemptId>> {
        let _alone = self.hold_for_pruning().await?;
        let erased = erase(&mut *self.database().await, sessions).await;
        let unused = erased.map_err(|cause| self.failure(cause))?;
        self.sweep().await?;
        Ok(unused.iter().filter_map(|id| AttemptId::parse(id)).collect())
    }
}

async fn erase(
    database: &mut SqliteConnection,
    sessions: &[SessionId],
) -> sqlx::Result<Vec<String>> {
    let mut transaction = begin(database, Durability::Flushed).await?;
    let mut ids: Vec<String> = Vec::new();
    for session in sessions {
        for naming in [
            "DELETE FROM artifacts WHERE session = $1 RETURNING id",
            "SELECT coalesce(payload ->> 'snapshot', '') FROM events
             WHERE session = $1 AND kind = 'workspace_reverted' AND json_valid(payload)",
        ] {
            let named = sqlx::query_scalar(naming).bind(session.as_str());
            ids.extend(named.fetch_all(&mut *transaction).await?);
        }
        for statement in STATEMENTS {
            sqlx::query(*statement).bind(session.as_str()).execute(&mut *transaction).await?;
        }
    }
    // Until it is merged, the index only marks words as deleted.
    sqlx::raw_sql(
        "INSERT INTO said_words (said_words) VALUES ('optimize');
         DELETE FROM contents WHERE sha256 IN (SELECT sha256 FROM contents
             EXCEPT SELECT output FROM artifacts EXCEPT SELECT diff FROM artifacts)",
    )
    .execute(&mut *transaction)
    .await?;
    let unused =
        sqlx::query_scalar("SELECT value FROM json_each($1) EXCEPT SELECT id FROM artifacts");
    let unused = unused.bind(crate::row::json(&ids)).fetch_all(&mut *transaction).await?;
    transaction.commit().await.map(|()| unused)
}
