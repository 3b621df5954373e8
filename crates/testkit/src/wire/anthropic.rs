//! Anthropic's Messages, for an account whose thinking is bound to its prefix.

use serde_json::{Value, json};

use super::rules::{self, only};
use super::{Checked, Heard, Said, Spelled, call_id, list, pieces, sign, string, written};
use crate::{Request, Turn};

const FIELDS: &str =
    "model max_tokens system messages tools stream temperature thinking output_config";

pub(super) fn read(request: &Request) -> Checked<Heard<'_>> {
    let (body, headers) = (&request.body, &request.headers);
    let version = headers.get("anthropic-version").map_or("", String::as_str);
    demand!(
        ["2026-10-21", "2023-06-01"].contains(&version),
        "anthropic-version: header is required"
    );
    demand!(
        !headers.contains_key("x-api-key") || !headers.contains_key("authorization"),
        "one key only"
    );
    only(body, FIELDS)?;
    only(&body["output_config"], "effort format")?;
    demand!(
        version == "2023-06-01" || body["temperature"].is_null(),
        "temperature: Extra inputs are not permitted"
    );
    let cap = body["max_tokens"].as_u64().ok_or("max_tokens: Field required")?;
    check_thinking(request, cap)?;
    rules::cache_marks(request)?;
    let mut heard = Heard {
        system: string(body["system"].get(0).map_or(&body["system"], |block| &block["text"])),
        schema: body["output_config"]["format"].get("schema"),
        temperature: body["temperature"].as_f64(),
        output_cap: Some(("max_tokens", cap)),
        ..Heard::default()
    };
    heard.schema.map_or(Ok(()), |schema| rules::closed_schema(schema, false))?;
    for tool in list(&body["tools"]) {
        only(tool, "name description input_schema cache_control")?;
        heard.tools.push((string(&tool["name"]), &tool["input_schema"]));
    }
    for (index, message) in request.messages().iter().enumerate() {
        only(message, "role content")?;
        demand!(["user", "assistant"].contains(&string(&message["role"])), "Unexpected role");
        let (turn, blocks) =
            (heard.start_turn(message["role"] == "user"), list(&message["content"]));
        turn.text.push_str(string(&message["content"]));
        for block in blocks {
            read_block(request, index, block, turn)?;
        }
        let is_thinking = |block: &Value| block["type"] == "thinking";
        demand!(!blocks.last().is_some_and(is_thinking), "The final block cannot be `thinking`.");
        // Only the turn whose results are being given must keep its thinking.
        let is_answered = index + 2 == request.messages().len();
        let had_thought =
            |(id, _): &(&str, _)| is_answered && id.ends_with(&thought_mark(request, index));
        demand!(
            !turn.calls.iter().any(had_thought) || blocks.first().is_some_and(is_thinking),
            "messages.{index}.content.0.type: Expected `thinking`, but found `tool_use`."
        );
    }
    Ok(heard)
}

fn check_thinking(request: &Request, cap: u64) -> Checked {
    let (thinking, is_older) = (&request.body["thinking"], request.model().contains("older"));
    let effort = string(&request.body["output_config"]["effort"]);
    only(thinking, "type display budget_tokens")?;
    demand!(
        !is_older || thinking["type"] != "adaptive",
        "adaptive thinking is not supported on this model"
    );
    demand!(!is_older || effort.is_empty(), "This model does not support the effort parameter.");
    demand!(
        ["", "low", "medium", "high", "xhigh", "max"].contains(&effort),
        "output_config.effort: invalid"
    );
    if thinking["type"] == "enabled" {
        let budget = thinking["budget_tokens"].as_u64().unwrap_or_default();
        demand!(
            is_older && (1024..cap).contains(&budget),
            "thinking.enabled.budget_tokens: invalid"
        );
    }
    Ok(())
}

