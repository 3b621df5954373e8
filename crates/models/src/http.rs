//! HTTP as every protocol needs it: bounded, timed, and with failures given a code.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Response, redirect};
use senota_config::{Endpoint, Redactor, is_loopback};
use senota_events::{Code, Error, Result};
use sse_stream::SseByteStream;

use crate::{Failure, refusal};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const REMOTE_SILENCE: Duration = Duration::from_mins(5);
/// A model on this machine may read a long prompt for many minutes before its first token.
const LOCAL_SILENCE: Duration = Duration::from_mins(30);
const LARGEST_RESPONSE_MB: usize = 64;

pub(crate) struct Http {
    client: Client,
    pub endpoint: Endpoint,
}

impl Http {
    pub(crate) fn new(endpoint: Endpoint) -> Result<Self> {
        let is_local = is_loopback(&endpoint.base_url);
        let silence = if is_local { LOCAL_SILENCE } else { REMOTE_SILENCE };
        let mut builder = Client::builder()
            .user_agent(concat!("senota/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(endpoint.timeout.unwrap_or(silence));
        if is_local {
            builder = builder.no_proxy();
            if endpoint.base_url.scheme() == "http" {
                // Reading the system's certificates would take longer than the rest of start-up.
                builder = builder.tls_certs_only([]);
            }
        }
        match builder.build() {
            Ok(client) => Ok(Self { client, endpoint }),
            Err(cause) => Err(error(&endpoint, Code::ProviderUnreachable, &root_cause(&cause))),
        }
    }

    /// A JSON request to `path` under the provider's address.
    pub(crate) fn post(&self, path: &str, body: Vec<u8>) -> RequestBuilder {
        let mut url = self.endpoint.base_url.clone();
        // People paste the whole address of the route as often as the base.
        let base = self.endpoint.base_url.path().trim_end_matches('/').trim_end_matches(path);
        url.set_path(&format!("{base}{path}"));
        self.client.post(url).header(CONTENT_TYPE, "application/json").body(body)
    }

    /// Sends `request`; any status but success is a failure.
    pub(crate) async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|cause| self.transport_error(&cause))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = self.text(response).await.unwrap_or_default();
        Err(Failure::from(self.refusal(Some(status), &body)).advised_by(&headers))
    }

    pub(crate) async fn text(&self, response: Response) -> Result<String> {
        let pieces = self.bounded(response).map_ok(Vec::from);
        Ok(String::from_utf8_lossy(&pieces.try_concat().await?).into_owned())
    }

    /// The data of each server-sent event.
    pub(crate) fn events(&self, response: Response) -> impl Stream<Item = Result<String>> {
        // A blank line lets out a last event that the server did not end with one.
        let ended = self.bounded(response).chain(futures_util::stream::iter([Ok("\n\n".into())]));
        SseByteStream::new(ended).filter_map(move |event| {
            std::future::ready(match event {
                Ok(event) if event.event.as_deref() == Some("error") => {
                    Some(Err(self.refusal(None, &event.data.unwrap_or_default())))
                }
                Ok(event) => event.data.filter(|data| !data.trim().is_empty()).map(Ok),
                Err(cause) => Some(Err(self.stream_error(&cause))),
            })
        })
    }

    pub(crate) fn refusal(&self, status: Option<u16>, body: &str) -> Error {
        // Before the cause is shortened, which could leave half a key.
        let body = Redactor::new(self.endpoint.api_key.clone()).text(body);
        let (code, cause) = refusal::classify(status, &body);
        self.error(code, &cause)
    }

    pub(crate) fn error(&self, code: Code, cause: &str) -> Error {
        error(&self.endpoint, code, cause)
    }

    fn bounded(&self, response: Response) -> impl Stream<Item = Result<bytes::Bytes>> {
        let mut received = 0;
        response.bytes_stream().map(move |piece| {
            let piece = piece.map_err(|cause| self.transport_error(&cause))?;
            received += piece.len();
            if received > LARGEST_RESPONSE_MB << 20 {
                return Err(self.error(Code::ReplyTooLarge, "").with("limit", LARGEST_RESPONSE_MB));
            }
            Ok(piece)
        })
    }

    fn transport_error(&self, cause: &reqwest::Error) -> Error {
        let code = if cause.is_connect() {
            Code::ProviderUnreachable
        } else if cause.is_timeout() {
            Code::ProviderTimeout
        } else {
            Code::StreamBroken
        };
        self.error(code, &root_cause(cause))
    }

    fn stream_error(&self, cause: &sse_stream::Error) -> Error {
        match cause {
            sse_stream::Error::Body(inner) => inner.downcast_ref::<Error>().cloned(),
            _ => None,
        }
        .unwrap_or_else(|| self.error(Code::StreamBroken, &cause.to_string()))
    }
}

pub(crate) fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    !kind.is_some_and(|kind| kind.contains("json") || kind.contains("html"))
}

fn error(endpoint: &Endpoint, code: Code, cause: &str) -> Error {
    // A query may hold a key.
    let mut url = endpoint.base_url.clone();
    url.set_query(None);
    code.with("provider", &endpoint.provider).with("url", url).with("cause", cause)
}

/// The innermost error says what happened, and unlike the outer ones it holds no address.
fn root_cause(error: &reqwest::Error) -> String {
    std::iter::successors(error.source(), |&cause| cause.source())
        .last()
        .map_or_else(|| io::ErrorKind::Other.to_string(), ToString::to_string)
}
