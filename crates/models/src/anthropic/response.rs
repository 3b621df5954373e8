//! Reads events, or a whole message.

use std::collections::BTreeMap;

use senota_events::Code;
use serde_json::{Value, json};

use crate::draft::{Draft, Fault, Reader, Stage};
use crate::json::{items, sum, text};

#[derive(Default)]
pub(super) struct Events {
    /// By index.
    open: BTreeMap<Option<u64>, Block>,
    /// The part of the prompt that was neither read from a cache nor written to one.
    uncached_tokens: Option<u64>,
}

enum Block {
    Thinking { thinking: String, signature: String },
    Call(usize),
}

impl Reader for Events {
    fn event(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => self.read_input(&event["message"]["usage"], draft),
            "content_block_start" => self.start(index, &event["content_block"], draft),
            "content_block_delta" => self.extend(index, &event["delta"], draft),
            "content_block_stop" => self.stop(index, draft),
            "message_delta" => self.read_end(&event["delta"], &event["usage"], draft)?,
            "message_stop" => draft.stage = Stage::Closed,
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
        self.read_end(body, &body["usage"], draft)?;
        for block in items(&body["content"]) {
            self.start(None, block, draft);
            self.stop(None, draft);
        }
        if body["content"].is_array() {
            draft.stage = Stage::Closed;
        }
        Ok(())
    }

    fn opaque(&mut self, draft: &Draft<'_>) -> Option<Value> {
        draft.layout.stored(super::NAME)
    }
}

impl Events {
    fn start(&mut self, index: Option<u64>, block: &Value, draft: &mut Draft<'_>) {
        match text(&block["type"]) {
            "thinking" => {
                let (thinking, signature) = Default::default();
                self.open.insert(index, Block::Thinking { thinking, signature });
            }
            "redacted_thinking" => draft.layout.reasoning(block.clone()),
            "tool_use" => {
                let place = draft.call(&block["id"], &block["name"], None);
                self.open.insert(index, Block::Call(place));
                // A stream opens with an empty object, and the real one follows as text.
                if block["input"] != json!({}) {
                    draft.arguments(place, &block["input"]);
                }
            }
            _ => {}
        }
        self.extend(index, block, draft);
    }

    fn extend(&mut self, index: Option<u64>, more: &Value, draft: &mut Draft<'_>) {
        draft.text(text(&more["text"]), None);
        draft.reasoning(text(&more["thinking"]));
        match self.open.get_mut(&index) {
            Some(Block::Thinking { thinking, signature }) => {
                thinking.push_str(text(&more["thinking"]));
                signature.push_str(text(&more["signature"]));
            }
            Some(Block::Call(place)) => draft.arguments(*place, &more["partial_json"]),
            None => {}
        }
    }

    fn stop(&mut self, index: Option<u64>, draft: &mut Draft<'_>) {
        if let Some(Block::Thinking { thinking, signature }) = self.open.remove(&index)
            && !signature.is_empty()
        {
            let block = json!({"type": "thinking", "thinking": thinking, "signature": signature});
            draft.layout.reasoning(block);
        }
    }

    /// Counts are cumulative, and a later event need not repeat them all.
    fn read_input(&mut self, counts: &Value, draft: &mut Draft<'_>) {
        let usage = &mut draft.usage;
        for (count, name) in [
            (&mut self.uncached_tokens, "input_tokens"),
            (&mut usage.cached_tokens, "cache_read_input_tokens"),
            (&mut usage.cache_write_tokens, "cache_creation_input_tokens"),
        ] {
            *count = counts[name].as_u64().or(*count);
        }
        usage.input_tokens =
            sum([self.uncached_tokens, usage.cached_tokens, usage.cache_write_tokens]);
    }

    fn read_end(&mut self, end: &Value, usage: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
        self.read_input(usage, draft);
        draft.usage.output_tokens = usage["output_tokens"].as_u64().or(draft.usage.output_tokens);
        draft.cost(usage);
        let reason = text(&end["stop_reason"]);
        let code = match reason {
            "refusal" => Code::ReplyFiltered,
            "model_context_window_exceeded" => Code::ContextOverflow,
            "schema_enforcement_failed" => Code::StreamBroken,
            _ => {
                // A paused turn is unfinished too, and can be asked to go on.
                draft.cut_off |= matches!(reason, "max_tokens" | "pause_turn");
                return Ok(());
            }
        };
        let cause = format!("{reason} {}", text(&end["stop_details"]["explanation"]));
        Err(Fault::Ended(code, cause.trim_end().to_owned()))
    }
}
