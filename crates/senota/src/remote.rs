//! The daemon's API, from the client's side.

use std::fmt::Display;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, RequestBuilder, Response, Url};
use secrecy::{ExposeSecret, SecretString};
use senota_api::{ListEvents, Operation, PREFIX, Refusal, Route};
use senota_events::{Code, Error, Result, SessionId};
use serde_json::{Map, Value, json};
use sse_stream::SseByteStream;

use crate::daemon::Record;
use crate::link::{Chunks, Frames};

/// Well within the time after which the daemon closes an idle connection.
const IDLE: Duration = Duration::from_secs(10);

pub(crate) struct Remote {
    pub record: Record,
    client: Client,
    token: SecretString,
}

impl Remote {
    /// Without a `token`, it is master by the right to read the daemon's record.
    pub(crate) fn new(record: Record, token: Option<SecretString>) -> Result<Self> {
        // Reading the system's certificates would take longer than the rest of start-up.
        let client =
            Client::builder().no_proxy().tls_certs_only([]).pool_idle_timeout(IDLE).build();
        let client = client.map_err(|cause| lost(record.pid, &cause))?;
        let token = token.unwrap_or_else(|| record.token.as_str().into());
        Ok(Self { record, client, token })
    }

    pub(crate) async fn call<O: Operation>(&self, operation: &O) -> Result<O::Reply> {
        let body = self.fetch(&O::ROUTE, json!(operation)).await?;
        serde_json::from_slice(if body.is_empty() { b"null" } else { &body })
            .map_err(|cause| lost(self.record.pid, &cause))
    }

    pub(crate) async fn follow(&self, session: &SessionId, after: u64) -> Result<Frames> {
        let request = self.request(&ListEvents::ROUTE, json!({"id": session, "after": after}))?;
        let (response, pid) =
            (self.send(request.header(ACCEPT, "text/event-stream")).await?, self.record.pid);
        let frames = SseByteStream::new(response.bytes_stream())
            .map_err(move |cause| lost(pid, &cause))
            .try_filter_map(move |event| {
                let frame = event.data.map(|data| serde_json::from_str(&data)).transpose();
                std::future::ready(frame.map_err(|cause| lost(pid, &cause)))
            });
        Ok(frames.chain(stream::iter([Err(lost(pid, &"the stream ended"))])).boxed())
    }

    pub(crate) async fn download(&self, route: &Route, fields: Value) -> Result<Chunks> {
        let response = self.send(self.request(route, fields)?).await?;
        let pid = self.record.pid;
        Ok(response
            .bytes_stream()
            .map_ok(Vec::from)
            .map_err(move |cause| lost(pid, &cause))
            .boxed())
    }

    async fn fetch(&self, route: &Route, fields: Value) -> Result<Vec<u8>> {
        let response = self.send(self.request(route, fields)?).await?;
        response.bytes().await.map(Vec::from).map_err(|cause| lost(self.record.pid, &cause))
    }

    fn request(&self, route: &Route, fields: Value) -> Result<RequestBuilder> {
        let mut fields = if let Value::Object(fields) = fields { fields } else { Map::new() };
        fields.retain(|_, value| !value.is_null());
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);

        let base = format!("http://{}{PREFIX}", self.record.address);
        let mut url = Url::parse(&base).map_err(|cause| lost(self.record.pid, &cause))?;
        for part in route.path.split('/').skip(1) {
            let field = part.strip_prefix('{').and_then(|part| part.strip_suffix('}'));
            let part = field.and_then(|name| fields.remove(name)).map_or(part.to_owned(), text);
            // An address cannot hold these, and would name another route.
            if matches!(part.as_str(), "" | "." | "..") {
                return Err(Code::RequestInvalid.with("cause", format!("\"{part}\" names nothing")));
            }
            if let Ok(mut path) = url.path_segments_mut() {
                path.push(&part);
            }
        }
        let body = if route.method.has_body() {
            Value::Object(fields).to_string()
        } else {
            url.query_pairs_mut()
                .extend_pairs(fields.into_iter().map(|(name, value)| (name, text(value))));
            String::new()
        };
        let method = <&str>::from(route.method).parse().unwrap_or_default();
        let request = self.client.request(method, url).bearer_auth(self.token.expose_secret());
        Ok(request.header(CONTENT_TYPE, "application/json").body(body))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let pid = self.record.pid;
        let response = request.send().await.map_err(|cause| lost(pid, &cause.without_url()))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let refusal = serde_json::from_slice(&response.bytes().await.unwrap_or_default());
        Err(refusal.map_or_else(|_| lost(pid, &status), |Refusal { error }| error))
    }
}

fn lost(pid: u32, cause: &dyn Display) -> Error {
    Code::DaemonUnreachable.with("pid", pid).with("cause", cause)
}
