//! The warden: runs one command, answers its system calls, and kills all that it started.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::event::PollFlags;
use rustix::process::{Pid, WaitStatus};

use super::console::Console;
use super::jail::Jail;
use super::lending::environment;
use super::process::{self, Children};
use super::shell::{Blueprint, Shell};
use super::supervisor::Supervisor;
use super::temp::Temp;
use super::wire::{self, Order, Report, Request};
use crate::{Confinement, Exit, Network, Options, Tier};

const UNCONFINED: Confinement = Confinement {
    tier: Tier::Host,
    landlock_abi: None,
    network: Network::Full,
    workspace_writable: true,
    git_writable: true,
};

/// Forks a warden for a confined command. A failure is reported to whoever asked.
pub(super) fn in_jail(request: Request, jail: &mut Jail, unneeded: &[BorrowedFd]) -> Option<Pid> {
    if let Err(error) = jail.rules.renew() {
        Report::NotStarted(error.to_string()).send(&request.channel);
        return None;
    }
    let blueprint = Blueprint {
        options: &jail.loan.options,
        variables: environment::confined(&jail.loan, &jail.places, request.reach),
        reach: request.reach,
        on_terminal: request.on_terminal,
        jail: Some(jail),
    };
    fork(request, &blueprint, unneeded)
}

/// Forks a warden for a command on the host.
pub(super) fn on_host(
    request: Request,
    options: &Options,
    temp: &Temp,
    unneeded: &[BorrowedFd],
) -> Option<Pid> {
    let variables = environment::on_host(options, &temp.files());
    let Request { reach, on_terminal, .. } = request;
    let blueprint = Blueprint { options, variables, reach, on_terminal, jail: None };
    fork(request, &blueprint, unneeded)
}

fn fork(request: Request, blueprint: &Blueprint, unneeded: &[BorrowedFd]) -> Option<Pid> {
    let Request { channel, output, .. } = request;
    let forked = process::fork(unneeded, || {
        // Without a report Senota sees a hang-up, which means that the outcome is unknown.
        if let Ok(report) = run(&channel, output, blueprint) {
            report.send(&channel);
        }
    });
    forked.inspect_err(|error| Report::NotStarted(error.to_string()).send(&channel)).ok()
}

fn run(channel: &UnixStream, output: OwnedFd, blueprint: &Blueprint) -> io::Result<Report> {
    let prepared = Children::adopt().and_then(|children| {
        blueprint.jail.map_or(Ok(()), |jail| jail.enter(blueprint.reach, blueprint.on_terminal))?;
        let (console, output) = if blueprint.on_terminal {
            let console = Console::open(output.into())?;
            let device = console.device()?;
            (Some(console), device)
        } else {
            (None, output)
        };
        Ok((children, console, Shell::prepare(blueprint, output)?))
    });
    let (children, console, (shell, listener)) = match prepared {
        Ok(prepared) => prepared,
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
            return Ok(Report::NotStarted(error.to_string()));
        }
        Err(error) => return Ok(Report::Unavailable(error.to_string())),
    };
    let confinement = blueprint.jail.map_or(UNCONFINED, |jail| jail.confinement(blueprint.reach));
    Report::Ready(confinement).send(channel);

    let order: Order = wire::read(channel)?;
    if let Err(error) = shell.start(&order.command) {
        return Ok(Report::NotStarted(error.to_string()));
    }
    let mut supervisor = blueprint.jail.zip(listener).map(|(jail, listener)| {
        Supervisor::new(listener, jail, jail.policy(blueprint.reach), &order)
    });
    let report = watch(channel, &children, &shell, console.as_ref(), supervisor.as_mut());
    // Before the listener closes, or what is left would see its calls fail and carry on.
    process::kill_descendants();
    report
}

fn watch(
    channel: &UnixStream,
    children: &Children,
    shell: &Shell,
    mut console: Option<&Console>,
    mut supervisor: Option<&mut Supervisor>,
) -> io::Result<Report> {
    loop {
        let mut fds = vec![channel.as_fd(), children.as_fd()];
        fds.extend(supervisor.as_deref().map(AsFd::as_fd));
        fds.extend(console.map(AsFd::as_fd));
        let events = process::wait_for(&fds)?;
        if !events[1].is_empty()
            && let Some((_, status)) = children.ended().iter().find(|(pid, _)| *pid == shell.pid)
        {
            return Ok(shell.failure().map_or(Report::Ended(exit(*status)), Report::NotStarted));
        }
        if !events[0].is_empty() {
            return Ok(Report::Ended(Exit::Cancelled));
        }
        if events.last().is_some_and(|event| !event.is_empty()) {
            console = console.filter(|console| console.answer(shell.pid).is_ok());
        }
        match (&mut supervisor, events.get(2)) {
            (Some(supervisor), Some(event)) if event.contains(PollFlags::IN) => supervisor.answer(),
            (Some(_), Some(event)) if event.contains(PollFlags::HUP) => supervisor = None,
            _ => {}
        }
    }
}

fn exit(status: WaitStatus) -> Exit {
    match status.terminating_signal() {
        Some(signal) => Exit::Signal(signal),
        None => Exit::Code(status.exit_status().unwrap_or(-1)),
    }
}
