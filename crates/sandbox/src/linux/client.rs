//! Senota's side: starts the helper, orders commands and streams their output.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::pin::pin;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use super::lending::environment;
use super::wire::{self, Order, Reach, Report, Request, Setup};
use super::{Context, helper};
use crate::{Confinement, Exit, Finished, Job, Options, SandboxError, check_workspace};

/// How long setting up or killing may take. Only a hung file system needs more than a moment.
const PATIENCE: Duration = Duration::from_secs(20);
const CHUNK: usize = 64 * 1024;
/// The most that an unprivileged process can make a pipe hold.
const LARGEST_PIPE: usize = 1024 * 1024;

pub(super) type OnOutput<'a> = &'a mut (dyn FnMut(&[u8]) + Send);

pub(crate) struct Client {
    options: Options,
    helper: Mutex<Option<Arc<Helper>>>,
}

impl Client {
    pub(crate) fn new(mut options: Options) -> Self {
        options.environment = environment::allowed(options.environment);
        Self { options, helper: Mutex::new(None) }
    }

    pub(crate) async fn run(
        &self,
        job: &Job,
        on_output: OnOutput<'_>,
        cancel: &CancellationToken,
    ) -> Result<Finished, SandboxError> {
        let Ready { helper, mut warden, output, confinement } =
            self.prepare(job, false, cancel).await?;
        if cancel.is_cancelled() {
            return Ok(Finished { exit: Exit::Cancelled, confinement });
        }
        let output = pipe::Receiver::from_owned_fd(output).map_err(SandboxError::Spawn)?;
        warden.order(&Order::new(job, confinement)).await?;
        if Reach::from(job.access) == Reach::Offline {
            // Making a warden takes as long as a short command, so the two share that time.
            helper.prepare_spare();
        }
        let exit = warden.watch(output, job.timeout, None, on_output, cancel).await?;
        Ok(Finished { exit, confinement })
    }

    /// A warden that waits for `job`'s order.
    pub(super) async fn prepare(
        &self,
        job: &Job,
        on_terminal: bool,
        cancel: &CancellationToken,
    ) -> Result<Ready, SandboxError> {
        let reach = Reach::from(job.access);
        let gave_up = async {
            // A short wait lets even a cancelled job report how it would have been confined.
            let _ = tokio::time::timeout(PATIENCE, cancel.cancelled()).await;
            tokio::time::sleep(Duration::from_secs(1)).await;
        };
        let mut ready = tokio::select! {
            biased;
            ready = self.ready_warden(reach, on_terminal) => ready?,
            () = gave_up => return Err(SandboxError::Spawn(io::ErrorKind::TimedOut.into())),
        };
        if reach != Reach::Host {
            ready.confinement.workspace_writable = !job.read_only;
            ready.confinement.git_writable = job.access.git && !job.read_only;
        }
        Ok(ready)
    }

    async fn ready_warden(&self, reach: Reach, on_terminal: bool) -> Result<Ready, SandboxError> {
        let mut helper = self.helper()?;
        let mut greeting = helper.warden(reach, on_terminal).await;
        if greeting.is_err() {
            // Something killed the helper. No command has been ordered, so starting over is safe.
            lock(&self.helper).take_if(|current| Arc::ptr_eq(current, &helper));
            helper = self.helper()?;
            greeting = helper.warden(reach, on_terminal).await;
        }
        match greeting.context("the helper did not answer").map_err(SandboxError::Spawn)? {
            (warden, output, Report::Ready(confinement)) => {
                Ok(Ready { helper, warden, output, confinement })
            }
            (.., report) => Err(failure(report)),
        }
    }

    fn helper(&self) -> Result<Arc<Helper>, SandboxError> {
        let mut slot = lock(&self.helper);
        if let Some(helper) = &*slot {
            return Ok(Arc::clone(helper));
        }
        let mut options = self.options.clone();
        options.workspace =
            check_workspace(&options.workspace, options.home.as_deref(), &options.data)?;
        let helper = Helper::start(options).map_err(SandboxError::Spawn)?;
        Ok(Arc::clone(slot.insert(Arc::new(helper))))
    }
}

/// A warden whose shell is waiting.
pub(super) struct Ready {
    helper: Arc<Helper>,
    pub(super) warden: Warden,
    /// Our end of [`Request::output`].
    pub(super) output: OwnedFd,
    pub(super) confinement: Confinement,
}

/// The helper process. It cleans up and exits when `control` closes.
struct Helper {
    control: UnixStream,
    process: Option<Child>,
    /// A warden for the usual kind of command, made while nobody is waiting for it.
    spare: Mutex<Option<(UnixStream, OwnedFd)>>,
}

impl Helper {
    fn start(options: Options) -> io::Result<Self> {
        let (control, theirs) = UnixStream::pair()?;
        // Unlike the program's path, this link survives an upgrade.
        let process = Command::new("/proc/self/exe")
            .arg0(helper::NAME.to_string_lossy().as_ref())
            .arg(helper::FLAG)
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let helper = Self { control, process: Some(process), spare: Mutex::new(None) };
        wire::write(&helper.control, &Setup::from(options))?;
        Ok(helper)
    }

