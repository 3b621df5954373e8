//! The helper: hands out wardens until Senota hangs up, then leaves nothing behind.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};

use super::jail::Jail;
use super::keeper::Keeper;
use super::lending::Loan;
use super::process::{self, Children};
use super::temp::Temp;
use super::wire::{self, Reach, Report, Request, Setup};
use super::{ruleset, supervisor, warden};
use crate::{Options, Tier};

/// Not "senota", so that killing Senota by name spares the processes that clean up after it.
pub(super) const NAME: &CStr = c"sandbox-helper";
pub(super) const FLAG: &str = "--sandbox-helper";

pub(crate) fn run_if_helper() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == FLAG) {
        std::process::exit(run().is_err().into());
    }
}

fn run() -> io::Result<()> {
    let closed = process::close_inherited_descriptors();
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::thread::set_name(NAME)?;
    process::ignore_requests_to_stop();
    forbid_core_dumps()?;
    let children = Children::adopt()?;
    let options = Options::from(wire::read::<Setup>(&control)?);
    let temp = match closed.and_then(|()| Temp::create(&options)) {
        Ok(temp) => temp,
        Err(error) => loop {
            Report::Unavailable(error.to_string()).send(&Request::receive(&control)?.channel);
        },
    };
    let mut helper = Helper { control, children, options, temp, backend: None, known: Vec::new() };
    let result = helper.serve();
    process::kill_descendants();
    result
}

fn forbid_core_dumps() -> io::Result<()> {
    // A limit of 0 does not stop a dump that is piped to a crash reporter. A limit of 1 stops both.
    let limit = Some(getrlimit(Resource::Core).maximum.map_or(1, |maximum| maximum.min(1)));
    Ok(setrlimit(Resource::Core, Rlimit { current: limit, maximum: limit })?)
}

struct Helper {
    control: UnixStream,
    children: Children,
    options: Options,
    temp: Temp,
    /// Set up by the first confined command, so that commands on the host do not depend on it.
    backend: Option<io::Result<Backend>>,
    /// The children that this process made. Any other was orphaned by a warden's death.
    known: Vec<Pid>,
}

/// Who makes the wardens of confined commands.
enum Backend {
    Namespaces(Keeper),
    Landlock(Box<Jail>),
}

impl Helper {
    fn serve(&mut self) -> io::Result<()> {
        loop {
            let events = process::wait_for(&[self.control.as_fd(), self.children.as_fd()])?;
            if !events[1].is_empty() {
                self.reap();
            }
            if !events[0].is_empty() {
                match Request::receive(&self.control) {
                    Ok(request) => self.answer(request)?,
                    Err(_senota_is_gone) => return Ok(()),
                }
            }
        }
    }

    fn reap(&mut self) {
        let ended = self.children.ended();
        self.known.retain(|known| ended.iter().all(|(pid, _)| pid != known));
        if ended.iter().any(|(_, status)| status.exit_status() != Some(0)) {
            let _ = process::kill_children_except(&self.known);
        }
    }

    fn answer(&mut self, request: Request) -> io::Result<()> {
        if request.reach == Reach::Host {
            let mut unneeded = vec![self.control.as_fd()];
            if let Some(Ok(Backend::Namespaces(keeper))) = &self.backend {
                unneeded.push(keeper.as_fd());
            }
            self.known.extend(warden::on_host(request, &self.options, &self.temp, &unneeded));
            return Ok(());
        }
        let backend = self.backend.take().unwrap_or_else(|| self.set_up(&request));
        match self.backend.insert(backend) {
            Ok(Backend::Namespaces(keeper)) => keeper.forward(&request)?,
            Ok(Backend::Landlock(jail)) => {
                self.known.extend(warden::in_jail(request, jail, &[self.control.as_fd()]));
            }
            Err(reason) => Report::Unavailable(reason.to_string()).send(&request.channel),
        }
        Ok(())
    }

    fn set_up(&mut self, first: &Request) -> io::Result<Backend> {
        if self.options.tier == Some(Tier::Host) {
            return Err(io::Error::other("the host is not a tier: each command must ask for it"));
        }
        let abi = ruleset::kernel_abi()?;
        supervisor::check_support()?;
        let loan = Loan::survey(&self.options, &self.temp)?;
        if self.options.tier != Some(Tier::Landlock) {
            // Kernels restrict namespaces in too many ways to ask. Trying is the only sure test.
            let unneeded = [self.control.as_fd(), first.channel.as_fd(), first.output.as_fd()];
            match Keeper::start(&loan, &self.temp, abi, &unneeded) {
                Ok(keeper) => {
                    self.known.push(keeper.pid());
                    return Ok(Backend::Namespaces(keeper));
                }
                Err(error) if self.options.tier.is_some() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(Backend::Landlock(Box::new(Jail::without_namespaces(loan, &self.temp, abi)?)))
    }
}
