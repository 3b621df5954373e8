//! Chat Completions, with the additions of OpenRouter and DeepSeek.

use serde_json::{Value, json};

use super::rules::{self, only};
use super::{Checked, Heard, Said, Spelled, call_id, list, pieces, sign, string, written};
use crate::{Request, Turn};

/// Not `n`, `stop`, `top_p` or `tool_choice`, each of which some current model refuses.
const FIELDS: &str = "model messages tools stream stream_options temperature max_tokens \
    max_completion_tokens reasoning_effort response_format prompt_cache_key \
    reasoning session_id plugins provider thinking";

pub(super) fn read(request: &Request) -> Checked<Heard<'_>> {
    let (body, format) = (&request.body, &request.body["response_format"]);
    only(body, FIELDS)?;
    demand!(
        body["stream"] == true || body["stream_options"].is_null(),
        "stream_options needs stream"
    );
    demand!(body["tools"] != json!([]), "Invalid 'tools': empty array.");
    rules::openai_format(request, format, &format["json_schema"])?;
    rules::cache_marks(request)?;
    let cap = |field| Some((field, body[field].as_u64()?));
    let mut heard = Heard {
        tools: functions(body)?,
        schema: format["json_schema"].get("schema"),
        temperature: body["temperature"].as_f64(),
        output_cap: cap("max_tokens").or_else(|| cap("max_completion_tokens")),
        ..Heard::default()
    };
    for (index, message) in request.messages().iter().enumerate() {
        let content = &message["content"];
        let text = string(content.get(0).map_or(content, |part| &part["text"]));
        match string(&message["role"]) {
            "system" if index == 0 && !text.trim().is_empty() => heard.system = text,
            "tool" => {
                only(message, "role content tool_call_id")?;
                demand!(!content.is_null(), "a tool message needs content");
                heard.turn(true).results.push((string(&message["tool_call_id"]), text.to_owned()));
            }
            "user" => {
                only(message, "role content")?;
                read_content(content, heard.turn(true))?;
            }
            "assistant" => read_assistant(request, message, heard.turn(false))?,
            role => return Err(format!("messages[{index}]: a {role} message cannot be here")),
        }
    }
    Ok(heard)
}

/// The tools, as Ollama spells them too.
pub(super) fn functions(body: &Value) -> Checked<Vec<(&str, &Value)>> {
    let mut tools = Vec::new();
    for tool in list(&body["tools"]) {
        demand!(tool["type"] == "function", "a tool must be a function");
        only(&tool["function"], "name description parameters")?;
        tools.push((string(&tool["function"]["name"]), &tool["function"]["parameters"]));
    }
    Ok(tools)
}

fn read_content(content: &Value, turn: &mut Said<'_>) -> Checked {
    turn.text.push_str(string(content));
    for part in list(content) {
        if part["type"] == "image_url" && rules::is_data_url(&part["image_url"]["url"]) {
            turn.images += 1;
        } else {
            demand!(part["type"] == "text" && part["text"] != "", "Invalid part: {part}");
            turn.text.push_str(string(&part["text"]));
        }
    }
    Ok(())
}

fn read_assistant<'a>(request: &Request, message: &'a Value, turn: &mut Said<'a>) -> Checked {
    only(message, "role content tool_calls reasoning_content reasoning_details")?;
    read_content(&message["content"], turn)?;
    for call in list(&message["tool_calls"]) {
        let function = &call["function"];
        demand!(call["type"] == "function", "a call must be of a function");
        demand!(rules::is_object_text(&function["arguments"]), "arguments must be JSON text");
        turn.calls.push((string(&call["id"]), string(&function["name"])));
    }
    for detail in list(&message["reasoning_details"]) {
        demand!(
            detail["type"] != "reasoning.text"
                || detail["signature"] == sign(request, string(&detail["text"])),
            "Invalid `signature` in `thinking` block"
        );
    }
    let needs_thought = request.model().contains("deepseek") && request.body["tools"].is_array();
    demand!(
        !needs_thought || message["reasoning_content"].is_string(),
        "The `reasoning_content` in the thinking mode must be passed back to the API."
    );
    Ok(())
}

pub(super) fn spell(turn: &Turn, request: &Request) -> Spelled {
    let chunk =
        |delta: Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]});
    let mut message = json!({"role": "assistant", "content": turn.text});
    let mut start = Vec::new();
    if !turn.thought.is_empty() && request.model().contains('/') {
        let detail = |text: &str, signature: Option<&str>| {
            let (kind, format) = ("reasoning.text", "anthropic-claude-v1");
            json!([{"type": kind, "text": text, "signature": signature, "format": format, "index": 0}])
        };
        let signature = sign(request, &turn.thought);
        let piece =
            |text: String| json!({"reasoning": text, "reasoning_details": detail(&text, None)});
        start = pieces(&turn.thought, |text| chunk(piece(text)));
        start.push(chunk(json!({"reasoning_details": detail("", Some(&signature))})));
        message["reasoning"] = turn.thought.as_str().into();
        message["reasoning_details"] = detail(&turn.thought, Some(&signature));
    } else if !turn.thought.is_empty() {
        start = pieces(&turn.thought, |text| chunk(json!({"reasoning_content": text})));
        message["reasoning_content"] = turn.thought.as_str().into();
    }

    let (mut end, mut calls) = (Vec::new(), Vec::new());
    for (index, (name, arguments)) in turn.calls.iter().enumerate() {
        let mut call =
            json!({"id": call_id(request, index), "type": "function", "function": {"name": name}});
        let piece = |mut call: Value| {
            call["index"] = index.into();
            chunk(json!({"tool_calls": [call]}))
        };
        end.push(piece(call.clone()));
        end.extend(pieces(&written(arguments), |text| {
            piece(json!({"function": {"arguments": text}}))
        }));
        call["function"]["arguments"] = written(arguments).into();
        calls.push(call);
    }
    let finish =
        if turn.finish == "stop" && !calls.is_empty() { "tool_calls" } else { turn.finish };
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let usage = json!({
        "prompt_tokens": 100,
        "completion_tokens": 10,
        "prompt_tokens_details": {"cached_tokens": 60},
    });
    end.push(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}));
    if request.body["stream_options"]["include_usage"] == true {
        end.push(json!({"choices": [], "usage": usage}));
    }
    end.push("[DONE]".into());
    let body = json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage});
    Spelled::new(&start, &pieces(&turn.text, |text| chunk(json!({"content": text}))), &end, body)
}
