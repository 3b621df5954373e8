//! Calls that wait for earlier ones, and calls that other arguments could mend.

use senota_actions::limits::MAX_DEPTH;
use senota_actions::{Ending, render_dependent_call};
use serde_json::json;

use crate::support::{check, parse, tagged};

const FIRST: &str = r#"<tool_call>{"id": "a", "name": "clock", "arguments": {}}</tool_call>"#;

fn second(fields: &str) -> String {
    format!("{FIRST}<tool_call>{{{fields}}}</tool_call>")
}

#[test]
fn the_taught_spelling_is_no_mend() {
    let dependent = render_dependent_call("write_file", &json!({}), &[0]);
    assert_eq!(dependent, r#"<tool_call>{"name": "write_file", "after": [1]}</tool_call>"#);
    let reply = tagged("clock", "{}") + &dependent;
    let read = check(&reply, &[json!({"clock": {}}), json!({"write_file": {}, "after": [0]})]);
    let call = &read.calls[1];
    assert!(call.is_fillable && !call.is_runnable() && call.mends.is_empty());
    assert_eq!((read.history, call.written.as_str()), (reply, ""));
}

#[test]
fn other_spellings_are_understood() {
    for after in [r#""after": 1"#, r#""depends_on": ["1", 1]"#, r#""dependsOn": "a""#] {
        let reply = second(&format!(r#""name": "shell", {after}, "args": {{"cwd": "x"}}"#));
        check(&reply, &[json!({"clock": {}}), json!({"shell": {"cwd": "x"}, "after": [0]})]);
    }
    check(
        r#"[{"id": "x", "function": {"name": "clock"}}, {"name": "shell", "after": ["x"]}]"#,
        &[json!({"clock": {}}), json!({"shell": {}, "after": [0]})],
    );
    for none in ["[]", "null"] {
        let reply = second(&format!(r#""name": "shell", "after": {none}, "command": "ls""#));
        check(&reply, &[json!({"clock": {}}), json!({"shell": {"command": "ls"}})]);
    }
}

#[test]
fn a_tool_keeps_its_own_parameter_of_that_name() {
    let clock = || json!({"clock": {}});
    check(&second(r#""name": "page", "after": "1""#), &[clock(), json!({"page": {"after": "1"}})]);
    check(
        &second(r#""name": "page", "after": [1]"#),
        &[clock(), json!({"page": {}, "after": [0]})],
    );
}

#[test]
fn only_earlier_calls_can_be_waited_for() {
    for after in ["[0]", "[2]", "[1, 3]", "\"b\"", "true", "[[1]]", "[1], \"after\": []"] {
        let reply = second(&format!(r#""name": "clock", "id": "b", "after": {after}"#));
        let call = &check(&reply, &[json!({"clock": {}}), json!("refused")]).calls[1];
        assert_eq!((call.problems[0].path.as_str(), call.is_fillable), ("after", false));
    }
}

#[test]
fn a_broken_call_still_waits() {
    let reply = second(r#""name": "shell", "after": [1], "arguments": {"command": <result>}"#);
    let call = &check(&reply, &[json!({"clock": {}}), json!("refused")]).calls[1];
    assert_eq!((call.after.as_slice(), call.is_fillable), (&[0][..], true));
}

#[test]
fn a_call_is_fillable_if_only_its_arguments_are_wrong() {
    let deep = tagged("echo", &format!(r#"{{"a": {}"#, "[".repeat(MAX_DEPTH)));
    let unfinished = r#"<tool_call>{"name": "shell", "arguments": {"command": "l"#.to_owned();
    for (reply, ending, is_fillable) in [
        (tagged("shell", "{}"), Ending::CutOff, true),
        (tagged("shell", r#"{"command": }"#), Ending::CutOff, true),
        (unfinished.clone(), Ending::Complete, true),
        (unfinished, Ending::CutOff, false),
        (tagged("erase", "{}"), Ending::Complete, false),
        (tagged("shell", r#"{}, "name": "clock""#), Ending::Complete, false),
        (deep, Ending::Complete, false),
    ] {
        let call = &parse(&format!("So. {reply}"), ending).calls[0];
        assert_eq!((call.is_fillable, &call.written), (is_fillable, &reply));
    }
    assert!(!parse(FIRST, Ending::Complete).calls[0].is_fillable);
}
