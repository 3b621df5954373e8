//! Reads lines. A whole reply is one such line.

use serde_json::{Value, json};

use crate::draft::{Draft, Fault, Reader, Stage};
use crate::json::{items, text};

pub(super) struct Lines {
    /// Wanted back only beside tools.
    thinking: Option<String>,
}

impl Lines {
    pub(super) fn new(has_tools: bool) -> Self {
        Self { thinking: has_tools.then(String::new) }
    }
}

impl Reader for Lines {
    fn event(&mut self, line: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let message = &line["message"];
        if let Some(so_far) = &mut self.thinking {
            so_far.push_str(text(&message["thinking"]));
        }
        draft.reasoning(text(&message["thinking"]));
        draft.text(text(&message["content"]), None);
        for call in items(&message["tool_calls"]) {
            let place = draft.call(&call["id"], &call["function"]["name"], None);
            draft.arguments(place, &call["function"]["arguments"]);
        }
        if line["done"] == true {
            (draft.stage, draft.cut_off) = (Stage::Closed, line["done_reason"] == "length");
            draft.usage.input_tokens = line["prompt_eval_count"].as_u64();
            draft.usage.output_tokens = line["eval_count"].as_u64();
        }
        Ok(())
    }

    fn opaque(&mut self, _: &Draft<'_>) -> Option<Value> {
        let thinking = self.thinking.take().filter(|thinking| !thinking.is_empty())?;
        Some(json!({"thinking": thinking}))
    }
}
