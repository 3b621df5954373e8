//! Reading a journal back. What is read is checked against its hash chain.

use jiff::Timestamp;
use senota_api::Page;
use senota_events::{Code, Event, Participant, Result, SessionId};
use sqlx::Row;

use crate::chain::{Head, hash_payload};
use crate::{Store, row};

/// A page ends with the event that takes it past this.
const PAGE_BYTES: i64 = 4 << 20;

impl Store {
    /// All of a session's events.
    pub async fn events(&self, session: &SessionId) -> Result<Vec<Event>> {
        self.read_chain(session, Head::default(), i64::MAX).await
    }

    /// Up to `limit` of the events that follow `after`.
    pub async fn events_after(
        &self,
        session: &SessionId,
        after: u64,
        limit: u32,
    ) -> Result<Page<Event>> {
        let sizes = sqlx::query(
            "SELECT octet_length(payload) FROM events WHERE session = $1 AND seq > $2
             ORDER BY seq LIMIT $3 + 1",
        );
        let sizes = sizes.bind(session.as_str()).bind(row::seq(after)).bind(limit);
        let sizes: Vec<i64> = self.all(sizes, |row| row.try_get(0)).await?;
        let (mut count, mut bytes) = (0, 0);
        for size in sizes.iter().take(limit as usize) {
            if bytes < PAGE_BYTES {
                (count, bytes) = (count + 1, bytes + size);
            }
        }
        if count == 0 {
            return Ok(Page::whole(Vec::new()));
        }
        let items = self.read_chain(session, self.head(session, after).await?, count).await?;
        let last = items.last().filter(|_| sizes.len() > items.len());
        Ok(Page { next_cursor: last.map(|event| event.seq.to_string()), items })
    }

    /// What `author` said lately in any session, oldest first.
    pub async fn recent_messages(&self, author: &Participant, limit: u32) -> Result<Vec<String>> {
        // No index serves this, so it looks no further back than the newest events.
        let query = sqlx::query(
            "SELECT payload ->> 'text' FROM events
             WHERE rowid > (SELECT max(rowid) FROM events) - 20000
               AND kind = 'user_message' AND octet_length(payload) < 65536
               AND coalesce(payload ->> 'author', 'client:master') = $1
               AND payload ->> 'fired' IS NULL
             ORDER BY rowid DESC LIMIT $2",
        );
        let query = query.bind(author.to_string()).bind(limit);
        let mut messages = self.all(query, |row| row.try_get(0)).await?;
        messages.reverse();
        Ok(messages)
    }

    /// The chain's last link up to `through`.
    pub(crate) async fn head(&self, session: &SessionId, through: u64) -> Result<Head> {
        let query = sqlx::query(
            "SELECT seq, hash FROM events WHERE session = $1 AND seq <= $2
             ORDER BY seq DESC LIMIT 1",
        );
        let head = self.one(query.bind(session.as_str()).bind(row::seq(through)), Head::read);
        Ok(head.await?.unwrap_or_default())
    }

    pub(crate) async fn read_chain(
        &self,
        session: &SessionId,
        mut head: Head,
        limit: i64,
    ) -> Result<Vec<Event>> {
        let query = sqlx::query(
            "SELECT at, kind, hash, payload FROM events WHERE session = $1 AND seq > $2
             ORDER BY seq LIMIT $3",
        );
        let query = query.bind(session.as_str()).bind(head.seq).bind(limit);
        let rows: Vec<(i64, String, Vec<u8>, String)> = self.all(query, row::tuple).await?;

        let mut events = Vec::with_capacity(rows.len());
        for (at, kind, hash, payload) in rows {
            head = head.link(session, at, &kind, &hash_payload(&payload));
            let damaged = || Code::JournalDamaged.with("session", session).with("seq", head.seq);
            if hash != head.hash {
                return Err(damaged());
            }
            events.push(Event {
                session: session.clone(),
                seq: head.seq.unsigned_abs(),
                at: Timestamp::from_microsecond(at).map_err(|_| damaged())?,
                body: serde_json::from_str(&payload).map_err(|_| damaged())?,
            });
        }
        Ok(events)
    }
}
