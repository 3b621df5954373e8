//! Binds and connects sockets for a command, so that it reaches its own servers and not the host's.
#![allow(unsafe_code)]

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::fs::{Mode, OFlags, fcntl_getfl, fstat, openat};
use rustix::io::{Errno, Result};
use rustix::net::addr::SocketAddrStorage;
use rustix::net::{AddressFamily, SocketAddrAny, SocketAddrUnix, bind, connect, listen, sockopt};

use super::caller::Caller;
use super::calls::{Pointer, SocketCall};
use super::zones::{Becoming, Zones};
use super::{Answer, Reply};
use crate::platform::filter::Internet;
use crate::platform::{checked, errno, ruleset};

pub(super) struct Sockets {
    internet: Internet,
    /// The socket files that this command made: device and inode, and a descriptor that keeps those
    /// numbers from being reused.
    bound: Vec<((u64, u64), OwnedFd)>,
    /// The inodes of its listening TCP sockets.
    listening: HashSet<u64>,
}

enum Address {
    Path(Vec<u8>),
    Abstract(SocketAddrAny),
    Other(SocketAddrAny),
}

impl Sockets {
    pub(super) fn new(internet: Internet) -> Self {
        Self { internet, bound: Vec::new(), listening: HashSet::new() }
    }

    pub(super) fn answer(&mut self, caller: &Caller, zones: &Zones, call: SocketCall) -> Answer {
        match call {
            SocketCall::Connect { socket, address, length } => {
                return self.connect(
                    caller,
                    caller.socket(socket)?,
                    read(caller, address, length)?,
                );
            }
            SocketCall::Bind { socket, address, length } => {
                let socket = caller.socket(socket)?;
                match read(caller, address, length)? {
                    Address::Path(path) => self.bind_path(caller, zones, &socket, &path)?,
                    Address::Abstract(_) if self.internet != Internet::Private => {
                        return Err(Errno::ACCESS);
                    }
                    Address::Abstract(address) | Address::Other(address) => bind(socket, &address)?,
                }
            }
            SocketCall::Listen { socket, backlog } => {
                self.listen(&caller.socket(socket)?, backlog)?;
            }
        }
        Ok(Reply::Done)
    }

    fn connect(&self, caller: &Caller, socket: OwnedFd, address: Address) -> Answer {
        let (address, file) = match address {
            Address::Path(path) => {
                let file = caller.route_from(libc::AT_FDCWD, path)?.node(true)?;
                let identity = identity(&file.fd)?;
                if !self.bound.iter().any(|(bound, _)| *bound == identity) {
                    return Err(Errno::ACCESS);
                }
                (SocketAddrUnix::new(file.handle())?.into(), Some(file))
            }
            // Abstract names belong to the network namespace.
            Address::Abstract(_) if self.internet != Internet::Private => {
                return Err(Errno::ACCESS);
            }
            Address::Abstract(address) => (address, None),
            Address::Other(address) => {
                if self.internet == Internet::OwnListeners {
                    self.check_own_listener(&address)?;
                }
                (address, None)
            }
        };
        let may_block = !fcntl_getfl(&socket)?.contains(OFlags::NONBLOCK);
        let finish = move || {
            let _held_until_connected = file;
            connect(socket, &address).map(|()| Reply::Done)
        };
        if may_block { Ok(Reply::Later(Box::new(finish))) } else { finish() }
    }

    fn check_own_listener(&self, address: &SocketAddrAny) -> Result<()> {
        if matches!(address.address_family(), AddressFamily::UNSPEC | AddressFamily::NETLINK) {
            return Ok(());
        }
        let address = SocketAddr::try_from(address.clone())?;
        let ip = address.ip().to_canonical();
        if !ip.is_loopback() && !ip.is_unspecified() {
            return Err(Errno::NETUNREACH);
        }
        // Every one must be ours: the host may listen on the same port at another address.
        let listeners = listeners_on(address.port());
        let are_ours = listeners.iter().all(|inode| self.listening.contains(inode));
        if are_ours && !listeners.is_empty() { Ok(()) } else { Err(Errno::CONNREFUSED) }
    }

