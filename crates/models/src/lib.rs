//! Provider protocols, and when to try a request again. Nothing here knows of sessions, or of what
//! a tool does.
//!
//! One `client` drives every protocol. A protocol is a folder of two files: `request` spells a
//! `conversation` with its `options`, and `response` reads events into a `draft`.

mod address;
mod anthropic;
mod catalogue;
mod client;
mod conversation;
mod draft;
mod framing;
mod gemini;
mod http;
mod json;
mod layout;
mod lessons;
mod ollama;
mod openai_chat;
mod openai_responses;
mod options;
mod provider;
mod refusal;
mod retry;
mod schema;
mod spelling;
mod truncation;

use std::sync::Arc;

pub use provider::{Chunk, Completion, Listed, NativeCall, OnChunk, Provider, Request};
pub use retry::{Failure, Retries};
use senota_config::Endpoint;
use senota_events::Result;

/// The provider at `endpoint`. Nothing is sent until the first request.
///
/// It remembers what each model refused, so it is worth keeping.
pub fn connect(endpoint: Endpoint) -> Result<Arc<dyn Provider>> {
    Ok(Arc::new(client::Client::new(endpoint)?))
}
