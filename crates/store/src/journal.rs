//! Appending to a session's journal, and reading it back.

use jiff::Timestamp;
use senota_events::{AttemptId, Body, Code, Event, Outcome, Result, SessionId};
use sqlx::{Connection, SqliteConnection};

use crate::chain::{Head, hash_payload};
use crate::lease::Lease;
use crate::{Artifact, Store, sessions};

/// How far a commit goes before it returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// To the operating system: it survives Senota's death.
    Written,
    /// To the disk: it survives a power cut.
    Flushed,
}

/// The right to append to one session's journal, held by one runner at a time.
///
/// Events are staged and then committed together, so that a step costs few transactions.
pub struct Journal {
    store: Store,
    session: SessionId,
    head: Head,
    events: Vec<Event>,
    artifacts: Vec<Artifact>,
    _lease: Lease,
}

impl Store {
    /// Starts a journal. Nothing is stored until its first commit.
    pub fn create_journal(&self) -> Result<Journal> {
        let session = SessionId::generate();
        let lease = Lease::take(self, &session)?;
        Ok(Journal::new(self, session, Head::default(), lease))
    }

    /// Takes over a session's journal, and returns its events so far.
    pub async fn open_journal(&self, session: &SessionId) -> Result<(Journal, Vec<Event>)> {
        let lease = Lease::take(self, session)?;
        let (events, head) = self.read_chain(session).await?;
        Ok((Journal::new(self, session.clone(), head, lease), events))
    }

    /// A session's events, checked against their hash chain.
    pub async fn events(&self, session: &SessionId) -> Result<Vec<Event>> {
        Ok(self.read_chain(session).await?.0)
    }

    async fn read_chain(&self, session: &SessionId) -> Result<(Vec<Event>, Head)> {
        let rows: Vec<(i64, String, Vec<u8>, String)> = sqlx::query_as(
            "SELECT at, kind, hash, payload FROM events WHERE session = $1 ORDER BY seq",
        )
        .bind(session.as_str())
        .fetch_all(&mut self.database().await.connection)
        .await
        .map_err(|cause| self.failure(cause))?;

        let mut head = Head::default();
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
        Ok((events, head))
    }
}

impl Journal {
    fn new(store: &Store, session: SessionId, head: Head, lease: Lease) -> Self {
        let store = store.clone();
        Self { store, session, head, events: Vec::new(), artifacts: Vec::new(), _lease: lease }
    }

    /// The session.
    pub fn session(&self) -> &SessionId {
        &self.session
    }

    /// Adds an event to the next commit.
    pub fn stage(&mut self, body: Body) {
        let seq = self.head.seq.unsigned_abs() + self.events.len() as u64 + 1;
        let at = Timestamp::from_microsecond(Timestamp::now().as_microsecond()).unwrap_or_default();
        self.events.push(Event { session: self.session.clone(), seq, at, body });
    }

    /// Adds a call's output to the next commit.
    pub fn stage_artifact(&mut self, artifact: Artifact) {
        self.artifacts.push(artifact);
    }

    /// Stores all that is staged or none of it, and returns the events. A failure keeps them staged.
    pub async fn commit(&mut self, durability: Durability) -> Result<Vec<Event>> {
        if !self.events.is_empty() {
            self.head = self.write(durability).await.map_err(|cause| self.store.failure(cause))?;
            for artifact in self.artifacts.drain(..) {
                artifact.forget_spool();
            }
        }
        Ok(std::mem::take(&mut self.events))
    }

    async fn write(&self, durability: Durability) -> sqlx::Result<Head> {
        let mut database = self.store.database().await;
        database.set_durability(durability).await?;
        let mut transaction = database.connection.begin_with("BEGIN IMMEDIATE").await?;
        let mut head = self.head;
        for event in &self.events {
            head = insert(&mut transaction, event, &head).await?;
            update_ledger(&mut transaction, event).await?;
            sessions::update_summary(&mut transaction, event).await?;
        }
        for artifact in &self.artifacts {
            artifact.insert(&mut transaction, &self.session).await?;
        }
        transaction.commit().await?;
        Ok(head)
    }
}

async fn insert(
    connection: &mut SqliteConnection,
    event: &Event,
    head: &Head,
) -> sqlx::Result<Head> {
    let payload =
        serde_json::to_string(&event.body).map_err(|cause| sqlx::Error::Encode(cause.into()))?;
    let (at, kind) = (event.at.as_microsecond(), <&str>::from(&event.body));
    let payload_hash = hash_payload(&payload);
    let head = head.link(&event.session, at, kind, &payload_hash);
    sqlx::query(
        "INSERT INTO events (session, seq, at, kind, payload_hash, hash, payload)
         VALUES ($1, $2, $3, $4, $5, $6, $7)",
    )
    .bind(event.session.as_str())
    .bind(head.seq)
    .bind(at)
    .bind(kind)
    .bind(payload_hash.as_slice())
    .bind(head.hash.as_slice())
    .bind(payload)
    .execute(connection)
    .await?;
    Ok(head)
}

/// Keeps the ledger of attempts in the same transaction as the events that open and close them.
async fn update_ledger(connection: &mut SqliteConnection, event: &Event) -> sqlx::Result<()> {
    let at = event.at.as_microsecond();
    let open = |id: &AttemptId, kind: &'static str| {
        sqlx::query("INSERT INTO attempts (id, kind, session, started_at) VALUES ($1, $2, $3, $4)")
            .bind(id.to_string())
            .bind(kind)
            .bind(event.session.to_string())
            .bind(at)
    };
    let close = |id: &AttemptId, outcome: Outcome| {
        sqlx::query("UPDATE attempts SET outcome = $2, finished_at = $3 WHERE id = $1")
            .bind(id.to_string())
            .bind(<&str>::from(outcome))
            .bind(at)
    };
    let query = match &event.body {
        Body::ModelRequested { attempt } => open(attempt, "model"),
        Body::ModelReplied(reply) => close(&reply.attempt, Outcome::Succeeded),
        Body::ModelFailed { attempt, outcome, .. } => close(attempt, *outcome),
        Body::CallStarted { call } => open(call, "call"),
        Body::CallFinished(result) => close(&result.call, result.outcome),
        _ => return Ok(()),
    };
    query.execute(connection).await.map(drop)
}
