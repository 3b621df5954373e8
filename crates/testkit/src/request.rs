//! A request that the scripted model got, in any protocol.

use std::collections::HashMap;
use std::io::{self, Read};
use std::net::TcpStream;
use std::time::Instant;

use serde_json::{Value, json};

use crate::wire::{Heard, Protocol, list};

/// A request that the server got.
#[derive(Clone, Debug)]
pub struct Request {
    /// Its path and query.
    pub path: String,
    /// Its headers, by lowercase name.
    pub headers: HashMap<String, String>,
    /// Its body, which is null for a `GET`.
    pub body: Value,
    /// When it came.
    pub arrived: Instant,
}

impl Request {
    pub(crate) fn read(stream: &mut TcpStream) -> io::Result<Self> {
        let (mut bytes, mut buffer) = (Vec::new(), [0; 8192]);
        loop {
            match stream.read(&mut buffer)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                length => bytes.extend_from_slice(&buffer[..length]),
            }
            let mut headers = [httparse::EMPTY_HEADER; 32];
            let mut head = httparse::Request::new(&mut headers);
            let httparse::Status::Complete(start) = head.parse(&bytes).unwrap() else { continue };
            let headers: HashMap<_, _> = (head.headers.iter())
                .map(|header| {
                    (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned())
                })
                .collect();
            let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
            if bytes.len() - start == length {
                let body = if length == 0 { b"null" } else { &bytes[start..] };
                let (path, body) = (head.path.unwrap().to_owned(), serde_json::from_slice(body)?);
                return Ok(Self { path, headers, body, arrived: Instant::now() });
            }
        }
    }

    /// The protocol whose route it came to.
    pub fn protocol(&self) -> Protocol {
        Protocol::at(&self.path).expect("the route is a protocol's")
    }

    /// The model that it names, escaped if that is in its path.
    pub fn model(&self) -> &str {
        let in_path =
            || self.path.rsplit_once("/models/")?.1.rsplit_once(':').map(|(name, _)| name);
        self.body["model"].as_str().or_else(in_path).unwrap_or_default()
    }

    /// Its messages as its protocol spells them. In Chat Completions, the system's is first.
    pub fn messages(&self) -> &[Value] {
        let field = ["messages", "input", "contents"].iter().find_map(|name| self.body.get(name));
        field.map_or(&[], list)
    }

    /// Its system text.
    pub fn system(&self) -> &str {
        self.heard().system
    }

    /// The names of its native tools.
    pub fn tools(&self) -> Vec<&str> {
        self.heard().tools.into_iter().map(|(name, _)| name).collect()
    }

    /// The schema that it holds the reply to.
    pub fn schema(&self) -> Option<&Value> {
        self.heard().schema.filter(|schema| schema.is_object())
    }

    /// How many images it shows.
    pub fn images(&self) -> usize {
        self.heard().turns.iter().map(|turn| turn.images).sum()
    }

    /// The native results and the text of its last turn, without the time that may open that.
    pub fn last_message(&self) -> String {
        let turn = self.heard().turns.pop().unwrap();
        let text = turn.text.as_str();
        let after_time =
            text.strip_prefix("<time>").and_then(|text| text.split_once("</time>\n\n"));
        let text = Some(after_time.map_or(text, |(_, rest)| rest)).filter(|text| !text.is_empty());
        turn.results
            .iter()
            .map(|(_, result)| result.as_str())
            .chain(text)
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// Whether a model would read all of `earlier` and then more, cache marks aside.
    pub fn extends(&self, earlier: &Self) -> bool {
        let length = earlier.messages().len();
        self.messages().len() > length && self.prefix(length) == earlier.prefix(length)
    }

    /// Why the real service would refuse it, if it would.
    pub fn fault(&self) -> Option<String> {
        self.protocol().check(self).err()
    }

    /// All that a model reads before the message at `end`.
    pub(crate) fn prefix(&self, end: usize) -> Value {
        let head = ["tools", "system", "instructions", "systemInstruction"].map(|f| &self.body[f]);
        let mut prefix = json!([head, self.messages()[..end]]);
        unmark(&mut prefix);
        prefix
    }

    fn heard(&self) -> Heard<'_> {
        self.protocol().read(self).unwrap()
    }
}

/// Removes cache marks, and the one text part that may have been made to bear one.
fn unmark(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| name != "cache_control");
            fields.values_mut().for_each(unmark);
        }
        Value::Array(items) => {
            items.iter_mut().for_each(unmark);
            if let [part] = items.as_slice()
                && part["type"] == "text"
            {
                *value = part["text"].clone();
            }
        }
        _ => {}
    }
}
