//! What the scripted model sends back.

use std::fmt::Write;
use std::io;
use std::net::TcpStream;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use crate::wire::Spelled;
use crate::{Protocol, Request};

/// One response of a script.
#[derive(Clone, Debug)]
pub enum Reply {
    /// A reply with this text and finish reason, streamed in small pieces if asked.
    Text(String, &'static str),
    /// A reply with reasoning or native calls.
    Turn(Turn),
    /// A stream of exactly these events, then the end of the connection.
    Events(Vec<String>),
    /// This status, these header lines and this JSON body.
    Http(u16, &'static str, String),
    /// No response: the connection just ends.
    HangUp,
    /// The start of a stream with this text, which then stays open and silent.
    Stall(String),
    /// A reply with this text, whose first half is streamed at once and the rest when the gate opens.
    Held(String, Gate),
    /// The reply that a function makes of the request.
    Computed(fn(&Request) -> Reply),
}

/// What a model says, which each protocol spells in its own way.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    /// Reasoning, which is signed where the protocol signs it.
    pub thought: String,
    /// The text.
    pub text: String,
    /// The name and arguments of each native call. A string stands for arguments as written.
    pub calls: Vec<(String, Value)>,
    /// `stop`, `length` and `content_filter` are translated, and any other is sent as it is.
    pub finish: &'static str,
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

/// A reply that is one call in the protocol's tool API.
pub fn native_call(name: &str, arguments: Value) -> Reply {
    say("").and_call(name, arguments)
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

    /// The same reply with one more native call.
    #[must_use]
    pub fn and_call(self, name: &str, arguments: Value) -> Self {
        let mut turn = self.turn();
        turn.calls.push((name.to_owned(), arguments));
        Self::Turn(turn)
    }

    /// The same reply after some reasoning.
    #[must_use]
    pub fn after_thinking(self, thought: &str) -> Self {
        Self::Turn(Turn { thought: thought.to_owned(), ..self.turn() })
    }

    /// Sends it as the HTTP response to `request`.
    pub(crate) fn send(&self, request: &Request, connection: &mut TcpStream) -> io::Result<()> {
        let mut write = |text: &str| io::Write::write_all(connection, text.as_bytes());
        let protocol = match self {
            Self::Http(status, headers, body) => return write(&whole(*status, headers, body)),
            Self::HangUp => return Ok(()),
            Self::Computed(compute) => return compute(request).send(request, connection),
            _ => request.protocol(),
        };
        if let Self::Events(events) = self {
            return write(&(stream_head(protocol) + &framed(protocol, events)));
        }
        let Spelled { start, text, end, body } = protocol.spell(&self.turn(), request);
        let opening =
            |text| stream_head(protocol) + &framed(protocol, &start) + &framed(protocol, text);
        if let Self::Stall(_) = self {
            write(&opening(&text))?;
            return io::copy(connection, &mut io::sink()).map(drop);
        }
        let (first, second) = text.split_at(text.len().div_ceil(2));
        let (first, second) = if protocol.is_streamed(request) {
            (opening(first), framed(protocol, second) + &framed(protocol, &end))
        } else {
            (String::new(), whole(200, "", &body.to_string()))
        };
        let Self::Held(_, gate) = self else { return write(&(first + &second)) };
        write(&first)?;
        gate.0.wait();
        write(&second)
    }

    fn turn(&self) -> Turn {
        let plain = |text: &String, finish| Turn { text: text.clone(), finish, ..Turn::default() };
        match self {
            Self::Turn(turn) => turn.clone(),
            Self::Text(text, finish) => plain(text, finish),
            Self::Stall(text) | Self::Held(text, _) => plain(text, "stop"),
            _ => panic!("{self:?} is not a turn"),
        }
    }
}

fn stream_head(protocol: Protocol) -> String {
    let (kind, greeting) = match protocol {
        Protocol::Ollama => ("application/x-ndjson", ""),
        _ => ("text/event-stream", ": keep-alive\n\n"),
    };
    format!("HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nConnection: close\r\n\r\n{greeting}")
}

fn framed(protocol: Protocol, events: &[String]) -> String {
    events.iter().fold(String::new(), |mut stream, data| {
        if matches!(protocol, Protocol::Responses | Protocol::Anthropic) {
            let event: Value = serde_json::from_str(data).unwrap_or_default();
            writeln!(stream, "event: {}", event["type"].as_str().unwrap_or("message")).unwrap();
        }
        match protocol {
            Protocol::Ollama => writeln!(stream, "{data}").unwrap(),
            _ => write!(stream, "data: {data}\r\n\r\n").unwrap(),
        }
        stream
    })
}

fn whole(status: u16, headers: &str, body: &str) -> String {
    let mut head = format!("HTTP/1.1 {status} -\r\nContent-Type: application/json\r\n");
    for header in headers.lines() {
        write!(head, "{header}\r\n").unwrap();
    }
    format!("{head}Connection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}
