//! `senota daemon` and `senota token`.

use clap::Subcommand;
use senota_api::{Scope, TokenLevel};

use super::one_of;

#[derive(Subcommand)]
pub(crate) enum DaemonCommand {
    /// Run the daemon
    Start {
        /// Return once it is ready, and leave it running
        #[arg(long)]
        background: bool,
    },
    /// Stop it, once its turns have finished or their time is up
    Stop {
        /// Interrupt its turns at once
        #[arg(long)]
        now: bool,
    },
    /// Say whether it runs, and what it is doing; the exit status is 1 if it does not
    Status {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Make it a user service that starts at each login, and start that
    Install,
    /// Stop and remove the service; your data stays
    Uninstall,
}

#[derive(Subcommand)]
pub(crate) enum TokenCommand {
    /// List the tokens (the default)
    List,
    /// Make a token and print it, this once
    Create {
        /// What it is for
        name: String,
        /// How much it may do
        #[arg(long, default_value_t, value_parser = one_of::<TokenLevel>())]
        level: TokenLevel,
        /// Confine it to these parts of the API
        #[arg(long, value_delimiter = ',', value_parser = one_of::<Scope>())]
        scope: Option<Vec<Scope>>,
        /// Confine it to talking to these personas
        #[arg(long, value_delimiter = ',')]
        persona: Option<Vec<String>>,
        /// How long it works, such as "30 days"
        #[arg(long, value_name = "DELAY")]
        expires_in: Option<String>,
    },
    /// Appoint a token admin, or take that back
    Set {
        /// The token's id
        id: String,
        /// How much it may do
        #[arg(long, value_parser = one_of::<TokenLevel>())]
        level: TokenLevel,
    },
    /// Revoke a token, end its streams and cancel its schedules
    Revoke {
        /// The token's id
        id: String,
    },
}
