//! `senota model`.

use std::num::NonZeroU32;

use clap::{Args, Subcommand};
use senota_events::{Price, Usd};

#[derive(Subcommand)]
pub(crate) enum ModelCommand {
    /// List the models in the settings (the default), or ask a provider for all of its own
    List {
        /// The provider to ask
        provider: Option<String>,
    },
    /// Change a model's settings
    Set(Tuning),
    /// Print or choose the model that answers when no other is named
    Default {
        /// The model, as provider/model
        model: Option<String>,
    },
    /// Try a model for about a minute, to find what it can do and the settings that suit it
    Probe {
        /// The model, as provider/model
        model: String,
        /// Save those settings without asking
        #[arg(long)]
        save: bool,
    },
    /// Download and quantise a built-in model ahead of its first use
    Pull {
        /// The model, such as builtin/smollm2
        model: String,
    },
}

#[derive(Args)]
pub(crate) struct Tuning {
    /// The model, as provider/model
    pub model: String,
    /// Its name for people
    #[arg(long, value_name = "TEXT")]
    pub display_name: Option<String>,
    /// The heading under which lists show it [default: its provider]
    #[arg(long, value_name = "TEXT")]
    pub group: Option<String>,
    /// How much it can attend to
    #[arg(long, value_name = "TOKENS")]
    pub context_window: Option<NonZeroU32>,
    /// The cap on each reply
    #[arg(long, value_name = "TOKENS")]
    pub max_output_tokens: Option<NonZeroU32>,
    /// The sampling temperature
    #[arg(long, value_name = "NUMBER", value_parser = finite)]
    pub temperature: Option<f64>,
    /// How tools and calls are spelled: text or native
    #[arg(long, value_name = "FORMAT")]
    pub tool_format: Option<String>,
    /// Whether its server can hold a reply to a JSON Schema
    #[arg(long, value_name = "BOOL")]
    pub constrained_json: Option<bool>,
    /// Whether it can look at images
    #[arg(long, value_name = "BOOL")]
    pub images: Option<bool>,
    /// How hard it thinks, in the provider's word, such as none, low or high
    #[arg(long, value_name = "EFFORT")]
    pub reasoning_effort: Option<String>,
    /// Dollars for a million tokens, as in/out, or in/out/cached/cache-write
    #[arg(long, value_parser = price)]
    pub price: Option<Price>,
    /// Remove a setting, such as temperature, or all; may be repeated
    #[arg(long, value_name = "SETTING")]
    pub unset: Vec<String>,
}

/// JSON would turn any other into null, which changes nothing.
fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("give a number, such as 0.5")
}

fn price(text: &str) -> Result<Price, &'static str> {
    let dollars = |part: &str| Usd::try_from(finite(part.trim().trim_start_matches('$'))?);
    match text.split('/').map(dollars).collect::<Result<Vec<_>, _>>()?[..] {
        [input, output, ref cache @ ..] if cache.len() <= 2 => {
            let (cached_input, cache_write) = (cache.first().copied(), cache.get(1).copied());
            Ok(Price { input, output, cached_input, cache_write })
        }
        _ => Err("give the price of input and of output, such as 3/15"),
    }
}
