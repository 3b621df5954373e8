//! Reads and checks an exported file. It needs no data folder.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use senota_api::Verification;
use senota_events::{AttemptId, Code, Digest, Error, Result, SessionId};
use sha2::{Digest as _, Sha256};

use super::{FORMAT, Line};
use crate::artifact::digest_stream;
use crate::audit::{Audit, Link};
use crate::seal;

/// Several times the largest event, which is a message with pictures.
const LONGEST_LINE: u64 = 64 << 20;
const LONGEST_FIRST_LINE: u64 = 1024;

/// An exported file that has been found sound.
pub struct Bundle {
    pub(super) file: File,
    pub(super) key: String,
    pub(super) audit: Audit,
    /// Empty unless they were asked for.
    pub(super) links: Vec<Link>,
    /// By hash: its length, and its place in the file unless it was pruned.
    pub(super) contents: HashMap<String, (u64, Option<u64>)>,
}

/// Checks an exported file, and that `signer` signed it if one is given. It blocks.
pub fn verify_file(path: &Path, signer: Option<&str>) -> Verification {
    let mut sum = Verification::default();
    match Bundle::read(path, false) {
        Ok(Bundle { key, audit, .. })
            if signer.is_some_and(|it| !it.eq_ignore_ascii_case(&key)) =>
        {
            let error = Code::SignerUnexpected.with("session", audit.session).with("found", key);
            sum.faults.push(error.with("key", signer.unwrap_or_default()));
        }
        Ok(Bundle { key, audit, contents, .. }) => {
            let is_pruned = |sha256: &String| contents[sha256].1.is_none();
            let pruned = audit.artifacts.iter().filter(|named| named.hashes().any(is_pruned));
            audit.add_to(&mut sum, pruned.count() as u64);
            sum.key = key;
        }
        Err(fault) => sum.faults.push(fault),
    }
    sum
}

