//! What to run, and how it ended.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Confinement;

/// One shell command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    /// Run by `bash` if there is one, else by `sh`, in the workspace. Its stdout and stderr are
    /// merged in order. Unless it is started on a terminal, it has none, and no input.
    pub command: String,
    /// When this has passed, the command and everything it started are killed.
    pub timeout: Duration,
    /// The boundaries that this command may cross.
    pub access: Access,
    /// The workspace is not writable, and neither is `.git`. Nothing enforces this on the host.
    pub read_only: bool,
    /// The line runs nothing but git. With [`Access::git`] it may write the whole work tree,
    /// protected names included, since a checkout that skips files is worse than none.
    pub only_git: bool,
}

/// The boundaries that a command may cross. The default is none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// Use the host's network. Its unix sockets stay out of reach.
    pub network: bool,
    /// Change the workspace's git repository.
    pub git: bool,
    /// Run unconfined. The environment is still filtered, and the process tree still dies.
    pub host: bool,
}

/// A command that ran. Every process that it started is dead.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Finished {
    /// How it ended.
    pub exit: Exit,
    /// What was enforced while it ran.
    pub confinement: Confinement,
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    /// The shell exited with this code.
    Code(i32),
    /// The shell died of this signal.
    Signal(i32),
    /// It was killed because its time was up.
    TimedOut,
    /// It was killed because the caller cancelled it.
    Cancelled,
}
