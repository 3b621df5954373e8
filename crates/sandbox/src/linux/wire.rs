//! What the processes say to each other: length-prefixed JSON, and descriptors.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{Access, Confinement, Exit, Job, Options, Tier};

/// The helper's first message: [`Options`], with paths that need not be UTF-8.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    workspace: OsString,
    home: Option<OsString>,
    data: OsString,
    cache: OsString,
    environment: Vec<(OsString, OsString)>,
    extra_readable: Vec<OsString>,
    tier: Option<Tier>,
}

impl From<Options> for Setup {
    fn from(options: Options) -> Self {
        // The helper has a working directory of its own.
        let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path).into_os_string();
        Self {
            workspace: absolute(options.workspace),
            home: options.home.map(absolute),
            data: absolute(options.data),
            cache: absolute(options.cache),
            environment: options.environment,
            extra_readable: options.extra_readable.into_iter().map(absolute).collect(),
            tier: options.tier,
        }
    }
}

impl From<Setup> for Options {
    fn from(setup: Setup) -> Self {
        Self {
            workspace: setup.workspace.into(),
            home: setup.home.map(PathBuf::from),
            data: setup.data.into(),
            cache: setup.cache.into(),
            environment: setup.environment,
            extra_readable: setup.extra_readable.into_iter().map(PathBuf::from).collect(),
            tier: setup.tier,
        }
    }
}

/// The part of a job's access that must be known before its shell is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Offline,
    Online,
    Host,
}

impl From<Access> for Reach {
    fn from(access: Access) -> Self {
        match access {
            Access { host: true, .. } => Self::Host,
            Access { network: true, .. } => Self::Online,
            Access { .. } => Self::Offline,
        }
    }
}

/// Asks for a warden.
pub(super) struct Request {
    pub(super) reach: Reach,
    pub(super) on_terminal: bool,
    /// Carries the [`Order`] and the [`Report`]s. Closing it kills the command.
    pub(super) channel: UnixStream,
    /// The command's stdout and stderr. On a terminal, a socket that carries [`Ask`]s instead.
    pub(super) output: OwnedFd,
}

impl Request {
    pub(super) fn send(&self, socket: &UnixStream) -> io::Result<()> {
        let tag = (self.reach as u8) << 1 | u8::from(self.on_terminal);
        send_descriptors(socket, tag, &[self.channel.as_fd(), self.output.as_fd()])
    }

    pub(super) fn receive(socket: &UnixStream) -> io::Result<Self> {
        let (tag, [channel, output]) = receive_descriptors(socket)?;
        let reach = [Reach::Offline, Reach::Online, Reach::Host]
            .into_iter()
            .find(|reach| *reach as u8 == tag >> 1)
            .ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self { reach, on_terminal: tag & 1 == 1, channel: channel.into(), output })
    }
}

/// Tells a ready warden what to run.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) command: String,
    pub(super) workspace_writable: bool,
    pub(super) git_writable: bool,
    pub(super) whole_work_tree: bool,
}

impl Order {
    pub(super) fn new(job: &Job, confinement: Confinement) -> Self {
        Self {
            command: job.command.clone(),
            workspace_writable: confinement.workspace_writable,
            git_writable: confinement.git_writable,
            whole_work_tree: confinement.git_writable && job.only_git,
        }
    }
}

/// What Senota asks of a terminal's warden while the command runs.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Ask {
    /// Signal the foreground job. There is no answer.
    Signal(i32),
    /// Send back an unconnected TCP socket of the command's network.
    Socket { ipv6: bool },
}

/// What a warden tells Senota: one report before the [`Order`], and one after it.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    /// The shell is waiting. The order may narrow what is writable.
    Ready(Confinement),
    Unavailable(String),
    NotStarted(String),
    /// The whole tree is dead.
    Ended(Exit),
}

impl Report {
    pub(super) fn send(&self, channel: &UnixStream) {
        // If Senota has hung up, there is nobody left to tell.
        let _ = write(channel, self);
    }
}

pub(super) fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let body = serde_json::to_vec(message)?;
    Ok([&body.len().to_ne_bytes(), body.as_slice()].concat())
}

pub(super) fn write(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all(&encode(message)?)
}

pub(super) fn read<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut body = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut body)?;
    Ok(serde_json::from_slice(&body)?)
}

pub(super) async fn read_report(mut socket: impl AsyncRead + Unpin) -> io::Result<Report> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length).await?;
    let mut body = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut body).await?;
    Ok(serde_json::from_slice(&body)?)
}

const DESCRIPTOR_SPACE: usize = rustix::cmsg_space!(ScmRights(2));

pub(super) fn send_descriptors(socket: &UnixStream, tag: u8, fds: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !fds.is_empty() {
        control.push(SendAncillaryMessage::ScmRights(fds));
    }
    rustix::io::retry_on_intr(|| {
        sendmsg(socket, &[IoSlice::new(&[tag])], &mut control, SendFlags::NOSIGNAL)
    })?;
    Ok(())
}

pub(super) fn receive_descriptors<const N: usize>(
    socket: impl AsFd,
) -> io::Result<(u8, [OwnedFd; N])> {
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut tag = [0];
    recvmsg(socket, &mut [IoSliceMut::new(&mut tag)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let fds: Vec<OwnedFd> = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(fds)) => fds.collect(),
        _ => Vec::new(),
    };
    Ok((tag[0], fds.try_into().map_err(|_| io::ErrorKind::UnexpectedEof)?))
}
