//! The keeper: process 1 of the namespaces, and the parent of the wardens inside them.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::{io, mem};

use rustix::net::{AddressFamily, SocketType};
use rustix::process::{Pid, WaitOptions, getegid, geteuid, waitpid};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space};

use super::jail::Jail;
use super::lending::Loan;
use super::temp::Temp;
use super::wire::{self, Report, Request};
use super::{Context, checked, mounts, process, warden};

/// The helper's handle on the keeper, which exits when this is dropped.
pub(super) struct Keeper {
    socket: UnixStream,
    pid: Pid,
}

/// The keeper's first message: its id outside the namespaces, or why there are none.
type Greeting = Result<i32, String>;

impl Keeper {
    pub(super) fn start(
        loan: &Loan,
        temp: &Temp,
        abi: u32,
        unneeded: &[BorrowedFd],
    ) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        // A process cannot enter the PID namespace that it makes, hence the go-between.
        let go_between = process::fork(&[unneeded, &[socket.as_fd()]].concat(), move || {
            let forked = enter_namespaces().and_then(|()| {
                process::fork(&[], || {
                    if let Err(error) = keep(&theirs, loan, temp, abi) {
                        let _ = wire::write(&theirs, &Greeting::Err(error.to_string()));
                    }
                })
            });
            if let Err(error) = forked {
                let _ = wire::write(&theirs, &Greeting::Err(error.to_string()));
            }
        })?;
        waitpid(Some(go_between), WaitOptions::empty())?;
        let pid = wire::read::<Greeting>(&socket)?.context("namespaces are restricted")?;
        Ok(Self { socket, pid: Pid::from_raw(pid).ok_or(io::ErrorKind::InvalidData)? })
    }

    pub(super) fn pid(&self) -> Pid {
        self.pid
    }

    pub(super) fn forward(&self, request: &Request) -> io::Result<()> {
        request.send(&self.socket)
    }
}

impl AsFd for Keeper {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

pub(super) fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the descriptor table is unsafe, and no caller asks for that.
    unsafe { rustix::thread::unshare_unsafe(namespaces) }.context("unshare")
}

fn enter_namespaces() -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unshare(
        UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC,
    )?;
    fs::write("/proc/self/setgroups", "deny").context("mapping groups")?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1")).context("mapping the group")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1")).context("mapping the user")
}

fn keep(socket: &UnixStream, loan: &Loan, temp: &Temp, abi: u32) -> io::Result<()> {
    // Until the root changes, `/proc` is the host's.
    let outer_pid = fs::read_link("/proc/self")?.to_string_lossy().parse().context("/proc/self")?;
    let network = std::thread::Builder::new().spawn(private_network)?.join();
    let network = network.map_err(|_| io::ErrorKind::Other)??;
    mounts::change_root(loan, temp)?;
    let own_pids = File::open("/proc/self/ns/pid")?;
    let mut jail = Jail::with_namespaces(loan.clone(), network, abi)?;
    process::ignore_children();
    wire::write(socket, &Greeting::Ok(outer_pid))?;

    while let Ok(request) = Request::receive(socket) {
        // Only a child can enter a new PID namespace, and only from ours can the next be made.
        let fresh = move_into_link_name_space(own_pids.as_fd(), Some(LinkNameSpaceType::ProcessID))
            .context("setns")
            .and_then(|()| unshare(UnshareFlags::NEWPID));
        match fresh {
            Ok(()) => drop(warden::in_jail(request, &mut jail, &[socket.as_fd()])),
            Err(error) => Report::NotStarted(error.to_string()).send(&request.channel),
        }
    }
    Ok(())
}

/// Makes a network namespace with only a loopback. There is no way back out of it, and approved
/// commands need the host's, so this takes a thread of its own.
fn private_network() -> io::Result<OwnedFd> {
    unshare(UnshareFlags::NEWNET)?;
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeroes is a valid `ifreq`, and the kernel reads one `ifreq` from the pointer.
    let result = unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        c"lo".as_ptr().copy_to(request.ifr_name.as_mut_ptr(), 2);
        request.ifr_ifru.ifru_flags = libc::IFF_UP.try_into().context("IFF_UP")?;
        libc::syscall(libc::SYS_ioctl, socket.as_raw_fd(), libc::SIOCSIFFLAGS, &raw const request)
    };
    checked(result).context("raising the loopback")?;
    Ok(File::open("/proc/thread-self/ns/net")?.into())
}
