//! HTTP as every protocol needs it: bounded, timed, and with failures given a code.

use std::error::Error as _;
use std::io;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, Response, Url, redirect};
use secrecy::{ExposeSecret, SecretString};
use senota_config::{Endpoint, Protocol, Redactor, is_loopback};
use senota_events::{Code, Error, Result};
use serde_json::Value;

use crate::address::{self, Route};
use crate::refusal::Refusal;
use crate::{Failure, anthropic};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const REMOTE_SILENCE: Duration = Duration::from_mins(5);
/// A local model may read a long prompt for many minutes before its first token.
const LOCAL_SILENCE: Duration = Duration::from_mins(30);
const LARGEST_RESPONSE_MB: usize = 64;

pub(crate) struct Http {
    client: Client,
    pub endpoint: Endpoint,
    roots: Vec<String>,
    /// Which of the roots has answered.
    found: OnceLock<usize>,
}

/// A request as a protocol spells it.
pub(crate) struct Post {
    pub route: Route,
    pub body: Value,
    /// In place of the protocol's usual header of that name.
    pub header: Option<(&'static str, &'static str)>,
}

/// The body of a response, as it arrives.
pub(crate) struct Body<'a> {
    http: &'a Http,
    response: Response,
    received: usize,
}

impl Http {
    pub(crate) fn new(endpoint: Endpoint) -> Result<Self> {
        let silence = if endpoint.is_local { LOCAL_SILENCE } else { REMOTE_SILENCE };
        let mut builder = Client::builder()
            .user_agent(concat!("senota/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers(&endpoint)?)
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(endpoint.timeout.unwrap_or(silence));
        if is_loopback(&endpoint.base_url) {
            builder = builder.no_proxy();
            if endpoint.base_url.scheme() == "http" {
                // Reading the system's certificates would take longer than the rest of start-up.
                builder = builder.tls_certs_only([]);
            }
        }
        let client = (builder.build())
            .map_err(|cause| error(&endpoint, Code::ProviderUnreachable, &root_cause(&cause)))?;
        Ok(Self { client, roots: address::roots(&endpoint), found: OnceLock::new(), endpoint })
    }

    /// How long a stream may have nothing but signs of life, as it does while a model thinks unseen.
    pub(crate) fn longest_stall(&self) -> Duration {
        self.endpoint.timeout.unwrap_or(LOCAL_SILENCE)
    }

    pub(crate) async fn post(&self, post: &Post) -> Result<Body<'_>, Failure> {
        let body = Bytes::from(serde_json::to_vec(&post.body).expect("JSON has only string keys"));
        let request = |url| {
            let request = self.client.post(url).header(CONTENT_TYPE, "application/json");
            post.header.iter().fold(request.body(body.clone()), |r, &(name, v)| r.header(name, v))
        };
        self.send(&post.route, request).await
    }

    pub(crate) async fn get(&self, route: &Route, timeout: Duration) -> Result<Value, Failure> {
        let body = self.send(route, |url| self.client.get(url).timeout(timeout)).await?;
        self.parse(&body.text().await?, Code::ReplyInvalid)
    }

    /// An event or a whole body, unless it is an error. If it is not JSON, that is a `broken`.
    pub(crate) fn parse(&self, data: &str, broken: Code) -> Result<Value, Failure> {
        let value: Value =
            serde_json::from_str(data).map_err(|cause| self.error(broken, &cause.to_string()))?;
        if value["error"].is_null() && value["type"] != "error" && value["object"] != "error" {
            return Ok(value);
        }
        Err(self.refusal(None, data))
    }

    /// `status` is `None` for an error that came under HTTP 200.
    pub(crate) fn refusal(&self, status: Option<u16>, body: &str) -> Failure {
        // Before the cause is shortened, which could leave half a key.
        let refusal = Refusal::read(status, &redactor(&self.endpoint).text(body));
        Failure::from(self.error(refusal.code, &refusal.cause))
            .advised(refusal.is_retryable, refusal.wait)
    }

    pub(crate) fn error(&self, code: Code, cause: &str) -> Error {
        error(&self.endpoint, code, cause)
    }

    /// Sends the request under each root until one has the route.
    async fn send(
        &self,
        route: &Route,
        request: impl Fn(Url) -> RequestBuilder,
    ) -> Result<Body<'_>, Failure> {
        let mut index = self.found.get().copied().unwrap_or(0);
        loop {
            let url = route.url(&self.endpoint.base_url, &self.roots[index]);
            let mut sent = request(url.clone()).send().await;
            if sent.as_ref().is_err_and(|cause| self.may_be_stale(cause)) {
                sent = request(url).send().await;
            }
            let response = sent.map_err(|cause| self.transport_error(&cause))?;
            let body = Body { http: self, response, received: 0 };
            let status = body.response.status();
            if status.is_success() {
                self.found.get_or_init(|| index);
                return Ok(body);
            }
            let headers = body.response.headers().clone();
            let text = body.text().await.unwrap_or_default();
            let lacks_route = matches!(status.as_u16(), 404 | 405) && !text.contains("model ");
            index += 1;
            if !lacks_route || index == self.roots.len() || self.found.get().is_some() {
                return Err(self.refusal(Some(status.as_u16()), &text).advised_by(&headers));
            }
        }
    }

