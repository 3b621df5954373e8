//! Writes a session to a file, once it has been found sound.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use senota_events::{Digest, Result, SessionId};
use sha2::{Digest as _, Sha256};

use super::{FORMAT, Line};
use crate::artifact::Checked;
use crate::audit::Link;
use crate::{Store, seal};

struct Hashed {
    file: BufWriter<File>,
    hasher: Sha256,
}

impl Write for Hashed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.file.write(bytes)?;
        self.hasher.update(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Store {
    /// A session's events and artifacts under a signature, in a file that has no name.
    pub async fn export(&self, session: &SessionId) -> Result<File> {
        let _still = self.hold_off_pruning().await?;
        let (audit, _) = self.audit(session.clone(), &mut HashMap::new()).await?;
        let (signer, file) = (self.signer()?, BufWriter::new(self.scratch_file()?));
        let mut out = Hashed { file, hasher: Sha256::new() };
        let put = |out: &mut Hashed, line: Line| {
            out.write_all(line.text().as_bytes()).map_err(|cause| self.failure(cause))
        };

        let key = hex::encode(signer.key());
        put(&mut out, Line::SenotaExport { format: FORMAT, session: session.clone(), key })?;
        let each = |Link { seq, at, kind, hash, payload }, _: &[u8]| {
            let payload = serde_json::from_slice(&payload).map_err(|cause| self.failure(cause))?;
            put(
                &mut out,
                Line::Event { seq, at, kind: kind.into(), hash: hex::encode(hash), payload },
            )
        };
        self.each_link(session, audit.head.seq, each).await?;

        let mut written = HashSet::new();
        for named in &audit.artifacts {
            for sha256 in named.hashes() {
                if !written.insert(sha256) {
                    continue;
                }
                let Checked { bytes, opened } = self.content(&named.uri, sha256).await?;
                let digest = Digest { bytes, sha256: sha256.clone() };
                let Some(mut opened) = opened else {
                    put(&mut out, Line::Pruned(digest))?;
                    continue;
                };
                put(&mut out, Line::Content(digest))?;
                let copied = self.off_thread(move || {
                    io::copy(&mut opened.content, &mut out)?;
                    out.write_all(b"\n").map(|()| out)
                });
                out = copied.await?;
            }
        }
        let statement = seal::of_export(&hex::encode(out.hasher.clone().finalize()));
        put(&mut out, Line::End { signature: hex::encode(signer.sign(&statement)) })?;
        let mut file = out.file.into_inner().map_err(|cause| self.failure(cause.error()))?;
        file.rewind().map(|()| file).map_err(|cause| self.failure(cause))
    }

    /// A file on the store's disk that is gone once it is closed.
    pub fn scratch_file(&self) -> Result<File> {
        tempfile::tempfile_in(self.folder()).map_err(|cause| self.failure(cause))
    }
}
