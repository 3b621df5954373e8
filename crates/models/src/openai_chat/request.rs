//! The request body. It holds only what the user configured: even a default can be refused.

use std::num::NonZeroU32;

use senota_config::Endpoint;
use senota_events::Role;
use serde::Serialize;
use serde_json::Value;

use crate::Request;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Vec<Turn<'a>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<StreamOptions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<NonZeroU32>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    content: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
}

pub(super) fn body(request: &Request<'_>, endpoint: &Endpoint) -> Vec<u8> {
    let model = request.model.to_string();
    let system = Turn { role: "system", content: request.system, reasoning_details: None };
    let turns = request.messages.iter().map(|message| Turn {
        role: match message.role {
            Role::User => "user",
            Role::Assistant => "assistant",
        },
        content: &message.text,
        reasoning_details: message.opaque.as_ref().filter(|o| o.model == model).map(|o| &o.data),
    });
    // OpenAI's reasoning models refuse the old name, and several other servers ignore the new one.
    let is_openai =
        endpoint.provider == "openai" || endpoint.base_url.host_str() == Some("api.openai.com");
    let output_cap = request.settings.max_output_tokens;
    let body = Body {
        model: &request.model.name,
        messages: std::iter::once(system).chain(turns).collect(),
        stream: request.stream,
        stream_options: request.stream.then_some(StreamOptions { include_usage: true }),
        temperature: request.settings.temperature,
        max_tokens: output_cap.filter(|_| !is_openai),
        max_completion_tokens: output_cap.filter(|_| is_openai),
    };
    serde_json::to_vec(&body).expect("the body has only string keys")
}
