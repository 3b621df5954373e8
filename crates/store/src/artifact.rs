//! Reading artifacts. Each read checks the event against its chain, and the content against that.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::PathBuf;

use senota_api::{Approval, Artifact};
use senota_events::{
    ArtifactUri, Body, CallResult, Code, Digest, Event, Receipt, Result, SessionId,
};
use sha2::{Digest as _, Sha256};
use sqlx::Row;

use crate::blob::INLINE_BYTES;
use crate::row::{self, Columns};
use crate::{Store, digest, seal};

/// An output or a diff, to read.
pub struct Opened {
    /// Its bytes.
    pub content: Box<dyn Content>,
    /// Where an index of them may be kept, if they are many.
    pub index: Option<PathBuf>,
}

/// Bytes that can be read from any place.
pub trait Content: BufRead + Seek + Send {}

impl<T: BufRead + Seek + Send> Content for T {}

impl Opened {
    pub(crate) fn of_file(store: &Store, file: File, sha256: &str) -> Self {
        let content = Box::new(BufReader::with_capacity(INLINE_BYTES, file));
        Self { content, index: Some(store.index_folder().join(sha256)) }
    }
}

/// Content that has been checked.
pub(crate) struct Checked {
    pub bytes: u64,
    /// `None` if it was pruned.
    pub opened: Option<Opened>,
}

impl Store {
    /// Reads a call's output. With `session`, only one of that session's is found.
    pub async fn open_artifact(
        &self,
        uri: &ArtifactUri,
        session: Option<&SessionId>,
    ) -> Result<Opened> {
        let (session, seq, _) = self.locate(uri, session).await?;
        let events = self.read_chain(&session, self.head(&session, seq - 1).await?, 1).await?;
        let sha256 = outcome(&events, uri)?.1.output_sha256.as_ref();
        let sha256 = sha256.ok_or_else(|| Code::ArtifactNotFound.with("uri", uri))?;
        self.content(uri, sha256).await?.opened.ok_or_else(|| Code::ArtifactPruned.with("uri", uri))
    }

    /// All that is known of a call but its raw output, which is checked too.
    pub async fn describe_artifact(
        &self,
        uri: &ArtifactUri,
        session: Option<&SessionId>,
    ) -> Result<Artifact> {
        let (session, seq, replied) = self.locate(uri, session).await?;
        let head = self.head(&session, replied.saturating_sub(1)).await?;
        let events = self.read_chain(&session, head, row::seq(seq) - head.seq).await?;
        let (event, result) = outcome(&events, uri)?;
        let mut calls = events.iter().rev().flat_map(|event| event.body.calls());
        let call = calls.find(|call| call.id == uri.0);
        let call = call.ok_or_else(|| Code::ArtifactAltered.with("uri", uri))?;

        let (mut receipt, mut diff, mut pruned) = (result.receipt.clone(), None, false);
        if let Some(sha256) = &result.output_sha256 {
            let Checked { bytes, opened } = self.content(uri, sha256).await?;
            pruned = opened.is_none();
            // Format 3 and earlier recorded only the output's hash.
            receipt.get_or_insert_with(|| Receipt {
                input: digest(call.arguments.to_string().as_bytes()),
                output: Digest { bytes, sha256: sha256.clone() },
                diff: None,
                dropped_bytes: 0,
            });
        }
        if let Some(sha256) = result.diff_sha256() {
            let opened = self.content(uri, sha256).await?.opened;
            let text = opened.map(|opened| io::read_to_string(opened.content)).transpose();
            diff = text.map_err(|cause| self.failure(cause))?;
            pruned |= diff.is_none();
        }
        let CallResult { outcome, summary, evidence, changes, outside_undo, confinement, .. } =
            result.clone();
        Ok(Artifact {
            uri: uri.clone(),
            session,
            seq,
            at: event.at,
            tool: call.tool.clone(),
            input: call.arguments.clone(),
            approval: approval(&events, uri),
            outcome,
            summary,
            evidence,
            changes,
            diff,
            outside_undo,
            confinement,
            receipt,
            pruned,
        })
    }

