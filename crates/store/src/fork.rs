//! Copying the start of a journal into a new one, under a chain of its own.

use senota_events::{Body, Result, SessionId};

use crate::batch::Batch;
use crate::chain::{Hash, Head};
use crate::{Draft, Durability, Store, row};

impl Store {
    /// Starts the session `fork` with the events of `origin` up to `through`, and then `more`,
    /// whose first must be [`Body::SessionForked`].
    pub async fn fork(
        &self,
        origin: &SessionId,
        through: u64,
        fork: &SessionId,
        more: Vec<Body>,
    ) -> Result<()> {
        let query = sqlx::query(
            "SELECT at, kind, payload_hash FROM events WHERE session = $1 AND seq <= $2 ORDER BY seq",
        );
        let query = query.bind(origin.as_str()).bind(row::seq(through));
        let links: Vec<(i64, String, Vec<u8>)> = self.all(query, row::tuple).await?;
        let (mut head, mut hashes) = (Head::default(), Vec::with_capacity(links.len()));
        for (at, kind, payload_hash) in links {
            let payload_hash =
                Hash::try_from(&*payload_hash).map_err(|cause| self.failure(cause))?;
            head = head.link(fork, at, &kind, &payload_hash);
            hashes.push(hex::encode(head.hash));
        }

        let (origin_id, origin, id) = (origin, origin.as_str(), fork.as_str());
        let mut batch = Batch::new(Durability::Flushed);
        batch
            .add(
                "INSERT INTO events (session, seq, at, kind, payload_hash, hash, payload)
                 SELECT ?, seq, at, kind, payload_hash, unhex(value), payload
                 FROM json_each(?) CROSS JOIN events ON session = ? AND seq = key + 1",
            )
            .bind(id)
            .bind(row::json(&hashes))
            .bind(origin)
            .add(
                "INSERT OR IGNORE INTO artifacts (id, session, seq, output, diff)
                 SELECT payload ->> 'call', session, seq, payload ->> 'output_sha256',
                        payload ->> '$.receipt.diff.sha256'
                 FROM events WHERE session = ? AND kind = 'call_finished'",
            )
            .bind(id);
        let notice = match self.tip(origin_id).await?.other_signer {
            Ok(None) => None,
            Ok(Some(previous)) => {
                self.adopt_tombstones(origin_id, &previous).await?;
                Some(Body::SignerChanged { previous: Some(previous) })
            }
            Err(_) => Some(Body::SignerChanged { previous: None }),
        };
        let draft: Draft = more.into_iter().chain(notice).collect();
        draft.write(&mut batch, fork, head, self.signer()?);
        batch
            .add(
                "UPDATE participants AS copy SET model = (SELECT model FROM participants
                     WHERE session = ? AND participant = copy.participant) WHERE session = ?",
            )
            .bind(origin)
            .bind(id)
            .add(
                "UPDATE sessions SET environment = (SELECT environment FROM sessions WHERE id = ?)
                 WHERE id = ?",
            )
            .bind(origin)
            .bind(id);
        self.commit(batch).await
    }
}
