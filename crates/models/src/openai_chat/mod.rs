//! Chat Completions, as OpenAI and the many compatible servers speak it.

mod request;
mod response;

use std::pin::pin;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use secrecy::ExposeSecret;
use senota_config::Endpoint;
use senota_events::{Code, Result};

use self::response::Reader;
use crate::http::{Http, is_event_stream};
use crate::{Completion, Failure, OnChunk, Provider, Request};

/// A connection is reused only if its body is read to the end, which is worth a short wait.
const DRAIN: Duration = Duration::from_millis(25);

pub(crate) struct OpenaiChat {
    http: Http,
}

impl OpenaiChat {
    pub(crate) fn new(endpoint: Endpoint) -> Result<Self> {
        Ok(Self { http: Http::new(endpoint)? })
    }
}

#[async_trait]
impl Provider for OpenaiChat {
    async fn complete(
        &self,
        request: &Request<'_>,
        on_chunk: OnChunk<'_>,
    ) -> Result<Completion, Failure> {
        let http = &self.http;
        let mut post = http.post("/chat/completions", request::body(request, &http.endpoint));
        if let Some(key) = &http.endpoint.api_key {
            post = post.bearer_auth(key.expose_secret());
        }
        let response = http.send(post).await?;
        let mut reader = Reader::new(http, request.model, on_chunk);

        // Some servers ignore `stream`, so the response says which kind it is.
        if !(request.stream && is_event_stream(&response)) {
            reader.read_whole(&http.text(response).await?)?;
            return Ok(reader.finish());
        }
        let mut events = pin!(http.events(response));
        loop {
            match events.next().await {
                // Proxies send this after a failure too, so only a finish reason makes it an end.
                Some(Ok(data)) if data.trim() == "[DONE]" => {
                    if !reader.has_finished() {
                        return Err(http.error(Code::StreamBroken, "no finish_reason").into());
                    }
                    let _ = tokio::time::timeout(DRAIN, events.count()).await;
                    break;
                }
                Some(Ok(data)) => {
                    if reader.read_chunk(&data)?.is_break() {
                        break;
                    }
                }
                // Only the usage can be missing once the finish reason has come.
                None | Some(Err(_)) if reader.has_finished() => break,
                Some(Err(error)) => return Err(error.into()),
                None => return Err(http.error(Code::StreamBroken, "no finish_reason").into()),
            }
        }
        Ok(reader.finish())
    }
}