    fn request(&self, reach: Reach, on_terminal: bool) -> io::Result<(UnixStream, OwnedFd)> {
        let (ours, channel) = UnixStream::pair()?;
        let (reader, output) = if on_terminal {
            UnixStream::pair().map(|(ours, theirs)| (ours.into(), theirs.into()))?
        } else {
            io::pipe().map(|(ours, theirs)| (ours.into(), theirs.into()))?
        };
        Request { reach, on_terminal, channel, output }.send(&self.control)?;
        Ok((ours, reader))
    }

    fn prepare_spare(&self) {
        let mut spare = lock(&self.spare);
        if spare.is_none() {
            *spare = self.request(Reach::Offline, false).ok();
        }
    }

    /// A warden, its output and its first report.
    async fn warden(
        &self,
        reach: Reach,
        on_terminal: bool,
    ) -> io::Result<(Warden, OwnedFd, Report)> {
        let spare = lock(&self.spare).take_if(|_| reach == Reach::Offline && !on_terminal);
        // Its report is old news if it, or the helper, has been killed since.
        let spare =
            spare.filter(|(channel, _)| !has_hung_up(channel) && !has_hung_up(&self.control));
        let (channel, output) = spare.map_or_else(|| self.request(reach, on_terminal), Ok)?;
        channel.set_nonblocking(true)?;
        let mut warden = Warden { channel: tokio::net::UnixStream::from_std(channel)? };
        let report = wire::read_report(&mut warden.channel).await?;
        Ok((warden, output, report))
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        if let Some(mut process) = self.process.take() {
            // Reaped on the side, so that nobody waits while it empties the temp folder.
            let _ = std::thread::Builder::new().spawn(move || process.wait());
        }
    }
}

/// One command's warden. Dropping this kills the command.
pub(super) struct Warden {
    channel: tokio::net::UnixStream,
}

impl Warden {
    pub(super) async fn order(&mut self, order: &Order) -> Result<(), SandboxError> {
        let sent = async { self.channel.write_all(&wire::encode(order)?).await };
        sent.await.map_err(SandboxError::Spawn)
    }

    /// A `rest` is taken after each [`CHUNK`] of output, which slows a command that floods.
    pub(super) async fn watch(
        mut self,
        mut output: pipe::Receiver,
        timeout: Duration,
        rest: Option<Duration>,
        on_output: OnOutput<'_>,
        cancel: &CancellationToken,
    ) -> Result<Exit, SandboxError> {
        let (reports, mut orders) = self.channel.split();
        let mut report = pin!(wire::read_report(reports));
        let mut deadline = pin!(tokio::time::sleep(timeout));
        let mut buffer = vec![0; CHUNK];
        let mut output_is_open = true;
        let mut since_rest = 0;
        let ending = loop {
            if let Some(rest) = rest.filter(|_| since_rest >= CHUNK) {
                tokio::time::sleep(rest).await;
                since_rest = 0;
            }
            tokio::select! {
                biased;
                report = &mut report => break Ok(report),
                () = cancel.cancelled() => break Err(Exit::Cancelled),
                () = &mut deadline => break Err(Exit::TimedOut),
                read = output.read(&mut buffer), if output_is_open => {
                    // A terminal that has hung up says so with this error.
                    let has_hung_up = read.as_ref().is_err_and(|it| it.raw_os_error() == Some(libc::EIO));
                    match if has_hung_up { 0 } else { read.map_err(SandboxError::Io)? } {
                        0 => output_is_open = false,
                        length => {
                            on_output(&buffer[..length]);
                            since_rest += length;
                        }
                    }
                }
            }
        };
        let (report, stopped) = match ending {
            Ok(report) => (report, None),
            Err(reason) => {
                orders.shutdown().await.map_err(SandboxError::Io)?;
                let report = tokio::time::timeout(PATIENCE, report).await;
                (report.unwrap_or_else(|late| Err(late.into())), Some(reason))
            }
        };
        drain(&output, &mut buffer, on_output);
        match report.map_err(SandboxError::Io)? {
            Report::Ended(exit) => Ok(stopped.unwrap_or(exit)),
            report => Err(failure(report)),
        }
    }
}

/// Passes on what is left in the pipe, without waiting for its end: a command on the host may have
/// handed the other side to a daemon.
fn drain(output: &pipe::Receiver, buffer: &mut [u8], on_output: OnOutput) {
    let mut drained = 0;
    while drained < LARGEST_PIPE
        && let Ok(length @ 1..) = rustix::io::read(output, &mut *buffer)
    {
        on_output(&buffer[..length]);
        drained += length;
    }
}

fn has_hung_up(channel: &UnixStream) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    poll(&mut [PollFd::new(channel, PollFlags::HUP)], Some(&Timespec::default())) != Ok(0)
}

fn failure(report: Report) -> SandboxError {
    match report {
        Report::Unavailable(reason) => SandboxError::Unavailable { reason },
        Report::NotStarted(reason) => SandboxError::Spawn(io::Error::other(reason)),
        Report::Ready(_) | Report::Ended(_) => SandboxError::Io(io::ErrorKind::InvalidData.into()),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
