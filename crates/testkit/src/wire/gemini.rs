//! Google's `GenerateContent`, for a model that signs its calls.

use serde_json::{Value, json};

use super::rules::{self, only};
use super::{Checked, Heard, Said, Spelled, call_id, list, pieces, sign, string};
use crate::{Protocol, Request, Turn};

const CONFIG: &str =
    "temperature maxOutputTokens thinkingConfig responseMimeType responseJsonSchema";
const KEYWORDS: &str = "$defs $ref type format title description enum items prefixItems minItems \
    maxItems minimum maximum anyOf oneOf properties additionalProperties required";

pub(super) fn read(request: &Request) -> Checked<Heard<'_>> {
    let (body, config) = (&request.body, &request.body["generationConfig"]);
    demand!(!request.headers.contains_key("authorization"), "Expected an OAuth 2 access token");
    demand!(Protocol::Gemini.is_streamed(request) == request.path.contains("alt=sse"), "wrong alt");
    only(body, "systemInstruction contents tools generationConfig continuationToken")?;
    only(config, CONFIG)?;
    let thinking = &config["thinkingConfig"];
    only(thinking, "thinkingLevel thinkingBudget includeThoughts")?;
    demand!(
        thinking["thinkingLevel"].is_null() || !request.model().contains("older"),
        "Thinking level is not supported for this model."
    );
    let mut heard = Heard {
        system: string(&body["systemInstruction"]["parts"][0]["text"]),
        schema: config.get("responseJsonSchema"),
        temperature: config["temperature"].as_f64(),
        output_cap: config["maxOutputTokens"].as_u64().map(|cap| ("maxOutputTokens", cap)),
        ..Heard::default()
    };
    if let Some(schema) = heard.schema {
        demand!(config["responseMimeType"] == "application/json", "a schema needs its mime type");
        rules::each_schema(schema, &|node| only(node, KEYWORDS))?;
    }
    for tool in list(&body["tools"][0]["functionDeclarations"]) {
        only(tool, "name description parametersJsonSchema")?;
        let name = string(&tool["name"]);
        demand!(
            name.starts_with(|c: char| c.is_alphabetic() || c == '_'),
            "Invalid function name."
        );
        heard.tools.push((name, &tool["parametersJsonSchema"]));
    }
    for content in request.messages() {
        only(content, "role parts")?;
        demand!(["user", "model"].contains(&string(&content["role"])), "Please use a valid role.");
        let turn = heard.start_turn(content["role"] == "user");
        list(&content["parts"]).iter().try_for_each(|part| read_part(request, part, turn))?;
    }
    Ok(heard)
}

fn read_part<'a>(request: &Request, part: &'a Value, turn: &mut Said<'a>) -> Checked {
    only(part, "text thought inlineData functionCall functionResponse thoughtSignature")?;
    let (call, result) = (&part["functionCall"], &part["functionResponse"]);
    let signature = part["thoughtSignature"].as_str();
    let valid = [&sign(request, call.is_object()), "skip_thought_signature_validator"];
    demand!(signature.is_none_or(|given| valid.contains(&given)), "Corrupted thought signature.");
    if call.is_object() {
        only(call, "id name args")?;
        demand!(call["args"].is_object(), "args must be an object");
        demand!(
            signature.is_some() || !turn.calls.is_empty(),
            "Function call is missing a thought_signature."
        );
        turn.calls.push((string(&call["id"]), string(&call["name"])));
    } else if result.is_object() {
        only(result, "id name response")?;
        demand!(result["response"].is_object() && result["name"].is_string(), "Invalid response");
        turn.results.push((string(&result["id"]), string(&result["response"]["output"]).into()));
    } else if part["inlineData"].is_object() {
        only(&part["inlineData"], "mimeType data")?;
        turn.images += 1;
    } else {
        demand!(!string(&part["text"]).is_empty() || signature.is_some(), "a part is empty");
        turn.text.push_str(string(&part["text"]));
    }
    Ok(())
}

pub(super) fn spell(turn: &Turn, request: &Request) -> Spelled {
    let response =
        |parts: &[Value]| json!({"candidates": [{"content": {"role": "model", "parts": parts}}]});
    let thoughts = pieces(&turn.thought, |text| json!({"text": text, "thought": true}));
    let texts = pieces(&turn.text, |text| json!({"text": text}));
    let call = |(index, (name, args)): (usize, &(String, Value))| json!({"functionCall": {"id": call_id(request, index), "name": name, "args": args}});
    let mut last: Vec<_> = turn.calls.iter().enumerate().map(call).collect();
    if let Some(first) = last.first_mut() {
        first["thoughtSignature"] = sign(request, true).into();
    } else if !turn.thought.is_empty() {
        last.push(json!({"text": "", "thoughtSignature": sign(request, false)}));
    }
    let finished = |parts: &[Value]| {
        let mut response = response(parts);
        let candidate = &mut response["candidates"][0];
        candidate["finishReason"] = match turn.finish {
            "stop" => "STOP",
            "length" => "MAX_TOKENS",
            "content_filter" => "SAFETY",
            reason => reason,
        }
        .into();
        if turn.finish == "CONTINUATION" {
            candidate["continuationToken"] = turn.text.as_str().into();
        }
        response["usageMetadata"] = json!({
            "promptTokenCount": 100,
            "cachedContentTokenCount": 60,
            "candidatesTokenCount": 7,
            "thoughtsTokenCount": 3,
        });
        response
    };
    let each = |parts: &[Value]| parts.chunks(1).map(response).collect::<Vec<_>>();
    let body = finished(&[&thoughts[..], &texts, &last].concat());
    Spelled::new(&each(&thoughts), &each(&texts), &[finished(&last)], body)
}
