//! A command on a pseudo-terminal of its own.

use std::io;
use std::net::SocketAddr;

use tokio_util::sync::CancellationToken;

use crate::{Confinement, Exit, SandboxError, platform};

/// What a terminal starts with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TerminalOptions {
    /// Its window.
    pub size: Size,
    /// A TCP port where the command will listen, to be reached from the host's loopback.
    pub port: Option<u16>,
}

/// The size of a window, in characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    /// Its height.
    pub rows: u16,
    /// Its width.
    pub columns: u16,
}

/// The keyboard and window of a [`Program`].
pub struct Terminal {
    /// What is enforced on the program.
    pub confinement: Confinement,
    /// Where the host reaches its port, if one is published.
    pub address: Option<SocketAddr>,
    pub(crate) controls: platform::Controls,
}

impl Terminal {
    /// Types as much of `bytes` as there is room for, and says how much. Waits while there is none.
    pub async fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.controls.write(bytes).await
    }

    /// The length after which the kernel drops the rest of a line, unless the program reads by key.
    pub fn longest_line(&self) -> Option<usize> {
        self.controls.longest_line()
    }

    /// Changes the window, which the kernel tells the program.
    pub fn resize(&self, size: Size) -> io::Result<()> {
        self.controls.resize(size)
    }

    /// Sends the signal with this number to the job in the foreground.
    pub fn signal(&self, number: i32) -> io::Result<()> {
        self.controls.signal(number)
    }
}

/// What runs on a [`Terminal`]. Dropping this kills it, with all that it started.
pub struct Program(pub(crate) platform::Running);

impl Program {
    /// Passes on what it prints and serves its port, until it ends, times out or is stopped.
    pub async fn watch(
        self,
        on_output: &mut (dyn FnMut(&[u8]) + Send),
        stop: &CancellationToken,
    ) -> Result<Exit, SandboxError> {
        self.0.watch(on_output, stop).await
    }
}
