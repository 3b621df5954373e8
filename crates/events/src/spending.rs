//! What requests are charged, and the sums of that.

use std::ops::{Add, Sub};

use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{
    AttemptId, Code, DateTime, Outcome, Participant, PersonaName, Result, SessionId, TicketId,
    Usage, Usd,
};

/// What counts against a cap: dollars of priced models, and tokens of the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Amount {
    /// The dollars.
    pub usd: Usd,
    /// The tokens, read and written together.
    pub tokens: u64,
}

impl Amount {
    /// Fails if `more` would take this past `cap`, which is a turn's or a day's as `period` says.
    pub fn admit(self, more: Self, cap: Self, period: Period) -> Result<()> {
        let (code, prefix) = match period {
            Period::Turn => (Code::TurnCapReached, "turn"),
            Period::Day => (Code::DayCapReached, "day"),
        };
        let refuse = |unit: &str, used: String, cap: String| {
            Err(code
                .with("setting", format!("{prefix}_{unit}"))
                .with("used", used)
                .with("cap", cap))
        };
        let total = self + more;
        // An unpriced model may still be charged for, so dollars past the cap stop it too.
        if total.usd > cap.usd {
            refuse("usd", self.usd.to_string(), cap.usd.to_string())
        } else if more.tokens > 0 && total.tokens > cap.tokens {
            refuse("tokens", format!("{} tokens", self.tokens), format!("{} tokens", cap.tokens))
        } else {
            Ok(())
        }
    }

    fn combine(self, other: Self, how: fn(u64, u64) -> u64) -> Self {
        let usd = Usd::from_nanos(how(self.usd.nanos(), other.usd.nanos()));
        Self { usd, tokens: how(self.tokens, other.tokens) }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
    }
}

/// What a cap is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    /// One turn, with all that it hands over.
    Turn,
    /// One day.
    Day,
}

/// For whom requests are made.
#[derive(Clone, Debug)]
pub struct Payer {
    /// The ticket that began the turn, also for what that turn handed over.
    pub turn: TicketId,
    /// The client that asked, or the persona.
    pub client: Participant,
    /// The session. The gateway has none.
    pub session: Option<SessionId>,
    /// The persona that answers.
    pub persona: Option<PersonaName>,
}

/// A request as the ledger has it: reserved before it is sent, and settled after.
#[derive(Clone, Debug)]
pub struct Charge {
    /// The request.
    pub attempt: AttemptId,
    /// For whom it is made.
    pub payer: Payer,
    /// The `provider/model`.
    pub model: String,
    /// The local day on which it began.
    pub day: Date,
    /// What counts against the caps. It is an estimate until the provider has said better.
    pub counted: Amount,
    /// Whether that counts against the day's cap too.
    pub is_daily: bool,
    /// How it ended, and what it is known to have used.
    pub settled: Option<(Outcome, Usage)>,
}

/// What requests are summed by.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Grouping {
    /// The local day.
    #[default]
    Day,
    /// The persona.
    Persona,
    /// The session.
    Session,
    /// The turn, with all that it handed over.
    Turn,
    /// The model.
    Model,
    /// The client that asked.
    Client,
    /// Each request alone.
    Request,
}

/// The sums of a group of requests. A sum is null if none of them has that number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    /// What they have in common. Null for those that have no session or persona, as the gateway's.
    pub key: Option<String>,
    /// When the latest began.
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    /// How many they are.
    pub requests: u64,
    /// The sums of what is known.
    #[serde(flatten)]
    pub usage: Usage,
    /// How many are missing from the sums of tokens.
    pub unknown_tokens: u64,
    /// How many are missing from the cost.
    pub unknown_cost: u64,
}
