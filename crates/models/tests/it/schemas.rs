//! Schemas, rewritten for each service.

use senota_events::NativeTool;
use senota_testkit::Protocol::{self, Anthropic, Chat, Gemini, Ollama, Responses};
use senota_testkit::say;
use serde_json::{Value, json};

use crate::{Talk, tool};

/// Each way of constraining, and whether it can express a value of any shape.
const WAYS: [(Protocol, &str, bool); 7] = [
    (Chat, "openai/m", false),
    (Chat, "openrouter/m", false),
    (Responses, "openai/m", false),
    (Anthropic, "p/m", false),
    (Chat, "p/m", true),
    (Gemini, "p/m", true),
    (Ollama, "p/m", true),
];

fn with_field(field: &Value) -> Value {
    let node = json!({"properties": {"next": {"$ref": "#/$defs/node"}}, "type": "object"});
    let definitions = json!({"word": {"type": "string", "pattern": "a"}, "node": node});
    json!({"type": "object", "properties": {"x": field}, "required": ["x"], "$defs": definitions})
}

/// What is sent for `schema`, which is a tool's too. The mock must accept both.
fn sent(protocol: Protocol, model: &str, schema: &Value) -> Option<Value> {
    let mut talk = Talk::new(protocol, model, [say("{}")]);
    talk.tools.push(NativeTool { input_schema: schema.clone(), ..tool("read") });
    talk.schema = Some(schema.clone());
    talk.attempt().unwrap();
    talk.sent().schema().cloned()
}

#[test]
fn what_was_valid_stays_valid_and_a_wrong_type_does_not_become_so() {
    let tagged = |tag| json!({"properties": {"tag": {"const": tag}}, "required": ["tag"]});
    let part = |name: &str| json!({"properties": {name: {"type": "number"}}, "required": [name]});
    let word = json!({"$ref": "#/$defs/word", "description": "A word"});
    for (field, valid, invalid) in [
        (word.clone(), json!(["a"]), json!(1)),
        (
            json!({"type": ["integer", "null"], "minimum": 1, "maximum": u64::MAX}),
            json!([1, null]),
            json!(1.5),
        ),
        (json!({"enum": ["a", 1, true, null]}), json!(["a", 1, true, null]), json!("b")),
        (json!({"type": "array", "items": word, "minItems": 2}), json!([["a", "ab"]]), json!([1])),
        (
            json!({"prefixItems": [word, {"type": "number"}], "type": "array"}),
            json!([["a", 1]]),
            json!([null]),
        ),
        (
            json!({"oneOf": [tagged("a"), tagged("b")]}),
            json!([{"tag": "a"}, {"tag": "b"}]),
            json!({"tag": "c"}),
        ),
        (json!({"allOf": [part("a"), part("b")]}), json!([{"a": 1, "b": 2}]), json!({"a": 1})),
        (
            json!({"allOf": [part("a")], "anyOf": [tagged("t"), part("b")]}),
            json!([{"a": 1, "b": 2}]),
            json!({"b": 2}),
        ),
    ] {
        let schema = with_field(&field);
        for (protocol, model, _) in WAYS {
            let sent = sent(protocol, model, &schema).unwrap();
            for x in valid.as_array().unwrap() {
                assert!(jsonschema::is_valid(&schema, &json!({"x": x})), "the case is wrong: {x}");
                assert!(jsonschema::is_valid(&sent, &json!({"x": x})), "{x} against {sent}");
            }
            assert!(
                !jsonschema::is_valid(&sent, &json!({"x": invalid})),
                "{invalid} against {sent}"
            );
        }
    }
}

#[test]
fn what_a_service_cannot_express_is_not_narrowed_but_left_unconstrained() {
    let condition =
        json!({"properties": {"a": {"type": "number"}}, "if": {}, "then": {"required": ["b"]}});
    for (field, valid) in [
        (json!({}), json!("anything")),
        (json!(true), json!([1])),
        (json!({"type": "object"}), json!({"a": 1})),
        (json!({"type": "object", "additionalProperties": {"type": "string"}}), json!({"a": "b"})),
        (json!({"type": "array"}), json!([1, "a"])),
        (json!({"$ref": "#/$defs/node"}), json!({"next": {"next": {"next": {}}}})),
        (json!({"$ref": "#/nowhere"}), json!(1)),
        (condition, json!({"a": 1, "b": 2})),
    ] {
        for (protocol, model, is_open) in WAYS {
            let allows = |sent: Value| jsonschema::is_valid(&sent, &json!({"x": valid}));
            let allowed = sent(protocol, model, &with_field(&field)).map(allows);
            assert_eq!(allowed, is_open.then_some(true), "{field} to {protocol:?}");
        }
    }
}

#[test]
fn only_strict_mode_turns_an_optional_field_into_a_nullable_one() {
    let mut schema = tool("read").input_schema;
    schema["anyOf"] = json!([{"required": ["path"]}, {"required": []}]);
    for (protocol, model, _) in WAYS {
        let sent = sent(protocol, model, &schema).unwrap();
        let allowed = [json!({"path": null}), json!({})].map(|x| jsonschema::is_valid(&sent, &x));
        assert_eq!(allowed, [model != "p/m", model == "p/m"], "{sent}");
    }
}

#[test]
fn a_tool_that_takes_one_of_several_objects_is_declared_with_all_their_fields() {
    let kind = |tag: &str| json!({"$ref": "#/$defs/base", "properties": {"tag": {"const": tag}, tag: {"type": "array"}}});
    let base = tool("read").input_schema;
    let input_schema = json!({"oneOf": [kind("a"), kind("b")], "$defs": {"base": base}});
    for protocol in Protocol::ALL {
        let mut talk = Talk::new(protocol, "p/m", [say("Hi")]);
        talk.tools.push(NativeTool { input_schema: input_schema.clone(), ..tool("read") });
        talk.step();
        let sent = talk.sent().body["tools"].to_string();
        assert!(
            ["a", "b", "tag", "path"].iter().all(|name| sent.contains(&format!("{name:?}:{{")))
        );
    }
}

#[test]
fn references_that_multiply_are_given_up_on() {
    let mut schema = json!({"$ref": "#/$defs/0"});
    for level in 0..12 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        let fields: Value = (0..9).map(|n| (n.to_string(), next.clone())).collect();
        schema["$defs"][level.to_string()] = json!({"type": "object", "properties": fields});
    }
    assert_eq!(sent(Chat, "p/m", &schema), None);
}

#[test]
fn json_mode_stands_in_only_if_the_prompt_asks_for_json_and_the_settings_allow() {
    for (system, allowed, expected) in [
        ("Answer in JSON.", None, json!({"type": "json_object"})),
        ("Answer.", None, Value::Null),
        ("Answer in JSON.", Some(false), Value::Null),
    ] {
        let mut talk = Talk { system, ..Talk::new(Chat, "deepseek/m", [say("{}")]) };
        (talk.schema, talk.settings.constrained_json) = (Some(tool("read").input_schema), allowed);
        talk.step();
        assert_eq!(talk.sent().body["response_format"], expected);
    }
}
