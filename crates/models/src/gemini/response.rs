//! Reads responses. Each event of a stream is a whole one, with the parts that are new.

use senota_events::{Code, Usage};
use serde_json::Value;

use crate::draft::{Draft, Fault, Reader, Stage};
use crate::json::{filled, items, sum, text};

pub(super) struct Candidates;

impl Reader for Candidates {
    fn event(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
        if let Some(reason) = filled(&event["promptFeedback"]["blockReason"]) {
            return Err(Fault::Ended(Code::ReplyFiltered, format!("prompt blocked: {reason}")));
        }
        let candidate = &event["candidates"][0];
        read_usage(&event["usageMetadata"], draft);
        read_finish_reason(candidate, draft)?;
        for part in items(&candidate["content"]["parts"]) {
            let (call, signature) = (&part["functionCall"], filled(&part["thoughtSignature"]));
            if part["thought"] == true {
                draft.reasoning(text(&part["text"]));
                if signature.is_some() {
                    draft.layout.reasoning(part.clone());
                }
            } else if call.is_object() {
                let place = draft.call(&call["id"], &call["name"], signature);
                draft.arguments(place, &call["args"]);
            } else {
                draft.text(text(&part["text"]), signature);
            }
        }
        Ok(())
    }

    fn opaque(&mut self, draft: &Draft<'_>) -> Option<Value> {
        draft.layout.stored(super::NAME)
    }
}

fn read_usage(usage: &Value, draft: &mut Draft<'_>) {
    let count = |name: &str| usage[name].as_u64();
    if count("promptTokenCount").is_some() {
        draft.usage = Usage {
            input_tokens: sum([count("promptTokenCount"), count("toolUsePromptTokenCount")]),
            cached_tokens: count("cachedContentTokenCount"),
            output_tokens: sum([count("candidatesTokenCount"), count("thoughtsTokenCount")]),
            ..Usage::default()
        };
    }
}

fn read_finish_reason(candidate: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let reason = text(&candidate["finishReason"]);
    let code = match reason.trim_start_matches("IMAGE_") {
        "" | "FINISH_REASON_UNSPECIFIED" => return Ok(()),
        "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
        | "MODEL_ARMOR" | "ESCALATION" => Code::ReplyFiltered,
        "MISSING_THOUGHT_SIGNATURE" | "PUP_LIMITED_DISABLED" => Code::RequestRejected,
        // The model slipped, and may not the next time.
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER" => {
            Code::StreamBroken
        }
        _ => {
            draft.stage = Stage::Finished;
            draft.cut_off = matches!(reason, "MAX_TOKENS" | "CONTINUATION" | "TOO_MANY_TOOL_CALLS");
            let token =
                filled(&candidate["continuationToken"]).filter(|_| reason == "CONTINUATION");
            draft.continuation = token.map(|token| ("continuationToken", token.to_owned()));
            return Ok(());
        }
    };
    Err(Fault::Ended(code, format!("finishReason {reason}")))
}