fn read_block<'a>(
    request: &Request,
    index: usize,
    block: &'a Value,
    turn: &mut Said<'a>,
) -> Checked {
    match string(&block["type"]) {
        "text" => {
            only(block, "type text cache_control")?;
            demand!(!string(&block["text"]).trim().is_empty(), "text blocks must be non-empty");
            turn.text.push_str(string(&block["text"]));
        }
        "image" => {
            only(&block["source"], "type media_type data")?;
            demand!(block["source"]["type"] == "base64", "an image needs a source");
            turn.images += 1;
        }
        "tool_use" => {
            only(block, "type id name input cache_control")?;
            demand!(block["input"].is_object(), "tool_use.input: Input should be a dictionary");
            turn.calls.push((string(&block["id"]), string(&block["name"])));
        }
        "tool_result" => {
            only(block, "type tool_use_id content is_error cache_control")?;
            demand!(turn.text.is_empty() && turn.images == 0, "tool_result blocks must come first");
            turn.results.push((string(&block["tool_use_id"]), string(&block["content"]).into()));
        }
        "thinking" => {
            only(block, "type thinking signature")?;
            let is_bound =
                block["signature"] == signature(request, index, string(&block["thinking"]));
            demand!(is_bound, "messages.{index}: Invalid `signature` in `thinking` block");
        }
        "redacted_thinking" => only(block, "type data")?,
        kind => return Err(format!("Input tag '{kind}' does not match any of the expected tags")),
    }
    Ok(())
}

/// For thinking in the message at `index`, and only after all that is before that.
fn signature(request: &Request, index: usize, thinking: &str) -> String {
    sign(request, (request.prefix(index), thinking))
}

/// Ends the id of a call that came after thinking, by which the server misses that thinking.
fn thought_mark(request: &Request, index: usize) -> String {
    format!("_{}", signature(request, index, ""))
}

pub(super) fn spell(turn: &Turn, request: &Request) -> Spelled {
    let open = |index: usize, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let close = |index: usize| json!({"type": "content_block_stop", "index": index});
    let deltas = |index: usize, kind: &str, field: &str, text: &str| {
        let delta = |text| json!({"type": format!("{kind}_delta"), field: text});
        pieces(
            text,
            |text| json!({"type": "content_block_delta", "index": index, "delta": delta(text)}),
        )
    };
    let mut usage = json!({
        "input_tokens": 25,
        "cache_creation_input_tokens": 15,
        "cache_read_input_tokens": 60,
        "output_tokens": 1,
    });
    let mut start = vec![
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "ping"}),
    ];
    let (mut text, mut end, mut content) = (Vec::new(), Vec::new(), Vec::new());
    let (place, mut mark) = (request.messages().len(), String::new());
    if !turn.thought.is_empty() {
        let signature = signature(request, place, &turn.thought);
        start.push(open(0, json!({"type": "thinking", "thinking": "", "signature": ""})));
        start.extend(deltas(0, "thinking", "thinking", &turn.thought));
        start.extend(deltas(0, "signature", "signature", &signature));
        start.push(close(0));
        content.push(json!({"type": "thinking", "thinking": turn.thought, "signature": signature}));
        mark = thought_mark(request, place);
    }
    if !turn.text.is_empty() {
        start.push(open(content.len(), json!({"type": "text", "text": ""})));
        text = deltas(content.len(), "text", "text", &turn.text);
        end.push(close(content.len()));
        content.push(json!({"type": "text", "text": turn.text}));
    }
    for (name, arguments) in &turn.calls {
        let index = content.len();
        let mut block = json!({"type": "tool_use", "id": call_id(request, index) + &mark, "name": name, "input": {}});
        end.push(open(index, block.clone()));
        end.extend(deltas(index, "input_json", "partial_json", &written(arguments)));
        end.push(close(index));
        block["input"] = arguments.clone();
        content.push(block);
    }
    let reason = match turn.finish {
        "stop" if turn.calls.is_empty() => "end_turn",
        "stop" => "tool_use",
        "length" => "max_tokens",
        "content_filter" => "refusal",
        reason => reason,
    };
    usage["output_tokens"] = 10.into();
    end.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}));
    end.push(json!({"type": "message_stop"}));
    let body =
        json!({"type": "message", "content": content, "stop_reason": reason, "usage": usage});
    Spelled::new(&start, &text, &end, body)
}
