//! Replies that are held to a JSON Schema.

use fastrand::Rng;
use senota_inference::{Constraint, Finish, Request};
use serde_json::{Value, json};

use crate::chat::{greedy, reply, turns};
use crate::tiny::{Tiny, spelled};

/// Schemas that are enforced in full, each with a value that meets it.
fn cases() -> Vec<(Value, Value)> {
    let one = |schema: Value, value: Value| {
        (json!({"properties": {"v": schema}, "required": ["v"]}), json!({"v": value}))
    };
    let shape = |kind: &str, size: &str| {
        json!({
            "type": "object",
            "properties": {"kind": {"const": kind}, size: {"type": "number"}},
            "required": ["kind", size],
        })
    };
    let children = json!({"type": "array", "items": {"$ref": "#/$defs/tree"}, "maxItems": 2});
    vec![
        (json!({}), json!({"a": [1, {"b": null}], "": "x"})),
        (
            json!({"properties": {"a": {"type": "integer"}, "ab": {}, "é\"": {"type": "boolean"}}}),
            json!({"é\"": true, "ab": [], "a": -10}),
        ),
        (
            json!({"properties": {"a": {"type": "null"}}, "additionalProperties": {"type": "integer"}}),
            json!({"ab": 1, "a": null}),
        ),
        (json!({"properties": {"a": {}, "b": false}, "required": ["c"]}), json!({"c": 1, "a": 2})),
        (
            json!({"properties": {"a": {}, "b": {}}, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}),
            json!({"b": 0}),
        ),
        (
            json!({"$ref": "#/$defs/tree", "$defs": {"tree": {"type": "object", "properties": {"c": children}}}}),
            json!({"c": [{"c": [{}]}, {}]}),
        ),
        (
            json!({"type": "object", "properties": {"a": {}, "endless": {"$ref": "#/$defs/e"}},
                "$defs": {"e": {"type": "object", "properties": {"e": {"$ref": "#/$defs/e"}}, "required": ["e"]}}}),
            json!({"a": 1}),
        ),
        one(json!({"type": "string"}), json!("a \"b\"\n\\ \u{1} é 中 🦀")),
        one(json!({"type": ["number", "null"]}), json!(-1.5e-300)),
        one(
            json!({"enum": [1, 10, 1.5, "a", "ab", null, [1, []], {"x": 1, "y": "z"}]}),
            json!({"y": "z", "x": 1}),
        ),
        one(json!({"type": "string", "enum": ["a", "b", 1], "const": "b"}), json!("b")),
        one(
            json!({"oneOf": [shape("circle", "radius"), shape("square", "side")]}),
            json!({"side": 2, "kind": "square"}),
        ),
        one(
            json!({"items": {"anyOf": [{"type": "integer"}, {"type": "number"}]}, "minItems": 2}),
            json!([1, 2.5]),
        ),
        one(
            json!({"type": "array", "prefixItems": [{"type": "string"}, {"const": 0}], "items": false}),
            json!(["", 0]),
        ),
        one(
            json!({"allOf": [{"properties": {"a": {"type": "number"}}, "required": ["a"]}, {"properties": {"a": {"type": "integer"}, "b": {}}}]}),
            json!({"b": 1, "a": 2}),
        ),
    ]
}

fn accepts(schema: &Value, text: &str) -> bool {
    Constraint::new(schema).after(text.as_bytes()).is_some_and(|after| after.is_complete())
}

/// What a model with random logits writes. It favours what ends things, so that it ends.
fn babble(schema: &Value, random: &mut Rng) -> Vec<u8> {
    let pieces =
        ["\\u", "\\ud8", "\\udc", "00", "\",", "\":", "\"}", "]}", "e+", "true", "null", "\"a\""];
    let vocabulary: Vec<_> =
        (0..=255).map(|byte| vec![byte]).chain(pieces.map(Vec::from)).collect();
    let (mut constraint, mut text) = (Constraint::new(schema), Vec::new());
    while !constraint.is_complete() {
        let mut ranked: Vec<&[u8]> = vocabulary.iter().map(Vec::as_slice).collect();
        random.shuffle(&mut ranked);
        if random.usize(..200) < 20 + text.len() {
            ranked.sort_by_key(|token| !matches!(token, [b'"' | b'}' | b']']));
        }
        let allowed = ranked.into_iter().find_map(|token| Some((token, constraint.after(token)?)));
        let (token, after) =
            allowed.unwrap_or_else(|| panic!("a dead end: {}", String::from_utf8_lossy(&text)));
        text.extend(token);
        constraint = after;
    }
    text
}

#[test]
fn random_logits_always_give_a_valid_object() {
    let mut random = Rng::with_seed(1);
    for (schema, _) in cases() {
        let validator = jsonschema::validator_for(&schema).unwrap();
        for _ in 0..100 {
            let text = String::from_utf8(babble(&schema, &mut random)).unwrap();
            let value: Value = serde_json::from_str(&text).expect(&text);
            assert!(value.is_object() && validator.is_valid(&value), "{text} against {schema}");
        }
    }
}

