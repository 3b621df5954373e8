//! Appending to a session's journal.

use std::sync::Arc;

use jiff::Timestamp;
use senota_events::{Body, Charge, Event, Result, SessionId};
use tokio::sync::Mutex;

use crate::batch::Batch;
use crate::chain::{Head, hash_payload};
use crate::lease::Lease;
use crate::seal::{Signer, Tip};
use crate::{Blob, Store, ledger, projection, row};

/// How far a commit goes before it returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// To the operating system: it survives Senota's death.
    Written,
    /// To the disk: it survives a power cut.
    Flushed,
}

impl Durability {
    pub(crate) fn pragma(self) -> &'static str {
        match self {
            Self::Written => "PRAGMA synchronous = NORMAL;",
            Self::Flushed => "PRAGMA synchronous = FULL;",
        }
    }
}

/// The right to append to one session's journal, held by one process at a time.
///
/// Clones share it, so a session can be renamed while its turn runs.
#[derive(Clone)]
pub struct Journal(Arc<Shared>);

struct Shared {
    store: Store,
    session: SessionId,
    tip: Mutex<Tip>,
    on_commit: Box<dyn Fn(Vec<Event>) + Send + Sync>,
    _lease: Lease,
}

/// Events and artifacts that will be committed together, so that a step costs few transactions.
#[derive(Default)]
pub struct Draft {
    events: Vec<(Timestamp, Body)>,
    blobs: Vec<Blob>,
    charges: Vec<Charge>,
}

impl Draft {
    /// Adds an event.
    pub fn add(&mut self, body: Body) {
        self.events.push((Timestamp::from_microsecond(row::now()).unwrap_or_default(), body));
    }

    /// Adds a request's entry in the ledger, or its settlement.
    pub fn add_charge(&mut self, charge: Charge) {
        self.charges.push(charge);
    }

    /// Adds a call's output or diff.
    pub fn add_blob(&mut self, blob: Blob) {
        self.blobs.push(blob);
    }
}

impl FromIterator<Body> for Draft {
    fn from_iter<I: IntoIterator<Item = Body>>(bodies: I) -> Self {
        let mut draft = Self::default();
        bodies.into_iter().for_each(|body| draft.add(body));
        draft
    }
}

impl Store {
    /// Takes over a session's journal, which may be a new one. `on_commit` is given the events of
    /// each commit, in order.
    pub async fn journal(
        &self,
        session: &SessionId,
        on_commit: impl Fn(Vec<Event>) + Send + Sync + 'static,
    ) -> Result<Journal> {
        let lease = Lease::take(self, session).await?;
        Ok(Journal(Arc::new(Shared {
            store: self.clone(),
            session: session.clone(),
            tip: Mutex::new(self.tip(session).await?),
            on_commit: Box::new(on_commit),
            _lease: lease,
        })))
    }
}

impl Journal {
    /// The session.
    pub fn session(&self) -> &SessionId {
        &self.0.session
    }

    /// The store that holds it.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    /// Stores events that are no part of a turn, and flushes them.
    pub async fn append(&self, bodies: impl IntoIterator<Item = Body>) -> Result<()> {
        let mut draft: Draft = bodies.into_iter().collect();
        self.commit(&mut draft, Durability::Flushed).await
    }

    /// Stores all of `draft` and empties it, or stores none and leaves it as it is.
    pub async fn commit(&self, draft: &mut Draft, durability: Durability) -> Result<()> {
        if draft.events.is_empty() {
            return Ok(());
        }
        let mut tip = self.0.tip.lock().await;
        // Signing on from a head that we cannot vouch for would hide that.
        if let Some(previous) = tip.other_signer.clone()? {
            self.store().adopt_tombstones(self.session(), &previous).await?;
            let mut notice = Draft::from_iter([Body::SignerChanged { previous: Some(previous) }]);
            self.write(&mut tip.head, &mut notice, durability).await?;
            tip.other_signer = Ok(None);
        }
        self.write(&mut tip.head, draft, durability).await
    }

    async fn write(
        &self,
        head: &mut Head,
        draft: &mut Draft,
        durability: Durability,
    ) -> Result<()> {
        let mut batch = Batch::new(durability);
        let next = draft.write(&mut batch, self.session(), *head, self.store().signer()?);
        self.store().commit(batch).await?;

        let seqs = head.seq.unsigned_abs() + 1..;
        let events = (draft.events.drain(..).zip(seqs)).map(|((at, body), seq)| Event {
            session: self.session().clone(),
            seq,
            at,
            body,
        });
        *head = next;
        (self.0.on_commit)(events.collect());
        draft.charges.clear();
        draft.blobs.drain(..).for_each(Blob::forget_spool);
        Ok(())
    }
}

impl Draft {
    /// Adds its statements to `batch`, and returns the head that they lead to.
    pub(crate) fn write(
        &self,
        batch: &mut Batch,
        session: &SessionId,
        mut head: Head,
        signer: &Signer,
    ) -> Head {
        for (at, body) in &self.events {
            let (at, kind, payload) = (at.as_microsecond(), <&str>::from(body), row::json(body));
            let payload_hash = hash_payload(&payload);
            head = head.link(session, at, kind, &payload_hash);
            insert_event(batch, session, head, at, kind, &payload_hash, &payload);
            projection::apply(batch, projection::Place { session, seq: head.seq, at }, body);
        }
        for charge in &self.charges {
            ledger::write(batch, charge);
        }
        for blob in &self.blobs {
            blob.insert(batch);
        }
        signer.seal(batch, session, head);
        head
    }
}

/// Adds the event that leads to `head`.
pub(crate) fn insert_event(
    batch: &mut Batch,
    session: &SessionId,
    head: Head,
    at: i64,
    kind: &str,
    payload_hash: &[u8],
    payload: &str,
) {
    batch
        .add(
            "INSERT INTO events (session, seq, at, kind, payload_hash, hash, payload)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(session.as_str())
        .bind(head.seq)
        .bind(at)
        .bind(kind)
        .bind(payload_hash)
        .bind(head.hash.as_slice())
        .bind(payload);
}