impl Bundle {
    /// Reads a file for importing. It blocks.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path, true)
    }

    /// Its session.
    pub fn session(&self) -> &SessionId {
        &self.audit.session
    }

    fn read(path: &Path, keeps_events: bool) -> Result<Self> {
        let not_ours = || Code::NotAnExport.with("path", path.display());
        // Opening a pipe would wait for a writer.
        if !path.metadata().map_err(|cause| unreadable(path, &cause))?.is_file() {
            return Err(not_ours());
        }
        let open = || File::open(path).and_then(|file| Ok((file.try_clone()?, file)));
        let (file, source) = open().map_err(|cause| unreadable(path, &cause))?;
        let (source, hasher) = (BufReader::new(source), Sha256::new());
        let mut reader = Reader { path, source, hasher, line: Vec::new(), start: 0, end: 0 };
        reader.next_line(LONGEST_FIRST_LINE)?;
        let Ok(Line::SenotaExport { format: FORMAT, session, key }) =
            serde_json::from_slice(&reader.line)
        else {
            return Err(not_ours());
        };
        let audit = Audit::new(SessionId::parse(session.as_str()).ok_or_else(not_ours)?);
        let mut bundle = Self { file, key, audit, links: Vec::new(), contents: HashMap::new() };
        let read = bundle.read_rest(&mut reader, keeps_events);
        // A fault in an event comes before whatever else it leads to.
        bundle.audit.verdict().and(read).map(|()| bundle)
    }

    fn read_rest(&mut self, reader: &mut Reader, keeps_events: bool) -> Result<()> {
        loop {
            let before = reader.hasher.clone();
            reader.next_line(LONGEST_LINE)?;
            if !reader.line.ends_with(b"\n") {
                let cause = format!("it ends unsigned after event {}", self.audit.head.seq);
                return Err(reader.damaged(cause));
            }
            match serde_json::from_slice(&reader.line) {
                Ok(Line::Event { seq, at, kind, hash, payload }) => {
                    let (hash, payload) =
                        (hex::decode(hash).unwrap_or_default(), payload.get().into());
                    let link = Link { seq, at, kind: kind.into(), hash, payload };
                    self.audit.take(&link);
                    self.links.extend(keeps_events.then_some(link));
                }
                Ok(Line::Content(digest)) => {
                    let start = reader.end;
                    if reader.content(digest.bytes)? != digest {
                        return Err(self
                            .altered(&digest)
                            .unwrap_or(reader.damaged("a wrong hash")));
                    }
                    self.contents.insert(digest.sha256, (digest.bytes, Some(start)));
                }
                Ok(Line::Pruned(Digest { bytes, sha256 })) => {
                    self.contents.insert(sha256, (bytes, None));
                }
                Ok(Line::End { signature }) => return self.finish(reader, before, &signature),
                Err(_) if reader.line.starts_with(br#"{"event":"#) => self.audit.reject(),
                _ => return Err(reader.damaged("a line that does not belong")),
            }
        }
    }

    fn finish(&self, reader: &mut Reader, signed: Sha256, signature: &str) -> Result<()> {
        let is_name =
            |hash: &String| hash.len() == 64 && hash.bytes().all(|it| it.is_ascii_hexdigit());
        for named in &self.audit.artifacts {
            if !named.hashes().all(|sha256| is_name(sha256) && self.contents.contains_key(sha256)) {
                return Err(Code::ArtifactMissing.with("uri", &named.uri));
            }
            // Ids and hashes become the names of files.
            AttemptId::parse(named.uri.0.as_str()).ok_or_else(|| reader.damaged("a wrong id"))?;
        }
        let [key, signature] = [&self.key, signature].map(|it| hex::decode(it).unwrap_or_default());
        // The last line is not under its own signature, so it must have its one spelling.
        let is_exact =
            reader.line == Line::End { signature: hex::encode(&signature) }.text().as_bytes();
        let statement = seal::of_export(&hex::encode(signed.finalize()));
        if !is_exact || !seal::holds(&key, &statement, &signature) {
            return Err(reader.damaged("the signature does not match the file"));
        }
        reader.next_line(1)?;
        if !reader.line.is_empty() {
            return Err(reader.damaged("something follows the signature"));
        }
        Ok(())
    }

    fn altered(&self, digest: &Digest) -> Option<Error> {
        let mut artifacts = self.audit.artifacts.iter();
        let named = artifacts.find(|named| named.hashes().any(|hash| *hash == digest.sha256))?;
        Some(Code::ArtifactAltered.with("uri", &named.uri))
    }
}

/// Hashes all that it reads.
struct Reader<'a> {
    path: &'a Path,
    source: BufReader<File>,
    hasher: Sha256,
    line: Vec<u8>,
    /// Where that line starts.
    start: u64,
    /// How much has been read.
    end: u64,
}

impl Reader<'_> {
    fn next_line(&mut self, most: u64) -> Result<()> {
        self.line.clear();
        let read = self.source.by_ref().take(most).read_until(b'\n', &mut self.line);
        let length = read.map_err(|cause| unreadable(self.path, &cause))?;
        self.hasher.update(&self.line);
        (self.start, self.end) = (self.end, self.end + length as u64);
        Ok(())
    }

    fn content(&mut self, bytes: u64) -> Result<Digest> {
        let found = digest_stream(self.source.by_ref().take(bytes), |bytes| {
            self.hasher.update(bytes);
            Ok(())
        });
        let found = found.map_err(|cause| unreadable(self.path, &cause))?;
        self.end += found.bytes;
        self.next_line(1).map(|()| found)
    }

    fn damaged(&self, cause: impl Display) -> Error {
        Code::ExportDamaged.with("offset", self.start).with("cause", cause)
    }
}

fn unreadable(path: &Path, cause: &io::Error) -> Error {
    Code::InputUnreadable.with("path", path.display()).with("cause", cause)
}
