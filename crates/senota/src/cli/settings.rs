//! `senota settings` and `senota usage`.

use clap::{Args, Subcommand};
use senota_events::Grouping;

use super::one_of;

#[derive(Subcommand)]
pub(crate) enum SettingsCommand {
    /// Print the settings in force, without their secrets (the default)
    Get {
        /// Only this setting or table, such as budget
        key: Option<String>,
    },
    /// Change a setting
    Set {
        /// The setting, such as `budget.day_usd`
        key: String,
        /// Its value; a list is written as JSON
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Remove a setting, so that its default applies
    Unset {
        /// The setting or table
        key: String,
    },
}

#[derive(Args)]
pub(crate) struct Usage {
    /// What each row has in common
    #[arg(long, value_parser = one_of::<Grouping>(), default_value_t)]
    pub by: Grouping,
    /// Only this session's requests; the start of its id is enough
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Only this persona's
    #[arg(long, short)]
    pub persona: Option<String>,
    /// Only from this day on: 2027-01-31, today, yesterday, or a span such as 7d
    #[arg(long, value_name = "DATE")]
    pub since: Option<String>,
    /// The most rows [default: 31, or all with --json or --since]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// Print one JSON object per row
    #[arg(long)]
    pub json: bool,
}
