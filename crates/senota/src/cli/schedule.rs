//! `senota schedule` and `senota inbox`.

use clap::{ArgGroup, Subcommand};

#[derive(Subcommand)]
pub(crate) enum ScheduleCommand {
    /// List the schedules that are active or paused (the default)
    List {
        /// Also those that are done or cancelled
        #[arg(long)]
        all: bool,
    },
    /// Have a message sent later, and print the schedule's id
    #[command(group = ArgGroup::new("when").required(true))]
    Add {
        /// What to send
        message: String,
        /// A time: 17:30, "tomorrow 9am", "2030-01-31 17:30" or RFC 3339
        #[arg(long, group = "when", value_name = "TIME")]
        at: Option<String>,
        /// A delay: 90s, "2 hours"
        #[arg(long = "in", group = "when")]
        delay: Option<String>,
        /// A pattern: "0 9 * * MON-FRI"
        #[arg(long, group = "when", value_name = "PATTERN")]
        cron: Option<String>,
        /// The zone of the time or the pattern [default: the settings', then the system's]
        #[arg(long, visible_alias = "tz", value_name = "ZONE")]
        time_zone: Option<String>,
        /// Where it goes [default: the persona's main session]
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        /// Who answers it
        #[arg(long)]
        persona: Option<String>,
    },
    /// List what came of each time that a schedule was due, the latest first
    History {
        /// The schedule
        id: String,
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Keep a schedule from firing
    Pause {
        /// The schedule
        id: String,
    },
    /// Let a paused schedule fire again
    Resume {
        /// The schedule
        id: String,
    },
    /// End a schedule for good
    Cancel {
        /// The schedule
        id: String,
    },
}

#[derive(Subcommand)]
pub(crate) enum InboxCommand {
    /// List what needs you, and what schedules said while you were away (the default)
    List,
    /// Print all of an item, such as the diff that it would make
    Show {
        /// The item's number
        id: String,
    },
    /// Let a call run, and follow its turn
    Approve {
        /// The item's number
        id: String,
        /// Also calls like it, in its session
        #[arg(long, conflicts_with = "always")]
        session: bool,
        /// Also calls like it, in its workspace, until you revoke the rule
        #[arg(long)]
        always: bool,
    },
    /// Keep a call from running, and follow its turn
    Deny {
        /// The item's number
        id: String,
        /// Why, for the model
        reason: Option<String>,
    },
    /// Answer a question, and follow its turn
    Answer {
        /// The item's number
        id: String,
        /// The answer
        text: String,
    },
    /// Try again, and follow the turn
    Retry {
        /// The item's number
        id: String,
    },
    /// Take items out; a turn that waits for an approval is cancelled
    Dismiss {
        /// Their numbers
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Mark what schedules said as seen, as listing it in a terminal does
    Seen,
}
