//! How much one token may ask at once. The master token has no limit.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use senota_api::{Caller, Level};
use senota_events::{Code, Participant, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const NORMAL_PER_SECOND: NonZeroU32 = NonZeroU32::new(20).unwrap();
const ADMIN_PER_SECOND: NonZeroU32 = NonZeroU32::new(100).unwrap();
/// How many seconds' worth may come at once.
const BURST: NonZeroU32 = NonZeroU32::new(5).unwrap();
const MOST_STREAMS: usize = 256;

#[derive(Default)]
pub(crate) struct Limits(Mutex<HashMap<Participant, Allowance>>);

struct Allowance {
    per_second: NonZeroU32,
    requests: DefaultDirectRateLimiter,
    streams: Arc<Semaphore>,
}

impl Limits {
    pub(crate) fn count_request(&self, caller: &Caller) -> Result<()> {
        let counted = self.with_allowance(caller, |Allowance { per_second, requests, .. }| {
            requests.check().map_err(|refused| {
                let seconds = refused.wait_time_from(requests.clock().now()).as_secs() + 1;
                Code::TooManyRequests.with("limit", per_second).with("seconds", seconds)
            })
        });
        counted.unwrap_or(Ok(()))
    }

    /// The stream counts for as long as what is returned lives.
    pub(crate) fn count_stream(&self, caller: &Caller) -> Result<Option<OwnedSemaphorePermit>> {
        let taken =
            self.with_allowance(caller, |left| Arc::clone(&left.streams).try_acquire_owned());
        taken.transpose().map_err(|_| Code::TooManyStreams.with("limit", MOST_STREAMS))
    }

    fn with_allowance<T>(&self, caller: &Caller, take: impl FnOnce(&Allowance) -> T) -> Option<T> {
        let per_second = match caller.level {
            Level::Normal => NORMAL_PER_SECOND,
            Level::Admin => ADMIN_PER_SECOND,
            Level::Master => return None,
        };
        let limiter = || {
            RateLimiter::direct(
                Quota::per_second(per_second).allow_burst(per_second.saturating_mul(BURST)),
            )
        };
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let allowance = all.entry(caller.id.clone()).or_insert_with(|| Allowance {
            per_second,
            requests: limiter(),
            streams: Arc::new(Semaphore::new(MOST_STREAMS)),
        });
        if allowance.per_second != per_second {
            (allowance.per_second, allowance.requests) = (per_second, limiter());
        }
        Some(take(allowance))
    }
}
