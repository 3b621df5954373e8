//! The hash chain. A link covers its payload's hash, not the payload, so content can be pruned.

use senota_events::SessionId;
use sha2::{Digest, Sha256};
use sqlx::Row;
use sqlx::sqlite::SqliteRow;

pub(crate) type Hash = [u8; 32];

/// The end of a journal.
#[derive(Clone, Copy, Default)]
pub(crate) struct Head {
    pub seq: i64,
    pub hash: Hash,
}

impl Head {
    /// From the columns `seq` and `hash`. A hash of the wrong length matches nothing.
    pub(crate) fn read(row: &SqliteRow) -> sqlx::Result<Self> {
        let hash = row.try_get::<&[u8], _>("hash")?.try_into().unwrap_or_default();
        Ok(Self { seq: row.try_get("seq")?, hash })
    }

    /// The head after one more event. `docs/architecture.md` gives this format; never change it.
    pub(crate) fn link(&self, session: &SessionId, at: i64, kind: &str, payload: &Hash) -> Self {
        let seq = self.seq + 1;
        let hash = Sha256::new()
            .chain_update(self.hash)
            .chain_update(payload)
            .chain_update(format!("{session} {seq} {at} {kind}"))
            .finalize();
        Self { seq, hash: hash.into() }
    }
}

pub(crate) fn hash_payload(payload: impl AsRef<[u8]>) -> Hash {
    Sha256::digest(payload).into()
}
