//! The hash chain. A link covers its payload's hash, not the payload, so content can be pruned.

use senota_events::SessionId;
use sha2::{Digest, Sha256};

pub(crate) type Hash = [u8; 32];

/// The end of a journal.
#[derive(Clone, Copy, Default)]
pub(crate) struct Head {
    pub seq: i64,
    pub hash: Hash,
}

impl Head {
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

pub(crate) fn hash_payload(payload: &str) -> Hash {
    Sha256::digest(payload).into()
}
