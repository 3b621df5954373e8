//! OpenAI's Responses, for a client that stores nothing on the server.

use serde_json::{Value, json};

use super::rules::{self, only};
use super::{Checked, Heard, Said, Spelled, call_id, list, pieces, sign, string, written};
use crate::{Request, Turn};

const FIELDS: &str = "model instructions input tools store stream temperature max_output_tokens \
    reasoning text prompt_cache_key";

pub(super) fn read(request: &Request) -> Checked<Heard<'_>> {
    let (body, format) = (&request.body, &request.body["text"]["format"]);
    only(body, FIELDS)?;
    only(&body["reasoning"], "effort summary")?;
    demand!(body["store"] == false, "this organization keeps no data");
    rules::openai_format(request, format, format)?;
    let mut heard = Heard {
        system: string(&body["instructions"]),
        schema: format.get("schema"),
        temperature: body["temperature"].as_f64(),
        output_cap: body["max_output_tokens"].as_u64().map(|cap| ("max_output_tokens", cap)),
        ..Heard::default()
    };
    for tool in list(&body["tools"]) {
        only(tool, "type name description parameters strict")?;
        if tool["strict"] != false {
            rules::closed_schema(&tool["parameters"], true)?;
        }
        heard.tools.push((string(&tool["name"]), &tool["parameters"]));
    }
    for item in request.messages() {
        let is_self_contained = item.get("id").is_none() || item["encrypted_content"].is_string();
        demand!(is_self_contained, "Items are not persisted when `store` is set to false.");
        if item["type"] == "function_call_output" {
            only(item, "type call_id output")?;
            heard
                .turn(true)
                .results
                .push((string(&item["call_id"]), string(&item["output"]).into()));
        } else if item["role"] == "user" {
            only(item, "type role content")?;
            read_user(&item["content"], heard.turn(true))?;
        } else {
            if heard.turns.last().is_none_or(|turn| turn.is_user) {
                heard.start_turn(false);
            }
            read_model(request, item, heard.turns.last_mut().unwrap())?;
        }
    }
    for pair in request.messages().windows(2) {
        demand!(
            pair[0]["type"] != "reasoning" || pair[1]["role"] != "user",
            "Item of type 'reasoning' was provided without its required following item."
        );
    }
    Ok(heard)
}

fn read_user(content: &Value, turn: &mut Said<'_>) -> Checked {
    turn.text.push_str(string(content));
    for part in list(content) {
        match string(&part["type"]) {
            "input_text" => turn.text.push_str(string(&part["text"])),
            "input_image" if rules::is_data_url(&part["image_url"]) => turn.images += 1,
            _ => return Err(format!("Invalid part: {part}")),
        }
    }
    Ok(())
}

fn read_model<'a>(request: &Request, item: &'a Value, turn: &mut Said<'a>) -> Checked {
    match string(&item["type"]) {
        "reasoning" => {
            only(item, "type id summary encrypted_content")?;
            let is_own = item["encrypted_content"] == sign(request, &item["summary"]);
            demand!(is_own, "The encrypted content could not be verified.");
        }
        "function_call" => {
            only(item, "type call_id name arguments")?;
            demand!(rules::is_object_text(&item["arguments"]), "arguments must be JSON text");
            turn.calls.push((string(&item["call_id"]), string(&item["name"])));
        }
        _ => {
            only(item, "type role content phase")?;
            demand!(item["role"] == "assistant" && item["content"].is_string(), "Invalid: {item}");
            turn.text.push_str(string(&item["content"]));
        }
    }
    Ok(())
}

pub(super) fn spell(turn: &Turn, request: &Request) -> Spelled {
    let event = |stage, item: &Value| json!({"type": format!("response.output_item.{stage}"), "item": item});
    let deltas = |kind: &str, text: &str| {
        pieces(text, |delta| json!({"type": format!("response.{kind}.delta"), "delta": delta}))
    };
    let mut start = vec![json!({"type": "response.created", "response": {"error": null}})];
    let (mut end, mut output) = (Vec::new(), Vec::new());
    if !turn.thought.is_empty() {
        let mut item =
            json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "half"});
        start.push(event("added", &item));
        start.extend(deltas("reasoning_summary_text", &turn.thought));
        item["summary"] = json!([{"type": "summary_text", "text": turn.thought}]);
        item["encrypted_content"] = sign(request, &item["summary"]).into();
        start.push(event("done", &item));
        output.push(item);
    }
    if !turn.text.is_empty() {
        let phase = if turn.calls.is_empty() { "final_answer" } else { "commentary" };
        let mut item =
            json!({"type": "message", "id": "msg_1", "role": "assistant", "phase": phase});
        start.push(event("added", &item));
        item["content"] = json!([{"type": "output_text", "text": turn.text, "annotations": []}]);
        end.push(event("done", &item));
        output.push(item);
    }
    for (index, (name, arguments)) in turn.calls.iter().enumerate() {
        let id = call_id(request, index);
        let mut item = json!({"type": "function_call", "id": "fc_1", "call_id": id, "name": name});
        end.push(event("added", &item));
        end.extend(deltas("function_call_arguments", &written(arguments)));
        item["arguments"] = written(arguments).into();
        end.push(event("done", &item));
        output.push(item);
    }
    let (status, details) = match turn.finish {
        "stop" => ("completed", Value::Null),
        "length" => ("incomplete", json!({"reason": "max_output_tokens"})),
        reason => ("incomplete", json!({"reason": reason})),
    };
    let body = json!({
        "status": status,
        "error": null,
        "incomplete_details": details,
        "output": output,
        "usage": {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60}, "output_tokens": 10},
    });
    end.push(json!({"type": format!("response.{status}"), "response": body}));
    Spelled::new(&start, &deltas("output_text", &turn.text), &end, body)
}
