//! The process that confines itself, waits for its command and becomes the shell.

use std::convert::Infallible;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal};

use super::jail::Jail;
use super::lending::environment::{self, Variables};
use super::wire::{self, Reach};
use super::{Context, filter, process};
use crate::Options;

/// What a shell is made from.
pub(super) struct Blueprint<'a> {
    pub(super) options: &'a Options,
    pub(super) variables: Variables,
    pub(super) reach: Reach,
    pub(super) on_terminal: bool,
    /// `None` on the host.
    pub(super) jail: Option<&'a Jail>,
}

/// The warden's handle on its shell.
pub(super) struct Shell {
    pub(super) pid: Pid,
    socket: UnixStream,
}

/// What the shell says once it is prepared, and again only if it fails to start.
type Status = Result<(), String>;

impl Shell {
    /// Returns the waiting shell and, if it is confined, its seccomp listener.
    pub(super) fn prepare(
        blueprint: &Blueprint,
        output: OwnedFd,
    ) -> io::Result<(Self, Option<OwnedFd>)> {
        let (socket, theirs) = UnixStream::pair()?;
        let pid = process::fork(&[socket.as_fd()], move || {
            let Err(error) = become_shell(blueprint, &output, &theirs);
            let _ = wire::write(&theirs, &Status::Err(error.to_string()));
        })?;
        wire::read::<Status>(&socket)?.map_err(io::Error::other)?;
        let listener = blueprint.jail.map(|_| wire::receive_descriptors(&socket)).transpose()?;
        Ok((Self { pid, socket }, listener.map(|(_, [listener])| listener)))
    }

    pub(super) fn start(&self, command: &str) -> io::Result<()> {
        wire::write(&self.socket, &command)
    }

    /// Why the command never started, if it did not. For use once the process has ended.
    pub(super) fn failure(&self) -> Option<String> {
        wire::read::<Status>(&self.socket).ok()?.err()
    }
}

fn become_shell(
    blueprint: &Blueprint,
    output: &OwnedFd,
    warden: &UnixStream,
) -> io::Result<Infallible> {
    rustix::process::setsid()?;
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    process::reset_signals();
    rustix::stdio::dup2_stdout(output)?;
    rustix::stdio::dup2_stderr(output)?;
    let terminal = blueprint.on_terminal.then(|| output.as_fd());
    if let Some(terminal) = terminal {
        rustix::stdio::dup2_stdin(terminal)?;
        rustix::process::ioctl_tiocsctty(terminal).context("taking the terminal")?;
    }

    let program = environment::program(blueprint.options, "bash").unwrap_or("/bin/sh".into());
    let mut shell = Command::new(&program);
    shell.arg0(program.file_name().map_or(program.as_path(), Path::new));
    shell.env_clear().envs(&blueprint.variables).env("SHELL", &program);

    let listener = blueprint.jail.map(|jail| filter::install(jail.policy(blueprint.reach)));
    let listener = listener.transpose()?;
    wire::write(warden, &Status::Ok(()))?;
    if let Some(listener) = listener {
        wire::send_descriptors(warden, 0, &[listener.as_fd()])?;
    }

    let command: String = wire::read(warden)?;
    if let Some(jail) = blueprint.jail {
        if blueprint.reach == Reach::Offline {
            // This shell may have been made before the last command changed what Cargo needs.
            shell.env("CARGO_HOME", environment::offline_cargo_home(&jail.loan));
        }
        jail.rules.enforce(terminal)?;
    }
    rustix::process::chdir(&blueprint.options.workspace).context("entering the workspace")?;
    Err(shell.args(["-c", "--", &command]).exec()).context(program.display())
}
