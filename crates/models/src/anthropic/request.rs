//! The request. Content is always in blocks, so that a cache mark changes nothing else.

use serde_json::{Value, json};

use super::{OUTPUT_CAP, VERSION};
use crate::address::Route;
use crate::conversation::{Conversation, Turn, spoken};
use crate::http::Post;
use crate::json::{any, set};
use crate::layout::{self, Piece};
use crate::lessons::Parameter;
use crate::options::Options;
use crate::schema::{self, Dialect};

/// For a compatible server that does not know the newest, and for a temperature, which that refuses.
const OLD_VERSION: (&str, &str) = (VERSION.0, "2023-06-01");
const SMALLEST_BUDGET: u32 = 1024;

pub(super) fn post(conversation: &Conversation<'_>, options: &mut Options<'_>) -> Post {
    // Some servers count the cap against the window.
    let window = options.request.settings.context_window;
    let default = window.map_or(OUTPUT_CAP, |window| window.get().div_ceil(4).min(OUTPUT_CAP));
    let cap = options.output_cap(Some(default)).unwrap_or(default);
    let mut body = json!({"model": options.request.model.name, "max_tokens": cap});

    let has_marks = options.offer(Parameter::CacheMarks, "cache_control");
    let marked = |mut blocks: Vec<Value>, is_cache_point: bool| {
        if let Some(last) = blocks.last_mut().filter(|_| has_marks && is_cache_point) {
            last["cache_control"] = json!({"type": "ephemeral"});
        }
        Value::from(blocks)
    };
    let tools = conversation.tools.iter();
    set(
        &mut body,
        &["tools"],
        any(tools.map(|t| t.declaration("input_schema", schema::parameters))),
    );
    // The tools and the system text are shared with other sessions.
    let system = conversation.system.and_then(text_block);
    set(&mut body, &["system"], system.map(|block| marked(vec![block], true)));
    let message = |turn: &Turn<'_>| {
        let mut message = json!({"role": turn.role_name()});
        message["content"] = marked(blocks(turn), turn.is_cache_point);
        message
    };
    body["messages"] = conversation.turns.iter().map(message).collect();

    set(&mut body, &["stream"], options.stream.then_some(true));
    let temperature = options.temperature();
    set(&mut body, &["temperature"], temperature);
    think(&mut body, cap, options);
    let schema = options.schema(Dialect::Closed, "a JSON Schema");
    let format = schema.map(|schema| json!({"type": "json_schema", "schema": schema}));
    set(&mut body, &["output_config", "format"], format);
    options.route(&mut body);
    let is_new = temperature.is_none() && options.offer(Parameter::Version, VERSION.0);
    let header = (!is_new).then_some(OLD_VERSION);
    Post { route: Route::to(&["messages"]), body, header }
}

fn think(body: &mut Value, cap: u32, options: &mut Options<'_>) {
    let Some(effort) = &options.request.settings.reasoning_effort else { return };
    if effort == "none" {
        return set(body, &["thinking", "type"], options.effort().and(Some("disabled")));
    }
    if options.offer(Parameter::AdaptiveThinking, "adaptive thinking") {
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
    } else if cap / 2 >= SMALLEST_BUDGET
        && let Some(budget) = options.thinking_budget()
    {
        body["thinking"] = json!({"type": "enabled", "budget_tokens": budget.min(cap / 2)});
    }
    set(body, &["output_config", "effort"], options.effort());
}

fn blocks(turn: &Turn<'_>) -> Vec<Value> {
    let results = turn.results.iter().map(|result| {
        let mut block = json!({"type": "tool_result", "tool_use_id": result.id});
        set(&mut block, &["content"], spoken(result.text));
        block
    });
    let images = turn.images.iter().map(|image| {
        let source = json!({"type": "base64", "media_type": image.media_type, "data": image.data});
        json!({"type": "image", "source": source})
    });
    let rest = layout::pieces(turn, super::NAME).into_iter().filter_map(|piece| match piece {
        Piece::Reasoning(block) => Some(block),
        Piece::Text(text, _) => text_block(text),
        Piece::Call(call, _) => Some(
            json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}),
        ),
    });
    results.chain(images).chain(rest).collect()
}

fn text_block(text: &str) -> Option<Value> {
    Some(json!({"type": "text", "text": spoken(text)?}))
}
