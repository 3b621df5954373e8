//! A client of the daemon that shares no code with it.

use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;

use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::{HandshakeError, Message, WebSocket};
use ureq::http::{self, HeaderMap};

use crate::{PATIENCE, wait_until};

/// The daemon's API, as the holder of one token or of none.
#[derive(Clone)]
pub struct Api {
    /// Where it listens, as `ip:port`.
    pub address: String,
    /// What is sent as the bearer token.
    pub token: Option<String>,
    agent: ureq::Agent,
}

/// What came back.
#[derive(Debug)]
pub struct Response {
    /// Its status.
    pub status: u16,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body as JSON, or as one string if it is none.
    pub body: Value,
}

/// A stream of server-sent events.
pub struct Events(Box<dyn BufRead + Send>);

/// A `WebSocket`.
pub struct Socket(WebSocket<TcpStream>);

impl Api {
    pub(crate) fn new(address: &str, token: Option<&str>) -> Self {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.timeout_global(Some(PATIENCE)).build().into();
        Self { address: address.to_owned(), token: token.map(str::to_owned), agent }
    }

    /// The same daemon with another token, or none.
    #[must_use]
    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self::new(&self.address, token)
    }

    /// `path` follows `/api/v1`, as in the methods below.
    pub fn get(&self, path: &str) -> Response {
        self.request("GET", path, Value::Null)
    }

    /// A `POST`.
    pub fn post(&self, path: &str, body: Value) -> Response {
        self.request("POST", path, body)
    }

    /// Any method. A null body is left out.
    #[expect(clippy::needless_pass_by_value, reason = "callers write `json!` in place")]
    pub fn request(&self, method: &str, path: &str, body: Value) -> Response {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.raw(method, &format!("/api/v1{path}"), &[], body.as_bytes())
    }

    /// Any request, to a whole path.
    pub fn raw(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Response {
        let (head, body) = self.exchange(method, path, headers, body).into_parts();
        let mut bytes = Vec::new();
        body.into_reader().read_to_end(&mut bytes).unwrap();
        let body = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| json!(String::from_utf8_lossy(&bytes)));
        Response { status: head.status.as_u16(), headers: head.headers, body }
    }

    /// Starts a session, and returns its path.
    pub fn session(&self, request: Value) -> String {
        format!("/sessions/{}", self.post("/sessions", request).is(201)["id"].as_str().unwrap())
    }

    /// Sends a message to the session at `path`, and returns its ticket once its turn has ended.
    pub fn ask(&self, path: &str, text: &str) -> Value {
        self.post(&format!("{path}/messages"), json!({"text": text, "wait": true})).is(200)
    }

    /// Sends a message, and returns its ticket at once.
    pub fn send(&self, path: &str, text: &str) -> Value {
        self.post(&format!("{path}/messages"), json!({"text": text})).is(202)
    }

    /// Waits until a ticket is done, and returns it.
    pub fn finish(&self, ticket: &Value) -> Value {
        let [session, id] = ["session", "id"].map(|field| ticket[field].as_str().unwrap());
        self.until(&format!("/sessions/{session}/tickets/{id}"), |ticket| ticket["state"] == "done")
    }

    /// Gets `path` until `condition` holds of its body, and returns that.
    #[track_caller]
    pub fn until(&self, path: &str, condition: impl Fn(&Value) -> bool) -> Value {
        let mut body = Value::Null;
        wait_until(&format!("{path} is as expected"), || {
            body = self.get(path).body;
            condition(&body)
        });
        body
    }

    /// Every item of a list, through all of its pages.
    pub fn items(&self, path: &str) -> Vec<Value> {
        let field = if path.contains("/events") { "after" } else { "cursor" };
        let (mut items, mut page) = (Vec::new(), self.get(path).is(200));
        loop {
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            let Some(cursor) = page["next_cursor"].as_str() else { return items };
            let mark = if path.contains('?') { '&' } else { '?' };
            page = self.get(&format!("{path}{mark}{field}={cursor}")).is(200);
        }
    }

    /// The events of one type in the session at `path`.
    pub fn events(&self, path: &str, kind: &str) -> Vec<Value> {
        let mut events = self.items(&format!("{path}/events"));
        events.retain(|event| event["type"] == kind);
        events
    }

    /// Opens a stream of server-sent events.
    pub fn stream(&self, path: &str, headers: &[(&str, &str)]) -> Events {
        let headers = [headers, &[("accept", "text/event-stream")]].concat();
        let response = self.exchange("GET", &format!("/api/v1{path}"), &headers, b"");
        assert_eq!(response.status(), 200);
        Events(Box::new(BufReader::new(response.into_body().into_reader())))
    }

    /// Opens a `WebSocket`. The error is the status with which it was refused.
    pub fn socket(&self, path: &str, headers: &[(&'static str, &str)]) -> Result<Socket, u16> {
        let mut request =
            format!("ws://{}/api/v1{path}", self.address).into_client_request().unwrap();
        let bearer = self.token.as_ref().map(|token| format!("Bearer {token}"));
        for (name, value) in
            headers.iter().copied().chain(bearer.as_deref().map(|b| ("authorization", b)))
        {
            request.headers_mut().insert(name, value.parse().unwrap());
        }
        let stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        match tungstenite::client(request, stream) {
            Ok((socket, _)) => Ok(Socket(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                Err(response.status().as_u16())
            }
            Err(other) => panic!("{other}"),
        }
    }

    fn exchange(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> http::Response<ureq::Body> {
        let mut request =
            http::Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let has_no_body = body.is_empty() && matches!(method, "GET" | "DELETE" | "OPTIONS");
        if has_no_body {
            self.agent.run(request.body(()).unwrap())
        } else {
            self.agent.run(request.body(body).unwrap())
        }
        .unwrap()
    }
}

impl Response {
    /// Asserts its status, and returns its body.
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        self.body
    }

    /// Asserts that it is a refusal with this status and code, and returns the error's message.
    #[track_caller]
    pub fn refuses(self, status: u16, code: &str) -> String {
        let error = self.is(status)["error"].take();
        assert_eq!(error["code"], code, "{error}");
        error["message"].as_str().unwrap().to_owned()
    }
}

/// Each frame, until the stream ends or breaks.
impl Iterator for Events {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let (mut frame, mut id) = (Value::Null, Value::Null);
        for line in self.0.by_ref().lines() {
            match line.ok()?.split_once(": ") {
                Some(("data", data)) => frame = serde_json::from_str(data).unwrap(),
                Some(("id", seq)) => id = serde_json::from_str(seq).unwrap(),
                None if !frame.is_null() => {
                    assert_eq!(id, frame["seq"], "an event's id is its seq, and a signal has none");
                    return Some(frame);
                }
                _ => {}
            }
        }
        None
    }
}

impl Socket {
    /// Sends one message.
    pub fn send(&mut self, text: &impl ToString) {
        self.0.send(Message::text(text.to_string())).unwrap();
    }
}

/// Each frame or reply, until the socket closes.
impl Iterator for Socket {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        loop {
            if let Message::Text(text) = self.0.read().ok()? {
                return Some(serde_json::from_str(&text).unwrap());
            }
        }
    }
}