#[test]
fn a_valid_value_is_allowed_in_any_order_and_layout() {
    for (schema, value) in cases() {
        assert!(jsonschema::is_valid(&schema, &value), "{value}");
        assert!(accepts(&schema, &value.to_string()), "{value}");
        assert!(accepts(&schema, &format!("{value:#}")), "{value}");
    }
    assert!(accepts(&json!({}), r#"{"a": "\ud83e\udd80\u00e9\/", "b": 0.5E+3}"#));
}

#[test]
fn what_is_not_enforced_forbids_nothing() {
    let declared = json!({"a": {}});
    for (schema, value) in [
        (
            json!({"type": "string", "pattern": "^a", "format": "date", "maxLength": 1}),
            json!("xyz"),
        ),
        (json!({"type": "float"}), json!(1.5)),
        (json!({"type": "object", "properties": {}}), json!({"b": 1})),
        (json!({"properties": declared, "$ref": "other.json"}), json!({"b": 1})),
        (json!({"properties": declared, "if": {}, "then": {"required": ["b"]}}), json!({"b": 1})),
        (
            json!({"properties": declared, "patternProperties": {"^b": {}}, "additionalProperties": false}),
            json!({"b": 1}),
        ),
        (json!({"$ref": "#/properties/v"}), json!(1)),
        (json!({"allOf": vec![json!({"anyOf": [{}, {}, {}]}); 40]}), json!(1)),
    ] {
        let text = json!({"v": value}).to_string();
        assert!(accepts(&json!({"properties": {"v": schema}}), &text), "{schema}");
    }
    for schema in [json!(false), json!({"type": "string"}), json!([1]), json!({"enum": []})] {
        assert!(accepts(&schema, r#"{"a": 1}"#), "{schema}");
    }
}

#[test]
fn a_mistake_is_refused_at_its_first_byte() {
    let schema = json!({
        "properties": {"n": {"type": "integer"}, "x": {"type": "number"}, "s": {"type": "string"}},
        "required": ["n"],
    });
    let (blanks, digits) = (format!("{{{:33}", ""), format!(r#"{{"n":{}"#, "1".repeat(41)));
    for text in [
        "[",
        " ",
        "{}",
        "{n",
        r#"{"o"#,
        r#"{"n":1,"n"#,
        r#"{"n":1,}"#,
        r#"{"n":""#,
        r#"{"n":01"#,
        r#"{"n":1."#,
        r#"{"n":1 2"#,
        r#"{"x":1.,"#,
        r#"{"x":1e999"#,
        "{\"s\":\"\n",
        r#"{"s":"\x"#,
        r#"{"s":"\udc"#,
        r#"{"s":"\ud800""#,
        r#"{"n":1,"x":1,"s":"","#,
        r#"{"n":1} "#,
        &blanks,
        &digits,
    ] {
        let (last, start) = text.as_bytes().split_last().unwrap();
        assert!(
            Constraint::new(&schema).after(start).expect(text).after(&[*last]).is_none(),
            "{text}"
        );
    }
    assert!(!accepts(&json!({}), r#"{"a":1,"\u0061":2}"#));
}

#[test]
fn a_model_that_prefers_letters_is_held_to_the_schema_at_any_temperature() {
    let schema = json!({
        "properties": {"on": {"type": "boolean"}, "size": {"enum": ["big", "small", 12]}},
        "required": ["size"],
    });
    let (mut model, messages) = (Tiny::llama3().load(), turns(&["Hello"]));
    let request = Request { schema: Some(&schema), max_output_tokens: None, ..greedy(&messages) };
    for temperature in [None, Some(1.0), Some(f64::INFINITY)] {
        let held = reply(&mut model, &Request { temperature, ..request });
        assert!(jsonschema::is_valid(&schema, &serde_json::from_str(&held.text()).unwrap()));
        assert_eq!(held.generated.finish, Finish::Stop);
    }
    let cut = reply(&mut model, &Request { max_output_tokens: Some(3), ..request });
    assert_eq!(cut.generated.finish, Finish::Length);
}

#[test]
fn a_thinking_model_has_its_thought_closed_first() {
    let (schema, messages) = (json!({"const": {}}), turns(&["Hello"]));
    let request = Request { schema: Some(&schema), max_output_tokens: None, ..greedy(&messages) };
    let opening = Tiny::qwen3().with_text("tokenizer.chat_template", "Hello<think>\n");
    for (tiny, end) in [(Tiny::qwen3(), "<think></think>"), (opening, "</think>ĊĊ")] {
        let mut model = tiny.load();
        assert!(spelled(&model, &request).concat().contains(end));
        assert_eq!(reply(&mut model, &request).text().split_whitespace().collect::<String>(), "{}");
    }
}
