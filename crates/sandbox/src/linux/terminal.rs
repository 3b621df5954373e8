//! Senota's side of a terminal: holds its master, and reads and writes that directly.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};
use tokio::io::Interest;
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use super::client::{Client, OnOutput, Ready, Warden};
use super::hatch::Hatch;
use super::port::{self, Relay};
use super::wire::{Ask, Order};
use crate::{Exit, Job, Program, SandboxError, Size, Terminal, TerminalOptions};

/// Holds a flood to 4 MB a second. It may go on for hours, and Senota has other work.
const REST: Duration = Duration::from_millis(16);
/// The kernel's buffer for a line, less the line's end.
const LONGEST_LINE: usize = 4095;

impl Client {
    pub(crate) async fn start(
        &self,
        job: &Job,
        options: TerminalOptions,
        cancel: &CancellationToken,
    ) -> Result<(Terminal, Program), SandboxError> {
        let Ready { mut warden, output, confinement, .. } = self.prepare(job, true, cancel).await?;
        let opened = async {
            let (hatch, master) = Hatch::open(output).await?;
            // It is no pipe, but is read and written as one, and already does not block.
            let keyboard = pipe::Sender::from_owned_fd_unchecked(master.try_clone()?)?;
            let controls = Controls { keyboard, hatch: Arc::new(hatch) };
            controls.resize(options.size)?;
            Ok((controls, pipe::Receiver::from_owned_fd_unchecked(master)?))
        };
        let (controls, output) = opened.await.map_err(SandboxError::Spawn)?;
        let (mut address, mut relay) = (None, None);
        if let Some(port) = options.port {
            let published = port::publish(port, confinement, &controls.hatch).await;
            let published = published.map_err(|reason| SandboxError::Port { reason })?;
            (address, relay) = (Some(published.0), published.1);
        }
        if cancel.is_cancelled() {
            return Err(SandboxError::Spawn(io::Error::other("it was cancelled")));
        }
        warden.order(&Order::new(job, confinement)).await?;
        let running = Running { warden, output, relay, lifetime: job.timeout };
        Ok((Terminal { confinement, address, controls }, Program(running)))
    }
}

pub(crate) struct Controls {
    keyboard: pipe::Sender,
    hatch: Arc<Hatch>,
}

impl Controls {
    pub(crate) async fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            // A terminal that has hung up is always ready, and yet takes nothing.
            if self.keyboard.ready(Interest::WRITABLE).await?.is_write_closed() {
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            match self.keyboard.try_write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                written => return written,
            }
        }
    }

    pub(crate) fn longest_line(&self) -> Option<usize> {
        let modes = tcgetattr(&self.keyboard).ok()?;
        modes.local_modes.contains(LocalModes::ICANON).then_some(LONGEST_LINE)
    }

    pub(crate) fn resize(&self, size: Size) -> io::Result<()> {
        let size = Winsize { ws_row: size.rows, ws_col: size.columns, ws_xpixel: 0, ws_ypixel: 0 };
        Ok(tcsetwinsize(&self.keyboard, size)?)
    }

    pub(crate) fn signal(&self, number: i32) -> io::Result<()> {
        self.hatch.ask(Ask::Signal(number))
    }
}

pub(crate) struct Running {
    warden: Warden,
    output: pipe::Receiver,
    relay: Option<Relay>,
    lifetime: Duration,
}

impl Running {
    pub(crate) async fn watch(
        self,
        on_output: OnOutput<'_>,
        stop: &CancellationToken,
    ) -> Result<Exit, SandboxError> {
        let watching = self.warden.watch(self.output, self.lifetime, Some(REST), on_output, stop);
        let Some(mut relay) = self.relay else { return watching.await };
        let exit = tokio::select! {
            exit = watching => exit,
            never = relay.serve() => match never {},
        };
        relay.close().await;
        exit
    }
}
