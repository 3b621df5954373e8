//! The kernel's side of seccomp user notification.
#![allow(unsafe_code)]

use std::mem;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::Arc;

use libc::{seccomp_notif, seccomp_notif_addfd, seccomp_notif_resp};
use rustix::io::{Errno, Result};

use super::{Answer, Reply};
use crate::platform::checked;

const CONTINUE: u32 = 1;

pub(super) struct Listener(OwnedFd);

impl Listener {
    pub(super) fn new(fd: OwnedFd) -> Self {
        const SYNC_WAKE_UP: u64 = 1;
        // Caller and supervisor take turns, so they are faster on one CPU. A hint, from Linux 6.6.
        // SAFETY: this request takes its argument by value.
        unsafe { libc::ioctl(fd.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
        Self(fd)
    }

    pub(super) fn receive(&self) -> Result<seccomp_notif> {
        // SAFETY: the structure is plain integers, and is the one that this request fills in.
        unsafe {
            let mut notification: seccomp_notif = mem::zeroed();
            self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification)?;
            Ok(notification)
        }
    }

    /// Fails if the caller has gone, when its thread id may have passed to a stranger.
    pub(super) fn check_waiting(&self, mut id: u64) -> Result<()> {
        // SAFETY: this request reads a `u64`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id) }.map(drop)
    }

    pub(super) fn reply(self: &Arc<Self>, id: u64, answer: Answer) {
        let (result, flags) = match answer {
            Ok(Reply::Done) => (Ok(0), 0),
            Ok(Reply::Continue) => (Ok(0), CONTINUE),
            // Our copy closes before the caller wakes. Otherwise a program that it writes and then
            // runs could still be open for writing.
            Ok(Reply::Opened { file, close_on_exec }) => (self.give(id, &file, close_on_exec), 0),
            Ok(Reply::Later(work)) => {
                let listener = Arc::clone(self);
                match std::thread::Builder::new().spawn(move || listener.reply(id, work())) {
                    Ok(_) => return,
                    Err(_) => (Err(Errno::AGAIN), 0),
                }
            }
            Err(errno) => (Err(errno), 0),
        };
        let error = result.err().map_or(0, |errno| -errno.raw_os_error());
        let mut response = seccomp_notif_resp { id, val: result.unwrap_or(0).into(), error, flags };
        // SAFETY: this request reads a `seccomp_notif_resp`. It fails only if the caller has gone.
        let _ = unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// Copies `file` into the caller, and returns its number there.
    fn give(&self, id: u64, file: &OwnedFd, close_on_exec: bool) -> Result<i32> {
        let mut request = seccomp_notif_addfd {
            id,
            flags: 0,
            srcfd: file.as_raw_fd().cast_unsigned(),
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC.cast_unsigned() } else { 0 },
        };
        // SAFETY: this request reads a `seccomp_notif_addfd`.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut request) }
    }

    /// # Safety
    ///
    /// `T` must be the type that `request` reads or writes.
    unsafe fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<i32> {
        // SAFETY: the pointer is valid, and the caller vouches for its type.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_mut(argument)) })
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
