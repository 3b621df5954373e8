//! A call's full output: spooled to a file as it arrives, then kept under its hash.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Seek, Write};
use std::path::{Path, PathBuf};

use senota_events::{ArtifactUri, AttemptId, Code, Result, SessionId};
use sha2::{Digest, Sha256};

use crate::batch::Batch;
use crate::{Store, row};

/// Output up to this size goes in the database, where it costs no file and no flush of its own.
const INLINE_BYTES: usize = 64 * 1024;

/// The output of a running call. What it was given survives Senota's death.
pub struct Spool {
    store: Store,
    call: AttemptId,
    /// Created by the first write.
    file: Option<File>,
    hasher: Sha256,
    bytes: u64,
    /// All of the output, while it is small.
    inline: Option<Vec<u8>>,
}

/// A call's finished output, ready to be committed with its outcome.
pub struct Artifact {
    call: AttemptId,
    sha256: String,
    bytes: u64,
    inline: Option<Vec<u8>>,
    spool: Option<PathBuf>,
    /// Where it is kept, unless that is in the database.
    blob: Option<PathBuf>,
}

/// An artifact's output, to read.
pub struct Opened {
    /// Its bytes.
    pub content: Box<dyn Content>,
    /// Where an index of them may be kept, if they are many.
    pub index: Option<PathBuf>,
}

/// Bytes that can be read from any place.
pub trait Content: BufRead + Seek + Send {}

impl<T: BufRead + Seek + Send> Content for T {}

impl Store {
    /// A place for the output of a call that is about to run.
    pub fn spool(&self, call: &AttemptId) -> Spool {
        Spool {
            store: self.clone(),
            call: call.clone(),
            file: None,
            hasher: Sha256::new(),
            bytes: 0,
            inline: Some(Vec::new()),
        }
    }

    /// The spool of a call that was running when Senota died. `seen` is shown what it holds.
    pub fn recover_spool(&self, call: &AttemptId, mut seen: impl FnMut(&[u8])) -> Result<Spool> {
        let mut spool = self.spool(call);
        let mut replay = || {
            let mut reader = match File::options().read(true).append(true).open(spool.path()) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
                opened => BufReader::with_capacity(INLINE_BYTES, opened?),
            };
            while let bytes @ [_, ..] = reader.fill_buf()? {
                seen(bytes);
                spool.count(bytes);
                let length = bytes.len();
                reader.consume(length);
            }
            spool.file = Some(reader.into_inner());
            io::Result::Ok(())
        };
        replay().map_err(|cause| self.failure(cause))?;
        Ok(spool)
    }

    /// Reads an artifact. With `session`, only one of that session's is found.
    pub async fn open_artifact(
        &self,
        uri: &ArtifactUri,
        session: Option<&SessionId>,
    ) -> Result<Opened> {
        let query = sqlx::query(
            "SELECT sha256, content FROM artifacts WHERE id = $1 AND (session = coalesce($2, session)
                 OR EXISTS (SELECT 1 FROM shared_artifacts WHERE artifact = $1 AND session = $2))",
        );
        let query = query.bind(uri.0.as_str()).bind(session.map(SessionId::as_str));
        let row: Option<(String, Option<Vec<u8>>)> = self.one(query, row::tuple).await?;
        match row.ok_or_else(|| Code::ArtifactNotFound.with("uri", uri))? {
            (_, Some(content)) => {
                Ok(Opened { content: Box::new(Cursor::new(content)), index: None })
            }
            (sha256, None) => {
                let index = Some(self.folder().join("indexes").join(&sha256));
                let file = File::open(self.blob_folder().join(sha256));
                let file = file.map_err(|cause| self.failure(cause))?;
                Ok(Opened {
                    content: Box::new(BufReader::with_capacity(INLINE_BYTES, file)),
                    index,
                })
            }
        }
    }

    pub(crate) fn blob_folder(&self) -> PathBuf {
        self.folder().join("artifacts")
    }
}

impl Spool {
    /// Adds to the output. A failure empties the spool, so that a full disk has room again for
    /// the call's outcome.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        if let Err(cause) = self.append(bytes) {
            let _ = fs::remove_file(self.path());
            *self = self.store.spool(&self.call);
            return Err(self.store.failure(cause));
        }
        self.count(bytes);
        Ok(())
    }

    /// Ends the output. Large output is on disk under its hash when this returns.
    pub async fn finish(self) -> Result<Artifact> {
        let spool = self.path();
        let Self { store, call, file, hasher, bytes, inline } = self;
        let sha256 = hex::encode(hasher.finalize());
        let has_spool = file.is_some();
        if let (Some(file), None) = (file, &inline) {
            let (from, folder, name) = (spool.clone(), store.blob_folder(), sha256.clone());
            tokio::task::spawn_blocking(move || publish(&file, &from, &folder, &name))
                .await
                .map_err(|cause| store.failure(cause))?
                .map_err(|cause| store.failure(cause))?;
        }
        let blob = inline.is_none().then(|| store.blob_folder().join(&sha256));
        Ok(Artifact { call, sha256, bytes, inline, spool: has_spool.then_some(spool), blob })
    }

    fn path(&self) -> PathBuf {
        self.store.folder().join("spool").join(self.call.as_str())
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = if let Some(file) = &mut self.file {
            file
        } else {
            fs::create_dir_all(self.store.folder().join("spool"))?;
            self.file.insert(File::create_new(self.path())?)
        };
        file.write_all(bytes)
    }

    fn count(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.bytes += bytes.len() as u64;
        self.inline.take_if(|inline| inline.len() + bytes.len() > INLINE_BYTES);
        if let Some(inline) = &mut self.inline {
            inline.extend_from_slice(bytes);
        }
    }
}

/// Links rather than renames, so that a crash before the commit still finds the spool.
fn publish(file: &File, spool: &Path, folder: &Path, name: &str) -> io::Result<()> {
    file.sync_all()?;
    fs::create_dir_all(folder)?;
    let blob = folder.join(name);
    if !blob.try_exists()? && fs::hard_link(spool, &blob).is_err() {
        // Some file systems have no links.
        fs::rename(spool, &blob)?;
    }
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok(())
}

impl Artifact {
    /// Its address.
    pub fn uri(&self) -> ArtifactUri {
        ArtifactUri(self.call.clone())
    }

    /// The SHA-256 of the output, in hexadecimal.
    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    pub(crate) fn insert(&self, batch: &mut Batch, session: &SessionId) {
        batch
            .add("INSERT INTO artifacts (id, session, sha256, bytes, content) VALUES (?, ?, ?, ?, ?)")
            .bind(self.call.as_str())
            .bind(session.as_str())
            .bind(&self.sha256)
            .bind(self.bytes.cast_signed())
            .bind(self.inline.as_deref());
    }

    /// Called once the artifact is committed. A spool left behind wastes space and nothing else.
    pub(crate) fn forget_spool(self) {
        if let Some(spool) = self.spool {
            // Erasing a session that had the same output may have removed the file meanwhile.
            if let Some(blob) = self.blob {
                let _ = fs::hard_link(&spool, blob);
            }
            let _ = fs::remove_file(spool);
        }
    }
}
