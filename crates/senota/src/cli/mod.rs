//! The command line's grammar and its help.

mod daemon;
mod evidence;
mod model;
mod persona;
mod provider;
mod schedule;
mod session;
mod settings;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use senota_events::Mode;
use strum::{ParseError, VariantNames};

pub(crate) use self::daemon::{DaemonCommand, TokenCommand};
pub(crate) use self::evidence::{Artifact, Gc, Undo, Verify};
pub(crate) use self::model::{ModelCommand, Tuning};
pub(crate) use self::persona::{PersonaCommand, Traits};
pub(crate) use self::provider::{Connection, ProviderCommand};
pub(crate) use self::schedule::{InboxCommand, ScheduleCommand};
pub(crate) use self::session::SessionCommand;
pub(crate) use self::settings::{SettingsCommand, Usage};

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
    /// List, read, search, share and archive sessions
    #[command(subcommand)]
    Session(SessionCommand),
    /// List and settle whatever needs you
    Inbox {
        #[command(subcommand)]
        command: Option<InboxCommand>,
        /// Print one JSON object per line
        #[arg(long, global = true)]
        json: bool,
    },
    /// Have messages sent later, once or again and again
    Schedule {
        #[command(subcommand)]
        command: Option<ScheduleCommand>,
        /// Print one JSON object per line
        #[arg(long, global = true)]
        json: bool,
    },
    /// Make personas, and see and revert what they remember
    Persona {
        #[command(subcommand)]
        command: Option<PersonaCommand>,
        /// Print one JSON object per line
        #[arg(long, global = true)]
        json: bool,
    },
    /// List, choose, tune and try models
    Model {
        #[command(subcommand)]
        command: Option<ModelCommand>,
        /// Print one JSON object per line
        #[arg(long, global = true)]
        json: bool,
    },
    /// Add, change and test the services that run models
    Provider {
        #[command(subcommand)]
        command: Option<ProviderCommand>,
        /// Print one JSON object per line
        #[arg(long, global = true)]
        json: bool,
    },
    /// Print and change the settings
    Settings {
        #[command(subcommand)]
        command: Option<SettingsCommand>,
        /// Print JSON
        #[arg(long, global = true)]
        json: bool,
    },
    /// Sum up tokens and cost, and show today against its caps
    Usage(Usage),
    /// Run Senota in the background, for schedules and the API
    #[command(subcommand)]
    Daemon(DaemonCommand),
    /// Make and revoke tokens for the API
    Token {
        #[command(subcommand)]
        command: Option<TokenCommand>,
        /// Print one JSON object per line
        #[arg(long, global = true)]
        json: bool,
    },
    /// List and revoke standing approvals
    Rules {
        #[command(subcommand)]
        command: Option<RulesCommand>,
        /// List one JSON object per line
        #[arg(long, global = true)]
        json: bool,
    },
    /// Put back the files that the last turn changed
    Undo(Undo),
    /// Print a call's full output, its diff, or all else that is known of it
    Artifact(Artifact),
    /// Check that nothing stored, or in an exported file, was altered or cut off
    Verify(Verify),
    /// Prune old snapshots and raw output
    Gc(Gc),
    /// Copy Senota's folder, also while it is in use
    Backup {
        /// A new or empty folder [default: senota-backup-TIME, beside Senota's own]
        folder: Option<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

#[derive(Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(crate) struct Chat {
    /// What to ask. Without it: a prompt loop, or the message on standard input
    pub message: Option<String>,
    /// The model, as provider/model [default: the session's, the persona's, then the settings']
    #[arg(long, short)]
    pub model: Option<String>,
    /// The persona that answers; with --no-workspace --continue, in its main session
    #[arg(long, short)]
    pub persona: Option<String>,
    /// Go on with this session; the start of its id is enough
    #[arg(long, value_name = "ID", conflicts_with = "latest")]
    pub session: Option<String>,
    /// Go on with the workspace's latest session
    #[arg(long = "continue", short = 'c')]
    pub latest: bool,
    /// The folder to work in [default: the current one]
    #[arg(long, value_name = "DIR", conflicts_with = "no_workspace")]
    pub workspace: Option<PathBuf>,
    /// Lend no folder: no shell, and no files but the persona's own
    #[arg(long)]
    pub no_workspace: bool,
    /// How much runs without asking [default: the session's, then workspace]
    #[arg(long, value_parser = one_of::<Mode>())]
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
    /// If a turn is running in the session, join it instead of queueing behind it
    #[arg(long)]
    pub steer: bool,
    /// Ask for each reply whole
    #[arg(long)]
    pub no_stream: bool,
    /// Print the journal's events, one per line
    #[arg(long)]
    pub json: bool,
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

fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}
