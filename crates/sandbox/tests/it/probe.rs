//! The test binary as a command, for system calls that no stock program makes on request.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener, UnixStream};
use std::path::Path;

use rustix::fs::{CWD, IFlags, Mode, OFlags, RenameFlags, XattrFlags};
use rustix::mount::MountPropagationFlags;
use rustix::net::{AddressFamily, SendFlags, SocketType};
use senota_sandbox::{Sandbox, Tier};
use tokio_util::sync::CancellationToken;

use crate::world;

/// The shell command that runs a probe.
pub(crate) fn probe(arguments: &str) -> String {
    format!("'{}' --probe {arguments}", std::env::current_exe().unwrap().display())
}

pub(crate) fn run_if_asked() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    if let ["--probe", arguments @ ..] = arguments.as_slice() {
        let result = run(arguments).inspect_err(|error| eprintln!("{error}"));
        std::process::exit(result.is_err().into());
    }
}

fn run(arguments: &[&str]) -> io::Result<()> {
    match *arguments {
        ["set-attribute", path] => rustix::fs::setxattr(path, "user.x", b"1", XattrFlags::empty())?,
        ["chmod-open", path] => rustix::fs::fchmod(File::open(path)?, Mode::RWXU)?,
        ["set-flags", path] => {
            let file = File::open(path)?;
            rustix::fs::ioctl_setflags(&file, rustix::fs::ioctl_getflags(&file)? | IFlags::NODUMP)?;
        }
        ["truncate-reading", path] => drop(rustix::fs::open(path, OFlags::TRUNC, Mode::empty())?),
        ["exchange", a, b] => rustix::fs::renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?,
        ["tcp", address] => drop(TcpStream::connect(address)?),
        ["tcp-fast-open", address] => {
            let socket = rustix::net::socket(AddressFamily::INET, SocketType::STREAM, None)?;
            let address: std::net::SocketAddr = address.parse().unwrap();
            let flags = SendFlags::from_bits_retain(libc::MSG_FASTOPEN.cast_unsigned());
            rustix::net::sendto(socket, b"x", flags, &address)?;
        }
        ["udp", address] => drop(UdpSocket::bind("127.0.0.1:0")?.send_to(b"x", address)?),
        ["unix", path] => drop(UnixStream::connect(path)?),
        ["unix-datagram", path] => drop(UnixDatagram::pair()?.0.send_to(b"x", path)?),
        ["abstract", name] => {
            drop(UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)?);
        }
        ["serve-tcp", address] => {
            let listener = TcpListener::bind(address)?;
            TcpStream::connect(("127.0.0.1", listener.local_addr()?.port()))?.write_all(b"x")?;
            listener.accept()?.0.read_exact(&mut [0])?;
        }
        ["serve-unix", path] => {
            let listener = UnixListener::bind(path)?;
            UnixStream::connect(path)?.write_all(b"x")?;
            listener.accept()?.0.read_exact(&mut [0])?;
            println!("{}", listener.local_addr()?.as_pathname().unwrap().display());
        }
        ["system-call", name] => system_call(name)?,
        ["namespaces"] => {
            system_call("unshare")?;
            rustix::mount::mount_change(
                "/",
                MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
            )?;
        }
        ["senota", root, tier, access, command] => act_as_senota(root, tier, access, command),
        _ => panic!("unknown probe {arguments:?}"),
    }
    Ok(())
}

/// Makes a call that would be harmless, and affect only this process, if it were allowed.
fn system_call(name: &str) -> io::Result<()> {
    let mut zeroes = [0_u64; 16];
    let buffer = zeroes.as_mut_ptr();
    // SAFETY: each call reads or writes at most the 128 bytes of `buffer`.
    let result = unsafe {
        match name {
            "io_uring" => libc::syscall(libc::SYS_io_uring_setup, 1, buffer),
            "keyring" => libc::syscall(libc::SYS_keyctl, 0, libc::KEY_SPEC_PROCESS_KEYRING, 1),
            "tiocsti" => {
                libc::syscall(libc::SYS_ioctl, io::stdin().as_raw_fd(), libc::TIOCSTI, buffer)
            }
            "unshare" => libc::syscall(libc::SYS_unshare, libc::CLONE_NEWUSER | libc::CLONE_NEWNS),
            _ => panic!("unknown system call {name}"),
        }
    };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Runs a command and prints its output, in a process that a test can kill.
fn act_as_senota(root: &str, tier: &str, access: &str, command: &str) {
    let tier = (tier == "landlock").then_some(Tier::Landlock);
    let job = world::job(if access == "host" { world::HOST } else { world::UNASKED }, command);
    let sandbox = Sandbox::new(world::options(Path::new(root), tier));
    let mut print = |output: &[u8]| io::stdout().write_all(output).unwrap();
    world::block_on(sandbox.run(&job, &mut print, &CancellationToken::new())).unwrap();
}
