//! Tells the model what to ask for when the sandbox seems to have stopped a command.

use senota_events::Outcome;
use senota_sandbox::{Access, Confinement, Denial, Job, Tier, diagnose};

use super::line::Line;
use super::read_only::command_only_reads;

/// A failure that a later command hides is looked for in this many lines at the end.
const LAST_LINES: usize = 12;

/// How git says that it skipped a file, often without failing.
const SKIPPED: [&str; 6] = [
    "cannot create directory",
    "failed to remove",
    "unable to create file",
    "unable to create symlink",
    "unable to rmdir",
    "unable to unlink",
];

pub(super) fn advice(
    job: &Job,
    outcome: Outcome,
    output: &str,
    confinement: &Confinement,
) -> Option<String> {
    let refusal = || diagnose(output, confinement);
    if job.access.git && confinement.tier != Tier::Host && output.lines().any(is_skip) {
        let next = if job.only_git {
            "call shell with access [\"host\"]"
        } else {
            "call shell with only git commands, and no pipe or redirection: such a line may \
             change the whole work tree"
        };
        return refusal().map(|_| {
            format!(
                "The sandbox kept git from changing some files, so its work is only partly done. \
                 Check git status. To finish, {next}."
            )
        });
    }
    let denial = match outcome {
        Outcome::Failed => refusal(),
        Outcome::Succeeded if may_hide_failure(&Line::parse(&job.command)) => {
            let cut = output.rmatch_indices('\n').nth(LAST_LINES).map_or(0, |(at, _)| at);
            diagnose(&output[cut..], confinement)
        }
        _ => None,
    };
    denial.map(|denial| how_to_ask(denial, job.access))
}

fn is_skip(line: &str) -> bool {
    let message = ["error: ", "warning: ", "fatal: "].iter().find_map(|tag| line.strip_prefix(tag));
    message.is_some_and(|message| SKIPPED.iter().any(|start| message.starts_with(start)))
}

/// A line's status is that of its last command. What mere readers print is a file's words.
fn may_hide_failure(line: &Line) -> bool {
    let commands: Vec<_> = line.commands().collect();
    commands.iter().rev().skip(1).any(|words| !command_only_reads(words))
}

fn how_to_ask(denial: Denial, had: Access) -> String {
    let cause = match denial {
        Denial::Network => "The sandbox blocks the network. If the command needs it",
        Denial::Git => "The sandbox keeps .git read-only. If the command must change it",
        Denial::Host => {
            "The sandbox may have refused this: a command can change only ordinary files in the \
             workspace. If it cannot be done there"
        }
        Denial::Login => {
            "The sandbox has none of the user's credentials. If the command needs them"
        }
    };
    let host = matches!(denial, Denial::Host | Denial::Login);
    // The next call must ask again for what this one had.
    let wanted = [
        ("network", denial == Denial::Network || (had.network && !host)),
        ("git", denial == Denial::Git || (had.git && !host)),
        ("host", host),
    ];
    let access: Vec<&str> =
        wanted.into_iter().filter_map(|(name, is)| is.then_some(name)).collect();
    format!("{cause}, call shell again with access {access:?}.")
}
