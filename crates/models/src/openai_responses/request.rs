//! The request. Only encrypted reasoning has its id: any other the server would look up and not find.

use senota_events::Role;
use serde_json::{Value, json};

use crate::address::Route;
use crate::conversation::{Conversation, Turn, data_url, spoken};
use crate::http::Post;
use crate::json::{any, set};
use crate::layout::{self, Piece};
use crate::openai_chat::response_format;
use crate::options::Options;
use crate::schema;

pub(super) fn post(conversation: &Conversation<'_>, options: &mut Options<'_>) -> Post {
    // Unless told not to, OpenAI keeps the conversation for at least 30 days.
    let mut body = json!({"model": options.request.model.name, "store": false});
    set(&mut body, &["instructions"], conversation.system);
    let items = |turn| match turn {
        &Turn { role: Role::User, .. } => user_items(turn),
        _ => layout::pieces(turn, super::NAME).into_iter().filter_map(model_item).collect(),
    };
    body["input"] = conversation.turns.iter().flat_map(items).collect();
    let tools = conversation.tools.iter().map(|tool| {
        let mut tool = tool.declaration("parameters", schema::parameters);
        // Left unsaid, strictness would make every optional argument required.
        (tool["type"], tool["strict"]) = ("function".into(), false.into());
        tool
    });
    set(&mut body, &["tools"], any(tools));
    set(&mut body, &["stream"], options.stream.then_some(true));
    set(&mut body, &["temperature"], options.temperature());
    set(&mut body, &["max_output_tokens"], options.output_cap(None));
    set(&mut body, &["reasoning", "effort"], options.effort());
    set(&mut body, &["text", "format"], response_format(options, |format| format));
    options.route(&mut body);
    Post { route: Route::to(&["responses"]), body, header: None }
}

fn user_items(turn: &Turn<'_>) -> Vec<Value> {
    let results = turn.results.iter();
    let results =
        results.map(|r| json!({"type": "function_call_output", "call_id": r.id, "output": r.text}));
    let images = turn.images.iter();
    let images =
        images.map(|i| json!({"type": "input_image", "image_url": data_url(i), "detail": "auto"}));
    let text = spoken(turn.text).map(|text| json!({"type": "input_text", "text": text}));
    let message = any(images.chain(text))
        .map(|content| json!({"type": "message", "role": "user", "content": content}));
    results.chain(message).collect()
}

fn model_item(piece: Piece<'_>) -> Option<Value> {
    Some(match piece {
        Piece::Reasoning(item) => item,
        Piece::Text(text, phase) => {
            let mut item =
                json!({"type": "message", "role": "assistant", "content": spoken(text)?});
            set(&mut item, &["phase"], phase);
            item
        }
        Piece::Call(call, _) => json!({
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments.to_string(),
        }),
    })
}
