//! Ollama's own API. Where the real one would go wrong without a word, this one refuses.

use serde_json::{Value, json};

use super::rules::{self, only};
use super::{Checked, Heard, Spelled, chat, list, pieces, string};
use crate::{Request, Turn};

pub(super) fn read(request: &Request) -> Checked<Heard<'_>> {
    let (body, options) = (&request.body, &request.body["options"]);
    only(body, "model messages tools stream truncate shift options think format")?;
    only(options, "num_ctx num_predict temperature")?;
    demand!(body["truncate"] == false && body["shift"] == false, "old messages would be dropped");
    let mut heard = Heard {
        tools: chat::functions(body)?,
        schema: body.get("format").filter(|format| *format != "json"),
        temperature: options["temperature"].as_f64(),
        ..Heard::default()
    };
    for (name, schema) in &heard.tools {
        rules::each_schema(schema, &|node| {
            demand!(node.is_object() && node.get("$ref").is_none(), "{name} would lose a type");
            Ok(())
        })?;
    }
    for (index, message) in request.messages().iter().enumerate() {
        only(message, "role content thinking images tool_calls tool_call_id tool_name")?;
        let text = message["content"].as_str().ok_or("cannot unmarshal content into a string")?;
        match string(&message["role"]) {
            "system" if index == 0 => heard.system = text,
            "tool" => {
                heard.turn(true).results.push((string(&message["tool_call_id"]), text.into()));
            }
            role @ ("user" | "assistant") => {
                let (turn, images) = (heard.turn(role == "user"), list(&message["images"]));
                demand!(images.iter().all(|image| !string(image).contains(':')), "illegal base64");
                (turn.text, turn.images) = (text.to_owned(), images.len());
                for call in list(&message["tool_calls"]) {
                    demand!(
                        call["function"]["arguments"].is_object(),
                        "cannot unmarshal arguments"
                    );
                    turn.calls.push((string(&call["id"]), string(&call["function"]["name"])));
                }
            }
            role => return Err(format!("a {role} message cannot be here")),
        }
    }
    Ok(heard)
}

/// Its calls have no ids, as in older releases.
pub(super) fn spell(turn: &Turn) -> Spelled {
    let line = |message: Value| json!({"message": message, "done": false});
    let calls = turn.calls.iter();
    let calls: Vec<_> =
        calls.map(|(name, a)| json!({"function": {"name": name, "arguments": a}})).collect();
    let done = |message: Value| {
        json!({
            "message": message,
            "done": true,
            "done_reason": turn.finish,
            "prompt_eval_count": 100,
            "eval_count": 10,
        })
    };
    Spelled::new(
        &pieces(&turn.thought, |text| line(json!({"content": "", "thinking": text}))),
        &pieces(&turn.text, |text| line(json!({"content": text}))),
        &[line(json!({"content": "", "tool_calls": calls})), done(json!({"content": ""}))],
        done(json!({"content": turn.text, "thinking": turn.thought, "tool_calls": calls})),
    )
}
