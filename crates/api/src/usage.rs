//! What was used, and what it cost.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use senota_events::{Amount, Grouping, Spent};
use serde::{Deserialize, Serialize};

use crate::operation::operations;

/// A page of sums, and how today stands.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UsageReport {
    /// The sums, the latest first.
    pub items: Vec<Spent>,
    /// Gets the next part. Null after the last.
    pub next_cursor: Option<String>,
    /// All of today, whatever the sums were narrowed to.
    pub today: Today,
}

/// Today's use against its caps.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Today {
    /// The date, in the settings' time zone.
    pub day: String,
    /// What counts against the caps: estimates where usage is unknown, and running requests too.
    pub counted: Amount,
    /// `day_usd` and `day_tokens` of `[budget]`.
    pub cap: Amount,
}

operations! {
    /// Sums the tokens and cost of model requests.
    Get "/usage" => 200 UsageReport, Admin, Read;
    pub struct GetUsage {
        /// What each sum has in common.
        #[serde(default)]
        pub by: Grouping,
        /// Only this session's.
        pub session: Option<String>,
        /// Only this persona's.
        pub persona: Option<String>,
        /// Only from this day on: `2027-01-31`, `today`, `yesterday`, or a span such as `7 days`.
        pub since: Option<String>,
        /// The most to list.
        pub limit: Option<NonZeroU32>,
        /// The `next_cursor` of the page before.
        pub cursor: Option<String>,
    }
}
