//! Each session's queue of accepted work.
//!
//! A ticket starts in the transaction that journals its message or its turn, and ends in the one
//! that ends that turn, so no crash can lose one or run it twice.

use senota_api::Ticket;
use senota_events::{Body, Code, Ending, Error, Participant, Result, SessionId, TicketId};
use serde::Deserialize;
use sqlx::Row;
use strum::IntoStaticStr;

use crate::batch::Batch;
use crate::projection::Place;
use crate::row::{self, Columns};
use crate::{Durability, Store};

/// A scheduled turn that is interrupted more often than this may be what kills the daemon.
const MOST_RESTARTS: i64 = 20;

/// What a ticket asks for, as far as the queue's order depends on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TicketKind {
    /// A turn for a message.
    Message,
    /// The same, unless the message can join a running turn.
    Steering,
    /// The rest of a turn that waits for approval.
    Resume,
    /// Another answer.
    Regenerate,
    /// The rest of a scheduled turn that was interrupted.
    Restart,
}

/// Work to accept.
pub struct NewTicket {
    /// Its id.
    pub id: TicketId,
    /// Its session.
    pub session: SessionId,
    /// Who asks for it.
    pub author: Participant,
    /// What it asks for.
    pub kind: TicketKind,
    /// Whether it may drop a call that was already waiting for approval.
    pub may_overtake: bool,
    /// All that is needed to do it, as JSON.
    pub work: String,
    /// Its author's idempotency key, and a digest of what was sent with that.
    pub key: Option<(String, String)>,
}

/// A ticket that is queued, or whose turn is running or waits for an approval.
#[derive(Clone, Debug)]
pub struct OpenTicket {
    /// Its id.
    pub id: TicketId,
    /// Who asked for it.
    pub author: Participant,
    /// What it asks for.
    pub kind: TicketKind,
    /// Whether it may drop a call that was already waiting for approval.
    pub may_overtake: bool,
    /// Whether a schedule asked for it.
    pub is_scheduled: bool,
    /// The session's last `seq` when it was accepted.
    pub after: u64,
    state: String,
}

impl OpenTicket {
    /// Whether it waits for a turn.
    pub fn is_queued(&self) -> bool {
        self.state == "queued"
    }

    /// Whether its turn has stopped for an approval, and has not ended since.
    pub fn is_waiting(&self) -> bool {
        self.state == "waiting"
    }
}

