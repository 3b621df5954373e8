//! The schema decides types and names, and only without loss.

use senota_actions::{Ending, Mend, ReplyParser, Toolset};
use serde_json::json;

use crate::support::{check, check_refused, tagged, tool};

#[test]
fn values_take_the_type_that_the_schema_wants() {
    let cases = [
        (r#""title": 1.10"#, json!({"title": "1.10"}), Mend::Type),
        (
            r#""title": 123456789012345678901"#,
            json!({"title": "123456789012345678901"}),
            Mend::Type,
        ),
        (r#""title": ["t"]"#, json!({}), Mend::Type),
        (r#""title": {"type": "string", "value": "t"}"#, json!({}), Mend::SchemaEcho),
        (r#""title": "t", "duration_min": 30.0"#, json!({"duration_min": 30}), Mend::Type),
        (r#""title": "t", "all_day": "True""#, json!({"all_day": true}), Mend::Type),
        (
            r#""title": "t", "reminders_min": "[5, \"9\"]""#,
            json!({"reminders_min": [5, 9]}),
            Mend::Type,
        ),
        (r#""title": "t", "reminders_min": "5""#, json!({"reminders_min": [5]}), Mend::Type),
        (
            r#""title": "t", "attendees": {"email": "a"}"#,
            json!({"attendees": [{"email": "a"}]}),
            Mend::Type,
        ),
        (
            r#""title": "t", "location": "{\"name\": \"n\", \"room\": 4, \"floor\": null}""#,
            json!({"location": {"name": "n", "room": "4"}}),
            Mend::NullDropped,
        ),
        (r#""title": "t", "priority": " HIGH""#, json!({"priority": "high"}), Mend::EnumCase),
        (r#""Title": "t", "allDay": false"#, json!({"all_day": false}), Mend::FieldName),
    ];
    for (fields, changes, mend) in cases {
        let mut expected = json!({"start": "s", "title": "t"});
        expected.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let reply = tagged("create_event", &format!(r#"{{"start": "s", {fields}}}"#));
        let reply = check(&reply, &[json!({"create_event": expected})]);
        assert!(reply.calls[0].mends.contains(&mend), "{fields}: {:?}", reply.calls[0].mends);
    }
}

#[test]
fn references_and_nullable_types_guide_too() {
    check(
        &tagged(
            "label",
            r#"{"name": "n", "note": null, "ratio": "0.5", "size": {"width": "3"}, "Note": 1}"#,
        ),
        &[
            json!({"label": {"name": "n", "note": null, "ratio": 0.5, "size": {"width": 3}, "Note": 1}}),
        ],
    );
}

#[test]
fn an_echo_of_the_schema_is_unwrapped() {
    let echo = r#"{"type": "object", "properties": {"path": "a"}, "required": ["path"]}"#;
    let expected = [json!({"read_file": {"path": "a"}})];
    assert_eq!(check(&tagged("read_file", echo), &expected).calls[0].mends, [Mend::SchemaEcho]);
    check(&format!(r#"{{"name": "read_file", "parameters": {echo}}}"#), &expected);
    check_refused(&tagged(
        "read_file",
        r#"{"type": "object", "properties": {"path": {"type": "string"}}}"#,
    ));
}

#[test]
fn lossy_conversions_are_refused() {
    for fields in [
        r#""duration_min": 1.5"#,
        r#""duration_min": "007""#,
        r#""duration_min": "5 minutes""#,
        r#""duration_min": true"#,
        r#""duration_min": 18446744073709551617"#,
        r#""duration_min": "18446744073709551617""#,
        r#""duration_min": 1e999"#,
        r#""all_day": 1"#,
        r#""all_day": "yes""#,
        r#""priority": "hi""#,
        r#""reminders_min": "[5, 9""#,
        r#""location": "home""#,
        r#""colour": "red""#,
    ] {
        check_refused(&tagged(
            "create_event",
            &format!(r#"{{"title": "t", "start": "s", {fields}}}"#),
        ));
    }
    check_refused(&tagged("web_search", r#"{"query": "q", "sites": "'a', 'b']"}"#));
    check_refused(&tagged("shell", r#"{"command": null}"#));
    check_refused(&tagged("shell", r#"{"command": ["rm", "a"]}"#));
}

#[test]
fn names_forgive_case_separators_and_namespaces() {
    for name in
        ["readFile", "READ-FILE", "read file", "default_api:read_file", "mcp__fs__read_file"]
    {
        let reply =
            check(&tagged(name, r#"{"path": "a"}"#), &[json!({"read_file": {"path": "a"}})]);
        assert_eq!(reply.calls[0].mends, [Mend::ToolName]);
    }
    for name in ["read", "read_files", "unread_file", "read_file.backup", ""] {
        check_refused(&tagged(name, r#"{"path": "a"}"#));
    }
}

#[test]
fn a_name_that_fits_two_tools_is_refused() {
    let tools = Toolset::new([tool("get_url", json!({})), tool("getUrl", json!({}))]);
    for (name, runs) in [("getUrl", true), ("api.get_url", true), ("GET_URL", false)] {
        let mut parser = ReplyParser::new(&tools);
        parser.push(&tagged(name, "{}"));
        assert_eq!(parser.finish(Ending::Complete).1.calls[0].is_runnable(), runs, "{name}");
    }
}
