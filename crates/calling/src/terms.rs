//! Who pays for a request, how much it may cost, and what it did cost.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use senota_config::{BudgetSettings, ModelSettings};
use senota_events::{Amount, AttemptId, Charge, Code, Outcome, Payer, Period, Result, Usage, Usd};
use senota_models::Failure;

use crate::{Lane, Model};

/// Fewer than nearly any text has, so that an estimate errs on the high side.
const BYTES_PER_TOKEN: usize = 3;
/// The most that is reserved for a reply whose length has no cap.
const LONG_REPLY: u32 = 32_000;
/// A count beyond this is a server's mistake, and would overflow the ledger's sums.
const MOST_TOKENS: u64 = 1 << 32;

/// What a turn and all that it hands over have used or reserved.
#[derive(Default)]
pub struct Meter(Mutex<Amount>);

/// The terms on which a turn makes its requests.
#[derive(Clone)]
pub struct Terms {
    /// For whom they are made.
    pub payer: Payer,
    /// What the turn has used.
    pub meter: Arc<Meter>,
    /// What it and its day may use.
    pub caps: BudgetSettings,
    /// Where days begin.
    pub time_zone: TimeZone,
    /// Whether the model runs on the user's own hardware.
    pub is_local: bool,
    /// The queue for the model's server, if that has one.
    pub lane: Option<Lane>,
}

/// How much of a request went over the wire, for estimating what the provider did not report.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub(crate) sent: usize,
    pub(crate) received: usize,
}

impl Meter {
    /// For a turn that has used this much already.
    pub fn new(used: Amount) -> Self {
        Self(Mutex::new(used))
    }

    fn used(&self) -> MutexGuard<'_, Amount> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Terms {
    /// The most that a day may use.
    pub fn day_cap(&self) -> Amount {
        Amount { usd: self.caps.day_usd, tokens: self.caps.day_tokens }
    }

    /// Sets aside, against the turn's cap, the most that a request of `bytes` is likely to use.
    pub fn reserve(&self, model: &Model, bytes: usize) -> Result<Charge> {
        let ModelSettings { max_output_tokens, context_window, .. } = model.settings;
        let likely = context_window.map_or(LONG_REPLY, |window| LONG_REPLY.min(window.get() / 4));
        let counted = count(
            model,
            Usage {
                input_tokens: Some(tokens(bytes)),
                output_tokens: Some(max_output_tokens.map_or(likely, NonZeroU32::get).into()),
                ..Usage::default()
            },
        );
        let mut used = self.meter.used();
        let cap = Amount { usd: self.caps.turn_usd, tokens: self.caps.turn_tokens };
        used.admit(counted, cap, Period::Turn)?;
        *used = *used + counted;
        Ok(Charge {
            attempt: AttemptId::generate(),
            payer: self.payer.clone(),
            model: model.id.to_string(),
            day: self.time_zone.to_datetime(Timestamp::now()).date(),
            counted,
            // A local address with a price is a proxy for something that is paid for.
            is_daily: !self.is_local || model.settings.price.is_some(),
            settled: None,
        })
    }

    /// Takes back a reservation for a request that is not sent.
    pub(crate) fn release(&self, charge: &Charge) {
        let mut used = self.meter.used();
        *used = *used - charge.counted;
    }

    /// Puts what a request used in place of its reservation. Returns its tokens, known or estimated.
    pub fn settle(
        &self,
        charge: &mut Charge,
        model: &Model,
        (outcome, usage): (Outcome, Usage),
        traffic: Traffic,
    ) -> u64 {
        let input = usage.input_tokens.unwrap_or_else(|| tokens(traffic.sent));
        let output = usage.output_tokens.unwrap_or_else(|| tokens(traffic.received));
        let counted =
            count(model, Usage { input_tokens: Some(input), output_tokens: Some(output), ..usage });
        let mut used = self.meter.used();
        *used = *used - charge.counted + counted;
        (charge.counted, charge.settled) = (counted, Some((outcome, usage)));
        input + output
    }
}

/// What the provider reported, with its cost if that can be known.
pub(crate) fn believed(model: &Model, reported: Usage) -> Usage {
    // Servers that do not count put zeros.
    let counts = reported.input_tokens != Some(0) || reported.output_tokens != Some(0);
    let believed = |count: Option<u64>| count.filter(|count| counts && *count <= MOST_TOKENS);
    let usage = Usage {
        input_tokens: believed(reported.input_tokens),
        cached_tokens: believed(reported.cached_tokens),
        cache_write_tokens: believed(reported.cache_write_tokens),
        output_tokens: believed(reported.output_tokens),
        ..reported
    };
    priced(model, usage)
}

fn priced(model: &Model, usage: Usage) -> Usage {
    Usage { cost_usd: usage.cost_usd.or_else(|| model.settings.price?.of(&usage)), ..usage }
}

/// Nothing for a request that was turned away. Any other failure may have been paid for.
pub(crate) fn of_failure(model: &Model, failure: &Failure, traffic: Traffic) -> Usage {
    if let Some(reported) = failure.usage.as_deref() {
        return believed(model, *reported);
    }
    let may_have_run = traffic.received > 0
        || matches!(
            failure.error.code(),
            Code::Cancelled
                | Code::ProviderTimeout
                | Code::StreamBroken
                | Code::ReplyInvalid
                | Code::ReplyTooLarge
                | Code::ReplyFiltered
                | Code::ContextTruncated
        );
    let nothing = (!may_have_run).then_some(0);
    let cost_usd = nothing.map(Usd::from_nanos);
    Usage { input_tokens: nothing, output_tokens: nothing, cost_usd, ..Usage::default() }
}

fn count(model: &Model, usage: Usage) -> Amount {
    let tokens = [usage.input_tokens, usage.output_tokens].into_iter().flatten().sum();
    Amount {
        usd: priced(model, usage).cost_usd.unwrap_or_default(),
        tokens: if model.settings.price.is_some() { 0 } else { tokens },
    }
}

fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}
