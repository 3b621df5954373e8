//! The only place where a process is started.
//!
//! A [`Sandbox`] runs shell commands for one workspace, confined by the operating system, and
//! reports what was really enforced. `docs/sandbox.md` describes what a command can and cannot do.

mod confinement;
mod diagnose;
mod host;
mod job;
mod sandbox;
mod terminal;
mod trail;
mod workspace;

// The system call filter is written for these two architectures.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
mod platform;

pub use confinement::{Confinement, Network, Tier};
pub use diagnose::{Denial, diagnose};
pub use host::{run_program, start_detached};
pub use job::{Access, Exit, Finished, Job};
pub use sandbox::{Options, Sandbox, SandboxError, lendable_variables, run_if_helper};
pub use terminal::{Program, Size, Terminal, TerminalOptions};
pub use workspace::{PROTECTED, WorkspaceError, check_workspace};
