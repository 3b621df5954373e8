//! Money, and what tokens cost.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Usage;

const NANOS_IN_A_DOLLAR: f64 = 1e9;
/// Below this, a JSON number holds every billionth, and sums fit the database's integers.
const MOST_DOLLARS: f64 = 1e6;
const PRICED_TOKENS: u128 = 1_000_000;

/// US dollars. They are counted in whole billionths, so that sums are exact.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "f64", into = "f64")]
#[schemars(inline)]
pub struct Usd(u64);

impl Usd {
    /// This many billionths of a dollar.
    pub const fn from_nanos(nanos: u64) -> Self {
        Self(nanos)
    }

    /// In billionths of a dollar.
    pub const fn nanos(self) -> u64 {
        self.0
    }
}

impl TryFrom<f64> for Usd {
    type Error = &'static str;

    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is in range")]
    fn try_from(dollars: f64) -> Result<Self, Self::Error> {
        let nanos = (0.0..=MOST_DOLLARS).contains(&dollars).then_some(dollars * NANOS_IN_A_DOLLAR);
        nanos.map(|nanos| Self(nanos.round() as u64)).ok_or("dollars must be from 0 to 1000000")
    }
}

impl From<Usd> for f64 {
    #[expect(clippy::cast_precision_loss, reason = "it is exact up to nine million dollars")]
    fn from(amount: Usd) -> Self {
        amount.0 as Self / NANOS_IN_A_DOLLAR
    }
}

/// Cents, or more digits for an amount that would otherwise look like nothing.
impl fmt::Display for Usd {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = match self.0 {
            1..1_000_000 => 6,
            1_000_000..100_000_000 => 4,
            _ => 2,
        };
        write!(formatter, "${:.digits$}", f64::from(*self))
    }
}

/// What a million tokens cost, in US dollars.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Of the prompt.
    pub input: Usd,
    /// Of the reply, reasoning included.
    pub output: Usd,
    /// Of the prompt, when read from a cache. The price of input if unset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached_input: Option<Usd>,
    /// Of the prompt, when written to a cache. The price of input if unset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<Usd>,
}

impl Price {
    /// What `usage` costs, if its input and output are known.
    pub fn of(&self, usage: &Usage) -> Option<Usd> {
        let (read, written) = (usage.cached_tokens, usage.cache_write_tokens);
        let (read, written) = (read.unwrap_or(0), written.unwrap_or(0));
        let parts = [
            (usage.input_tokens?.saturating_sub(read).saturating_sub(written), self.input),
            (read, self.cached_input.unwrap_or(self.input)),
            (written, self.cache_write.unwrap_or(self.input)),
            (usage.output_tokens?, self.output),
        ];
        let total = parts.iter().map(|(tokens, price)| u128::from(*tokens) * u128::from(price.0));
        let amount = Usd(total.sum::<u128>().div_ceil(PRICED_TOKENS).try_into().ok()?);
        Some(amount).filter(|amount| f64::from(*amount) <= MOST_DOLLARS)
    }
}
