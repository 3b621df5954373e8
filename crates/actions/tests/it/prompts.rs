//! Tools and calls as prompt text.

use senota_actions::{ToolSpec, documented_signature, render_call, signature};
use serde_json::json;

use crate::support::tool;

#[test]
fn a_signature_is_one_line() {
    let schema = json!({"type": "object", "required": ["path"], "properties": {
        "path": {"type": "string", "description": "Left out."},
        "start_line": {"type": ["integer", "null"], "format": "uint", "minimum": 0},
    }});
    let spec = ToolSpec { description: "Read a\ntext file.\n".into(), ..tool("read_file", schema) };
    assert_eq!(signature(&spec), "read_file(path, start_line?: int): Read a text file.");
    assert_eq!(signature(&tool("clock", json!({"type": "object"}))), "clock()");
}

#[test]
fn types_are_written_compactly() {
    let definitions = json!({
        "Mode": {"oneOf": [{"type": "string", "const": "a"}, {"type": "string", "enum": ["b", "c"]}]},
        "Edit": {"type": "object", "required": ["old"], "properties": {
            "old": {"type": "string"},
            "all": {"type": "boolean"},
        }},
        "Tree": {"type": "object", "properties": {"child": {"$ref": "#/$defs/Tree"}}},
        "Loop": {"$ref": "#/$defs/Loop"},
    });
    for (schema, expected) in [
        (json!({"type": ["string", "null"]}), "string|null"),
        (json!({"type": "array", "items": {"type": ["number", "string"]}}), "(number|string)[]"),
        (json!({"type": "array", "items": {"$ref": "#/$defs/Edit"}}), "{old, all?: bool}[]"),
        (json!({"anyOf": [{"$ref": "#/$defs/Mode"}, {"type": "null"}]}), r#""a"|"b"|"c"|null"#),
        (json!({"allOf": [{"$ref": "#/$defs/Edit"}]}), "{old, all?: bool}"),
        (json!({"type": "object", "additionalProperties": {"type": "string"}}), "object"),
        (json!({"$ref": "#/$defs/Tree"}), "{child?: {child?: {child?: object}}}"),
        (json!({"$ref": "#/$defs/Loop"}), "any"),
        (json!(true), "any"),
    ] {
        let root = json!({"properties": {"x": schema}, "required": ["x"], "$defs": definitions});
        assert_eq!(signature(&tool("f", root)), format!("f(x: {expected})"));
    }
}

#[test]
fn the_taught_form_is_spaced_as_models_write_it() {
    assert_eq!(
        render_call("x", &json!({"a": [1, {"b": "c,d:\n"}], "e": {}})),
        r#"<tool_call>{"name": "x", "arguments": {"a": [1, {"b": "c,d:\n"}], "e": {}}}</tool_call>"#,
    );
}

#[test]
fn a_documented_signature_has_a_line_for_each_field_that_needs_one() {
    let person = json!({"description": "Someone.", "properties": {
        "email": {"type": "string", "format": "email"},
        "boss": {"$ref": "#/$defs/Person"},
    }});
    let schema = json!({"$defs": {"Person": person}, "properties": {
        "plain": {"type": "string"},
        "days": {"description": "Days\nahead.", "default": 1, "anyOf": [{"maximum": 14}]},
        "host": {"$ref": "#/$defs/Person", "description": "Who invites."},
        "guests": {"type": "array", "items": {"$ref": "#/$defs/Person"}},
    }});
    let spec = tool("invite", schema);
    let notes = r#"
  days: Days ahead. (default 1, at most 14)
  host: Who invites.
  host.email: (format "email")
  host.boss: Someone.
  guests[]: Someone.
  guests[].email: (format "email")
  guests[].boss: Someone."#;
    assert_eq!(documented_signature(&spec), signature(&spec) + notes);
}

#[test]
fn references_cannot_blow_up_a_signature() {
    let fan = |to: &str| {
        let fields = (0..200).map(|n| (format!("f{n}"), json!({"$ref": to, "description": "d"})));
        json!({"properties": fields.collect::<serde_json::Map<_, _>>()})
    };
    let words: Vec<_> = (0..2_000).map(|n| format!("word{n}")).collect();
    for target in ["#", "#/$defs/A", "#/$defs/Word"] {
        let mut schema = fan(target);
        schema["$defs"] = json!({"A": fan("#/$defs/B"), "B": fan("#"), "Word": {"enum": words}});
        let text = documented_signature(&tool("f", schema.clone()));
        assert!(text.len() < 4 * schema.to_string().len(), "{target}: {}", text.len());
        assert!(text.contains(", f199?: ") && text.ends_with("\n  f199: d"), "{target}");
    }
}