    /// llama.cpp closes a connection after a stream without saying that it will, and a quick next
    /// request meets that. Only a free server is asked again unseen.
    fn may_be_stale(&self, cause: &reqwest::Error) -> bool {
        let was_dropped = cause.is_request() && !cause.is_connect() && !cause.is_timeout();
        was_dropped && self.endpoint.is_local && self.found.get().is_some()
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
}

impl Body<'_> {
    /// Some servers ignore whether a stream was asked for, so their word counts first.
    pub(crate) fn is_stream(&self, was_asked: bool) -> bool {
        let kind = self.response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        match kind.unwrap_or_default() {
            kind if kind.contains("ndjson") || kind.contains("event-stream") => true,
            kind => was_asked && !kind.contains("json") && !kind.contains("html"),
        }
    }

    pub(crate) async fn next(&mut self) -> Result<Option<Bytes>> {
        let http = self.http;
        let piece = self.response.chunk().await.map_err(|cause| http.transport_error(&cause))?;
        self.received += piece.as_ref().map_or(0, Bytes::len);
        if self.received > LARGEST_RESPONSE_MB << 20 {
            return Err(http.error(Code::ReplyTooLarge, "").with("limit", LARGEST_RESPONSE_MB));
        }
        Ok(piece)
    }

    pub(crate) async fn text(mut self) -> Result<String> {
        let mut bytes = Vec::new();
        while let Some(piece) = self.next().await? {
            bytes.extend_from_slice(&piece);
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// The protocol's own headers, and then the user's, which replace them.
fn headers(endpoint: &Endpoint) -> Result<HeaderMap> {
    let (key_name, scheme, version) = match endpoint.protocol {
        Protocol::Anthropic => ("x-api-key", "", Some(anthropic::VERSION)),
        Protocol::Gemini => ("x-goog-api-key", "", None),
        _ => ("authorization", "Bearer ", None),
    };
    let key = endpoint.api_key.as_ref().map(|key| format!("{scheme}{}", key.expose_secret()));
    let own = key.as_deref().map(|key| (key_name, key)).into_iter().chain(version);
    let users = endpoint.headers.iter().map(|(name, value)| (name.as_str(), value.expose_secret()));
    let mut headers = HeaderMap::new();
    for (name, value) in own.chain(users) {
        let (Ok(name), Ok(mut value)) = (name.parse::<HeaderName>(), HeaderValue::from_str(value))
        else {
            let cause = format!("the header {name:?} has a character that HTTP does not allow");
            return Err(error(endpoint, Code::RequestRejected, &cause));
        };
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

fn redactor(endpoint: &Endpoint) -> Redactor {
    // A server may quote a header whole, or only the key after its scheme.
    let headers = endpoint.headers.iter().map(|(_, value)| value.expose_secret());
    let parts = headers.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]);
    Redactor::new(parts.map(SecretString::from).chain(endpoint.api_key.clone()))
}

fn error(endpoint: &Endpoint, code: Code, cause: &str) -> Error {
    // A query may hold a key.
    let mut url = endpoint.base_url.clone();
    url.set_query(None);
    let cause = redactor(endpoint).text(cause);
    code.with("provider", &endpoint.provider).with("url", url).with("cause", cause)
}

/// The innermost error says what happened, and unlike the outer ones it holds no address.
fn root_cause(error: &reqwest::Error) -> String {
    std::iter::successors(error.source(), |&cause| cause.source())
        .last()
        .map_or_else(|| io::ErrorKind::Other.to_string(), ToString::to_string)
}
