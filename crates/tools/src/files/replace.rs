//! Replaces a file so that a reader or a crash finds the old content or the new, never a part.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustix::fs::{Access, AtFlags, Mode, OFlags, accessat, fsync, openat, renameat, unlinkat};

use super::open::{self, Missing};

/// The whole file is held in memory several times over, to compare it and to make a diff.
pub(crate) const LARGEST_BYTES: usize = 16 << 20;

/// A file as it stands.
pub(crate) struct Existing {
    pub(crate) bytes: Vec<u8>,
    metadata: Metadata,
}

/// The file at `real`, if there is one.
pub(crate) fn read(real: &Path) -> io::Result<Option<Existing>> {
    let file = match open::file(real) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    let metadata = file.metadata()?;
    let mut bytes = Vec::new();
    if file.take(LARGEST_BYTES as u64 + 1).read_to_end(&mut bytes)? > LARGEST_BYTES {
        return Err(io::Error::other(format!(
            "it is larger than {} MiB. Call shell to change it",
            LARGEST_BYTES >> 20
        )));
    }
    Ok(Some(Existing { bytes, metadata }))
}

/// The file at `real`, provided that it holds `expected`, or that both are absent.
pub(crate) fn read_unchanged(real: &Path, expected: Option<&[u8]>) -> io::Result<Option<Existing>> {
    let existing = read(real)?;
    if existing.as_ref().map(|file| &file.bytes[..]) != expected {
        return Err(io::Error::other(
            "something else changed it after this call was checked. Call read_file, then try again",
        ));
    }
    Ok(existing)
}

/// Puts `bytes` at `real` in place of `expected`, with the same mode and owner.
pub(crate) fn replace(real: &Path, expected: Option<&[u8]>, bytes: &[u8]) -> io::Result<()> {
    let existing = read_unchanged(real, expected)?.map(|file| file.metadata);
    let (folder, name) = open::parent(real, Missing::Create)?;
    if existing.is_some() {
        // Renaming would get round a file's being read-only.
        accessat(&folder, name, Access::WRITE_OK, AtFlags::empty())?;
    }
    let temporary = format!(".senota-{:016x}.tmp", fastrand::u64(..));
    let temporary = OsStr::new(&temporary);
    let renamed = write_new(&folder, temporary, bytes, existing.as_ref()).and_then(|()| {
        // Flushing is the slow part, and an editor may have saved meanwhile.
        read_unchanged(real, expected)?;
        Ok(renameat(&folder, temporary, &folder, name)?)
    });
    if renamed.is_err() {
        let _ = unlinkat(&folder, temporary, AtFlags::empty());
    } else if let Ok(folder) = open::folder_in(&folder, ".".as_ref()) {
        // The file is in place by now, so a folder that cannot be flushed is no failure.
        let _ = fsync(folder);
    }
    renamed
}

fn write_new(
    folder: &OwnedFd,
    name: &OsStr,
    bytes: &[u8],
    like: Option<&Metadata>,
) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    // The copy of a private file must not be readable even for a moment.
    let mode = Mode::from_raw_mode(if like.is_some() { 0o600 } else { 0o666 });
    let mut file = File::from(openat(folder, name, flags, mode)?);
    file.write_all(bytes)?;
    if let Some(like) = like {
        let fresh = file.metadata()?;
        if (fresh.uid(), fresh.gid()) != (like.uid(), like.gid()) {
            fchown(&file, Some(like.uid()), Some(like.gid())).map_err(|_| {
                io::Error::other("it would lose its owner. Call shell to change it in place")
            })?;
        }
        file.set_permissions(like.permissions())?;
    }
    file.sync_all()
}
