//! Reads chunks, or a whole completion.

use std::collections::BTreeMap;

use senota_events::{Code, Usage};
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::details;
use crate::NativeCall;
use crate::draft::{Draft, Fault, Reader, Stage};
use crate::json::{filled, items, set, text};

pub(super) struct Chunks {
    reasoning_details: Vec<Value>,
    /// The `reasoning_content`, which is wanted back only beside tools.
    thought: Option<String>,
    /// What Gemini signs a call with, by the call's place.
    extra_content: Map<String, Value>,
    /// The place of the latest call with each index.
    places: BTreeMap<Option<u64>, usize>,
}

impl Reader for Chunks {
    fn event(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
        self.read(event, "delta", draft)
    }

    fn whole(&mut self, body: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
        self.read(body, "message", draft)?;
        let has_message = body["choices"][0]["message"].is_object();
        draft.stage = if has_message { Stage::Closed } else { Stage::Open };
        Ok(())
    }

    fn opaque(&mut self, _: &Draft<'_>) -> Option<Value> {
        if !self.reasoning_details.is_empty() {
            return Some(std::mem::take(&mut self.reasoning_details).into());
        }
        let mut opaque = Value::Null;
        set(&mut opaque, &["reasoning_content"], self.thought.take().filter(|it| !it.is_empty()));
        let extra = Some(std::mem::take(&mut self.extra_content)).filter(|it| !it.is_empty());
        set(&mut opaque, &["extra_content"], extra);
        opaque.is_object().then_some(opaque)
    }
}

impl Chunks {
    pub(super) fn new(has_tools: bool) -> Self {
        let thought = has_tools.then(String::new);
        let (reasoning_details, extra_content, places) = Default::default();
        Self { reasoning_details, thought, extra_content, places }
    }

    fn read(&mut self, chunk: &Value, field: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let choice = &chunk["choices"][0];
        if !choice["error"].is_null() {
            return Err(Fault::Error(choice["error"].clone()));
        }
        read_usage(&chunk["usage"], draft);
        read_finish_reason(text(&choice["finish_reason"]), draft)?;

        let content = &choice[field];
        for fragment in items(&content["reasoning_details"]) {
            details::join(&mut self.reasoning_details, fragment);
        }
        let thought = filled(&content["reasoning_content"]);
        if let Some(so_far) = &mut self.thought {
            so_far.extend(thought);
        }
        draft.reasoning(thought.unwrap_or_else(|| text(&content["reasoning"])));
        // A few servers give the content as a list of parts.
        let parts = items(&content["content"]).map(|part| &part["text"]);
        for piece in [&content["content"], &content["refusal"]].into_iter().chain(parts) {
            draft.text(text(piece), None);
        }
        for call in items(&content["tool_calls"]) {
            self.read_call(call, &call["function"], draft);
        }
        if content["function_call"].is_object() {
            self.read_call(&Value::Null, &content["function_call"], draft);
        }
        Ok(())
    }

    fn read_call(&mut self, call: &Value, function: &Value, draft: &mut Draft<'_>) {
        let (index, name) = (call["index"].as_u64(), filled(&function["name"]));
        // Some servers give no index, or every call the same. Then a name starts the next call.
        let goes_on = |place: &usize| {
            let open = &draft.calls[*place];
            match (name, open.id.as_deref().zip(filled(&call["id"]))) {
                (None, _) => true,
                (_, Some((old, new))) => old == new,
                (Some(name), None) => index.is_some() && !is_next(open, name, function),
            }
        };
        let open = self.places.get(&index).copied().filter(goes_on);
        let place = open.unwrap_or_else(|| draft.call(&call["id"], &function["name"], None));
        self.places.extend([(index, place), (None, place)]);
        if draft.calls[place].name.is_empty() {
            draft.calls[place].name.extend(name);
        }
        draft.arguments(place, &function["arguments"]);
        if let Some(extra) = call.get("extra_content").filter(|extra| extra.is_object()) {
            self.extra_content.insert(place.to_string(), extra.clone());
        }
    }
}

/// Whether a piece that has the index of `open`, and no id, is another call and not a repeat.
fn is_next(open: &NativeCall, name: &str, function: &Value) -> bool {
    let (old, new) = (open.arguments.as_str(), text(&function["arguments"]));
    let has_other_arguments = new.starts_with('{')
        && ![new, "{}"].contains(&old)
        && old.ends_with('}')
        && serde_json::from_str::<IgnoredAny>(old).is_ok();
    has_other_arguments || !["", name].contains(&&*open.name)
}

fn read_usage(usage: &Value, draft: &mut Draft<'_>) {
    if usage.is_object() {
        let details = &usage["prompt_tokens_details"];
        let cached = details["cached_tokens"].as_u64();
        draft.usage = Usage {
            input_tokens: usage["prompt_tokens"].as_u64(),
            cached_tokens: cached.or_else(|| usage["prompt_cache_hit_tokens"].as_u64()),
            cache_write_tokens: details["cache_write_tokens"].as_u64(),
            output_tokens: usage["completion_tokens"].as_u64(),
            cost_usd: None,
        };
        draft.cost(usage);
    }
}

fn read_finish_reason(reason: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
    match reason {
        "" => return Ok(()),
        "error" | "aborted" | "abort" | "insufficient_system_resource" => {
            return Err(Fault::Ended(Code::StreamBroken, format!("finish_reason {reason}")));
        }
        "content_filter" => return Err(Fault::Ended(Code::ReplyFiltered, reason.to_owned())),
        _ => draft.cut_off |= reason == "length",
    }
    draft.stage = Stage::Finished;
    Ok(())
}
