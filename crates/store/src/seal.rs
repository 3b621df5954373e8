//! Signatures: of each journal's head, of what was pruned, and of exported files.
//!
//! `docs/evidence.md` gives the signed statements; never change them.

use std::path::Path;

use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use secrecy::ExposeSecret;
use senota_events::{Code, Result, SessionId};
use sha2::{Digest, Sha256};
use sqlx::{Row, SqliteConnection};

use crate::batch::Batch;
use crate::chain::Head;
use crate::row::Columns;
use crate::{Durability, Store};

/// The data folder's key.
pub(crate) struct Signer(SigningKey);

/// A journal's last event, and what its seal says of that.
pub(crate) struct Tip {
    pub head: Head,
    /// The key that signed it, unless that is ours.
    pub other_signer: Result<Option<String>>,
}

impl Signer {
    pub(crate) fn load(folder: &Path) -> Result<Self> {
        let secret = senota_config::read_or_generate(&folder.join(senota_config::SIGNING_KEY))?;
        Ok(Self(SigningKey::from_bytes(&Sha256::digest(secret.expose_secret()).into())))
    }

    pub(crate) fn key(&self) -> [u8; 32] {
        self.0.verifying_key().to_bytes()
    }

    pub(crate) fn sign(&self, statement: &str) -> Vec<u8> {
        self.0.sign(statement.as_bytes()).to_bytes().into()
    }

    /// Replaces a session's seal, so that no earlier one is left to vouch for a shorter journal.
    pub(crate) fn seal(&self, batch: &mut Batch, session: &SessionId, head: Head) {
        batch
            .add("INSERT OR REPLACE INTO seals (session, seq, key, signature) VALUES (?, ?, ?, ?)")
            .bind(session.as_str())
            .bind(head.seq)
            .bind(self.key().as_slice())
            .bind(self.sign(&of_head(session, head)));
    }

    pub(crate) async fn seal_all(&self, transaction: &mut SqliteConnection) -> sqlx::Result<()> {
        let heads =
            sqlx::query("SELECT session, max(seq) AS seq, hash FROM events GROUP BY session");
        for row in heads.fetch_all(&mut *transaction).await? {
            let mut batch = Batch::new(Durability::Flushed);
            self.seal(&mut batch, &row.named("session")?, Head::read(&row)?);
            batch.run_within(transaction).await?;
        }
        Ok(())
    }
}

impl Store {
    pub(crate) async fn tip(&self, session: &SessionId) -> Result<Tip> {
        // One statement, so that both are from the same moment.
        let query = sqlx::query(
            "SELECT coalesce(e.seq, 0) AS seq, coalesce(e.hash, zeroblob(32)) AS hash,
                    s.seq AS sealed, s.key, s.signature
             FROM (SELECT 1) LEFT JOIN seals s ON s.session = $1
             LEFT JOIN events e ON e.session = $1
                   AND e.seq = (SELECT max(seq) FROM events WHERE session = $1)",
        );
        let ours = self.signer()?.key();
        let tip = self.one(query.bind(session.as_str()), |row| {
            let (head, sealed) = (Head::read(row)?, row.try_get::<Option<i64>, _>("sealed")?);
            let bytes =
                |column| row.try_get::<Option<&[u8]>, _>(column).map(Option::unwrap_or_default);
            let (key, signature) = (bytes("key")?, bytes("signature")?);
            let other_signer = match sealed {
                None if head.seq == 0 => Ok(None),
                Some(seq) if seq > head.seq => Err(Code::JournalCutOff.with("seq", head.seq + 1)),
                Some(seq) if seq == head.seq && holds(key, &of_head(session, head), signature) => {
                    Ok((key != ours).then(|| hex::encode(key)))
                }
                _ => Err(Code::SignatureInvalid.with("seq", head.seq)),
            };
            Ok(Tip { head, other_signer: other_signer.map_err(|it| it.with("session", session)) })
        });
        tip.await?.ok_or_else(|| self.failure("a query gave no row"))
    }
}

/// Whether `signature` is the one that `key` gives `statement`.
pub(crate) fn holds(key: &[u8], statement: &str, signature: &[u8]) -> bool {
    let (Ok(key), Ok(signature)) = (VerifyingKey::try_from(key), Signature::from_slice(signature))
    else {
        return false;
    };
    key.verify_strict(statement.as_bytes(), &signature).is_ok()
}

fn of_head(session: &SessionId, head: Head) -> String {
    format!("senota journal {session} {} {}", head.seq, hex::encode(head.hash))
}

pub(crate) fn of_pruned(sha256: &str) -> String {
    format!("senota pruned {sha256}")
}

pub(crate) fn of_export(sha256: &str) -> String {
    format!("senota export {sha256}")
}
