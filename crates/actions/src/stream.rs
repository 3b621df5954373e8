//! Reads a reply as it streams.

use serde_json::{Value, json};

use crate::render::{CLOSING_TAG, OPENING_TAG};
use crate::{Call, Ending, Piece, Problem, Reply, Toolset};

/// Takes one reply apart as it streams. The result is the same wherever the stream is split.
#[derive(Debug)]
pub struct ReplyParser<'t> {
    tools: &'t Toolset,
    text: String,
    shown: usize,
}

impl<'t> ReplyParser<'t> {
    /// Starts on a reply that may call `tools`.
    pub fn new(tools: &'t Toolset) -> Self {
        Self { tools, text: String::new(), shown: 0 }
    }

    /// Reads more of the reply, and returns what can now be shown.
    pub fn push(&mut self, text: &str) -> Vec<Piece> {
        self.text.push_str(text);
        let rest = &self.text[self.shown..];
        let prose = &rest[..rest.find('<').unwrap_or(rest.len())];
        self.shown += prose.len();
        if prose.is_empty() { Vec::new() } else { vec![Piece::Prose(prose.to_owned())] }
    }

    /// Whether the model has begun to invent a tool's result, so that the caller can stop reading.
    pub fn is_over(&self) -> bool {
        self.text.split_once(CLOSING_TAG).is_some_and(|(_, rest)| rest.contains("<tool_response>"))
    }

    /// Ends the reply, and returns what was still held back along with the whole.
    pub fn finish(self, _ending: Ending) -> (Vec<Piece>, Reply) {
        let mut parts = self.text.split(OPENING_TAG);
        let mut prose = parts.next().unwrap_or_default().to_owned();
        let mut calls = Vec::new();
        for part in parts {
            let (body, after) = part.split_once(CLOSING_TAG).unwrap_or_default();
            prose.push_str(after);
            let call: Value = serde_json::from_str(body).unwrap_or_default();
            let name = call["name"].as_str().unwrap_or_default().to_owned();
            let arguments = call.get("arguments").cloned().unwrap_or(json!({}));
            let problems = match self.tools.find(&name) {
                _ if call.is_null() => vec![Problem::whole("the call is not valid JSON")],
                Some(tool) => tool.schema.check(&arguments),
                None => vec![self.tools.unknown_tool(&name)],
            };
            calls.push(Call { name, arguments, mends: Vec::new(), problems });
        }
        let pieces = vec![Piece::Prose(prose[self.shown..].to_owned())];
        let prose = prose.trim().to_owned();
        (pieces, Reply { prose, reasoning: String::new(), calls, history: self.text })
    }
}
