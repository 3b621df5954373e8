//! One call's snapshot: the content that it replaced, then a list of its changes, then that list's
//! length and the format's mark.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::state::Extent;
use super::{Snapshots, State};
use crate::checked;

const MARK: [u8; 8] = *b"senota\0\x01";

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    path: OsString,
    pub before: State,
    pub after: State,
    /// Of what was there before.
    pub content: Extent,
}

impl Entry {
    pub(super) fn path(&self) -> &Path {
        self.path.as_ref()
    }
}

pub(super) struct Record {
    /// Opened anew for each read, since a turn may have more records than a process may keep open.
    pub path: Arc<Path>,
    pub entries: Vec<Entry>,
}

impl Record {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let damaged = || io::Error::new(io::ErrorKind::InvalidData, "it is damaged");
        let mut end = [[0; 8]; 2];
        let list_end = file.metadata()?.len().checked_sub(16).ok_or_else(damaged)?;
        file.read_exact_at(end.as_flattened_mut(), list_end)?;
        let length =
            Some(u64::from_le_bytes(end[0])).filter(|it| end[1] == MARK && *it <= list_end);
        let length = length.ok_or_else(damaged)?;
        let mut list = vec![0; usize::try_from(length).map_err(|_| damaged())?];
        file.read_exact_at(&mut list, list_end - length)?;
        Ok(Self { path: path.into(), entries: checked::decode(&list).ok_or_else(damaged)? })
    }
}

pub(super) struct Writer {
    file: BufWriter<NamedTempFile>,
    entries: Vec<Entry>,
    written: u64,
}

impl Writer {
    pub(super) fn new(snapshots: &Snapshots) -> io::Result<Self> {
        let folder = snapshots.finished_folder();
        senota_config::create_private(&folder)?;
        let file = BufWriter::new(NamedTempFile::new_in(folder)?);
        Ok(Self { file, entries: Vec::new(), written: 0 })
    }

    pub(super) fn add(
        &mut self,
        path: &Path,
        before: State,
        after: State,
        old: &[u8],
    ) -> io::Result<()> {
        self.file.write_all(old)?;
        let content = Extent { offset: self.written, length: old.len() };
        self.written += old.len() as u64;
        self.entries.push(Entry { path: path.into(), before, after, content });
        Ok(())
    }

    /// The whole record, which is removed unless it is given a name.
    pub(super) fn finish(mut self) -> io::Result<NamedTempFile> {
        let list = checked::encode(&self.entries);
        self.file.write_all(&[&list[..], &(list.len() as u64).to_le_bytes(), &MARK].concat())?;
        self.file.into_inner().map_err(io::IntoInnerError::into_error)
    }
}
