//! The request.

use serde_json::{Value, json};

use crate::address::Route;
use crate::conversation::{Conversation, Turn, spoken};
use crate::http::Post;
use crate::json::{any, set};
use crate::options::Options;
use crate::schema::{self, Dialect};

pub(super) fn post(conversation: &Conversation<'_>, options: &mut Options<'_>) -> Post {
    // Left unsaid, it streams, and drops old messages or tokens without a word.
    let model = &options.request.model.name;
    let mut body =
        json!({"model": model, "stream": options.stream, "truncate": false, "shift": false});
    let system = conversation.system.map(|system| json!({"role": "system", "content": system}));
    body["messages"] =
        system.into_iter().chain(conversation.turns.iter().flat_map(messages)).collect();
    let tools = conversation.tools.iter();
    let tools = tools
        .map(|t| json!({"type": "function", "function": t.declaration("parameters", parameters)}));
    set(&mut body, &["tools"], any(tools));

    let window = options.request.settings.context_window;
    set(&mut body, &["options", "num_ctx"], window.map(u32::from));
    set(&mut body, &["options", "num_predict"], options.output_cap(None));
    set(&mut body, &["options", "temperature"], options.temperature());
    let think = |effort| if effort == "none" { json!(false) } else { json!(effort) };
    set(&mut body, &["think"], options.effort().map(think));
    let schema = options.schema(Dialect::Open, "a JSON Schema");
    set(&mut body, &["format"], schema.or_else(|| options.json_mode().then(|| "json".into())));
    Post { route: Route::to(&["api", "chat"]), body, header: None }
}

/// Ollama reads a tool's schema into a type of its own, which has no place for references.
fn parameters(input_schema: &Value) -> Value {
    let plain = schema::constraint(input_schema, Dialect::Open);
    schema::parameters(plain.as_ref().unwrap_or(input_schema))
}

fn messages(turn: &Turn<'_>) -> Vec<Value> {
    let results = turn.results.iter().map(|result| {
        json!({"role": "tool", "tool_call_id": result.id, "tool_name": result.name, "content": result.text})
    });
    let mut message = json!({"role": turn.role_name(), "content": turn.text});
    set(&mut message, &["thinking"], turn.opaque["thinking"].as_str());
    set(&mut message, &["images"], any(turn.images.iter().map(|image| json!(image.data))));
    let calls = turn.calls.iter();
    let calls =
        calls.map(|c| json!({"id": c.id, "function": {"name": c.name, "arguments": c.arguments}}));
    set(&mut message, &["tool_calls"], any(calls));
    let says_more =
        turn.results.is_empty() || !turn.images.is_empty() || spoken(turn.text).is_some();
    results.chain(says_more.then_some(message)).collect()
}
