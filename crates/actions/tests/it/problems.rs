//! What a model is told about an invalid call.

use senota_actions::limits::MAX_PROBLEMS;
use senota_actions::{Ending, Problem, ReplyParser, Schema, Toolset};
use serde_json::json;

use crate::support::{parse, tagged, tool};

fn lines(problems: &[Problem]) -> Vec<String> {
    problems.iter().map(Problem::to_string).collect()
}

#[test]
fn problems_say_what_to_write() {
    let long = format!(r#"{{"path": "a", "max_lines": "{}"}}"#, "é".repeat(500));
    let cut = format!("max_lines: must be an integer, not \"{}…", "é".repeat(59));
    let cases = [
        ("shell", "{}", "command: this required field is missing; it must be a string"),
        (
            "shell",
            r#"{"command": "ls", "dir": "a"}"#,
            "dir: unknown field; the fields are: command, cwd, timeout_s",
        ),
        ("clock", r#"{"zone": "a"}"#, "zone: unknown field; no fields are allowed here"),
        ("get_weather", r#"{"city": "a", "days": 40}"#, "days: must be at most 14, not 40"),
        (
            "get_weather",
            r#"{"city": "a", "unit": "K"}"#,
            r#"unit: must be one of "celsius", "fahrenheit", not "K""#,
        ),
        (
            "create_event",
            r#"{"title": "t", "start": "s", "attendees": [{"optional": true}]}"#,
            "attendees[0].email: this required field is missing; it must be a string",
        ),
        (
            "label",
            r#"{"name": "n", "size": {"width": "wide"}}"#,
            r#"size.width: must be an integer, not "wide""#,
        ),
        ("label", r#"{"name": "n", "size": 3}"#, "size: must be an object, not 3"),
        (
            "echo",
            r#"{"a": [18446744073709551617]}"#,
            "a[0]: the number 18446744073709551617 is too large to keep exactly",
        ),
        (
            "echo",
            r#"{"a": {"b": 1, "b": 2}}"#,
            "a.b: this field is given twice with different values; give it once",
        ),
        ("read_file", &long, &cut),
    ];
    for (name, arguments, expected) in cases {
        let reply = parse(&tagged(name, arguments), Ending::Complete);
        assert_eq!(lines(&reply.calls[0].problems), [expected]);
    }
}

#[test]
fn an_unknown_tool_names_the_closest_first() {
    let call = &parse(&tagged("search", r#"{"q": 1}"#), Ending::Complete).calls[0];
    assert_eq!((call.name.as_str(), &call.arguments), ("search", &json!({"q": 1})));
    let message = &call.problems[0].message;
    assert!(message.starts_with(r#"there is no tool named "search"; the tools are: web_search, "#));
}

#[test]
fn an_invalid_schema_spoils_only_its_own_tool() {
    for schema in [
        json!({"type": "dict"}),
        json!({"required": "a"}),
        json!({"properties": {"a": {"pattern": "("}}}),
        json!({"$ref": "#/$defs/missing"}),
        json!({"$ref": "urn:elsewhere"}),
        json!(7),
    ] {
        let tools = Toolset::new([tool("bad", schema.clone()), tool("good", json!({}))]);
        let mut parser = ReplyParser::new(&tools);
        parser.push(&(tagged("bad", r#"{"a": "b"}"#) + &tagged("good", "{}")));
        let calls = parser.finish(Ending::Complete).1.calls;
        assert!(calls[0].problems[0].message.contains("its own schema is invalid"), "{schema}");
        assert!(calls[1].is_runnable());
    }
}

#[test]
fn a_schema_checks_any_value_from_any_thread() {
    let schema = Schema::new(json!({"additionalProperties": {"items": {"type": "integer"}}}));
    let problems = std::thread::scope(|scope| {
        scope.spawn(|| schema.check(&json!({"0": vec!["1"; 100]}))).join().unwrap()
    });
    assert_eq!(problems.len(), MAX_PROBLEMS);
    assert_eq!(problems[1].to_string(), r#"0[1]: must be an integer, not "1""#);
    assert_eq!(schema.check(&json!({"0": [1]})), []);
}
