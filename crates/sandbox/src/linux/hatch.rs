//! Senota's way to a terminal's [`Console`](super::console::Console).

use std::io;
use std::os::fd::OwnedFd;

use rustix::net::SendFlags;
use tokio::io::Interest;
use tokio::net::{TcpSocket, UnixStream};
use tokio::sync::Mutex;

use super::wire::{self, Ask};

pub(super) struct Hatch {
    socket: UnixStream,
    /// Held from a question to its answer.
    turn: Mutex<()>,
}

impl Hatch {
    /// Also returns the terminal's master, which is the first thing to come through.
    pub(super) async fn open(socket: OwnedFd) -> io::Result<(Self, OwnedFd)> {
        let socket = std::os::unix::net::UnixStream::from(socket);
        socket.set_nonblocking(true)?;
        let hatch = Self { socket: UnixStream::from_std(socket)?, turn: Mutex::new(()) };
        let master = hatch.receive().await?;
        Ok((hatch, master))
    }

    pub(super) fn ask(&self, ask: Ask) -> io::Result<()> {
        // The kernel takes so short a message whole or not at all.
        rustix::net::send(&self.socket, &wire::encode(&ask)?, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    /// A socket stays in the network where it was made, whoever connects it.
    pub(super) async fn inner_socket(&self, ipv6: bool) -> io::Result<TcpSocket> {
        let _turn = self.turn.lock().await;
        self.ask(Ask::Socket { ipv6 })?;
        Ok(TcpSocket::from_std_stream(self.receive().await?.into()))
    }

    async fn receive(&self) -> io::Result<OwnedFd> {
        let receive = || wire::receive_descriptors(&self.socket);
        let (_, [descriptor]) = self.socket.async_io(Interest::READABLE, receive).await?;
        Ok(descriptor)
    }
}