impl Store {
    /// Accepts work. It is on disk when this returns.
    pub async fn add_ticket(&self, ticket: &NewTicket) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        ticket.insert(&mut batch, None);
        self.commit(batch).await
    }

    /// One of a session's tickets, with how its turn ended.
    pub async fn ticket(&self, session: &SessionId, id: &str) -> Result<Ticket> {
        let query = sqlx::query(
            "SELECT t.id, t.session, t.author, t.after_seq, t.error, e.payload,
                    (SELECT payload FROM events WHERE session = t.session
                       AND seq = t.finished_seq - 1 AND kind = 'turn_accounted') AS account,
                    iif(t.state = 'waiting', 'done', t.state) AS state
             FROM tickets t LEFT JOIN events e ON e.session = t.session AND e.seq = t.finished_seq
             WHERE t.id = $1 AND t.session = $2",
        );
        let ticket = self.one(query.bind(id).bind(session.as_str()), |row| {
            let ending = match row.json("payload")? {
                Some(Body::TurnFinished(ending)) => Some(ending),
                _ => None,
            };
            let account = match row.json("account")? {
                Some(Body::TurnAccounted(account)) => Some(account),
                _ => None,
            };
            Ok(Ticket {
                id: row.named("id")?,
                session: row.named("session")?,
                author: row.named("author")?,
                state: row.named("state")?,
                after: row.try_get("after_seq")?,
                answer: ending.as_ref().and_then(Ending::words).map(str::to_owned),
                ending,
                account,
                error: row.json("error")?,
            })
        });
        ticket
            .await?
            .ok_or_else(|| Code::TicketNotFound.with("session", session).with("ticket", id))
    }

    /// The ticket that `author` got with an idempotency key, and the digest that came with it.
    pub async fn ticket_by_key(
        &self,
        session: &SessionId,
        author: &Participant,
        key: &str,
    ) -> Result<Option<(TicketId, String)>> {
        let query = sqlx::query(
            "SELECT id, digest FROM tickets WHERE session = $1 AND author = $2 AND key = $3",
        );
        let query = query.bind(session.as_str()).bind(author.to_string()).bind(key);
        self.one(query, |row| Ok((row.named("id")?, row.try_get("digest")?))).await
    }

    /// A session's open tickets, oldest first.
    pub async fn open_tickets(&self, session: &SessionId) -> Result<Vec<OpenTicket>> {
        let query = sqlx::query(
            "SELECT id, author, kind, state, may_overtake, firing IS NOT NULL AS is_scheduled, after_seq
             FROM tickets WHERE session = $1 AND state <> 'done' ORDER BY rowid",
        );
        let tickets = self.all(query.bind(session.as_str()), |row| {
            Ok(OpenTicket {
                id: row.named("id")?,
                author: row.named("author")?,
                kind: row.named("kind")?,
                may_overtake: row.try_get("may_overtake")?,
                state: row.try_get("state")?,
                is_scheduled: row.try_get("is_scheduled")?,
                after: row.try_get("after_seq")?,
            })
        });
        tickets.await
    }

    /// What a queued ticket was accepted with. A restart has nothing.
    pub async fn work_of<T: serde::de::DeserializeOwned>(
        &self,
        ticket: &TicketId,
    ) -> Result<Option<T>> {
        let query = sqlx::query("SELECT work FROM tickets WHERE id = $1").bind(ticket.as_str());
        Ok(self.one(query, |row| row.json("work")).await?.flatten())
    }

    /// Ends a ticket that will get no turn.
    pub async fn drop_ticket(&self, ticket: &TicketId, error: &Error) -> Result<()> {
        let mut batch = Batch::new(Durability::Flushed);
        end(&mut batch, Tickets::Dropped(ticket), Some(error));
        self.commit(batch).await
    }

    /// The tickets of `author` whose turns are running, each with its session.
    pub async fn running_tickets_of(
        &self,
        author: &Participant,
    ) -> Result<Vec<(SessionId, TicketId)>> {
        let query = sqlx::query(
            "SELECT session, id FROM tickets INDEXED BY open_tickets
             WHERE state <> 'done' AND state = 'running' AND author = $1",
        );
        let query = query.bind(author.to_string());
        self.all(query, |row| Ok((row.named("session")?, row.named("id")?))).await
    }

    /// The sessions that have queued work, or a turn that is running or was when its runner died.
    pub async fn unsettled_sessions(&self) -> Result<Vec<SessionId>> {
        let query = sqlx::query(
            "SELECT session FROM tickets INDEXED BY open_tickets
             WHERE state <> 'done' AND state <> 'waiting'
             UNION SELECT id FROM sessions INDEXED BY running_sessions WHERE status = 'running'",
        );
        self.all(query, |row| row.named("session")).await
    }
}

impl NewTicket {
    pub(crate) fn insert(&self, batch: &mut Batch, firing: Option<i64>) {
        let (key, digest) = self.key.clone().unzip();
        batch
            .add(
                "INSERT INTO tickets (id, session, author, kind, work, key, digest, firing,
                                      may_overtake, after_seq)
                 SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, max(seq) FROM events WHERE session = ?",
            )
            .bind(self.id.as_str())
            .bind(self.session.as_str())
            .bind(self.author.to_string())
            .bind(<&str>::from(self.kind))
            .bind(&self.work)
            .bind(key)
            .bind(digest)
            .bind(firing)
            .bind(self.may_overtake)
            .bind(self.session.as_str());
    }
}

