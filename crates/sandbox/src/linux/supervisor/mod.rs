//! The supervisor: answers the system calls that the filter hands over.
//!
//! A command can rewrite a call's memory and descriptors after they have been checked. So a call is
//! never checked and then let through. Either the supervisor carries it out, on its own copy of the
//! arguments and on descriptors that it has resolved and checked, or the call goes on into
//! Landlock's denial. Only calls that are judged by their registers alone pass on a check.

mod caller;
pub(super) mod calls;
mod files;
mod listener;
mod metadata;
mod signals;
mod sockets;
mod worktrees;
mod zones;

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};

use self::caller::Caller;
use self::calls::Call;
use self::listener::Listener;
use self::sockets::Sockets;
use self::zones::Zones;
use super::filter::Policy;
use super::jail::Jail;
use super::wire::Order;

type Answer = Result<Reply, Errno>;

enum Reply {
    /// The call was carried out, and returns 0.
    Done,
    /// The kernel takes over, and Landlock has the last word.
    Continue,
    /// The call returns this file.
    Opened { file: OwnedFd, close_on_exec: bool },
    /// Carrying it out may block, so that is left to a thread.
    Later(Box<dyn FnOnce() -> Answer + Send>),
}

pub(super) struct Supervisor<'a> {
    listener: Arc<Listener>,
    jail: &'a Jail,
    zones: Zones<'a>,
    sockets: Sockets,
}

impl<'a> Supervisor<'a> {
    pub(super) fn new(listener: OwnedFd, jail: &'a Jail, policy: Policy, order: &Order) -> Self {
        Self {
            listener: Arc::new(Listener::new(listener)),
            jail,
            zones: Zones::new(jail, order),
            sockets: Sockets::new(policy.internet),
        }
    }

    /// Answers one waiting call.
    pub(super) fn answer(&mut self) {
        // The caller may have been interrupted or killed since it called.
        let Ok(notification) = self.listener.receive() else { return };
        let caller = Caller::new(&self.listener, &notification, &self.jail.places.shared_memory);
        let answer = match calls::decode(&notification.data) {
            Some(Call::File(call)) => files::answer(&caller, &self.zones, &self.jail.loan, call),
            Some(Call::Metadata(file, change)) => {
                metadata::answer(&caller, &self.zones, file, change)
            }
            Some(Call::Socket(call)) => self.sockets.answer(&caller, &self.zones, call),
            Some(Call::Process(target)) => signals::answer(target),
            None => Err(Errno::NOSYS),
        };
        self.listener.reply(notification.id, answer);
    }
}

impl AsFd for Supervisor<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

/// Fails where a parent may not read its children's memory, as the supervisor must.
pub(super) fn check_support() -> io::Result<()> {
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    if scope.trim().parse().is_ok_and(|scope: u8| scope > 1) {
        return Err(io::Error::other("kernel.yama.ptrace_scope must be 0 or 1"));
    }
    Ok(())
}

/// Whether the supervisor can get hold of a command's sockets. Docker's default profile forbids it.
pub(super) fn can_borrow_sockets() -> bool {
    pidfd_open(getpid(), PidfdFlags::empty())
        .and_then(|process| pidfd_getfd(process, 0, PidfdGetfdFlags::empty()))
        .is_ok()
}
