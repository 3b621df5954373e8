//! Whether and when to try a failed request again.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::HeaderMap;
use senota_events::{Code, Error, Usage};

const MOST_RETRIES: u32 = 5;
/// A server that cannot be reached at all is more often misnamed than briefly away.
const MOST_RETRIES_UNREACHABLE: u32 = 2;
/// Each refusal takes a parameter away, so only a server that names ever lower caps reaches this.
const MOST_REFUSED_PARAMETERS: u32 = 16;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_mins(2);

/// A failed attempt, with the server's advice.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// What went wrong.
    pub error: Error,
    /// What the attempt used, if the server said before it failed.
    pub usage: Option<Box<Usage>>,
    retryable: bool,
    retry_after: Option<Duration>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { retryable: error.code().is_retryable(), error, usage: None, retry_after: None }
    }
}

impl Failure {
    /// Obeys `x-should-retry`, then `retry-after-ms` or `retry-after`.
    pub(crate) fn advised_by(self, headers: &HeaderMap) -> Self {
        let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
        let seconds = |seconds: f64| Duration::try_from_secs_f64(seconds).ok();
        let until = |date: &str| {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
            Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
        };
        let wait = header("retry-after-ms")
            .and_then(|text| seconds(text.parse::<f64>().ok()? / 1000.0))
            .or_else(|| seconds(header("retry-after")?.parse().ok()?))
            .or_else(|| until(header("retry-after")?));
        self.advised(header("x-should-retry").and_then(|text| text.parse().ok()), wait)
    }

    /// Takes the server's word on whether and when to try again, where it gives one.
    pub(crate) fn advised(mut self, retryable: Option<bool>, wait: Option<Duration>) -> Self {
        self.retryable = retryable.unwrap_or(self.retryable);
        self.retry_after = wait.or(self.retry_after);
        if self.retryable
            && let Some(wait) = self.retry_after.filter(|wait| *wait > LONGEST_WAIT)
        {
            self.retryable = false;
            self.error = self.error.recode(Code::RetryTooLate).with("seconds", wait.as_secs());
        }
        self
    }
}

/// Counts the retries of one request.
#[derive(Debug, Default)]
pub struct Retries {
    faults: u32,
    refused_parameters: u32,
}

impl Retries {
    /// The wait before trying again, or `None` to give up.
    pub fn wait_after(&mut self, failure: &Failure) -> Option<Duration> {
        let most = match failure.error.code() {
            // The next request differs, so there is nothing to wait for.
            Code::ParameterRejected => {
                self.refused_parameters += 1;
                return (self.refused_parameters <= MOST_REFUSED_PARAMETERS)
                    .then_some(Duration::ZERO);
            }
            Code::ProviderUnreachable | Code::ProviderTimeout => MOST_RETRIES_UNREACHABLE,
            _ => MOST_RETRIES,
        };
        if !failure.retryable || self.faults >= most {
            return None;
        }
        // Jitter keeps sessions that failed together from coming back together.
        let backoff = (FIRST_BACKOFF * (1 << self.faults)).mul_f64(1.0 - fastrand::f64() / 4.0);
        self.faults += 1;
        Some(failure.retry_after.unwrap_or(backoff))
    }
}
