//! A reply in the shapes of Chat Completions, whole or in chunks.

use senota_events::{AttemptId, Call, Reply, Usage};
use senota_service::{Served, call_id};
use serde_json::{Value, json};

/// What every chunk of one reply repeats.
pub(super) struct Head {
    id: String,
    created: i64,
    model: String,
}

impl Head {
    pub(super) fn new(model: String) -> Self {
        let id = format!("chatcmpl-{}", AttemptId::generate());
        Self { id, created: jiff::Timestamp::now().as_second(), model }
    }

    pub(super) fn whole(&self, reply: &Reply) -> Value {
        let content =
            Some(&reply.prose).filter(|prose| !prose.is_empty() || reply.calls.is_empty());
        let mut message = json!({"role": "assistant", "content": content});
        if !reply.calls.is_empty() {
            message["tool_calls"] = reply.calls.iter().map(call).collect();
        }
        if !reply.reasoning.is_empty() {
            message["reasoning_content"] = reply.reasoning.as_str().into();
        }
        let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(reply)});
        let mut whole = self.around("chat.completion", &json!([choice]));
        whole["usage"] = usage(&reply.usage);
        whole
    }

    pub(super) fn chunk(&self, delta: &Value, finish_reason: Option<&str>) -> Value {
        let choices = json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]);
        self.around("chat.completion.chunk", &choices)
    }

    /// A call comes whole, and only once all of them are known to be valid.
    pub(super) fn last_chunks(&self, served: &Served, wants_usage: bool) -> Vec<Value> {
        let Served { reply, unshown } = served;
        let words = (!unshown.is_empty()).then(|| json!({"content": unshown}));
        let calls = reply.calls.iter().map(call).enumerate().map(|(index, mut call)| {
            call["index"] = index.into();
            json!({"tool_calls": [call]})
        });
        let mut chunks: Vec<_> =
            words.into_iter().chain(calls).map(|it| self.chunk(&it, None)).collect();
        chunks.push(self.chunk(&json!({}), Some(finish_reason(reply))));
        if wants_usage {
            let mut last = self.around("chat.completion.chunk", &json!([]));
            last["usage"] = usage(&reply.usage);
            chunks.push(last);
        }
        chunks
    }

    fn around(&self, object: &str, choices: &Value) -> Value {
        let Self { id, created, model } = self;
        json!({"id": id, "object": object, "created": created, "model": model, "choices": choices})
    }
}

fn call(call: &Call) -> Value {
    let function = json!({"name": call.tool, "arguments": call.arguments.to_string()});
    let mut spelled = json!({"id": call_id(call), "type": "function", "function": function});
    if !call.mends.is_empty() {
        spelled["mends"] = json!(call.mends);
    }
    spelled
}

fn finish_reason(reply: &Reply) -> &'static str {
    match (reply.calls.is_empty(), reply.cut_off) {
        (false, _) => "tool_calls",
        (true, true) => "length",
        (true, false) => "stop",
    }
}

/// Null unless both counts are known, since clients take each of them for a number.
fn usage(usage: &Usage) -> Value {
    let Some((input, output)) = usage.input_tokens.zip(usage.output_tokens) else {
        return Value::Null;
    };
    let mut spelled = json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output});
    if let Some(cached) = usage.cached_tokens {
        spelled["prompt_tokens_details"] = json!({"cached_tokens": cached});
    }
    if let Some(cost) = usage.cost_usd {
        spelled["cost"] = json!(cost);
    }
    spelled
}
