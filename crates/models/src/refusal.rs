//! Tells from a provider's error what kind of trouble it is. Services spell these many ways.

use std::time::Duration;

use senota_events::Code;
use serde_json::Value;

use crate::json::{filled, items};

const LONGEST_CAUSE: usize = 400;

/// Some of these come as a 429, but waiting does not mend them.
const OUT_OF_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "credit balance is too low",
    "credits are depleted",
    "spend_limit_exceeded",
    "spend_limit_reached",
    "billing_error",
    "arrearage",
];

/// Gemini names the quota that ran out, and advises a wait of seconds even for that of a day.
const DAILY_QUOTA: &[&str] = &["perday", "per_day"];

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "exceeds the available context",
    "exceeds the context",
    "exceed context limit",
    "greater than the context length",
    "longer than the context",
    "maximum prompt length",
    "maximum context length",
    "prompt is too long",
    "range of input length",
    "input token count",
];

const BAD_KEY: &[&str] = &["api_key_invalid", "api key not valid", "authentication_error"];

const FILTERED: &[&str] = &["moderation", "guardrail", "policy_violation", "bio_policy"];

/// The request is at fault, though llama.cpp says 500 and OpenRouter 404.
const UNSERVABLE: &[&str] = &[
    "no endpoints found that",
    "unsupported param",
    "schema conversion failed",
    "failed to parse grammar",
    "requires --jinja",
];

/// A model without eyes, as opposed to a bad image.
const BLIND: &[&str] = &[
    "image input",
    "image_url is only supported",
    "unknown variant `image_url`",
    "images are not supported",
    "not support image",
    "not support vision",
    "not support multimodal",
    "not a multimodal",
    "content must be a string",
];

/// What an error says.
pub(crate) struct Refusal {
    pub code: Code,
    /// In the provider's words.
    pub cause: String,
    pub is_retryable: Option<bool>,
    pub wait: Option<Duration>,
}

impl Refusal {
    /// `status` is `None` for an error that came under HTTP 200.
    pub(crate) fn read(status: Option<u16>, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = unwrapped(&json);
        let inner_status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let code = classify(status.or(inner_status.filter(|code| (400..600).contains(code))), body);

        let cause = words(error, body).split_whitespace().collect::<Vec<_>>().join(" ");
        let cause = &cause[..cause.floor_char_boundary(LONGEST_CAUSE)];
        let cause = status.map_or_else(|| cause.to_owned(), |code| format!("HTTP {code}: {cause}"));

        let delay = items(&error["details"]).find_map(|detail| detail["retryDelay"].as_str());
        let seconds = delay.and_then(|delay| delay.strip_suffix('s')?.parse().ok());
        let wait = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Self { code, cause, is_retryable: error["availability"]["retryable"].as_bool(), wait }
    }
}

/// Whether `cause` says that the model takes no images.
pub(crate) fn is_of_images(cause: &str) -> bool {
    let cause = cause.to_lowercase();
    BLIND.iter().any(|sign| cause.contains(sign))
}

fn unwrapped(json: &Value) -> &Value {
    let json = json.get(0).unwrap_or(json);
    json.get("error").filter(|error| !error.is_null()).unwrap_or(json)
}

/// The message, with the parameter that it is about and what a router heard from upstream.
fn words(error: &Value, body: &str) -> String {
    let message = [&error["message"], error, &error["detail"]].into_iter().find_map(Value::as_str);
    let message = message.unwrap_or(body);
    let parameter = filled(&error["param"]).filter(|parameter| !message.contains(parameter));
    let upstream = filled(&error["metadata"]["raw"]).map(|raw| {
        let json: Value = serde_json::from_str(raw).unwrap_or_default();
        filled(&unwrapped(&json)["message"]).unwrap_or(raw).to_owned()
    });
    [parameter, Some(message), upstream.as_deref()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(": ")
}

fn classify(status: Option<u16>, body: &str) -> Code {
    let lowercase = body.to_lowercase();
    let mentions = |signs: &[&str]| signs.iter().any(|sign| lowercase.contains(sign));
    match status {
        _ if mentions(OUT_OF_CREDIT) => Code::OutOfCredit,
        Some(429) if mentions(DAILY_QUOTA) => Code::OutOfCredit,
        Some(402) => Code::OutOfCredit,
        Some(429) => Code::RateLimited,
        _ if mentions(OVERFLOW) => Code::ContextOverflow,
        _ if mentions(UNSERVABLE) => Code::RequestRejected,
        None | Some(400 | 403) if mentions(FILTERED) => Code::ReplyFiltered,
        None | Some(400) if mentions(BAD_KEY) => Code::Unauthorized,
        Some(401 | 403) => Code::Unauthorized,
        Some(404) => Code::ModelNotFound,
        None if mentions(&["rate_limit"]) => Code::RateLimited,
        None if mentions(&["\"invalid_"]) => Code::RequestRejected,
        None | Some(408 | 409 | 500..) => Code::ProviderOverloaded,
        Some(_) => Code::RequestRejected,
    }
}
