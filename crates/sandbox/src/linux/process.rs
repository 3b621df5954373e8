//! Forking, waiting, and killing whole trees.
#![allow(unsafe_code)]

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fs, io, mem, ptr};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, getpgrp, getpid, kill_process, kill_process_group, wait,
    waitpid,
};

use super::checked;

/// Runs `body` in a child process that has closed `unneeded` and never returns.
///
/// Only the helper and its descendants call this, and they have no other thread when they do.
pub(super) fn fork(unneeded: &[BorrowedFd], body: impl FnOnce()) -> io::Result<Pid> {
    // SAFETY: the caller is single-threaded, so the child inherits no held lock.
    if let Some(child) = Pid::from_raw(checked(unsafe { libc::fork() })?) {
        return Ok(child);
    }
    for fd in unneeded {
        // SAFETY: their owners are in stack frames that the child never returns to.
        unsafe { libc::close(fd.as_raw_fd()) };
    }
    let panicked = catch_unwind(AssertUnwindSafe(body)).is_err();
    // SAFETY: always safe. It skips the destructors of what belongs to the parent.
    unsafe { libc::_exit(panicked.into()) }
}

/// Closes every descriptor but the standard three. For the start of `main` only.
pub(super) fn close_inherited_descriptors() -> io::Result<()> {
    // SAFETY: nothing in this process owns a descriptor yet.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) })?;
    Ok(())
}

/// Gives every signal its default meaning, whatever Senota or the helper ignored or blocked.
pub(super) fn reset_signals() {
    // SAFETY: no handler is installed, and an all-zero `sigset_t` is the empty set.
    unsafe {
        for signal in 1..32 {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &mem::zeroed(), ptr::null_mut());
    }
}

/// Lets this process outlast a signal that was meant for Senota, so that it can clean up afterwards.
pub(super) fn ignore_requests_to_stop() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// Lets the kernel reap this process's children.
pub(super) fn ignore_children() {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
}

/// Readable when a child has ended. Orphaned descendants become children too.
pub(super) struct Children(OwnedFd);

impl Children {
    pub(super) fn adopt() -> io::Result<Self> {
        rustix::process::set_child_subreaper(Some(getpid()))?;
        // SAFETY: the set is initialised before use, and the new descriptor has no other owner.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigaddset(&raw mut set, libc::SIGCHLD);
            libc::sigprocmask(libc::SIG_BLOCK, &raw const set, ptr::null_mut());
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            let fd = libc::signalfd(-1, &raw const set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK);
            Ok(Self(OwnedFd::from_raw_fd(checked(fd)?)))
        }
    }

    /// Reaps the children that have ended.
    pub(super) fn ended(&self) -> Vec<(Pid, WaitStatus)> {
        let _ = rustix::io::read(&self.0, &mut [0; size_of::<libc::signalfd_siginfo>()]);
        std::iter::from_fn(|| wait(WaitOptions::NOHANG).ok().flatten()).collect()
    }
}

impl AsFd for Children {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Waits until something happens on one of `fds`, and says what happened on each.
pub(super) fn wait_for(fds: &[BorrowedFd]) -> io::Result<Vec<PollFlags>> {
    let mut polled: Vec<_> = fds.iter().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut polled, None))?;
    Ok(polled.iter().map(PollFd::revents).collect())
}

/// Kills and reaps every descendant. This process must have called [`Children::adopt`].
pub(super) fn kill_descendants() {
    if wait(WaitOptions::NOHANG).is_err_and(|error| error == Errno::CHILD) {
        return;
    }
    if getpid().is_init() {
        // SAFETY: no memory is involved. Process 1 is a warden in a PID namespace of its own, where
        // "every process" means its descendants.
        unsafe { libc::kill(-1, libc::SIGKILL) };
        while wait(WaitOptions::empty()).is_ok() {}
        return;
    }
    // A scan can miss a process that is changing parents; only `wait` knows that none is left.
    while wait(WaitOptions::NOHANG).is_ok() && kill_children_except(&[]).is_ok() {}
}

/// Kills generation after generation, as each is orphaned and adopted, leaving `spared` alone.
///
/// Fails if all that is left belongs to another user, as after `sudo` on the host.
pub(super) fn kill_children_except(spared: &[Pid]) -> Result<(), Errno> {
    let (me, my_group) = (getpid(), getpgrp());
    loop {
        let mut children: Vec<Kin> =
            everyone().filter(|kin| kin.parent == Some(me) && !spared.contains(&kin.pid)).collect();
        if children.is_empty() {
            return Ok(());
        }
        // An unreaped child keeps its id, so this cannot hit a stranger. Nor can killing its group,
        // which outruns a process that keeps forking: every shell starts a session of its own, so
        // any group but ours holds only descendants.
        children.retain(|child| {
            if let Some(group) = child.group.filter(|group| *group != my_group && !group.is_init())
            {
                let _ = kill_process_group(group, Signal::KILL);
            }
            kill_process(child.pid, Signal::KILL).is_ok()
        });
        if children.is_empty() {
            return Err(Errno::PERM);
        }
        for child in &children {
            let _ = waitpid(Some(child.pid), WaitOptions::empty());
        }
    }
}

/// A process's place in the tree.
pub(super) struct Kin {
    pid: Pid,
    parent: Option<Pid>,
    group: Option<Pid>,
}

impl Kin {
    pub(super) fn of(pid: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name comes first, in parentheses, and may hold any bytes.
        let fields = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        let mut ids = fields.split_whitespace().skip(1).map(parse_pid);
        Some(Self { pid, parent: ids.next()?, group: ids.next()? })
    }

    pub(super) fn descends_from(&self, ancestor: Pid) -> bool {
        std::iter::successors(self.parent, |pid| Self::of(*pid)?.parent).any(|pid| pid == ancestor)
    }
}

/// Any process of `group`.
pub(super) fn member_of(group: Pid) -> Option<Kin> {
    everyone().find(|kin| kin.group == Some(group))
}

fn everyone() -> impl Iterator<Item = Kin> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Kin::of(parse_pid(entry.file_name().to_str()?)?))
}

pub(super) fn parse_pid(text: &str) -> Option<Pid> {
    text.parse().ok().filter(|raw| *raw > 0).and_then(Pid::from_raw)
}
