//! A call's output or diff: spooled to a file as it arrives, then kept once under its hash.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use senota_events::{AttemptId, Digest, Result};
use sha2::{Digest as _, Sha256};

use crate::batch::Batch;
use crate::{Opened, Store, row};

/// Output up to this size goes in the database, where it costs no file and no flush of its own.
pub(crate) const INLINE_BYTES: usize = 64 * 1024;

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

/// Finished content, ready to be committed with the outcome that names it.
pub struct Blob {
    digest: Digest,
    inline: Option<Vec<u8>>,
    spool: Option<PathBuf>,
    /// Where it is kept, unless that is in the database.
    file: Option<PathBuf>,
}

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

    /// Content that is all there at once.
    pub async fn blob(&self, bytes: Vec<u8>) -> Result<Blob> {
        if bytes.len() <= INLINE_BYTES {
            return Ok(Blob::inline(bytes));
        }
        let mut spool = self.spool(&AttemptId::generate());
        spool.write(&bytes)?;
        spool.finish().await
    }

    pub(crate) fn blob_folder(&self) -> PathBuf {
        self.folder().join("artifacts")
    }

    pub(crate) fn index_folder(&self) -> PathBuf {
        self.folder().join("indexes")
    }

    pub(crate) fn spool_folder(&self) -> PathBuf {
        self.folder().join("spool")
    }
}

/// The length and hash of `bytes`.
pub fn digest(bytes: &[u8]) -> Digest {
    Digest { bytes: bytes.len() as u64, sha256: hex::encode(Sha256::digest(bytes)) }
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
    pub async fn finish(self) -> Result<Blob> {
        let spool = self.path();
        let Self { store, file, hasher, bytes, inline, .. } = self;
        let sha256 = hex::encode(hasher.finalize());
        let has_spool = file.is_some();
        if let (Some(file), None) = (file, &inline) {
            let (from, folder, name) = (spool.clone(), store.blob_folder(), sha256.clone());
            let published = store.off_thread(move || publish(&file, &from, &folder, &name)).await;
            published.inspect_err(|_| drop(fs::remove_file(&spool)))?;
        }
        let file = inline.is_none().then(|| store.blob_folder().join(&sha256));
        Ok(Blob {
            digest: Digest { bytes, sha256 },
            inline,
            spool: has_spool.then_some(spool),
            file,
        })
    }

    fn path(&self) -> PathBuf {
        self.store.spool_folder().join(self.call.as_str())
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = if let Some(file) = &mut self.file {
            file
        } else {
            fs::create_dir_all(self.store.spool_folder())?;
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

impl Default for Blob {
    fn default() -> Self {
        Self::inline(Vec::new())
    }
}

impl Blob {
    fn inline(bytes: Vec<u8>) -> Self {
        Self { digest: digest(&bytes), inline: Some(bytes), spool: None, file: None }
    }

    /// Its length and hash.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// The content, if it is large enough to be worth an index.
    pub fn open_to_index(&self, store: &Store) -> Option<Opened> {
        let file = File::open(self.file.as_ref()?).ok()?;
        Some(Opened::of_file(store, file, &self.digest.sha256))
    }

    /// Content that was pruned comes back when a call gives it again.
    pub(crate) fn insert(&self, batch: &mut Batch) {
        batch
            .add(
                "INSERT INTO contents (sha256, bytes, used_at, content) VALUES (?, ?, ?, ?)
                 ON CONFLICT DO UPDATE SET bytes = excluded.bytes, used_at = excluded.used_at,
                                           content = excluded.content, tombstone = NULL",
            )
            .bind(&self.digest.sha256)
            .bind(self.digest.bytes.cast_signed())
            .bind(row::now())
            .bind(self.inline.as_deref());
    }

    /// Called once it is committed. A spool left behind wastes space and nothing else.
    pub(crate) fn forget_spool(self) {
        let Some(spool) = self.spool else { return };
        // An earlier file of this content may have been pruned meanwhile, or damaged long ago.
        if let Some(file) = self.file {
            let _ = fs::rename(&spool, file);
        }
        let _ = fs::remove_file(spool);
    }
}