    fn bind_path(
        &mut self,
        caller: &Caller,
        zones: &Zones,
        socket: &OwnedFd,
        path: &[u8],
    ) -> Result<()> {
        let entry = caller.route_from(libc::AT_FDCWD, path.to_vec())?.entry()?;
        zones.of_entry(&entry.location, Becoming::File).ok_or(Errno::ACCESS)?;
        caller.lend_umask()?;
        if path.starts_with(b"/") && zones.is_unguarded(&entry.folder.location) {
            // Servers ask a socket for its address and pass that on, so keep it whole if we can.
            let address = SocketAddrUnix::new(path)?;
            ruleset::writing_only_in(&entry.folder.fd, || Ok(bind(socket, &address)?))
                .map_err(|error| errno(&error))?;
        } else {
            rustix::process::fchdir(&entry.folder.fd)?;
            bind(socket, &SocketAddrUnix::new(&entry.name)?)?;
        }
        // From the folder that was checked: the whole path may lead somewhere else by now.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = openat(&entry.folder.fd, &entry.name, flags, Mode::empty())?;
        self.bound.retain(|(_, file)| fstat(file).is_ok_and(|status| status.st_nlink > 0));
        self.bound.push((identity(&file)?, file));
        Ok(())
    }

    fn listen(&mut self, socket: &OwnedFd, backlog: i32) -> Result<()> {
        if matches!(sockopt::socket_domain(socket)?, AddressFamily::INET | AddressFamily::INET6)
            && !self.listening.contains(&identity(socket)?.1)
        {
            keep_to_loopback(socket)?;
            self.listening.insert(identity(socket)?.1);
        }
        listen(socket, backlog)
    }
}

fn read(caller: &Caller, address: Pointer, length: u32) -> Result<Address> {
    const FAMILY: usize = size_of::<libc::sa_family_t>();
    if !(FAMILY..=size_of::<SocketAddrStorage>()).contains(&(length as usize)) {
        return Err(Errno::INVAL);
    }
    let bytes = caller.bytes(address, length as usize)?;
    // SAFETY: `bytes` holds `length` bytes, which is enough for a family and fits the storage.
    let address = unsafe { SocketAddrAny::read(bytes.as_ptr().cast(), length) };
    if address.address_family() != AddressFamily::UNIX {
        return Ok(Address::Other(address));
    }
    Ok(match bytes[FAMILY..].split(|byte| *byte == 0).next() {
        Some(path) if !path.is_empty() => Address::Path(path.to_vec()),
        _ => Address::Abstract(address),
    })
}

fn identity(file: &OwnedFd) -> Result<(u64, u64)> {
    fstat(file).map(|status| (status.st_dev, status.st_ino))
}

/// Lets a server that binds every address be reached through the loopback alone. Undoing this takes
/// a capability.
fn keep_to_loopback(socket: &OwnedFd) -> Result<()> {
    let (fd, name) = (socket.as_raw_fd(), c"lo".as_ptr().cast());
    // SAFETY: the name is two bytes long.
    checked(unsafe { libc::setsockopt(fd, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, name, 2) })
        .map(drop)
}

/// The inodes of the TCP sockets that listen on `port`, whoever owns them.
fn listeners_on(port: u16) -> Vec<u64> {
    const LISTEN: &str = "0A";
    let suffix = format!(":{port:04X}");
    let tables =
        ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().filter_map(|path| File::open(path).ok());
    let rows = tables.flat_map(|table| {
        // Listeners come first, and the rest can be very long.
        let rows = BufReader::new(table).lines().skip(1).map_while(std::io::Result::ok);
        rows.take_while(|row| row.split_whitespace().nth(3) == Some(LISTEN))
    });
    rows.filter(|row| row.split_whitespace().nth(1).is_some_and(|local| local.ends_with(&suffix)))
        .map(|row| row.split_whitespace().nth(9).and_then(|inode| inode.parse().ok()).unwrap_or(0))
        .collect()
}
