//! Reads a response, streamed or whole. Any field may be missing or null, and enums are open.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use senota_config::ModelId;
use senota_events::{Code, OpaqueReasoning, Result, Usage};
use serde_json::Value;

use crate::http::Http;
use crate::{Chunk, Completion, OnChunk};

pub(super) struct Reader<'a> {
    http: &'a Http,
    model: &'a ModelId,
    on_chunk: OnChunk<'a>,
    has_finished: bool,
    cut_off: bool,
    usage: Usage,
    reasoning_details: Vec<Value>,
    /// By index. Some servers lift calls out of the text even when they were given no tools.
    native_calls: BTreeMap<u64, NativeCall>,
}

#[derive(Default)]
struct NativeCall {
    name: String,
    arguments: String,
}

impl<'a> Reader<'a> {
    pub(super) fn new(http: &'a Http, model: &'a ModelId, on_chunk: OnChunk<'a>) -> Self {
        Self {
            http,
            model,
            on_chunk,
            has_finished: false,
            cut_off: false,
            usage: Usage::default(),
            reasoning_details: Vec::new(),
            native_calls: BTreeMap::new(),
        }
    }

    pub(super) fn has_finished(&self) -> bool {
        self.has_finished
    }

    pub(super) fn read_chunk(&mut self, data: &str) -> Result<ControlFlow<()>> {
        let chunk = serde_json::from_str(data)
            .map_err(|cause| self.http.error(Code::StreamBroken, &cause.to_string()))?;
        self.read(&chunk, "delta")
    }

    pub(super) fn read_whole(&mut self, body: &str) -> Result<()> {
        let whole: Value = serde_json::from_str(body)
            .map_err(|cause| self.http.error(Code::ReplyInvalid, &cause.to_string()))?;
        let _ = self.read(&whole, "message")?;
        if !whole["choices"][0]["message"].is_object() {
            return Err(self.http.error(Code::ReplyInvalid, "no choices[0].message"));
        }
        Ok(())
    }

    /// Spells native calls as text, so that they pass the same parser as any other.
    pub(super) fn finish(self) -> Completion {
        for NativeCall { name, arguments } in self.native_calls.values() {
            let name = Value::from(name.as_str());
            let text = match (self.cut_off, arguments.trim()) {
                (true, _) => format!(r#"<tool_call>{{"name": {name}, "arguments": {arguments}"#),
                (false, "") => format!(r#"<tool_call>{{"name": {name}}}</tool_call>"#),
                _ => format!(
                    r#"<tool_call>{{"name": {name}, "arguments": {arguments}}}</tool_call>"#
                ),
            };
            let _ = (self.on_chunk)(Chunk::Text(&format!("\n{text}")));
        }
        let opaque = (!self.reasoning_details.is_empty()).then(|| OpaqueReasoning {
            model: self.model.to_string(),
            data: self.reasoning_details.into(),
        });
        Completion { cut_off: self.cut_off, usage: self.usage, opaque, calls: Vec::new() }
    }

    fn read(&mut self, chunk: &Value, content_field: &str) -> Result<ControlFlow<()>> {
        let choice = &chunk["choices"][0];
        let flat = if chunk["object"] == "error" { chunk } else { &chunk["error"] };
        if let Some(error) = [flat, &choice["error"]].into_iter().find(|error| !error.is_null()) {
            return Err(self.http.refusal(None, &error.to_string()));
        }
        self.read_usage(&chunk["usage"]);
        self.read_finish_reason(&choice["finish_reason"])?;

        let content = &choice[content_field];
        self.reasoning_details.extend(items(&content["reasoning_details"]).cloned());
        for call in items(&content["tool_calls"]) {
            // Without an index, a name starts the next call and the rest belongs to the last.
            let last = self.native_calls.keys().next_back().copied().unwrap_or(0);
            let is_named = call["function"]["name"].as_str().is_some_and(|name| !name.is_empty());
            let index = call["index"].as_u64().unwrap_or(last.saturating_add(is_named.into()));
            self.native_calls.entry(index).or_default().extend(&call["function"]);
        }
        let text = |field: &str| content[field].as_str().filter(|text| !text.is_empty());
        let reasoning = text("reasoning_content").or_else(|| text("reasoning"));
        // A few servers give the content as a list of parts.
        let parts = items(&content["content"]).filter_map(|part| part["text"].as_str());
        let texts = text("content").into_iter().chain(parts).chain(text("refusal"));
        let mut chunks = reasoning.map(Chunk::Reasoning).into_iter().chain(texts.map(Chunk::Text));
        Ok(chunks.try_for_each(&mut self.on_chunk))
    }

    fn read_usage(&mut self, usage: &Value) {
        if usage.is_object() {
            let cached = usage["prompt_tokens_details"]["cached_tokens"].as_u64();
            self.usage = Usage {
                input_tokens: usage["prompt_tokens"].as_u64(),
                cached_tokens: cached.or_else(|| usage["prompt_cache_hit_tokens"].as_u64()),
                output_tokens: usage["completion_tokens"].as_u64(),
                ..Usage::default()
            };
        }
    }

    fn read_finish_reason(&mut self, reason: &Value) -> Result<()> {
        match reason.as_str() {
            None | Some("") => return Ok(()),
            Some(reason @ ("error" | "aborted" | "abort" | "insufficient_system_resource")) => {
                return Err(self
                    .http
                    .error(Code::StreamBroken, &format!("finish_reason {reason}")));
            }
            Some(reason @ "content_filter") => {
                return Err(self.http.error(Code::ReplyFiltered, reason));
            }
            Some(reason) => self.cut_off |= reason == "length",
        }
        self.has_finished = true;
        Ok(())
    }
}

impl NativeCall {
    fn extend(&mut self, function: &Value) {
        if self.name.is_empty() {
            self.name.push_str(function["name"].as_str().unwrap_or_default());
        }
        match &function["arguments"] {
            Value::Null => {}
            Value::String(piece) => self.arguments.push_str(piece),
            whole => self.arguments.push_str(&whole.to_string()),
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
