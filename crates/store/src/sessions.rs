//! Finding and listing sessions.

use jiff::Timestamp;
use senota_events::{Body, Code, Event, Result, SessionId};
use serde::Serialize;

use crate::Store;
use crate::batch::Batch;
use crate::lease::Lease;

const TITLE_CHARACTERS: usize = 80;
const RUNNING: &str = "running";

/// A session at a glance.
#[derive(Clone, Debug, Serialize)]
pub struct SessionSummary {
    /// Its id.
    pub id: SessionId,
    /// The folder lent to it.
    pub workspace: Option<String>,
    /// The start of its first message.
    pub title: Option<String>,
    /// `running`, or how its last turn ended.
    pub status: String,
    /// When it began.
    pub created_at: Timestamp,
    /// When a turn last began or ended.
    pub updated_at: Timestamp,
}

type Row = (String, Option<String>, Option<String>, String, i64, i64);

impl Store {
    /// The most recently used sessions, newest first.
    pub async fn sessions(&self, limit: u32) -> Result<Vec<SessionSummary>> {
        let rows: Vec<Row> = sqlx::query_as(
            "SELECT id, workspace, title, status, created_at, updated_at FROM sessions
             ORDER BY updated_at DESC LIMIT $1",
        )
        .bind(limit)
        .fetch_all(&mut *self.database().await)
        .await
        .map_err(|cause| self.failure(cause))?;
        Ok(rows.into_iter().filter_map(|row| self.summary(row)).collect())
    }

    /// The most recently used session of `workspace`.
    pub async fn latest_session(&self, workspace: Option<&str>) -> Result<Option<SessionId>> {
        let id: Option<String> = sqlx::query_scalar(
            "SELECT id FROM sessions WHERE workspace IS $1 ORDER BY updated_at DESC LIMIT 1",
        )
        .bind(workspace)
        .fetch_optional(&mut *self.database().await)
        .await
        .map_err(|cause| self.failure(cause))?;
        Ok(id.as_deref().and_then(SessionId::parse))
    }

    /// The one session whose id starts with `prefix`, in any letter case.
    pub async fn find_session(&self, prefix: &str) -> Result<SessionId> {
        let ids: Vec<String> = sqlx::query_scalar(
            "SELECT id FROM sessions WHERE $1 <> '' AND id >= $1 AND id < $1 || '~' LIMIT 2",
        )
        .bind(prefix.trim().to_ascii_lowercase())
        .fetch_all(&mut *self.database().await)
        .await
        .map_err(|cause| self.failure(cause))?;
        if ids.len() > 1 {
            return Err(Code::SessionAmbiguous.with("session", prefix));
        }
        let id = ids.first().and_then(|id| SessionId::parse(id));
        id.ok_or_else(|| Code::SessionNotFound.with("session", prefix))
    }

    /// What the user said lately in any session, oldest first.
    pub async fn recent_messages(&self, limit: u32) -> Result<Vec<String>> {
        // No index serves this, so it looks no further back than the newest events.
        let mut messages: Vec<String> = sqlx::query_scalar(
            "SELECT payload ->> 'text' FROM events
             WHERE rowid > (SELECT max(rowid) FROM events) - 20000
               AND kind = 'user_message' AND payload IS NOT NULL
             ORDER BY rowid DESC LIMIT $1",
        )
        .bind(limit)
        .fetch_all(&mut *self.database().await)
        .await
        .map_err(|cause| self.failure(cause))?;
        messages.reverse();
        Ok(messages)
    }

    fn summary(&self, row: Row) -> Option<SessionSummary> {
        let (id, workspace, title, mut status, created_at, updated_at) = row;
        let id = SessionId::parse(&id)?;
        if status == RUNNING && !Lease::is_held(self, &id) {
            "interrupted".clone_into(&mut status);
        }
        let created_at = Timestamp::from_microsecond(created_at).ok()?;
        let updated_at = Timestamp::from_microsecond(updated_at).ok()?;
        Some(SessionSummary { id, workspace, title, status, created_at, updated_at })
    }
}

/// Keeps the `sessions` table in the same transaction as the events that it sums up.
pub(crate) fn update_summary(batch: &mut Batch, event: &Event) {
    const SET_STATUS: &str = "UPDATE sessions SET status = ?, updated_at = ? WHERE id = ?";
    let at = event.at.as_microsecond();
    let statement = match &event.body {
        Body::SessionStarted { workspace } => batch
            .add(
                "INSERT INTO sessions (status, workspace, created_at, updated_at, id)
                 VALUES ('new', ?, ?, ?, ?)",
            )
            .bind(workspace)
            .bind(at),
        Body::UserMessage { text, .. } => batch
            .add("UPDATE sessions SET title = coalesce(title, ?), updated_at = ? WHERE id = ?")
            .bind(title_of(text)),
        Body::TurnStarted { .. } => batch.add(SET_STATUS).bind(RUNNING),
        Body::TurnFinished(ending) => batch.add(SET_STATUS).bind(<&str>::from(ending)),
        _ => return,
    };
    statement.bind(at).bind(event.session.as_str());
}

fn title_of(message: &str) -> String {
    message.trim().lines().next().unwrap_or_default().chars().take(TITLE_CHARACTERS).collect()
}
