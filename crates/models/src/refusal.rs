//! Tells from a provider's error what kind of trouble it is. Services spell these many ways.

use senota_events::Code;
use serde_json::Value;

const LONGEST_CAUSE: usize = 400;

/// Some of these come as a 429, but waiting does not mend them.
const OUT_OF_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "spend_limit_reached",
    "billing_error",
    "arrearage",
];

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "exceeds the context window",
    "maximum context length",
    "prompt is too long",
    "range of input length",
];

/// The kind of an error `body`, and its cause in the provider's words.
///
/// `status` is `None` for an error that came under HTTP 200.
pub(crate) fn classify(status: Option<u16>, body: &str) -> (Code, String) {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let error = json.get("error").unwrap_or(&json);
    let message = [&error["message"], error, &json["detail"]].into_iter().find_map(Value::as_str);
    let cause = message.unwrap_or(body).split_whitespace().collect::<Vec<_>>().join(" ");
    let cause = &cause[..cause.floor_char_boundary(LONGEST_CAUSE)];

    let lowercase = body.to_lowercase();
    let mentions = |signs: &[&str]| signs.iter().any(|sign| lowercase.contains(sign));
    let inner_status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let code = match status.or(inner_status.filter(|code| (400..600).contains(code))) {
        _ if mentions(OUT_OF_CREDIT) => Code::OutOfCredit,
        _ if mentions(OVERFLOW) => Code::ContextOverflow,
        Some(401 | 403) => Code::Unauthorized,
        Some(402) => Code::OutOfCredit,
        Some(404) => Code::ModelNotFound,
        Some(429) => Code::RateLimited,
        None if mentions(&["rate_limit"]) => Code::RateLimited,
        None if mentions(&["invalid_request"]) => Code::RequestRejected,
        None | Some(408 | 409 | 500..) => Code::ProviderOverloaded,
        Some(_) => Code::RequestRejected,
    };
    (code, status.map_or_else(|| cause.to_owned(), |status| format!("HTTP {status}: {cause}")))
}
