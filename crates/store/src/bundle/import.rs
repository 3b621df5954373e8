//! Adds an exported session. Its history is kept, and nothing that it was allowed comes with it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use senota_events::{AttemptId, Body, Code, Result, Setup};

use super::Bundle;
use crate::artifact::digest_stream;
use crate::audit::Link;
use crate::batch::Batch;
use crate::blob::INLINE_BYTES;
use crate::chain::{Head, hash_payload};
use crate::journal::insert_event;
use crate::lease::Lease;
use crate::projection::{self, Place};
use crate::store::begin;
use crate::{Blob, Draft, Durability, Store, row, seal};

impl Store {
    /// Stores all of `bundle` or none. The session goes on as `setup` says, under its own title.
    pub async fn import(&self, bundle: Bundle, mut setup: Setup) -> Result<()> {
        let Bundle { file, key, audit, links, contents } = bundle;
        let (session, signer) = (&audit.session, self.signer()?);
        let _lease = Lease::take(self, session).await?;
        if self.head(session, u64::MAX).await?.seq > 0 {
            return Err(Code::SessionExists.with("session", session));
        }
        let (mut batches, mut blobs) = (Vec::new(), Vec::new());
        for Link { seq, at, kind, hash, payload } in links {
            let altered = || Code::EventAltered.with("session", session).with("seq", seq);
            let payload = String::from_utf8(payload).map_err(|_| altered())?;
            let body: Body = serde_json::from_str(&payload).map_err(|_| altered())?;
            if <&str>::from(&body) != kind || !has_sound_ids(&body) {
                return Err(altered());
            }
            setup.title = title_after(&body, setup.title);
            let head = Head { seq, hash: hash.try_into().map_err(|_| altered())? };
            let mut batch = Batch::new(Durability::Flushed);
            insert_event(&mut batch, session, head, at, &kind, &hash_payload(&payload), &payload);
            projection::artifacts(&mut batch, Place { session, seq, at }, &body);
            batches.push(batch);
        }
        for (sha256, (bytes, start)) in contents {
            let mut batch = Batch::new(Durability::Flushed);
            if let Some(start) = start {
                let blob = self.copy_in(&file, start, bytes).await?;
                if blob.digest().sha256 != sha256 {
                    let cause = "it changed while it was read";
                    return Err(Code::ExportDamaged.with("offset", start).with("cause", cause));
                }
                blob.insert(&mut batch);
                blobs.extend(Some(blob).filter(|_| bytes > INLINE_BYTES as u64));
            } else {
                batch
                    .add("INSERT OR IGNORE INTO contents (sha256, bytes, used_at, tombstone) VALUES (?, ?, ?, ?)")
                    .bind(&sha256)
                    .bind(bytes.cast_signed())
                    .bind(row::now())
                    .bind(signer.sign(&seal::of_pruned(&sha256)));
            }
            batches.push(batch);
        }
        let previous = Some(key).filter(|key| *key != hex::encode(signer.key()));
        let notice = previous.is_some().then_some(Body::SignerChanged { previous });
        let draft: Draft = [Body::SessionImported(setup)].into_iter().chain(notice).collect();
        let mut batch = Batch::new(Durability::Flushed);
        draft.write(&mut batch, session, audit.head, signer);
        batches.push(batch);

        let mut database = self.database().await;
        let stored = async {
            let mut transaction = begin(&mut database, Durability::Flushed).await?;
            for batch in batches {
                batch.run_within(&mut transaction).await?;
            }
            transaction.commit().await
        };
        stored.await.map_err(|cause| self.failure(cause))?;
        blobs.into_iter().for_each(Blob::forget_spool);
        Ok(())
    }

    async fn copy_in(&self, mut file: &File, start: u64, bytes: u64) -> Result<Blob> {
        let source = file.seek(SeekFrom::Start(start)).and_then(|_| file.try_clone());
        let mut source = source.map_err(|cause| self.failure(cause))?.take(bytes);
        if bytes <= INLINE_BYTES as u64 {
            let mut content = Vec::new();
            source.read_to_end(&mut content).map_err(|cause| self.failure(cause))?;
            return self.blob(content).await;
        }
        let mut spool = self.spool(&AttemptId::generate());
        let copied = self.off_thread(move || {
            digest_stream(source, |bytes| spool.write(bytes).map_err(io::Error::other))
                .map(|_| spool)
        });
        copied.await?.finish().await
    }
}

/// These become the names of files.
fn has_sound_ids(body: &Body) -> bool {
    let is_sound = |id: &AttemptId| AttemptId::parse(id.as_str()).is_some();
    match body {
        Body::WorkspaceReverted(reversal) => is_sound(&reversal.snapshot),
        body => body.calls().iter().all(|call| is_sound(&call.id)),
    }
}

fn title_after(body: &Body, title: Option<String>) -> Option<String> {
    match body {
        Body::SessionStarted(Setup { title: Some(given), .. })
        | Body::SessionChanged { title: Some(given), .. } => Some(projection::title_of(given)),
        Body::UserMessage(said) => title.or_else(|| Some(projection::title_of(&said.text))),
        _ => title,
    }
}
