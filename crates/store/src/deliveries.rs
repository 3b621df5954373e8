//! Answers that wait to be carried to the outside.

use senota_api::{Delivery, Page};
use senota_events::{Participant, Result, SessionId};
use sqlx::Row;

use crate::batch::Batch;
use crate::row::{self, Columns};
use crate::{Durability, Store};

impl Store {
    /// What `holder` has yet to deliver, oldest first.
    pub async fn deliveries(
        &self,
        holder: &Participant,
        session: Option<&SessionId>,
        limit: u32,
        cursor: Option<&str>,
    ) -> Result<Page<Delivery>> {
        let query = sqlx::query(
            "SELECT d.id, d.session, d.seq, d.schedule, e.at,
                    (SELECT message FROM schedules WHERE id = d.schedule) AS message,
                    coalesce(e.payload ->> 'answer', e.payload ->> 'question') AS text
             FROM deliveries d CROSS JOIN sessions s ON s.id = d.session
             JOIN events e ON e.session = d.session AND e.seq = d.seq
             WHERE s.delivery = $1 AND d.session = coalesce($2, d.session) AND d.id > $3
             ORDER BY d.id LIMIT $4 + 1",
        )
        .bind(holder.to_string())
        .bind(session.map(SessionId::as_str))
        .bind(row::cursor(cursor)?.unwrap_or(0))
        .bind(limit);
        let items = self.all(query, |row| {
            Ok(Delivery {
                id: row.try_get("id")?,
                session: row.named("session")?,
                seq: row.try_get("seq")?,
                at: row.time("at")?,
                schedule: row.named_or_null("schedule")?,
                message: row.try_get("message")?,
                text: row.try_get("text")?,
            })
        });
        Ok(Page::cut(items.await?, limit, |delivery| delivery.id.to_string()))
    }

    /// Forgets a delivery, if it is `holder`'s.
    pub async fn confirm_delivery(&self, holder: &Participant, id: i64) -> Result<()> {
        let mut batch = Batch::new(Durability::Written);
        batch
            .add(
                "DELETE FROM deliveries
                 WHERE id = ? AND (SELECT delivery FROM sessions WHERE id = session) = ?",
            )
            .bind(id)
            .bind(holder.to_string());
        self.commit(batch).await
    }
}
