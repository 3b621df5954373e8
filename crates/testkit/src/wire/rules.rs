//! What services refuse whatever their protocol, and helpers for what each refuses besides.

use std::collections::HashSet;

use serde_json::Value;

use super::{Checked, Heard, list, string};
use crate::{Protocol, Request};

const SHORT_CAP: u64 = 8192;

/// The keywords that OpenAI's strict mode and Anthropic both take.
const CLOSED_KEYWORDS: &str =
    "type description title enum const anyOf items properties required additionalProperties";

/// Refuses a field that is not among `allowed`, or is null.
pub(super) fn only(object: &Value, allowed: &str) -> Checked {
    let Some(fields) = object.as_object() else {
        demand!(object.is_null(), "Input should be an object: {object}");
        return Ok(());
    };
    for (name, value) in fields {
        demand!(allowed.split_whitespace().any(|a| a == name), "Unknown parameter: '{name}'.");
        demand!(!value.is_null() || name == "content", "Invalid type for '{name}': null.");
    }
    Ok(())
}

pub(super) fn is_identifier(text: &str, longest: usize) -> bool {
    (1..=longest).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

pub(super) fn is_data_url(url: &Value) -> bool {
    string(url).starts_with("data:image/") && string(url).contains(";base64,")
}

pub(super) fn is_object_text(arguments: &Value) -> bool {
    serde_json::from_str::<Value>(string(arguments)).is_ok_and(|value| value.is_object())
}

pub(super) fn cache_marks(request: &Request) -> Checked {
    let marks = request.body.to_string().matches(r#""cache_control":{"#).count();
    demand!(marks <= 4, "A maximum of 4 blocks with cache_control may be provided.");
    Ok(())
}

/// Calls `check` on `schema` and each schema in it.
pub(super) fn each_schema(schema: &Value, check: &dyn Fn(&Value) -> Checked) -> Checked {
    check(schema)?;
    let properties = schema["properties"].as_object().into_iter().flat_map(|named| named.values());
    let mut inner = properties.chain(list(&schema["anyOf"])).chain(schema.get("items"));
    inner.try_for_each(|schema| each_schema(schema, check))
}

/// A schema for a service that compiles it, and may want every field to be required.
pub(super) fn closed_schema(schema: &Value, requires_all: bool) -> Checked {
    let check = |node: &Value| {
        only(node, CLOSED_KEYWORDS)?;
        demand!(node.get("type").or(node.get("anyOf")).is_some(), "it must have a 'type'");
        demand!(node["type"] != "array" || node["items"].is_object(), "an array needs 'items'");
        if node["type"] == "object" {
            demand!(node["additionalProperties"] == false, "'additionalProperties' must be false");
            let fields = node["properties"].as_object().map_or(0, serde_json::Map::len);
            demand!(
                !requires_all || list(&node["required"]).len() == fields,
                "all must be required"
            );
        }
        Ok(())
    };
    demand!(schema["type"] == "object", "Invalid schema: its top must be an object");
    each_schema(schema, &check).map_err(|fault| format!("Invalid schema: {fault}"))
}

/// The `format` of either of OpenAI's protocols, and `named`, the part of it that has the schema.
pub(super) fn openai_format(request: &Request, format: &Value, named: &Value) -> Checked {
    match string(&format["type"]) {
        "json_object" => {
            let prompt = request.prefix(request.messages().len()).to_string().to_lowercase();
            demand!(prompt.contains("json"), "The prompt must contain 'json' to use json_object.");
        }
        "json_schema" => {
            demand!(is_identifier(string(&named["name"]), 64), "json_schema needs a name");
            demand!(named["schema"].is_object(), "json_schema needs a schema");
            if named["strict"] == true {
                closed_schema(&named["schema"], true)?;
            }
        }
        _ => {
            demand!(format.is_null(), "Invalid format: {format}");
        }
    }
    Ok(())
}

/// What the strictest servers and chat templates ask of turns and tools.
pub(super) fn conversation(heard: &Heard<'_>) -> Checked {
    let Heard { turns, tools, .. } = heard;
    let (mut ids, mut names) = (HashSet::new(), HashSet::new());
    let mut unanswered = Vec::new();
    for (index, turn) in turns.iter().enumerate() {
        demand!(turn.is_user == index.is_multiple_of(2), "roles must alternate, the user's first");
        let parts = turn.images + turn.calls.len() + turn.results.len();
        demand!(parts > 0 || !turn.text.trim().is_empty(), "a message is empty");
        demand!(turn.is_user || turn.images == 0, "only the user may show an image");
        demand!(!turn.is_user || turn.calls.is_empty(), "only the model may call");
        let answered = turn.results.iter().map(|(id, _)| *id);
        demand!(answered.eq(unanswered), "each call needs its result in the next message");
        unanswered = turn.calls.iter().map(|(id, _)| *id).collect();
        for (id, name) in &turn.calls {
            demand!(
                is_identifier(id, 40) && ids.insert(id),
                "the id {id:?} is invalid or repeated"
            );
            demand!(is_identifier(name, 64), "the name {name:?} in a call is invalid");
            demand!(!tools.is_empty(), "calls need tools");
        }
    }
    demand!(!turns.len().is_multiple_of(2), "the last message must be the user's");
    for (name, schema) in tools {
        demand!(is_identifier(name, 64) && names.insert(name), "{name:?} is invalid or repeated");
        let has_choice = ["anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some());
        demand!(schema["type"] == "object" && !has_choice, "{name} must take one object");
        each_schema(schema, &|node| {
            demand!(node["type"] != "array" || !node["items"].is_null(), "{name}: missing items");
            Ok(())
        })?;
    }
    Ok(())
}

/// What a model refuses for a word in its name.
pub(super) fn model(request: &Request, heard: &Heard<'_>) -> Checked {
    let (protocol, is) = (request.protocol(), |word| request.model().contains(word));
    demand!(
        !is("reasoner") || heard.temperature.is_none(),
        "Unsupported parameter: 'temperature' is not supported with this model."
    );
    if let Some((field, cap)) = heard.output_cap {
        demand!(
            !(is("reasoner") && protocol == Protocol::Chat && field == "max_tokens"),
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        );
        demand!(
            !is("short") || cap <= SHORT_CAP,
            "{field}: {cap} > {SHORT_CAP}, which is the maximum allowed for short-20240307"
        );
    }
    let has_images = heard.turns.iter().any(|turn| turn.images > 0);
    demand!(!is("blind") || !has_images, "image input is not supported");
    demand!(!is("freehand") || heard.schema.is_none(), "This model does not support that format.");
    demand!(
        !is("streamer") || protocol.is_streamed(request),
        "This model only support stream mode"
    );
    Ok(())
}
