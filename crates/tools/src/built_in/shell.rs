//! `shell`: one command line in the sandbox.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use senota_events::{Coverage, Crossing, Excerpt, Preview, Target, WorkspaceUse};
use senota_sandbox::{Access, Job, SandboxError};
use serde::Deserialize;

use crate::command::line::Line;
use crate::command::report::{self, LONGEST_TIMEOUT_S, Ran, Tail};
use crate::command::{access, cargo_fetch, prefix, read_only, tracked};
use crate::define::{Definition, Preparation};
use crate::slow::off_thread;
use crate::{Claim, Context, Failure, Output, Plan, Prepared, Report, Tool, Workspace};

const DEFAULT_TIMEOUT_S: u64 = 120;

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "shell",
        description: "Run any command, such as mv to rename a file, rm, mkdir or a script.",
        target: Target::Sandbox,
        workspace: WorkspaceUse::Write,
        excerpt: Excerpt::HeadAndTail,
    };
    definition.tool::<Arguments, Ran>(prepare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    command: String,
    access: Option<Vec<Boundary>>,
    timeout_s: Option<u64>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Boundary {
    Network,
    Git,
    Host,
}

struct Shell {
    plan: Plan,
    job: Job,
    workspace: Arc<Workspace>,
}

fn prepare(arguments: Arguments, context: &Context) -> Preparation {
    let Arguments { command, access, timeout_s } = arguments;
    let workspace = Workspace::of(context)?;
    let (line, access) = parse(&command, access)?;
    let read_only = !access.git && !access.host && read_only::only_reads(&line);
    let seconds = timeout_s.filter(|&seconds| seconds > 0).unwrap_or(DEFAULT_TIMEOUT_S);
    let timeout = Duration::from_secs(seconds.min(LONGEST_TIMEOUT_S));
    let fetching = cargo_fetch::appended_to(&command, &line).filter(|_| access.network);
    let only_git = access::is_only_git(&line);
    let job = Job { command: fetching.unwrap_or(command), timeout, access, read_only, only_git };
    Ok(Box::new(Shell { plan: plan(&job, &line, &workspace), job, workspace }))
}

/// A command line, and the access that it asks for or cannot work without.
pub(super) fn parse(
    command: &str,
    asked: Option<Vec<Boundary>>,
) -> Result<(Line, Access), Failure> {
    if command.trim().is_empty() || command.contains('\0') {
        return Err(Failure("That is not a command. Give one such as \"ls\".".into()));
    }
    let line = Line::parse(command);
    // Models that must fill in every argument write an empty list for one that they leave out.
    let access = match asked.filter(|asked| !asked.is_empty()) {
        Some(asked) => Access {
            network: asked.contains(&Boundary::Network),
            git: asked.contains(&Boundary::Git),
            host: asked.contains(&Boundary::Host),
        },
        None => access::needed_by(&line),
    };
    Ok((line, access))
}

pub(super) fn plan(job: &Job, line: &Line, workspace: &Workspace) -> Plan {
    let Access { network, git, host } = job.access;
    let claim = Claim {
        path: if host { "/".into() } else { workspace.root().to_owned() },
        access: if job.read_only { WorkspaceUse::Read } else { WorkspaceUse::Write },
    };
    let crossings = [
        (true, Crossing::Command),
        (network, Crossing::Network),
        (git, Crossing::Git),
        (host, Crossing::Host),
    ];
    let prefix = prefix::of(line).filter(|_| !host);
    Plan {
        claims: vec![claim],
        crossings: crossings.into_iter().filter_map(|(is, what)| is.then_some(what)).collect(),
        coverage: prefix
            .map_or_else(|| Coverage::Command(job.command.clone()), Coverage::CommandPrefix),
    }
}

#[async_trait]
impl Prepared for Shell {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn preview(&self) -> Preview {
        Preview::Command(self.job.command.clone())
    }

    async fn run(
        self: Box<Self>,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let Self { job, workspace, .. } = *self;
        let mut tail = Tail::default();
        let mut on_output = |bytes: &[u8]| {
            output.write(bytes);
            tail.push(bytes);
        };
        let running = workspace.sandbox.run(&job, &mut on_output, &context.cancel);
        let (finished, changes) = if job.read_only {
            (running.await, None)
        } else {
            let (finished, changes) =
                tracked::around(&workspace, context, job.access, running).await?;
            (finished, Some(changes))
        };
        match finished {
            Ok(finished) => {
                off_thread(move || report::describe(&workspace, &job, finished, &tail, changes))
                    .await
            }
            Err(error) => {
                // It may have run before contact was lost.
                let effects = changes.map(|it| it.effects).filter(|it| !it.changes.is_empty());
                let failure = not_finished(&error);
                effects.ok_or(failure.clone()).map(|effects| Report { effects, ..failure.into() })
            }
        }
    }
}

pub(super) fn not_finished(error: &SandboxError) -> Failure {
    Failure(match error {
        SandboxError::Unavailable { .. } => format!(
            "The command did not run: {error}. Use the file tools instead, or call shell with \
             access [\"host\"] to ask the user to let it run without a sandbox."
        ),
        SandboxError::Io(_) => {
            format!(
                "The command may have run, but {error}. Check what it did before running it again."
            )
        }
        _ => format!("The command did not run: {error}."),
    })
}
