//! The thread whose call is waiting: its memory, its descriptors, and what its paths lead to.
//!
//! Resolving a path differently from the kernel is a bug but not a hole: permission depends only on
//! where the resulting descriptor really is.
#![allow(unsafe_code)]

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, open, openat2, readlink};
use rustix::io::{Errno, Result};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::calls::{At, File, Pointer};
use super::listener::Listener;
use crate::platform::process::parse_pid;
use crate::platform::{checked, errno};

const PATH_MAX: usize = 4096;
const SMALLEST_PAGE: usize = 4096;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

pub(super) struct Caller<'a> {
    listener: &'a Listener,
    id: u64,
    thread: i32,
    shared_memory: &'a Path,
}

/// A file that exists, held by an `O_PATH` descriptor.
pub(super) struct Node {
    pub(super) fd: OwnedFd,
    pub(super) location: PathBuf,
}

/// A name in a folder, which may or may not exist.
pub(super) struct Entry {
    pub(super) folder: Node,
    /// As the caller wrote it, trailing slashes included.
    pub(super) name: OsString,
    pub(super) location: PathBuf,
}

/// A path, and the folder that it starts from unless it is absolute.
pub(super) struct Route {
    start: Option<OwnedFd>,
    path: Vec<u8>,
}

impl<'a> Caller<'a> {
    pub(super) fn new(
        listener: &'a Listener,
        notification: &libc::seccomp_notif,
        shared_memory: &'a Path,
    ) -> Self {
        Self {
            listener,
            id: notification.id,
            thread: notification.pid.cast_signed(),
            shared_memory,
        }
    }

