//! The warden's side of a terminal: makes it, and does for Senota what only works from inside.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::fs::{Mode, OFlags};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{Pid, Signal, getpid, kill_process_group};
use rustix::termios::{InputModes, OptionalActions, tcgetattr, tcgetpgrp, tcsetattr};

use super::wire::{self, Ask};
use super::{Context, checked, process};

pub(super) struct Console {
    hatch: UnixStream,
    master: OwnedFd,
    /// Held open, or reading the master would fail whenever the command has closed its own.
    device: OwnedFd,
}

impl Console {
    /// Makes a pseudo-terminal, and passes its master to Senota.
    pub(super) fn open(hatch: UnixStream) -> io::Result<Self> {
        let (master, device) = pseudo_terminal().context("opening a pseudo-terminal")?;
        wire::send_descriptors(&hatch, 0, &[master.as_fd()])?;
        Ok(Self { hatch, master, device })
    }

    /// The command's end.
    pub(super) fn device(&self) -> io::Result<OwnedFd> {
        self.device.try_clone()
    }

    /// Does one thing that Senota asks. Fails once Senota has let go of the terminal.
    pub(super) fn answer(&self, shell: Pid) -> io::Result<()> {
        match wire::read(&self.hatch)? {
            Ask::Signal(number) => {
                if let Some(signal) = Signal::from_named_raw(number) {
                    let _ = kill_process_group(self.foreground().unwrap_or(shell), signal);
                }
                Ok(())
            }
            Ask::Socket { ipv6 } => {
                let family = if ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
                let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
                let socket = socket_with(family, SocketType::STREAM, flags, None).ok();
                wire::send_descriptors(&self.hatch, 0, socket.as_ref().map(AsFd::as_fd).as_slice())
            }
        }
    }

    fn foreground(&self) -> Option<Pid> {
        let group = tcgetpgrp(&self.master).ok()?;
        // A terminal remembers a group that has ended, whose id a stranger may have by now.
        process::member_of(group)?.descends_from(getpid()).then_some(group)
    }
}

impl AsFd for Console {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.hatch.as_fd()
    }
}

fn pseudo_terminal() -> rustix::io::Result<(OwnedFd, OwnedFd)> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let master = rustix::fs::open("/dev/ptmx", flags | OFlags::NONBLOCK, Mode::empty())?;
    // SAFETY: neither call touches our memory, and the second makes a descriptor with no owner.
    let device = unsafe {
        checked(libc::unlockpt(master.as_raw_fd()))?;
        let peer = libc::ioctl(master.as_raw_fd(), libc::TIOCGPTPEER, flags.bits());
        OwnedFd::from_raw_fd(checked(peer)?)
    };
    let mut modes = tcgetattr(&device)?;
    modes.input_modes |= InputModes::IUTF8;
    tcsetattr(&device, OptionalActions::Now, &modes)?;
    Ok((master, device))
}
