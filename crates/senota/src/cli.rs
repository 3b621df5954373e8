//! The command line's grammar and its help.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use senota_events::{ArtifactUri, Mode};
use strum::VariantNames;

/// A self-hosted agent workbench: any model acts through it, in a sandbox, and leaves evidence.
#[derive(Parser)]
#[command(name = "senota", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run one turn, or talk in a prompt loop
    #[command(after_help = "Exit status: 0 done, 1 failed, 2 wrong usage, \
                            3 waiting for a person, 130 interrupted.")]
    Chat(Chat),
    /// List and read sessions
    #[command(subcommand)]
    Session(SessionCommand),
    /// List and revoke standing approvals
    Rules {
        #[command(subcommand)]
        command: Option<RulesCommand>,
        /// List one JSON object per line
        #[arg(long, global = true)]
        json: bool,
    },
    /// Print the full output of a call
    Artifact {
        /// Its address, or the call's id
        uri: ArtifactUri,
    },
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct Chat {
    /// What to ask. Without it: a prompt loop, or the message on standard input
    pub message: Option<String>,
    /// Who answers, as provider/model [default: the session's, then the settings']
    #[arg(long, short)]
    pub model: Option<String>,
    /// Go on with this session; the start of its id is enough
    #[arg(long, value_name = "ID", conflicts_with = "latest")]
    pub session: Option<String>,
    /// Go on with the workspace's latest session
    #[arg(long = "continue", short = 'c')]
    pub latest: bool,
    /// The folder to work in [default: the current one]
    #[arg(long, value_name = "DIR", conflicts_with = "no_workspace")]
    pub workspace: Option<PathBuf>,
    /// Lend no folder: no file tools and no shell
    #[arg(long)]
    pub no_workspace: bool,
    /// How much runs without asking [default: the session's, then workspace]
    #[arg(long, value_parser = PossibleValuesParser::new(Mode::VARIANTS).try_map(|mode| mode.parse::<Mode>()))]
    pub mode: Option<Mode>,
    /// Grant every approval that this run asks for
    #[arg(long, short)]
    pub yes: bool,
    /// Send a text file with the message, or - for standard input; may be repeated
    #[arg(long, value_name = "FILE")]
    pub attach: Vec<PathBuf>,
    /// Stop a turn after this many model replies [default: 250]
    #[arg(long, value_name = "N")]
    pub max_steps: Option<NonZeroU32>,
    /// Ask for each reply whole
    #[arg(long)]
    pub no_stream: bool,
    /// Print the journal's events, one per line
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub(crate) enum SessionCommand {
    /// List sessions, the latest first
    List {
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: u32,
        /// Print one JSON object per line
        #[arg(long)]
        json: bool,
    },
    /// Print a session's conversation and calls
    Show {
        /// The session; the start of its id is enough
        id: String,
        /// Print the journal's events, one per line
        #[arg(long)]
        json: bool,
    },
}

#[derive(Subcommand)]
pub(crate) enum RulesCommand {
    /// List the rules (the default)
    List,
    /// Remove rules, so that their calls ask again
    Revoke {
        /// Their ids
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
}
