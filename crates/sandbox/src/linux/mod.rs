//! The Linux sandbox.
//!
//! ```text
//! Senota (client)
//! └─ helper           one per Sandbox; owns the temp folder and outlives Senota to clean up
//!    └─ keeper        namespaces tier only; holds the mounts and the network namespace
//!       └─ warden     one per command; supervises it, then kills what it left
//!          └─ shell   confined; waits, ready made, for its command
//! ```
//!
//! Both tiers guard files in the same way. Landlock lets a command read what is [`lending`]'s to
//! give and write nothing but a few devices. A seccomp [`filter`] hands each call that would change
//! a file to the [`supervisor`], which checks the place and makes the change itself. Neither
//! Landlock nor a mount can forbid one name in a writable folder, which is what an absent
//! [`PROTECTED`](crate::PROTECTED) name needs.
//!
//! A command on a [`terminal`] has the same warden, which also keeps its [`console`].

mod bpf;
mod client;
mod console;
mod filter;
mod hatch;
mod helper;
mod jail;
mod keeper;
mod lending;
mod mounts;
mod port;
mod process;
mod ruleset;
mod shell;
mod supervisor;
mod temp;
mod terminal;
mod warden;
mod wire;

use std::fmt::Display;
use std::io;

pub(crate) use client::Client;
pub(crate) use helper::run_if_helper;
pub(crate) use lending::environment::allowed as lendable_variables;
pub(crate) use terminal::{Controls, Running};

/// Says which step failed, since an errno alone helps nobody.
trait Context<T> {
    fn context(self, step: impl Display) -> io::Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn context(self, step: impl Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("{step}: {error}")))
    }
}

/// Turns the result of a raw system call into a `Result`.
fn checked<T: Copy + Into<i64>>(result: T) -> rustix::io::Result<T> {
    if result.into() >= 0 {
        return Ok(result);
    }
    Err(errno(&io::Error::last_os_error()))
}

fn errno(error: &io::Error) -> rustix::io::Errno {
    rustix::io::Errno::from_io_error(error).unwrap_or(rustix::io::Errno::IO)
}
