//! Provider protocols, and when to try a request again. Nothing here knows of tools or sessions.

mod http;
mod openai_chat;
mod provider;
mod refusal;
mod retry;

use std::sync::Arc;

pub use provider::{Chunk, Completion, Listed, NativeCall, NativeTool, OnChunk, Provider, Request};
pub use retry::{Failure, Retries};
use senota_config::{Endpoint, Protocol};
use senota_events::Result;

/// The provider at `endpoint`. Nothing is sent until the first request.
pub fn connect(endpoint: Endpoint) -> Result<Arc<dyn Provider>> {
    match endpoint.protocol {
        Protocol::OpenaiChat => Ok(Arc::new(openai_chat::OpenaiChat::new(endpoint)?)),
        _ => Err(senota_events::Code::ProviderIncomplete.into()),
    }
}
