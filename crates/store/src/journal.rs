//! Appending to a session's journal, and reading it back.

use jiff::Timestamp;
use senota_events::{Body, Code, Event, Outcome, Result, SessionId};

use crate::batch::Batch;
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
        .fetch_all(&mut *self.database().await)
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
            self.head = self.write(durability).await?;
            for artifact in self.artifacts.drain(..) {
                artifact.forget_spool();
            }
        }
        Ok(std::mem::take(&mut self.events))
    }

    async fn write(&self, durability: Durability) -> Result<Head> {
        let (mut batch, mut head) = (Batch::new(durability), self.head);
        for event in &self.events {
            let payload =
                serde_json::to_string(&event.body).map_err(|cause| self.store.failure(cause))?;
            head = insert(&mut batch, event, payload, &head);
            update_ledger(&mut batch, event);
            sessions::update_summary(&mut batch, event);
        }
        for artifact in &self.artifacts {
            artifact.insert(&mut batch, &self.session);
        }
        self.store.commit(batch).await.map(|()| head)
    }
}

fn insert(batch: &mut Batch, event: &Event, payload: String, head: &Head) -> Head {
    let (at, kind) = (event.at.as_microsecond(), <&str>::from(&event.body));
    let payload_hash = hash_payload(&payload);
    let head = head.link(&event.session, at, kind, &payload_hash);
    batch
        .add(
            "INSERT INTO events (session, seq, at, kind, payload_hash, hash, payload)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(event.session.as_str())
        .bind(head.seq)
        .bind(at)
        .bind(kind)
        .bind(payload_hash.as_slice())
        .bind(head.hash.as_slice())
        .bind(payload);
    head
}

/// Keeps the ledger of attempts in the same transaction as the events that open and close them.
fn update_ledger(batch: &mut Batch, event: &Event) {
    const OPEN: &str = "INSERT INTO attempts (kind, started_at, id, session) VALUES (?, ?, ?, ?)";
    const CLOSE: &str =
        "UPDATE attempts SET outcome = ?, finished_at = ? WHERE id = ? AND session = ?";
    let (statement, state, attempt) = match &event.body {
        Body::ModelRequested { attempt } => (OPEN, "model", attempt),
        Body::ModelReplied(reply) => (CLOSE, Outcome::Succeeded.into(), &reply.attempt),
        Body::ModelFailed { attempt, outcome, .. } => (CLOSE, outcome.into(), attempt),
        Body::CallStarted { call } => (OPEN, "call", call),
        Body::CallFinished(result) => (CLOSE, result.outcome.into(), &result.call),
        _ => return,
    };
    batch.add(statement).bind(state).bind(event.at.as_microsecond());
    batch.bind(attempt.as_str()).bind(event.session.as_str());
}
