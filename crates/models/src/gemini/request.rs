//! The request. The model's name, and whether to stream, go in its address.

use senota_events::Role;
use serde_json::{Value, json};

use crate::address::Route;
use crate::conversation::{Conversation, Turn};
use crate::http::Post;
use crate::json::{any, set};
use crate::layout::{self, Piece};
use crate::options::Options;
use crate::schema::{self, Dialect};

/// What Google says to send with a call that another model made.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn post(conversation: &Conversation<'_>, options: &mut Options<'_>) -> Post {
    let mut body = json!({});
    set(
        &mut body,
        &["systemInstruction", "parts"],
        conversation.system.map(|s| json!([{"text": s}])),
    );
    body["contents"] = conversation.turns.iter().map(content).collect();
    let tools = conversation.tools.iter();
    let tools = any(tools.map(|tool| tool.declaration("parametersJsonSchema", schema::parameters)));
    set(&mut body, &["tools"], tools.map(|tools| json!([{"functionDeclarations": tools}])));

    let mut config = Value::Null;
    set(&mut config, &["temperature"], options.temperature());
    set(&mut config, &["maxOutputTokens"], options.output_cap(None));
    set(&mut config, &["thinkingConfig"], thinking(options));
    let schema = options.schema(Dialect::Open, "a JSON Schema");
    set(&mut config, &["responseMimeType"], schema.is_some().then_some("application/json"));
    set(&mut config, &["responseJsonSchema"], schema);
    set(&mut body, &["generationConfig"], config.is_object().then_some(config));

    let method = if options.stream { "streamGenerateContent" } else { "generateContent" };
    let last = format!("{}:{method}", super::bare_name(&options.request.model.name));
    let route = Route::to(&["models", &last]).with("alt", options.stream.then_some("sse"));
    Post { route, body, header: None }
}

/// No level means none, and older models know only budgets.
fn thinking(options: &mut Options<'_>) -> Option<Value> {
    let is_off = options.request.settings.reasoning_effort.as_deref()? == "none";
    if !is_off && let Some(level) = options.effort() {
        return Some(json!({"thinkingLevel": level.to_uppercase(), "includeThoughts": true}));
    }
    let mut config = json!({"thinkingBudget": options.thinking_budget()?});
    set(&mut config, &["includeThoughts"], (!is_off).then_some(true));
    Some(config)
}

fn content(turn: &Turn<'_>) -> Value {
    let results = turn.results.iter().map(|result| {
        let response = json!({"output": result.text});
        json!({"functionResponse": {"id": result.id, "name": result.name, "response": response}})
    });
    let images = turn.images.iter();
    let images = images.map(|i| json!({"inlineData": {"mimeType": i.media_type, "data": i.data}}));
    // Of the calls in a turn, the first must be signed.
    let mut stand_in = Some(FOREIGN_SIGNATURE);
    let rest = layout::pieces(turn, super::NAME).into_iter().filter_map(|piece| {
        let (mut part, signature) = match piece {
            Piece::Reasoning(part) => (part, None),
            Piece::Text("", None) => return None,
            Piece::Text(text, signature) => (json!({"text": text}), signature),
            Piece::Call(call, signature) => {
                let call = json!({"id": call.id, "name": call.name, "args": call.arguments});
                (json!({"functionCall": call}), signature.or(stand_in.take().map(str::to_owned)))
            }
        };
        set(&mut part, &["thoughtSignature"], signature);
        Some(part)
    });
    let mut content = json!({"role": if turn.role == Role::User { "user" } else { "model" }});
    content["parts"] = results.chain(images).chain(rest).collect();
    content
}
