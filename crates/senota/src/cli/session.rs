//! `senota session`.

use std::path::PathBuf;

use clap::Subcommand;
use senota_api::ExportFormat;

#[derive(Subcommand)]
pub(crate) enum SessionCommand {
    /// List sessions, the latest first
    List {
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
        /// List the archived ones instead
        #[arg(long)]
        archived: bool,
        /// Only those in which this persona takes part
        #[arg(long)]
        persona: Option<String>,
        /// Print one JSON object per line
        #[arg(long)]
        json: bool,
    },
    /// Print a session's conversation and calls
    Show {
        /// The session; the start of its id is enough, here and below
        id: String,
        /// Print the journal's events, one per line
        #[arg(long)]
        json: bool,
    },
    /// Print what happens in a session from now on
    Watch {
        /// The session
        id: String,
        /// Start after this event instead
        #[arg(long, value_name = "SEQ")]
        after: Option<u64>,
        /// Print the journal's events, one per line
        #[arg(long)]
        json: bool,
    },
    /// Search messages, answers and titles, in archived sessions too
    Search {
        /// Words that must all occur, or a "quoted phrase"
        #[arg(required = true)]
        words: Vec<String>,
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
        /// Print one JSON object per line
        #[arg(long)]
        json: bool,
    },
    /// Give a session a title
    Rename {
        /// The session
        id: String,
        /// Its title
        title: String,
    },
    /// Start a session from a copy of this one, and print its id
    Fork {
        /// The session
        id: String,
        /// The last message to keep, as `session show` numbers them [default: all]
        #[arg(long, value_name = "SEQ")]
        at: Option<u64>,
    },
    /// Have the last answer written again
    Regenerate {
        /// The session
        id: String,
        /// Who answers from now on, as provider/model
        #[arg(long, short)]
        model: Option<String>,
    },
    /// End the turn that runs or waits, and drop the messages that are queued
    Cancel {
        /// The session
        id: String,
    },
    /// Put a session away: it takes no messages and runs no schedules
    Archive {
        /// The session
        id: String,
    },
    /// Take a session out of the archive
    Restore {
        /// The session
        id: String,
    },
    /// Write a session to one file
    Export {
        /// The session
        id: String,
        /// The file [default: standard output]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        /// [default: by the ending .md, .html or .jsonl; otherwise senota, which is signed]
        #[arg(long, value_parser = super::one_of::<ExportFormat>())]
        format: Option<ExportFormat>,
    },
    /// Verify an exported file, add its session, and print its id
    Import {
        /// The file
        file: PathBuf,
        /// Lend it this folder [default: none]
        #[arg(long, value_name = "DIR")]
        workspace: Option<PathBuf>,
    },
    /// Delete a session for good; asks in a terminal first
    Erase {
        /// The session
        id: String,
    },
    /// Add a participant
    Add {
        /// The session
        id: String,
        /// A persona's name, or client:ID with a token's id
        participant: String,
    },
    /// Remove a participant
    Remove {
        /// The session
        id: String,
        /// A persona's name, or client:ID with a token's id
        participant: String,
    },
    /// Choose the client that carries a session's answers to the outside
    Deliver {
        /// The session
        id: String,
        /// client:ID or client:master; leave it out for nobody
        holder: Option<String>,
    },
    /// Let a session's participants read what was said in another
    Reference {
        /// The session that reads
        id: String,
        /// The session that is read
        target: String,
        /// Take that back
        #[arg(long)]
        remove: bool,
    },
}
