//! `terminal`: programs that go on in the background, in the sandbox, and can be typed to.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use memchr::memmem;
use rustix::process::Signal;
use schemars::JsonSchema;
use senota_events::{Coverage, Crossing, Excerpt, Outcome, Preview, Target, WorkspaceUse};
use senota_sandbox::{Access, Exit, Job, Size, TerminalOptions};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::shell::{self, Boundary};
use crate::command::line::Line;
use crate::command::report::{LONGEST_TIMEOUT_S, evidence, exit_code};
use crate::command::tracked::{self, Changes};
use crate::define::{Definition, Preparation};
use crate::terminals::{Entry, Log, readable};
use crate::wording::{count, quoted};
use crate::{Claim, Context, Failure, Output, Plan, Prepared, Report, Tool, Workspace};

const LIFETIME: Duration = Duration::from_hours(24);
const USUAL_SIZE: Size = Size { rows: 40, columns: 120 };
const USUAL_WAIT_S: u64 = 30;
/// With nothing to wait for, a call returns once the program has been quiet for this long,
const QUIET: Duration = Duration::from_millis(250);
/// or after this long in all.
const SETTLING: Duration = Duration::from_secs(2);
const TYPING: Duration = Duration::from_secs(5);

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "terminal",
        description: "Run a server or REPL in the background.",
        target: Target::Sandbox,
        workspace: WorkspaceUse::Write,
        excerpt: Excerpt::HeadAndTail,
    };
    definition.tool::<Arguments, Status>(prepare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-simple" = [], "x-shown" = []))]
struct Arguments {
    action: Action,
    id: Option<u32>,
    command: Option<String>,
    access: Option<Vec<Boundary>>,
    port: Option<u16>,
    input: Option<String>,
    cursor: Option<u64>,
    until: Option<String>,
    timeout_s: Option<u64>,
    rows: Option<u16>,
    columns: Option<u16>,
    signal: Option<Named>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Start,
    Read,
    Wait,
    Write,
    Resize,
    Signal,
    List,
    Stop,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Named {
    Int,
    Term,
    Hup,
    Quit,
    Kill,
    Usr1,
    Usr2,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
enum Status {
    One { id: u32, running: bool, exit_code: Option<i32>, cursor: u64, address: Option<String> },
    All { terminals: usize },
}

enum Deed {
    Start(Job, Option<u16>),
    Write(Arc<Entry>, String),
    Signal(Arc<Entry>, Named),
    Stop(Arc<Entry>),
    Resize(Arc<Entry>),
    Watch(Arc<Entry>),
    List,
}

struct Request {
    plan: Plan,
    /// What it would do, for the operator.
    shown: String,
    deed: Deed,
    arguments: Arguments,
    workspace: Arc<Workspace>,
}

fn prepare(mut arguments: Arguments, context: &Context) -> Preparation {
    let workspace = Workspace::of(context)?;
    // Models that must fill in every argument write 0 or nothing for one that they leave out.
    arguments.until.take_if(|text| text.is_empty());
    let entry = || workspace.terminals.get(arguments.id.filter(|id| *id > 0));
    let running = || entry().and_then(|it| it.is_running().then_some(it).ok_or_else(has_ended));
    let needs = |what: &str| Failure(format!("That action needs {what}."));
    let deed = match arguments.action {
        Action::Start => {
            workspace.terminals.check_room()?;
            let command = arguments.command.clone().ok_or_else(|| needs("command"))?;
            let (_, access) = shell::parse(&command, arguments.access.take())?;
            let job = Job { command, timeout: LIFETIME, access, read_only: false, only_git: false };
            Deed::Start(job, arguments.port.filter(|port| *port > 0))
        }
        Action::Write => {
            let input = arguments.input.clone().filter(|input| !input.is_empty());
            Deed::Write(running()?, input.ok_or_else(|| needs(r"input, with \n for Enter"))?)
        }
        Action::Signal => {
            Deed::Signal(running()?, arguments.signal.ok_or_else(|| needs("signal"))?)
        }
        Action::Resize if arguments.rows.and(arguments.columns).is_none() => {
            return Err(needs("rows and columns"));
        }
        Action::Resize => Deed::Resize(running()?),
        Action::Stop => Deed::Stop(entry()?),
        Action::Read | Action::Wait => Deed::Watch(entry()?),
        Action::List => Deed::List,
    };
    let (plan, shown) = deed.plan(&workspace);
    Ok(Box::new(Request { plan, shown, deed, arguments, workspace }))
}

impl Deed {
    fn plan(&self, workspace: &Workspace) -> (Plan, String) {
        let (job, shown) = match self {
            Self::Start(job, None) => (job, job.command.clone()),
            Self::Start(job, Some(port)) => {
                (job, format!("{}\n# publishes port {port}", job.command))
            }
            // What is typed runs with all that the terminal was allowed, so it asks for that again.
            Self::Write(entry, input) => {
                (&entry.job, format!("{}\n# is typed {}", entry.job.command, quoted(input)))
            }
            Self::Signal(entry, signal) => {
                (&entry.job, format!("{}\n# is sent {signal:?}", entry.job.command))
            }
            _ => {
                let claims =
                    vec![Claim { path: workspace.root().into(), access: WorkspaceUse::Write }];
                return (Plan { claims, ..Plan::touching_nothing() }, String::new());
            }
        };
        let mut plan = shell::plan(job, &Line::default(), workspace);
        plan.crossings.extend(matches!(self, Self::Start(_, Some(_))).then_some(Crossing::Port));
        (Plan { coverage: Coverage::Command(shown.clone()), ..plan }, shown)
    }

    fn access(&self) -> Access {
        match self {
            Self::Start(job, _) => job.access,
            Self::Write(entry, _)
            | Self::Signal(entry, _)
            | Self::Stop(entry)
            | Self::Resize(entry)
            | Self::Watch(entry) => entry.job.access,
            Self::List => Access::default(),
        }
    }
}

#[async_trait]
impl Prepared for Request {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn preview(&self) -> Preview {
        Preview::Command(self.shown.clone())
    }

    async fn run(
        self: Box<Self>,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let acting = self.act(context);
        let (acted, changes) = if self.waits() {
            let distrusting = async {
                let acted = acting.await;
                self.workspace.distrust_watch();
                acted
            };
            tracked::around(&self.workspace, context, self.deed.access(), distrusting).await?
        } else {
            (acting.await, Changes::default())
        };
        let mut report = match acted {
            Ok(Some(entry)) => self.reading(&entry, output),
            Ok(None) => return Ok(self.list(output)),
            Err(failure) => return Ok(Report { effects: changes.effects, ..failure.into() }),
        };
        if context.cancel.is_cancelled() {
            report.outcome = Outcome::Cancelled;
        }
        if !changes.effects.changes.is_empty() {
            report.add_note(&changes.in_words());
        }
        Ok(Report { effects: changes.effects, ..report })
    }
}

impl Request {
    fn waits(&self) -> bool {
        let Arguments { action, until, .. } = &self.arguments;
        *action != Action::List && (*action != Action::Read || until.is_some())
    }

    /// Does the deed, and waits for the program to answer it.
    async fn act(&self, context: &Context) -> Result<Option<Arc<Entry>>, Failure> {
        let Arguments { rows, columns, .. } = self.arguments;
        let given = |length: Option<u16>| length.and_then(NonZeroU16::new).map(NonZeroU16::get);
        let (rows, columns) =
            (given(rows).unwrap_or(USUAL_SIZE.rows), given(columns).unwrap_or(USUAL_SIZE.columns));
        let size = Size { rows, columns };
        let entry = match &self.deed {
            Deed::Start(job, port) => {
                let started = self.workspace.sandbox.start(
                    job,
                    TerminalOptions { size, port: *port },
                    &context.cancel,
                );
                let (terminal, program) =
                    started.await.map_err(|error| shell::not_finished(&error))?;
                &self.workspace.terminals.add(job.clone(), terminal, program, &context.redactor)
            }
            Deed::Write(entry, input) => type_in(entry, input).await.map(|()| entry)?,
            Deed::Signal(entry, named) => {
                entry.terminal.signal(named.number()).map(|()| entry).map_err(|_| has_ended())?
            }
            Deed::Resize(entry) => {
                entry.terminal.resize(size).map(|()| entry).map_err(|_| has_ended())?
            }
            Deed::Stop(entry) => {
                entry.stop.cancel();
                entry
            }
            Deed::Watch(entry) => entry,
            Deed::List => return Ok(None),
        };
        if self.waits() {
            context.cancel.run_until_cancelled(self.wait(entry)).await;
        }
        Ok(Some(Arc::clone(entry)))
    }

    async fn wait(&self, entry: &Entry) {
        let Arguments { action, until, timeout_s, .. } = &self.arguments;
        let (mut log, mut from) = (entry.log.clone(), self.cursor(entry));
        if until.is_none() && !matches!(action, Action::Wait | Action::Stop) {
            let settled = async {
                let _ = log.wait_for(|log| log.end() > from || log.ending.is_some()).await;
                while let Ok(Ok(())) = timeout(QUIET, log.changed()).await {}
            };
            return drop(timeout(SETTLING, settled).await);
        }
        let is_over = |log: &Log| {
            let is_there = until.as_ref().is_some_and(|text| {
                let found = memmem::find(log.since(from).1, text.as_bytes());
                from = from.max(log.end().saturating_sub(text.len() as u64));
                found.is_some()
            });
            is_there || log.ending.is_some()
        };
        let seconds = timeout_s.filter(|it| *it > 0).unwrap_or(USUAL_WAIT_S).min(LONGEST_TIMEOUT_S);
        drop(timeout(Duration::from_secs(seconds), log.wait_for(is_over)).await);
    }

    fn cursor(&self, entry: &Entry) -> u64 {
        self.arguments.cursor.unwrap_or_else(|| entry.cursor.load(Ordering::Relaxed))
    }

    /// Passes on what the program has printed since the cursor.
    fn reading(&self, entry: &Entry, output: &mut dyn Output) -> Report {
        let log = entry.log.borrow();
        let ((lost, bytes), cursor) = (log.since(self.cursor(entry)), log.end());
        entry.cursor.store(cursor, Ordering::Relaxed);
        output.write(&readable(bytes));

        let (id, state, running) = (entry.id, state(&log), log.ending.is_none());
        let address = entry.terminal.address.filter(|_| running).map(|address| address.to_string());
        let code = log.ending.clone().and_then(Result::ok).and_then(exit_code);
        let printed = if bytes.is_empty() { "It printed nothing new." } else { "It printed:" };
        let status = Status::One { id, running, exit_code: code, cursor, address: address.clone() };
        let mut report = Report::new(
            status,
            format!("terminal {id} {state}"),
            format!("Terminal {id} {state}. {printed}"),
        );
        if lost > 0 {
            report.add_note(&format!("{} before that are no longer kept.", count(lost, "byte")));
        }
        let is_absent = |text: &&String| memmem::find(bytes, text.as_bytes()).is_none();
        if let Some(text) = self.arguments.until.as_ref().filter(is_absent) {
            report.add_note(&format!("{} has not appeared.", quoted(text)));
        }
        if let Some(address) = address.filter(|_| self.arguments.action == Action::Start) {
            report.add_note(&format!("The user reaches its port at {address}."));
        }
        report.add_note(&format!("The cursor is at {cursor}."));
        let has_failed = code.is_some_and(|code| code != 0) || matches!(log.ending, Some(Err(_)));
        if has_failed && matches!(self.arguments.action, Action::Start | Action::Wait) {
            report.outcome = Outcome::Failed;
        }
        let confinement = serde_json::to_value(entry.terminal.confinement).ok();
        Report {
            evidence: vec![evidence(&self.workspace, &entry.job, code)],
            confinement,
            ..report
        }
    }

    fn list(&self, output: &mut dyn Output) -> Report {
        let all = self.workspace.terminals.all();
        for entry in &all {
            let port =
                entry.terminal.address.filter(|_| entry.is_running()).map(|at| format!(" at {at}"));
            let (state, command) = (state(&entry.log.borrow()), quoted(&entry.job.command));
            output.write(
                format!("{} {state}{}: {command}\n", entry.id, port.unwrap_or_default()).as_bytes(),
            );
        }
        let summary = count(all.len(), "terminal");
        Report::new(Status::All { terminals: all.len() }, summary.clone(), format!("{summary}."))
    }
}

impl Named {
    fn number(self) -> i32 {
        let signal = match self {
            Self::Int => Signal::INT,
            Self::Term => Signal::TERM,
            Self::Hup => Signal::HUP,
            Self::Quit => Signal::QUIT,
            Self::Kill => Signal::KILL,
            Self::Usr1 => Signal::USR1,
            Self::Usr2 => Signal::USR2,
        };
        signal.as_raw()
    }
}

async fn type_in(entry: &Entry, input: &str) -> Result<(), Failure> {
    if let Some(most) =
        entry.terminal.longest_line().filter(|most| input.lines().any(|line| line.len() > *most))
    {
        return Err(Failure(format!(
            "Nothing was typed: a terminal drops what a line has beyond {most} bytes. Put it in a file."
        )));
    }
    let mut rest = input.as_bytes();
    while !rest.is_empty() {
        let Ok(Ok(length)) = timeout(TYPING, entry.terminal.write(rest)).await else {
            let typed = count(input.len() - rest.len(), "byte");
            return Err(Failure(format!(
                "The program took {typed} of the input and then no more."
            )));
        };
        rest = &rest[length..];
    }
    Ok(())
}

fn state(log: &Log) -> String {
    match &log.ending {
        None => "is running".into(),
        Some(Ok(Exit::Code(code))) => format!("ended with exit status {code}"),
        Some(Ok(Exit::Signal(signal))) => format!("was killed by signal {signal}"),
        Some(Ok(Exit::TimedOut)) => "was stopped after a day".into(),
        Some(Ok(Exit::Cancelled)) => "was stopped".into(),
        Some(Err(why)) => format!("is gone: {why}"),
    }
}

fn has_ended() -> Failure {
    Failure(
        "That terminal's program has ended. Call terminal with action read, or start another."
            .into(),
    )
}
