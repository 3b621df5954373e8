//! Opens resolved paths without following any link.
//!
//! A call is judged by its resolved path, which holds no links. One that turns up later was put
//! there since, so it is an error, even if it leads to somewhere else in the workspace.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, openat, statat};
use rustix::io::Errno;

/// Opens a folder only to reach what is in it, which needs no right to list it.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlags = OFlags::RDONLY;

/// The folder that holds `real`, and its name there.
pub(crate) fn parent(real: &Path) -> io::Result<(OwnedFd, &OsStr)> {
    let flags = PASS_THROUGH | OFlags::DIRECTORY;
    let mut folder = open_in(CWD, "/".as_ref(), flags)?;
    for name in real.parent().unwrap_or(real).iter().skip(1) {
        folder = open_in(&folder, name, flags)?;
    }
    Ok((folder, real.file_name().unwrap_or(".".as_ref())))
}

/// The folder at `real`, for listing.
pub(crate) fn folder(real: &Path) -> io::Result<OwnedFd> {
    let (parent, name) = parent(real)?;
    folder_in(parent, name)
}

/// The regular file at `real`, for reading.
pub(crate) fn file(real: &Path) -> io::Result<File> {
    let (folder, name) = parent(real)?;
    // Merely opening a device or a pipe can have effects.
    require_regular(statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode)?;
    file_in(&folder, name)
}

/// The file `name`, which was a regular one a moment ago. Never waits, whatever it is now.
pub(crate) fn file_in(folder: impl AsFd, name: &OsStr) -> io::Result<File> {
    let file = open_in(folder, name, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY)?;
    require_regular(rustix::fs::fstat(&file)?.st_mode)?;
    Ok(file.into())
}

/// The folder `name`, for listing.
pub(crate) fn folder_in(folder: impl AsFd, name: &OsStr) -> io::Result<OwnedFd> {
    Ok(open_in(folder, name, OFlags::RDONLY | OFlags::DIRECTORY)?)
}

fn open_in(folder: impl AsFd, name: &OsStr, flags: OFlags) -> Result<OwnedFd, Errno> {
    openat(folder, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
}

fn require_regular(mode: rustix::fs::RawMode) -> io::Result<()> {
    let problem = match FileType::from_raw_mode(mode) {
        FileType::RegularFile => return Ok(()),
        FileType::Directory => return Err(io::ErrorKind::IsADirectory.into()),
        FileType::Symlink => "it became a link after the call was checked",
        FileType::Fifo => "it is a pipe, not a regular file",
        FileType::Socket => "it is a socket, not a regular file",
        _ => "it is a device, not a regular file",
    };
    Err(io::Error::other(problem))
}
