//! `senota provider`.

use std::num::NonZeroU32;

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub(crate) enum ProviderCommand {
    /// List your providers and the ready-made ones (the default)
    List,
    /// Add a provider, or store a key for a ready-made one
    Add(Connection),
    /// Change a provider; a new address or protocol needs its key again
    Set {
        #[command(flatten)]
        connection: Connection,
        /// Remove a setting, such as `api_key` or headers.X-Team; may be repeated
        #[arg(long, value_name = "SETTING")]
        unset: Vec<String>,
    },
    /// Remove a provider and its models' settings
    Remove {
        /// The provider
        name: String,
    },
    /// Rename a provider everywhere; old sessions go on under the old name
    Rename {
        /// The provider
        name: String,
        /// Its new name
        to: String,
    },
    /// Check that a provider answers, by asking for its models
    Test {
        /// The provider
        name: String,
    },
}

#[derive(Args)]
pub(crate) struct Connection {
    /// Its name in provider/model
    pub name: String,
    /// Its address, such as `http://127.0.0.1:8080/v1`
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// openai-chat (the usual one), openai-responses, anthropic, gemini or ollama
    #[arg(long)]
    pub protocol: Option<String>,
    /// A ready-made provider that fills in the rest, as for a second account
    #[arg(long, value_name = "PROVIDER")]
    pub based_on: Option<String>,
    /// Ask for its key without showing it, or read that from a line of standard input
    #[arg(long, conflicts_with = "key_env")]
    pub key: bool,
    /// Take its key from this variable, and store none
    #[arg(long, value_name = "VARIABLE")]
    pub key_env: Option<String>,
    /// Send this header; with no value, it is read as a key is; may be repeated
    #[arg(long, value_name = "NAME[: VALUE]")]
    pub header: Vec<String>,
    /// How long it may stay silent
    #[arg(long, value_name = "SECONDS")]
    pub timeout_s: Option<NonZeroU32>,
    /// Whether it is your own server, and free to use [default: if it is on loopback]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pub local: Option<bool>,
    /// How many requests it may be sent at once
    #[arg(long, value_name = "N")]
    pub max_concurrent: Option<NonZeroU32>,
}
