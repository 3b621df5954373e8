//! The request. It holds only what is configured or needed: even a default can be refused.

use senota_events::Role;
use serde_json::{Value, json};

use super::details;
use crate::address::{Route, Service};
use crate::conversation::{Conversation, Turn, data_url, spoken};
use crate::http::Post;
use crate::json::{any, set};
use crate::lessons::Parameter;
use crate::options::Options;
use crate::schema::{self, Dialect};

pub(super) fn post(conversation: &Conversation<'_>, options: &mut Options<'_>) -> Post {
    let mut body = json!({"model": options.request.model.name});
    body["messages"] = messages(conversation, options).into();
    let tools = conversation.tools.iter().map(|tool| {
        json!({"type": "function", "function": tool.declaration("parameters", schema::parameters)})
    });
    set(&mut body, &["tools"], any(tools));
    if options.stream {
        body["stream"] = true.into();
        let wants_usage = options.offer(Parameter::StreamOptions, "stream_options");
        set(&mut body, &["stream_options", "include_usage"], wants_usage.then_some(true));
    }
    set(&mut body, &["temperature"], options.temperature());
    if let Some(cap) = options.output_cap(None) {
        // OpenAI's reasoning models refuse the old name, and several other servers ignore the new.
        let mut names = ["max_tokens", "max_completion_tokens"];
        names.rotate_left((options.service == Service::Openai).into());
        body[names[usize::from(!options.offer(Parameter::CapName, names[0]))]] = cap.into();
    }
    match (options.effort(), options.service) {
        (None, _) => {}
        (Some(effort), Service::Openrouter) => body["reasoning"] = json!({"effort": effort}),
        (Some("none"), Service::Deepseek) => body["thinking"] = json!({"type": "disabled"}),
        (Some(effort), Service::Qwen) => body["enable_thinking"] = (effort != "none").into(),
        (Some(effort), _) => body["reasoning_effort"] = effort.into(),
    }
    let nest = |format| json!({"json_schema": format});
    set(&mut body, &["response_format"], response_format(options, nest));
    options.route(&mut body);
    Post { route: Route::to(&["chat", "completions"]), body, header: None }
}

/// The format that both of OpenAI's protocols take. They differ in where they `place` a schema.
pub(crate) fn response_format(
    options: &mut Options<'_>,
    place: fn(Value) -> Value,
) -> Option<Value> {
    let dialect = match options.service {
        Service::Openai | Service::Openrouter => Some(Dialect::Strict),
        Service::Deepseek => None,
        // Local servers enforce a schema without `strict`, and so spare a weak model the nulls.
        _ => Some(Dialect::Open),
    };
    let Some(schema) = dialect.and_then(|dialect| options.schema(dialect, "a JSON Schema")) else {
        return options.json_mode().then(|| json!({"type": "json_object"}));
    };
    let mut format = json!({"name": "reply", "schema": schema});
    set(&mut format, &["strict"], (dialect == Some(Dialect::Strict)).then_some(true));
    let mut format = place(format);
    format["type"] = "json_schema".into();
    Some(format)
}

fn messages(conversation: &Conversation<'_>, options: &mut Options<'_>) -> Vec<Value> {
    let maker = options.request.model.name.trim_start_matches('~').split('/').next();
    let has_marks = options.service == Service::Openrouter
        && matches!(maker, Some("anthropic" | "qwen"))
        && options.offer(Parameter::CacheMarks, "cache_control");
    let thoughts = thoughts(conversation, options);

    let mut messages = Vec::new();
    if let Some(system) = conversation.system {
        messages.push(json!({"role": "system", "content": system}));
        if has_marks {
            mark(&mut messages[0]);
        }
    }
    for (turn, thought) in conversation.turns.iter().zip(thoughts) {
        let results = turn.results.iter();
        messages.extend(
            results.map(|r| json!({"role": "tool", "tool_call_id": r.id, "content": r.text})),
        );
        messages.extend(message(turn, thought));
        if let Some(last) = messages.last_mut().filter(|_| has_marks && turn.is_cache_point) {
            mark(last);
        }
    }
    messages
}

/// Each turn's `reasoning_content`. With tools, DeepSeek wants one even where there was none.
fn thoughts<'a>(
    conversation: &Conversation<'a>,
    options: &mut Options<'_>,
) -> Vec<Option<&'a str>> {
    let turns = &conversation.turns;
    if conversation.tools.is_empty() {
        return vec![None; turns.len()];
    }
    let own = |turn: &Turn<'a>| turn.opaque["reasoning_content"].as_str();
    let is_demanded = options.service == Service::Deepseek
        || !options.offer(Parameter::NoThought, "a turn without reasoning_content");
    let is_welcome = is_demanded
        || (turns.iter().any(|turn| own(turn).is_some())
            && options.offer(Parameter::Thought, "reasoning_content"));
    let thought = |turn: &Turn<'a>| {
        let stand_in = (is_demanded && turn.role == Role::Assistant).then_some("");
        own(turn).filter(|_| is_welcome).or(stand_in)
    };
    turns.iter().map(thought).collect()
}

fn message(turn: &Turn<'_>, thought: Option<&str>) -> Option<Value> {
    let images = turn.images.iter();
    let images =
        any(images.map(|i| json!({"type": "image_url", "image_url": {"url": data_url(i)}})));
    let content = match (images, spoken(turn.text)) {
        (None, None) if !turn.results.is_empty() => return None,
        (None, text) => text.into(),
        (Some(mut parts), text) => {
            parts.extend(text.map(|text| json!({"type": "text", "text": text})));
            parts.into()
        }
    };
    let mut message = json!({"role": turn.role_name()});
    message["content"] = content;
    let calls = turn.calls.iter().enumerate().map(|(place, call)| {
        let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
        let mut call = json!({"id": call.id, "type": "function", "function": function});
        let extra = turn.opaque["extra_content"].get(place.to_string());
        set(&mut call, &["extra_content"], extra.cloned());
        call
    });
    set(&mut message, &["tool_calls"], any(calls));
    set(&mut message, &["reasoning_content"], thought);
    let details = turn.opaque.as_array().and_then(|stored| any(details::replayed(stored)));
    set(&mut message, &["reasoning_details"], details);
    Some(message)
}

/// Only a part can bear a cache mark. A text is the same prompt as its one part.
fn mark(message: &mut Value) {
    let content = &mut message["content"];
    if let Some(text) = content.as_str().and_then(spoken) {
        *content = json!([{"type": "text", "text": text}]);
    }
    if let Some(last) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}
