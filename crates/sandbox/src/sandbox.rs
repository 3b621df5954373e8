//! The caller's handle.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use tokio_util::sync::CancellationToken;

use crate::{Finished, Job, Program, Terminal, TerminalOptions, Tier, WorkspaceError, platform};

/// What a [`Sandbox`] lends to its commands, and what it keeps from them.
#[derive(Clone, PartialEq, Eq)]
pub struct Options {
    /// The folder that commands start in and may change.
    pub workspace: PathBuf,
    /// The user's home folder. Only its toolchains are readable.
    pub home: Option<PathBuf>,
    /// Senota's data, which is never visible.
    pub data: PathBuf,
    /// Where this workspace's package caches go. Created by the first command.
    pub cache: PathBuf,
    /// The calling shell's environment. Commands get only an allowlist of it.
    pub environment: Vec<(OsString, OsString)>,
    /// More files and folders that commands may read.
    pub extra_readable: Vec<PathBuf>,
    /// The tier to insist on. `None` takes the strongest that works. [`Tier::Host`] is refused.
    pub tier: Option<Tier>,
}

/// Why a command did not run, or why its outcome is not known.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// This system cannot confine a command. Nothing ran.
    #[error("no sandbox is available: {reason}")]
    Unavailable {
        /// What is missing.
        reason: String,
    },
    /// The workspace may not be lent. Nothing ran.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// The command could not be started. Nothing ran.
    #[error("the command could not be started: {0}")]
    Spawn(#[source] io::Error),
    /// The port that was asked for cannot be published. Nothing ran.
    #[error("its port cannot be published: {reason}")]
    Port {
        /// The cause, and the remedy.
        reason: String,
    },
    /// Contact with the command was lost. It may have run, and it is dead now.
    #[error("contact with the command was lost: {0}")]
    Io(#[source] io::Error),
}

/// Runs commands for one workspace. Commands may run concurrently.
pub struct Sandbox {
    client: platform::Client,
}

impl Sandbox {
    /// Does no I/O: the first command pays for setting up.
    pub fn new(options: Options) -> Self {
        Self { client: platform::Client::new(options) }
    }

    /// Runs `job` to its end, passing its output to `on_output` as it arrives.
    ///
    /// Every process that the command started is killed when it ends, times out or is cancelled,
    /// when this future is dropped, and when Senota dies.
    pub async fn run(
        &self,
        job: &Job,
        on_output: &mut (dyn FnMut(&[u8]) + Send),
        cancel: &CancellationToken,
    ) -> Result<Finished, SandboxError> {
        self.client.run(job, on_output, cancel).await
    }

    /// Starts `job` on a pseudo-terminal of its own, confined as [`run`](Self::run) would.
    ///
    /// `cancel` only keeps it from starting. It dies with the [`Program`], this sandbox or Senota.
    pub async fn start(
        &self,
        job: &Job,
        options: TerminalOptions,
        cancel: &CancellationToken,
    ) -> Result<(Terminal, Program), SandboxError> {
        self.client.start(job, options, cancel).await
    }
}

/// Those of a shell's variables that any command could be given.
pub fn lendable_variables(all: Vec<(OsString, OsString)>) -> Vec<(OsString, OsString)> {
    platform::lendable_variables(all)
}

/// Becomes the sandbox's helper, never to return, if this process was started as one.
///
/// Call it first in `main`: a [`Sandbox`] starts its helper by executing the current program again.
pub fn run_if_helper() {
    platform::run_if_helper();
}
