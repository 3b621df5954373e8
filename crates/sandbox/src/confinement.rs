//! The record of what was enforced.

use serde::{Deserialize, Serialize};

/// What the operating system really enforced on one command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confinement {
    /// The mechanism that confined it.
    pub tier: Tier,
    /// The kernel's Landlock version. `None` on the host.
    pub landlock_abi: Option<u32>,
    /// How much network it had.
    pub network: Network,
    /// Whether it could change the workspace.
    pub workspace_writable: bool,
    /// Whether it could change the workspace's git repository.
    pub git_writable: bool,
}

/// The mechanism that confines a command, strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// User, mount, PID, IPC and network namespaces, with Landlock and seccomp.
    Namespaces,
    /// Landlock and seccomp alone, for kernels that restrict namespaces.
    Landlock,
    /// No confinement. Only [`Access::host`](crate::Access::host) leads here.
    Host,
}

/// How much network a command has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    /// No IP sockets at all.
    None,
    /// A loopback on which it reaches only what the sandbox's own commands serve.
    Loopback,
    /// The host's network.
    Full,
}
