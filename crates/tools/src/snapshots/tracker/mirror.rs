//! A copy of the workspace's files in one growing file, so that what a command is about to destroy
//! is already safe. It is only a cache: whoever has it open keeps it if it is removed.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::PathBuf;

use tempfile::{NamedTempFile, TempPath};

use super::tree::{Copied, Survey, Tree};
use crate::checked;
use crate::snapshots::state::Extent;
use crate::snapshots::{files_in, remove};

const INDEX: &str = "index";
/// What is left free on the disk, or a tenth of a small one.
const RESERVE: u64 = 512 << 20;
/// Old versions may take this much, beyond as much as the current ones.
const STALE_BYTES: u64 = 64 << 20;
/// With less than this to copy again, the next session is better off doing that.
const WORTH_SAVING: u64 = 4 << 20;
const BYTES_A_FILE_COUNTS: u64 = 4096;

pub(super) struct Mirror {
    folder: PathBuf,
    pack: File,
    name: OsString,
    /// Removes the pack, until an index names it.
    unsaved_pack: Option<TempPath>,
    length: u64,
    /// How much has been copied since the index was saved.
    unsaved: u64,
}

impl Mirror {
    /// With `reuses`, the saved one and its tree if there is one. Otherwise an empty one.
    pub(super) fn open(folder: PathBuf, reuses: bool) -> io::Result<(Self, Tree)> {
        if let Some(saved) = reuses.then(|| Self::saved(folder.clone())).flatten() {
            return Ok(saved);
        }
        senota_config::create_private(&folder)?;
        files_in(&folder).try_for_each(|(path, _)| remove(&path))?;
        let pack = tempfile::Builder::new().prefix("pack").append(true).tempfile_in(&folder)?;
        let (pack, path) = pack.into_parts();
        let (name, unsaved_pack) = (path.file_name().unwrap_or_default().to_owned(), Some(path));
        Ok((Self { folder, pack, name, unsaved_pack, length: 0, unsaved: 0 }, Tree::new()))
    }

    fn saved(folder: PathBuf) -> Option<(Self, Tree)> {
        let (name, tree): (OsString, Tree) = checked::decode(&fs::read(folder.join(INDEX)).ok()?)?;
        let pack = File::options().read(true).append(true).open(folder.join(&name)).ok()?;
        let (length, live) = (pack.metadata().ok()?.len(), Survey::of(&tree, &folder).bytes);
        let mirror = Self { folder, pack, name, unsaved_pack: None, length, unsaved: 0 };
        (length >= live && !mirror.is_mostly_stale(live)).then_some((mirror, tree))
    }

    pub(super) fn is_mostly_stale(&self, live_bytes: u64) -> bool {
        self.length > 2 * live_bytes + STALE_BYTES
    }

    /// How much more it may take, if it is to hold at most `most` and its disk can spare that.
    pub(super) fn room(&self, most: u64) -> u64 {
        let spare = rustix::fs::fstatvfs(&self.pack).map_or(0, |disk| {
            let reserve = RESERVE.min(disk.f_blocks * disk.f_frsize / 10);
            (disk.f_bavail * disk.f_frsize).saturating_sub(reserve)
        });
        spare.min(most.saturating_sub(self.length))
    }

    pub(super) fn add(&mut self, bytes: &[u8]) -> io::Result<Extent> {
        if bytes.is_empty() {
            return Ok(Extent::default());
        }
        // Other sessions append too, so only the write itself can say where it went.
        if self.pack.write(bytes)? < bytes.len() {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.length = self.pack.stream_position()?;
        self.unsaved += BYTES_A_FILE_COUNTS.max(bytes.len() as u64);
        Ok(Extent { offset: self.length - bytes.len() as u64, length: bytes.len() })
    }

    /// A damaged mirror is not used by a later session.
    pub(super) fn read(&self, copied: Copied) -> io::Result<Vec<u8>> {
        let read = copied.extent.read(&self.pack, copied.sha256);
        read.inspect_err(|_| drop(remove(&self.folder.join(INDEX))))
    }

    /// A failure only costs the next session time.
    pub(super) fn save_if_worthwhile(&mut self, tree: &Tree) {
        if self.unsaved >= WORTH_SAVING {
            self.unsaved = 0;
            let _ = self.save(tree);
        }
    }

    fn save(&mut self, tree: &Tree) -> io::Result<()> {
        self.pack.sync_data()?;
        let mut index = NamedTempFile::new_in(&self.folder)?;
        index.write_all(&checked::encode(&(&self.name, tree)))?;
        index.persist(self.folder.join(INDEX))?;
        self.unsaved_pack.take().map_or(Ok(()), |path| Ok(path.keep().map(drop)?))
    }
}
