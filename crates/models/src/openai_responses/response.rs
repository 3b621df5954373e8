//! Reads events, or a whole response. Some servers skip the deltas, or all but the last event.

use std::mem;
use std::num::NonZeroU32;

use senota_events::{Code, Usage};
use serde_json::{Value, json};

use crate::draft::{Draft, Fault, Reader, Stage};
use crate::json::{filled, items, set, text};

#[derive(Default)]
pub(super) struct Events {
    output_cap: Option<u64>,
    items_done: usize,
    /// Whether there has been a message, which the next must be kept apart from.
    has_spoken: bool,
    /// Of the open message.
    phase: Option<String>,
    has_streamed_text: bool,
    has_streamed_reasoning: bool,
}

impl Reader for Events {
    fn event(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
        match text(&event["type"]).trim_start_matches("response.") {
            "output_item.added" if event["item"]["type"] == "message" => {
                self.phase = filled(&event["item"]["phase"]).map(str::to_owned);
            }
            "output_text.delta" | "refusal.delta" => self.say(text(&event["delta"]), draft),
            "reasoning_text.delta" | "reasoning_summary_text.delta" => {
                self.has_streamed_reasoning = true;
                draft.reasoning(text(&event["delta"]));
            }
            // Only now is an item's encrypted content whole.
            "output_item.done" => self.read_item(&event["item"], draft),
            status @ ("completed" | "incomplete" | "failed") => {
                return self.read_end(&event["response"], status, draft);
            }
            _ => {}
        }
        Ok(())
    }

    fn whole(&mut self, body: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
        match text(&body["status"]) {
            status @ ("completed" | "incomplete" | "failed") => self.read_end(body, status, draft),
            _ => Ok(()),
        }
    }

    fn opaque(&mut self, draft: &Draft<'_>) -> Option<Value> {
        draft.layout.stored(super::NAME)
    }
}

impl Events {
    pub(super) fn new(output_cap: Option<NonZeroU32>) -> Self {
        Self { output_cap: output_cap.map(|cap| cap.get().into()), ..Self::default() }
    }

    fn say(&mut self, piece: &str, draft: &mut Draft<'_>) {
        if piece.is_empty() {
            return;
        }
        if !mem::replace(&mut self.has_streamed_text, true)
            && mem::replace(&mut self.has_spoken, true)
        {
            draft.text("\n\n", self.phase.as_deref());
        }
        draft.text(piece, self.phase.as_deref());
    }

    fn read_item(&mut self, item: &Value, draft: &mut Draft<'_>) {
        self.items_done += 1;
        match text(&item["type"]) {
            "message" => {
                if !self.has_streamed_text {
                    self.phase = filled(&item["phase"]).map(str::to_owned);
                    for part in items(&item["content"]) {
                        self.say(filled(&part["text"]).unwrap_or(text(&part["refusal"])), draft);
                    }
                }
                self.has_streamed_text = false;
            }
            "reasoning" => {
                if !mem::take(&mut self.has_streamed_reasoning) {
                    for part in items(&item["summary"]).chain(items(&item["content"])) {
                        draft.reasoning(text(&part["text"]));
                    }
                }
                if let Some(content) = filled(&item["encrypted_content"]) {
                    let summary: Vec<_> = items(&item["summary"]).collect();
                    let mut kept = json!({"type": "reasoning", "summary": summary, "encrypted_content": content});
                    // The content is bound to the id.
                    set(&mut kept, &["id"], filled(&item["id"]));
                    draft.layout.reasoning(kept);
                }
            }
            "function_call" => {
                let place = draft.call(&item["call_id"], &item["name"], None);
                draft.arguments(place, &item["arguments"]);
            }
            _ => {}
        }
    }

    fn read_end(
        &mut self,
        response: &Value,
        event: &str,
        draft: &mut Draft<'_>,
    ) -> Result<(), Fault> {
        let status = filled(&response["status"]).filter(|_| event == "completed").unwrap_or(event);
        let reason = text(&response["incomplete_details"]["reason"]);
        if !response["error"].is_null() {
            return Err(Fault::Error(response["error"].clone()));
        } else if matches!(status, "failed" | "cancelled") {
            return Err(Fault::Ended(Code::StreamBroken, format!("status {status}")));
        } else if reason == "content_filter" {
            return Err(Fault::Ended(Code::ReplyFiltered, reason.to_owned()));
        }
        for item in items(&response["output"]).skip(self.items_done) {
            self.read_item(item, draft);
        }
        let usage = &response["usage"];
        draft.usage = Usage {
            input_tokens: usage["input_tokens"].as_u64(),
            cached_tokens: usage["input_tokens_details"]["cached_tokens"].as_u64(),
            cache_write_tokens: usage["input_tokens_details"]["cache_write_tokens"].as_u64(),
            output_tokens: usage["output_tokens"].as_u64(),
            cost_usd: None,
        };
        draft.cost(usage);
        // llama.cpp calls a reply completed even when the cap ended it.
        let met_cap = self.output_cap.is_some() && draft.usage.output_tokens == self.output_cap;
        draft.cut_off = status == "incomplete" || met_cap;
        draft.stage = Stage::Closed;
        Ok(())
    }
}
