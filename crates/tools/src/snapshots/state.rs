//! What is at one path.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Stat, readlinkat, statat};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::files::open;

/// A whole file is held in memory several times over, to compare it and to make a diff.
pub(crate) const LARGEST_BYTES: usize = 16 << 20;

pub(super) type Hash = [u8; 32];

/// Records store it by position, so add cases only at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum State {
    Absent,
    Folder {
        mode: u32,
    },
    File {
        mode: u32,
        sha256: Hash,
    },
    /// Its content is its target.
    Link {
        sha256: Hash,
    },
    /// Too large, ignored, unreadable or special, so that it cannot be put back.
    Unkept {
        is_folder: bool,
    },
}

impl State {
    /// Of something with this `st_mode`, and this content if that could be read.
    pub(super) fn of(mode: u32, content: Option<Hash>) -> Self {
        match (kind(mode), content) {
            (FileType::Directory, _) => Self::Folder { mode: mode & 0o7777 },
            (FileType::RegularFile, Some(sha256)) => Self::File { mode: mode & 0o7777, sha256 },
            (FileType::Symlink, Some(sha256)) => Self::Link { sha256 },
            _ => Self::Unkept { is_folder: false },
        }
    }

    pub(crate) fn is_folder(self) -> bool {
        matches!(self, Self::Folder { .. } | Self::Unkept { is_folder: true })
    }

    pub(crate) fn is_kept(self) -> bool {
        !matches!(self, Self::Unkept { .. })
    }

    pub(crate) fn sha256(self) -> Option<Hash> {
        match self {
            Self::File { sha256, .. } | Self::Link { sha256 } => Some(sha256),
            _ => None,
        }
    }

    /// Whether the two differ in nothing but their modes.
    pub(super) fn is_like(self, other: Self) -> bool {
        self.with_mode_of(other) == other
    }

    pub(super) fn with_mode_of(self, other: Self) -> Self {
        match (self, other) {
            (Self::Folder { .. }, Self::Folder { .. }) => other,
            (Self::File { sha256, .. }, Self::File { mode, .. }) => Self::File { mode, sha256 },
            _ => self,
        }
    }
}

/// What is at `real` now, and its content. No link is followed.
pub(super) fn look(real: &Path) -> io::Result<(State, Vec<u8>)> {
    let found = open::parent(real).and_then(|(folder, name)| {
        let stat = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok((mode(&stat), content(folder, name, &stat, LARGEST_BYTES as u64)))
    });
    match found {
        Ok((mode, bytes)) => {
            Ok((State::of(mode, bytes.as_deref().map(hash)), bytes.unwrap_or_default()))
        }
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename
            ) =>
        {
            Ok((State::Absent, Vec::new()))
        }
        Err(error) => Err(error),
    }
}

/// A file's bytes or a link's target, if they can be read and are at most `most`.
pub(super) fn content(folder: impl AsFd, name: &OsStr, stat: &Stat, most: u64) -> Option<Vec<u8>> {
    let size = u64::try_from(stat.st_size).ok().filter(|size| *size <= most)?;
    match kind(mode(stat)) {
        FileType::Symlink => Some(readlinkat(folder, name, []).ok()?.into_bytes()),
        FileType::RegularFile => {
            let mut bytes = Vec::with_capacity(usize::try_from(size).ok()? + 1);
            open::file_in(folder, name).ok()?.take(most + 1).read_to_end(&mut bytes).ok()?;
            (bytes.len() as u64 <= most).then_some(bytes)
        }
        _ => None,
    }
}

/// Where some content lies in a file of many.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Extent {
    pub offset: u64,
    pub length: usize,
}

impl Extent {
    /// The content, provided that it has this hash.
    pub(super) fn read(self, file: &File, sha256: Hash) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.length];
        file.read_exact_at(&mut bytes, self.offset)?;
        if hash(&bytes) != sha256 {
            return Err(io::Error::other("its snapshot is damaged"));
        }
        Ok(bytes)
    }
}

#[allow(clippy::useless_conversion, reason = "its type differs between systems")]
pub(super) fn mode(stat: &Stat) -> u32 {
    stat.st_mode.into()
}

#[allow(clippy::useless_conversion, reason = "its type differs between systems")]
pub(super) fn raw_mode(mode: u32) -> rustix::fs::RawMode {
    mode.try_into().unwrap_or_default()
}

pub(super) fn kind(mode: u32) -> FileType {
    FileType::from_raw_mode(raw_mode(mode))
}

pub(super) fn hash(bytes: &[u8]) -> Hash {
    Sha256::digest(bytes).into()
}

/// Stands for a path in the name of a file.
pub(super) fn short_name(path: &Path) -> String {
    hex::encode(&hash(path.as_os_str().as_encoded_bytes())[..8])
}