    pub(super) fn bytes(&self, address: Pointer, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0_u8; length];
        let address = usize::try_from(address).map_err(|_| Errno::FAULT)?;
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
        let remote =
            libc::iovec { iov_base: std::ptr::without_provenance_mut(address), iov_len: length };
        // SAFETY: `local` covers `bytes` exactly. `remote` is only an address in another process.
        let read = unsafe {
            libc::process_vm_readv(self.thread, &raw const local, 1, &raw const remote, 1, 0)
        };
        checked(i64::try_from(read).unwrap_or(-1))?;
        self.listener.check_waiting(self.id)?;
        if read.cast_unsigned() == length { Ok(bytes) } else { Err(Errno::FAULT) }
    }

    /// Reads up to a NUL, a page at a time, since the next page may not be mapped.
    pub(super) fn string(&self, address: Pointer) -> Result<Vec<u8>> {
        let mut string = Vec::new();
        while string.len() < PATH_MAX {
            let next = address.checked_add(string.len() as u64).ok_or(Errno::FAULT)?;
            let offset = usize::try_from(next).map_err(|_| Errno::FAULT)? % SMALLEST_PAGE;
            string.append(&mut self.bytes(next, SMALLEST_PAGE - offset)?);
            if let Some(end) = string.iter().position(|byte| *byte == 0) {
                string.truncate(end);
                return Ok(string);
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// Makes the next file that the supervisor creates get the mode that the caller's would.
    pub(super) fn lend_umask(&self) -> Result<()> {
        let umask = u32::from_str_radix(&self.status("Umask:")?, 8).map_err(|_| Errno::IO)?;
        rustix::process::umask(Mode::from_raw_mode(umask));
        Ok(())
    }

    /// The caller's own socket, not a new one: what is done to it is done for the caller.
    pub(super) fn socket(&self, fd: i32) -> Result<OwnedFd> {
        let process = parse_pid(&self.status("Tgid:")?).ok_or(Errno::SRCH)?;
        let process = pidfd_open(process, PidfdFlags::empty())?;
        self.listener.check_waiting(self.id)?;
        pidfd_getfd(process, fd, PidfdGetfdFlags::empty())
    }

    pub(super) fn node(&self, file: File) -> Result<Node> {
        let (at, flags) = match file {
            File::Descriptor(fd) => return Node::new(self.descriptor(fd)?),
            File::Path(at, flags) => (at, flags),
        };
        let path = self.string(at.path)?;
        if path.is_empty() && flags & libc::AT_EMPTY_PATH != 0 {
            return Node::new(self.descriptor(at.folder)?);
        }
        self.route_from(at.folder, path)?.node(flags & libc::AT_SYMLINK_NOFOLLOW == 0)
    }

    pub(super) fn route(&self, at: At) -> Result<Route> {
        self.route_from(at.folder, self.string(at.path)?)
    }

    pub(super) fn route_from(&self, folder: i32, path: Vec<u8>) -> Result<Route> {
        if path.is_empty() {
            return Err(Errno::NOENT);
        }
        if let Some((fd, rest)) = own_descriptor(&path) {
            return Ok(Route { start: Some(self.descriptor(fd)?), path: rest.to_vec() });
        }
        // POSIX semaphores and shared memory always live here, and the host's are not to be had.
        if let Some(name) = path.strip_prefix(b"/dev/shm/").filter(|name| !name.contains(&b'/')) {
            let path = [self.shared_memory.as_os_str().as_bytes(), b"/", name].concat();
            return Ok(Route { start: None, path });
        }
        let start = if path.starts_with(b"/") { None } else { Some(self.descriptor(folder)?) };
        Ok(Route { start, path })
    }

    fn descriptor(&self, fd: i32) -> Result<OwnedFd> {
        let link = match fd {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread),
            _ => format!("/proc/{}/fd/{fd}", self.thread),
        };
        open(link, HANDLE, Mode::empty())
            .map_err(|error| if error == Errno::NOENT { Errno::BADF } else { error })
    }

    fn status(&self, field: &str) -> Result<String> {
        let status = fs::read(format!("/proc/{}/status", self.thread)).map_err(|e| errno(&e))?;
        let status = String::from_utf8_lossy(&status);
        let value = status.lines().find_map(|line| line.strip_prefix(field));
        Ok(value.ok_or(Errno::SRCH)?.trim().to_owned())
    }
}

/// Splits a path such as `/proc/self/fd/3/rest`, where "self" must not come to mean the supervisor.
fn own_descriptor(path: &[u8]) -> Option<(i32, &[u8])> {
    let standard: [&[u8]; 3] = [b"/dev/stdin", b"/dev/stdout", b"/dev/stderr"];
    if let Some((fd, _)) = (0..).zip(standard).find(|(_, name)| *name == path) {
        return Some((fd, b""));
    }
    let prefixes: [&[u8]; 3] = [b"/dev/fd/", b"/proc/self/fd/", b"/proc/thread-self/fd/"];
    let numbered = prefixes.iter().find_map(|prefix| path.strip_prefix(*prefix))?;
    let mut parts = numbered.splitn(2, |byte| *byte == b'/');
    let fd = str::from_utf8(parts.next()?).ok()?.parse().ok()?;
    Some((fd, parts.next().unwrap_or_default()))
}

impl Route {
    /// Where the symlink at `entry` points.
    pub(super) fn behind(entry: Entry) -> Result<Self> {
        let path = rustix::fs::readlinkat(&entry.folder.fd, &entry.name, Vec::new())?.into_bytes();
        Ok(Self { start: Some(entry.folder.fd), path })
    }

    pub(super) fn node(&self, follow_symlink: bool) -> Result<Node> {
        self.open(&self.path, if follow_symlink { OFlags::empty() } else { OFlags::NOFOLLOW })
    }

    pub(super) fn entry(&self) -> Result<Entry> {
        let end = self.path.iter().rposition(|byte| *byte != b'/').map_or(0, |last| last + 1);
        let start = self.path[..end].iter().rposition(|byte| *byte == b'/').map_or(0, |i| i + 1);
        let bare_name = &self.path[start..end];
        if matches!(bare_name, b"" | b"." | b"..") {
            return Err(Errno::INVAL);
        }
        let folder = self.open(&self.path[..start], OFlags::DIRECTORY)?;
        let location = folder.location.join(OsStr::from_bytes(bare_name));
        Ok(Entry { folder, name: OsString::from_vec(self.path[start..].to_vec()), location })
    }

    fn open(&self, path: &[u8], flags: OFlags) -> Result<Node> {
        let start = self.start.as_ref().map_or(CWD, AsFd::as_fd);
        if path.is_empty() {
            return Node::new(rustix::io::fcntl_dupfd_cloexec(start, 0)?);
        }
        // A magic link could lead into another mount namespace, where paths mean something else.
        Node::new(openat2(start, path, HANDLE | flags, Mode::empty(), ResolveFlags::NO_MAGICLINKS)?)
    }
}

impl Node {
    fn new(fd: OwnedFd) -> Result<Self> {
        let location = readlink(format!("/proc/self/fd/{}", fd.as_raw_fd()), Vec::new())?;
        Ok(Self { fd, location: OsString::from_vec(location.into_bytes()).into() })
    }

    /// A path that leads to this very file, even if it is a symlink or has been moved.
    pub(super) fn handle(&self) -> String {
        format!("/proc/self/fd/{}", self.fd.as_raw_fd())
    }

    pub(super) fn kind(&self) -> Result<FileType> {
        Ok(FileType::from_raw_mode(fstat(&self.fd)?.st_mode))
    }
}