/// Which tickets end.
#[derive(Clone, Copy)]
pub(crate) enum Tickets<'a> {
    /// Those of the turn that ends at this place.
    Running(Place<'a>),
    /// Those of the turn that waits for an approval, if one does.
    Overtaken(&'a SessionId),
    Dropped(&'a TicketId),
}

/// Ends tickets, and with them the firings that asked for them.
pub(crate) fn end(batch: &mut Batch, tickets: Tickets<'_>, failure: Option<&Error>) {
    let (chosen, name, seq, error) = match tickets {
        Tickets::Running(place) => (
            "session = ? AND state <> 'done' AND state <> 'queued'",
            place.session.as_str(),
            Some(place.seq),
            None,
        ),
        Tickets::Overtaken(session) => (
            "session = ? AND state <> 'done' AND state = 'waiting'
             AND (SELECT status FROM sessions WHERE id = session) = 'awaiting_approval'",
            session.as_str(),
            None,
            None,
        ),
        Tickets::Dropped(id) => ("id = ? AND state <> 'done'", id.as_str(), None, failure),
    };
    // Whoever cancelled a turn needs no telling.
    if failure.is_some_and(|error| error.code() != Code::Cancelled) {
        batch
            .add(
                "INSERT OR REPLACE INTO inbox (session, kind, subject, at, firing)
                 SELECT session, 'schedule_failed', (SELECT schedule FROM firings WHERE id = firing),
                        ?, firing
                 FROM tickets WHERE firing IS NOT NULL AND",
            )
            .more(chosen)
            .bind(row::now())
            .bind(name);
    }
    batch
        .add("UPDATE firings SET outcome = ?, reason = ? WHERE id IN (SELECT firing FROM tickets WHERE")
        .more(chosen)
        .more(")")
        .bind(if failure.is_some() { "failed" } else { "ran" })
        .bind(failure.map(row::json))
        .bind(name);
    batch
        .add("UPDATE tickets SET state = 'done', finished_seq = coalesce(finished_seq, ?), error = ? WHERE")
        .more(chosen)
        .bind(seq)
        .bind(error.map(row::json))
        .bind(name);
}

/// The sender of each has its reply, but a firing ends only with the rest of the turn.
pub(crate) fn wait(batch: &mut Batch, place: Place<'_>) {
    batch
        .add(
            "UPDATE tickets SET state = 'waiting', finished_seq = ?
             WHERE session = ? AND state <> 'done' AND state = 'running'",
        )
        .bind(place.seq)
        .bind(place.session.as_str());
}

/// Nobody is there to send a scheduled message again, so its turn goes on by itself.
pub(crate) fn requeue_scheduled(batch: &mut Batch, session: &SessionId) {
    batch
        .add(
            "UPDATE tickets SET state = 'queued', kind = 'restart', restarts = restarts + 1,
                                finished_seq = NULL
             WHERE session = ? AND state <> 'done' AND state <> 'queued'
               AND firing IS NOT NULL AND restarts < ?",
        )
        .bind(session.as_str())
        .bind(MOST_RESTARTS);
}

/// Gives an answer to the holder of delivery, unless the holder is there to see it: it asked for
/// the turn itself, or is the operator, for whom only schedules speak unasked.
pub(crate) fn deliver(batch: &mut Batch, place: Place<'_>) {
    batch
        .add(
            "INSERT INTO deliveries (session, seq, schedule)
             SELECT s.id, ?, (SELECT schedule FROM firings WHERE id = t.firing)
             FROM tickets t JOIN sessions s ON s.id = t.session
             WHERE t.session = ? AND t.state <> 'done' AND t.state <> 'queued'
               AND s.delivery IS NOT NULL
               AND (t.firing IS NOT NULL OR s.delivery NOT IN (t.author, 'client:master'))
             ORDER BY t.rowid LIMIT 1",
        )
        .bind(place.seq)
        .bind(place.session.as_str());
}
