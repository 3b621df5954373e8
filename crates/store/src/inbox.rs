//! Reading the inbox. Its items come and go with the events and firings that they point to.

use senota_api::{InboxItem, Matter, Page};
use senota_events::{Body, Code, Ending, Event, Participant, Result, SessionId};
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

use crate::batch::Batch;
use crate::row::{self, Columns};
use crate::{Durability, Store, firings};

impl Store {
    /// The items of sessions that are not archived, oldest first. With `owner`, only the questions
    /// and schedules of the sessions that it made.
    pub async fn inbox(
        &self,
        owner: Option<&Participant>,
        session: Option<&SessionId>,
        limit: u32,
        cursor: Option<&str>,
    ) -> Result<Page<InboxItem>> {
        let query = sqlx::query(
            "SELECT i.id AS item, i.session, i.kind, i.persona, i.at, s.title, e.payload, c.message, f.*,
                    CASE i.kind WHEN 'unknown_outcome' THEN
                        (SELECT payload FROM events
                         WHERE session = i.session AND seq < i.seq AND (kind = 'model_replied'
                             OR kind = 'arguments_filled' AND payload ->> '$.call.id' = i.subject)
                         ORDER BY seq DESC LIMIT 1) END AS reply
             FROM inbox i CROSS JOIN sessions s ON s.id = i.session
             LEFT JOIN events e ON e.session = i.session AND e.seq = i.seq
             LEFT JOIN firings f ON f.id = i.firing LEFT JOIN schedules c ON c.id = f.schedule
             WHERE (s.archived_at IS NULL OR i.firing IS NOT NULL)
               AND ($1 IS NULL OR s.creator = $1 AND (i.kind = 'question' OR i.firing IS NOT NULL))
               AND i.session = coalesce($2, i.session) AND i.id > $3
             ORDER BY i.id LIMIT $4 + 1",
        )
        .bind(owner.map(Participant::to_string))
        .bind(session.map(SessionId::as_str))
        .bind(row::cursor(cursor)?.unwrap_or(0))
        .bind(limit);
        Ok(Page::cut(self.all(query, item).await?, limit, |item| item.id.to_string()))
    }

    /// One item, if `owner` could list it.
    pub async fn inbox_item(&self, owner: Option<&Participant>, id: &str) -> Result<InboxItem> {
        let missing = || Code::InboxItemNotFound.with("item", id);
        let number: i64 = id.trim().parse().map_err(|_| missing())?;
        let before = number.saturating_sub(1).to_string();
        let mut found = self.inbox(owner, None, 1, Some(&before)).await?.items;
        found.pop().filter(|item| item.id == number).ok_or_else(missing)
    }

    /// The request for the approval that a session waits for.
    pub async fn waiting_approval(&self, session: &SessionId) -> Result<Option<Event>> {
        let query = sqlx::query(
            "SELECT e.seq, i.at, e.payload FROM inbox i JOIN events e USING (session, seq)
             WHERE i.session = $1 AND i.kind = 'approval'",
        );
        let event = self.one(query.bind(session.as_str()), |row| {
            let (seq, at, body) = (row.try_get("seq")?, row.time("at")?, row.json("payload")?);
            Ok(Event { session: session.clone(), seq, at, body })
        });
        event.await
    }

    /// Takes an item out.
    pub async fn close_inbox_item(&self, id: i64) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        batch.add("DELETE FROM inbox WHERE id = ?").bind(id);
        self.commit(batch).await
    }
}

fn item(row: &SqliteRow) -> sqlx::Result<InboxItem> {
    let unknown = || sqlx::Error::Decode("an inbox item points to the wrong kind of event".into());
    let matter = match (row.try_get("kind")?, row.json("payload")?, row.json("reply")?) {
        ("approval", Some(Body::ApprovalRequested(request)), _) => Matter::Approval { request },
        (_, Some(Body::ApprovalRequested(request)), _) => Matter::LapsedApproval { request },
        (_, Some(Body::TurnFinished(Ending::Asked { question })), _) => {
            Matter::Question { question }
        }
        (_, Some(Body::CallFinished(result)), Some(Body::ModelReplied(reply))) => {
            let call = reply.calls.into_iter().find(|call| call.id == result.call);
            Matter::UnknownOutcome { call: call.ok_or_else(unknown)?, artifact: result.artifact }
        }
        (_, Some(Body::CallFinished(result)), Some(Body::ArgumentsFilled(filled))) => {
            Matter::UnknownOutcome { call: filled.call, artifact: result.artifact }
        }
        (kind, None, _) => {
            let (message, firing) = (row.try_get("message")?, firings::read(row)?);
            if kind == "schedule_failed" {
                Matter::ScheduleFailed { message, firing }
            } else {
                Matter::ScheduleMissed { message, firing }
            }
        }
        _ => return Err(unknown()),
    };
    Ok(InboxItem {
        id: row.try_get("item")?,
        session: row.named("session")?,
        title: row.try_get("title")?,
        persona: row.named_or_null("persona")?,
        at: row.time("at")?,
        matter,
    })
}
