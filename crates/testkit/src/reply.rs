//! What the scripted model sends back.

use std::fmt::Write;
use std::io;
use std::net::TcpStream;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use crate::Request;

const PIECE: usize = 5;

/// One response of a script.
#[derive(Clone, Debug)]
pub enum Reply {
    /// A reply with this text and finish reason, streamed in small pieces if asked.
    Text(String, &'static str),
    /// A stream of exactly these `data:` lines, then the end of the connection.
    Events(Vec<String>),
    /// This status, these header lines and this JSON body.
    Http(u16, &'static str, String),
    /// The start of a stream with this text, which then stays open and silent.
    Stall(String),
    /// A reply with this text, whose first half is streamed at once and the rest when the gate opens.
    Held(String, Gate),
    /// The reply that a function makes of the request.
    Computed(fn(&Request) -> Reply),
}

/// Holds replies back until a test lets them go.
#[derive(Clone, Debug, Default)]
pub struct Gate(Arc<OnceLock<()>>);

impl Gate {
    /// A reply that waits halfway for this gate.
    pub fn hold(&self, text: &str) -> Reply {
        Reply::Held(text.to_owned(), self.clone())
    }

    /// Lets its replies go on, now and from now on.
    pub fn open(&self) {
        self.0.get_or_init(|| ());
    }
}

/// A plain reply.
pub fn say(text: &str) -> Reply {
    Reply::Text(text.to_owned(), "stop")
}

/// A call as a model writes it.
#[expect(clippy::needless_pass_by_value, reason = "callers write `json!` in place")]
pub fn call_text(name: &str, arguments: Value) -> String {
    format!("<tool_call>{}</tool_call>", json!({"name": name, "arguments": arguments}))
}

/// A reply that is one call.
pub fn call(name: &str, arguments: Value) -> Reply {
    say(&call_text(name, arguments))
}

/// A reply that runs one command.
pub fn shell(command: &str) -> Reply {
    call("shell", json!({"command": command}))
}

impl Reply {
    /// The `data:` line of a chunk.
    #[expect(clippy::needless_pass_by_value, reason = "callers write `json!` in place")]
    pub fn chunk(delta: Value, finish_reason: Option<&str>) -> String {
        json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
            .to_string()
    }

    /// Sends it as the HTTP response to `request`.
    pub(crate) fn send(&self, request: &Request, connection: &mut TcpStream) -> io::Result<()> {
        let response = self.render(request);
        let mut rest = response.as_bytes();
        if let Self::Held(text, gate) = self {
            let half = text.chars().count().div_ceil(2 * PIECE);
            let end = response.match_indices("data: ").nth(half).map_or(0, |(at, _)| at);
            io::Write::write_all(connection, rest.split_off(..end).unwrap())?;
            gate.0.wait();
        }
        io::Write::write_all(connection, rest)?;
        if matches!(self, Self::Stall(_)) {
            io::copy(connection, &mut io::sink())?;
        }
        Ok(())
    }

    fn render(&self, request: &Request) -> String {
        let stream = request.body["stream"] == true;
        let usage = json!({
            "prompt_tokens": 100,
            "completion_tokens": 10,
            "prompt_tokens_details": {"cached_tokens": 60},
        });
        match self {
            Self::Text(text, finish) if stream => {
                let usage = json!({"choices": [], "usage": usage}).to_string();
                let end = [Self::chunk(json!({}), Some(finish)), usage, "[DONE]".to_owned()];
                event_stream(pieces(text).chain(end))
            }
            Self::Text(text, finish) => {
                let choice = json!({"message": {"content": text}, "finish_reason": finish});
                whole(200, "", &json!({"choices": [choice], "usage": usage}).to_string())
            }
            Self::Events(events) => event_stream(events.iter().cloned()),
            Self::Http(status, headers, body) => whole(*status, headers, body),
            Self::Stall(text) => event_stream(pieces(text)),
            Self::Held(text, _) => say(text).render(request),
            Self::Computed(compute) => compute(request).render(request),
        }
    }
}

/// Small pieces put the boundaries inside tags and strings, as real streams do.
fn pieces(text: &str) -> impl Iterator<Item = String> {
    let characters: Vec<_> = text.chars().collect();
    let chunk = |piece: &[char]| Reply::chunk(json!({"content": String::from_iter(piece)}), None);
    characters.chunks(PIECE).map(chunk).collect::<Vec<_>>().into_iter()
}

fn event_stream(events: impl Iterator<Item = String>) -> String {
    let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n";
    events.fold(format!("{head}: keep-alive\n\n"), |mut response, data| {
        write!(response, "data: {data}\r\n\r\n").unwrap();
        response
    })
}

fn whole(status: u16, headers: &str, body: &str) -> String {
    let mut head = format!("HTTP/1.1 {status} -\r\nContent-Type: application/json\r\n");
    for header in headers.lines() {
        write!(head, "{header}\r\n").unwrap();
    }
    format!("{head}Connection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}
