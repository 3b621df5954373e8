//! `senota persona`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub(crate) enum PersonaCommand {
    /// List the personas (the default)
    List,
    /// Make a persona, which can use only its own files, `schedule` and `ask_user` at first
    Create(Traits),
    /// Change a persona; an empty value takes a choice back
    Set(Traits),
    /// Print a persona's settings and files
    Show {
        /// The persona
        name: String,
    },
    /// Remove a persona whose sessions are archived; those and its folder are kept
    Remove {
        /// The persona
        name: String,
    },
    /// Let one persona hand tasks to another
    Pair {
        /// The one that hands tasks over
        name: String,
        /// The one that takes them
        partner: String,
    },
    /// Take a pairing back
    Unpair {
        /// The one that hands tasks over
        name: String,
        /// The one that takes them
        partner: String,
    },
    /// Print the changes to a persona's files, the latest first
    History {
        /// The persona
        name: String,
        /// Only this file's
        file: Option<String>,
        /// The most to print
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: usize,
    },
    /// Undo one change to a persona's files, and keep later ones
    Revert {
        /// The persona
        name: String,
        /// The number that `persona history` gives
        revision: String,
    },
}

#[derive(Args)]
pub(crate) struct Traits {
    /// Its name
    pub name: String,
    /// Who it is and how it behaves: the start of its system text
    #[arg(long, value_name = "TEXT", conflicts_with = "system_file")]
    pub system: Option<String>,
    /// The same from a file, or - for standard input
    #[arg(long, value_name = "FILE")]
    pub system_file: Option<PathBuf>,
    /// What it runs on, as provider/model
    #[arg(long, short)]
    pub model: Option<String>,
    /// All that it may call besides its own files, with commas between; or "all"
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub tools: Option<Vec<String>>,
}