    /// A call's session, and the events of its outcome and of the reply that made it.
    async fn locate(
        &self,
        uri: &ArtifactUri,
        session: Option<&SessionId>,
    ) -> Result<(SessionId, u64, u64)> {
        let query = sqlx::query(
            "SELECT session, max(seq, 1), coalesce((SELECT seq FROM events e WHERE e.session = a.session
                 AND e.seq < a.seq AND kind = 'model_replied' ORDER BY seq DESC LIMIT 1), 1)
             FROM artifacts a WHERE id = $1 AND session = coalesce($2, session)
             ORDER BY rowid LIMIT 1",
        );
        let query = query.bind(uri.0.as_str()).bind(session.map(SessionId::as_str));
        let found =
            self.one(query, |row| Ok((row.named("session")?, row.try_get(1)?, row.try_get(2)?)));
        found.await?.ok_or_else(|| Code::ArtifactNotFound.with("uri", uri))
    }

    /// The content with this hash, which a part of `uri` has.
    pub(crate) async fn content(&self, uri: &ArtifactUri, sha256: &str) -> Result<Checked> {
        self.check(sha256).await.map_err(|fault| fault.with("uri", uri))
    }

    pub(crate) async fn check(&self, sha256: &str) -> Result<Checked> {
        type Stored = (i64, Option<Vec<u8>>, Option<Vec<u8>>);
        let query = sqlx::query("SELECT bytes, tombstone, content FROM contents WHERE sha256 = $1");
        let stored: Option<Stored> = self.one(query.bind(sha256), row::tuple).await?;
        let (bytes, tombstone, inline) = stored.ok_or(Code::ArtifactMissing)?;
        let bytes = bytes.cast_unsigned();
        let (found, opened) = match (tombstone, inline) {
            (Some(tombstone), _) => {
                let is_ours =
                    seal::holds(&self.signer()?.key(), &seal::of_pruned(sha256), &tombstone);
                let pruned = Checked { bytes, opened: None };
                return is_ours.then_some(pruned).ok_or(Code::ArtifactMissing.into());
            }
            (None, Some(inline)) => {
                (digest(&inline), Opened { content: Box::new(Cursor::new(inline)), index: None })
            }
            (None, None) => {
                let mut file = match File::open(self.blob_folder().join(sha256)) {
                    Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                        return Err(Code::ArtifactMissing.into());
                    }
                    file => file.map_err(|cause| self.failure(cause))?,
                };
                let hashed = self.off_thread(move || {
                    let found = digest_stream(&file, |_| Ok(()))?;
                    file.rewind().map(|()| (found, file))
                });
                let (found, file) = hashed.await?;
                (found, Opened::of_file(self, file, sha256))
            }
        };
        if found.sha256 != sha256 || found.bytes != bytes {
            return Err(Code::ArtifactAltered.into());
        }
        Ok(Checked { bytes, opened: Some(opened) })
    }
}

/// Hashes all of `source`, showing `each` the bytes on the way.
pub(crate) fn digest_stream(
    mut source: impl Read,
    mut each: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<Digest> {
    let (mut hasher, mut bytes, mut buffer) = (Sha256::new(), 0, vec![0; INLINE_BYTES]);
    while let length @ 1.. = source.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
        each(&buffer[..length])?;
        bytes += length as u64;
    }
    Ok(Digest { bytes, sha256: hex::encode(hasher.finalize()) })
}

fn outcome<'a>(events: &'a [Event], uri: &ArtifactUri) -> Result<(&'a Event, &'a CallResult)> {
    match events.last().map(|event| (event, &event.body)) {
        Some((event, Body::CallFinished(result))) if result.call == uri.0 => Ok((event, result)),
        _ => Err(Code::ArtifactAltered.with("uri", uri)),
    }
}

fn approval(events: &[Event], uri: &ArtifactUri) -> Option<Approval> {
    let (mut crossings, mut approval) = (&Vec::new(), None);
    for event in events {
        match &event.body {
            Body::ApprovalRequested(asked) if asked.call == uri.0 => crossings = &asked.crossings,
            Body::ApprovalDecided { call, decision, by, client } if *call == uri.0 => {
                let (decision, by, client) = (decision.clone(), by.clone(), client.clone());
                approval = Some(Approval { crossings: crossings.clone(), decision, by, client });
            }
            _ => {}
        }
    }
    approval
}
