//! The one way that a conversation is ever deleted.

use std::fs;

use senota_events::{Result, SessionId};
use sqlx::SqliteConnection;

use crate::store::begin;
use crate::{Durability, Store};

/// Each takes the session. The ledger keeps its attempts, which hold no content.
const STATEMENTS: &[&str] = &[
    "UPDATE artifacts SET session = shared.session FROM shared_artifacts shared
     WHERE artifacts.session = $1 AND shared.artifact = artifacts.id AND shared.session <> $1",
    "DELETE FROM shared_artifacts WHERE session = $1",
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
    pub async fn erase(&self, sessions: &[SessionId]) -> Result<()> {
        // Held until the files are gone, so that no other call's output starts to share one.
        let mut database = self.database().await;
        let unused = erase(&mut database, sessions).await.map_err(|cause| self.failure(cause))?;
        for sha256 in unused {
            match fs::remove_file(self.blob_folder().join(sha256)) {
                Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                    return Err(self.failure(cause));
                }
                _ => {}
            }
        }
        let emptied =
            sqlx::raw_sql("PRAGMA wal_checkpoint(TRUNCATE)").execute(&mut *database).await;
        emptied.map(drop).map_err(|cause| self.failure(cause))
    }
}

/// Returns the hashes of the files that nothing refers to any more.
async fn erase(
    database: &mut SqliteConnection,
    sessions: &[SessionId],
) -> sqlx::Result<Vec<String>> {
    let mut transaction = begin(database, Durability::Flushed).await?;
    let mut hashes: Vec<String> = Vec::new();
    for session in sessions {
        for statement in STATEMENTS {
            sqlx::query(*statement).bind(session.as_str()).execute(&mut *transaction).await?;
        }
        let removed =
            sqlx::query_scalar("DELETE FROM artifacts WHERE session = $1 RETURNING sha256");
        hashes.extend(removed.bind(session.as_str()).fetch_all(&mut *transaction).await?);
    }
    // Until it is merged, the index only marks words as deleted.
    sqlx::raw_sql("INSERT INTO said_words (said_words) VALUES ('optimize')")
        .execute(&mut *transaction)
        .await?;
    let unused =
        sqlx::query_scalar("SELECT value FROM json_each($1) EXCEPT SELECT sha256 FROM artifacts");
    let unused = unused.bind(crate::row::json(&hashes)).fetch_all(&mut *transaction).await?;
    transaction.commit().await.map(|()| unused)
}
