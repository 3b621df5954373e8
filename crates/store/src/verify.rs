//! Checks what is stored: each chain, its signature, and the content that its events name.

use std::collections::HashMap;

use senota_api::Verification;
use senota_events::{Code, Result, SessionId};
use sqlx::Row;

use crate::Store;
use crate::audit::{Audit, Link};
use crate::chain::hash_payload;
use crate::row::{self, Columns};

const MOST_FAULTS: usize = 100;
const EVENTS_AT_ONCE: usize = 256;

/// The content that has been checked, and whether it was pruned.
type Seen = HashMap<String, bool>;

impl Store {
    /// Checks one session, or the whole store. Turns may go on meanwhile.
    pub async fn verify(&self, only: Option<&SessionId>) -> Result<Verification> {
        let _still = self.hold_off_pruning().await?;
        let mut sum =
            Verification { key: hex::encode(self.signer()?.key()), ..Verification::default() };
        let all = sqlx::query(
            "SELECT id FROM sessions UNION SELECT session FROM seals
             UNION SELECT session FROM events UNION SELECT session FROM artifacts",
        );
        let sessions = match only {
            Some(session) => vec![session.clone()],
            None => self.all(all, |row| row.named("id")).await?,
        };
        let mut seen = Seen::new();
        for session in sessions {
            match self.audit(session, &mut seen).await {
                Ok((audit, pruned)) => audit.add_to(&mut sum, pruned),
                Err(fault) => sum.faults.push(fault),
            }
            if sum.faults.len() == MOST_FAULTS {
                break;
            }
        }
        if only.is_none() && sum.faults.is_empty() {
            let check = sqlx::query("PRAGMA integrity_check(1)");
            let found = self.one(check, |row| row.try_get::<String, _>(0)).await?;
            let damage = |cause| Code::DatabaseDamaged.with("cause", cause);
            let damage = found.filter(|found| found != "ok").map(damage);
            sum.faults.extend(damage.map(|error| error.with("path", self.folder().display())));
        }
        Ok(sum)
    }

    /// A session that is sound, and how many of its artifacts were pruned.
    pub(crate) async fn audit(&self, session: SessionId, seen: &mut Seen) -> Result<(Audit, u64)> {
        let (tip, mut audit) = (self.tip(&session).await?, Audit::new(session.clone()));
        let each = |link: Link, payload_hash: &[u8]| {
            if hash_payload(&link.payload) == payload_hash {
                audit.take(&link);
            } else {
                audit.reject();
            }
            Ok(())
        };
        self.each_link(&session, tip.head.seq, each).await?;
        audit.verdict()?;
        if let Some(found) = tip.other_signer? {
            let error = Code::SignerUnexpected.with("session", session).with("found", found);
            return Err(error.with("key", hex::encode(self.signer()?.key())));
        }
        if audit.head.seq == 0 {
            return Err(Code::JournalCutOff.with("session", session).with("seq", 1));
        }

        let mut pruned = 0;
        for named in &audit.artifacts {
            let listed = sqlx::query(
                "SELECT 1 FROM artifacts
                 WHERE id = $1 AND session = $2 AND seq = $3 AND output IS $4 AND diff IS $5",
            );
            let listed = listed.bind(named.uri.0.as_str()).bind(session.as_str()).bind(named.seq);
            let listed = self.one(listed.bind(&named.output).bind(&named.diff), |_| Ok(())).await?;
            listed.ok_or_else(|| Code::ArtifactMissing.with("uri", &named.uri))?;
            for sha256 in named.hashes() {
                if !seen.contains_key(sha256) {
                    let is_pruned = self.content(&named.uri, sha256).await?.opened.is_none();
                    seen.insert(sha256.clone(), is_pruned);
                }
            }
            pruned += u64::from(named.hashes().any(|sha256| seen[sha256]));
        }
        Ok((audit, pruned))
    }

    /// Shows `each` the events up to `through`, and the hash that is stored beside each payload.
    pub(crate) async fn each_link(
        &self,
        session: &SessionId,
        through: i64,
        mut each: impl FnMut(Link, &[u8]) -> Result<()>,
    ) -> Result<()> {
        type Stored = (i64, i64, Vec<u8>, Vec<u8>, Option<Vec<u8>>, Vec<u8>);
        let mut after = i64::MIN;
        loop {
            // As bytes, since damaged text need not be UTF-8.
            let query = sqlx::query(
                "SELECT seq, at, CAST(kind AS BLOB), hash, CAST(payload AS BLOB), payload_hash
                 FROM events WHERE session = $1 AND seq > $2 AND seq <= $3 ORDER BY seq LIMIT $4",
            );
            let query = query.bind(session.as_str()).bind(after).bind(through);
            let query = query.bind(row::seq(EVENTS_AT_ONCE as u64));
            let rows: Vec<Stored> = self.all(query, row::tuple).await?;
            let is_last = rows.len() < EVENTS_AT_ONCE;
            for (seq, at, kind, hash, payload, payload_hash) in rows {
                let (kind, payload) =
                    (String::from_utf8_lossy(&kind).into(), payload.unwrap_or_default());
                each(Link { seq, at, kind, hash, payload }, &payload_hash)?;
                after = seq;
            }
            if is_last {
                return Ok(());
            }
        }
    }
}
