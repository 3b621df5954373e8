//! Arguments alone: from a native tool API, or in answer to a request for them.

use senota_actions::{Ending, Mend};
use serde_json::json;

use crate::corpus;
use crate::support::{TOOLS, outline};

/// `@` stands for the arguments.
fn expand(text: &str) -> String {
    text.replace('@', r#"{"command": "ls"}"#)
}

#[test]
fn native_arguments_are_mended_like_any_others() {
    for (tool, text, mends) in [
        ("shell", " @\n", &[][..]),
        ("functions.Shell", "@", &[Mend::ToolName]),
        ("shell", "{'command': 'ls',}}", &[Mend::Literal, Mend::Comma, Mend::Brackets]),
        ("shell", r#""{\"command\": \"ls\"}""#, &[Mend::EncodedArguments]),
        ("shell", "@@\n@", &[Mend::DuplicateKey]),
    ] {
        let call = TOOLS.read_arguments(tool, &expand(text), Ending::Complete);
        assert_eq!(outline(&call), json!({"shell": {"command": "ls"}}), "{text}");
        assert_eq!(call.mends, mends);
    }
    assert_eq!(outline(&TOOLS.read_arguments("clock", "", Ending::Complete)), json!({"clock": {}}));
}

#[test]
fn doubtful_native_arguments_are_refused() {
    for text in [
        "",
        "ls",
        r#"{"command": "ls""#,
        r#"{"command": "ls"</tool_call>"#,
        "@ and more",
        r#"@{"command": "pwd"}"#,
        "@{",
    ] {
        let call = TOOLS.read_arguments("shell", &expand(text), Ending::Complete);
        assert!(!call.is_runnable() && call.is_fillable, "{text}");
        assert_eq!(call.written, expand(text));
    }
    for (tool, ending) in [("shell", Ending::CutOff), ("erase", Ending::Complete)] {
        let call = TOOLS.read_arguments(tool, &expand("@"), ending);
        assert!(!call.is_runnable() && !call.is_fillable, "{tool}");
    }
}

#[test]
fn a_filling_is_one_object_or_one_call() {
    for reply in [
        "@",
        "@\n@<|im_end|>",
        "```json\n@\n```",
        "Here are the arguments: @",
        "<think>Or {\"command\": \"pwd\"}?</think>\n@",
        "Or {\"command\": \"pwd\"}? No.</think>\n@",
        r#"{"type": "object", "properties": @}"#,
        r#"{"arguments": @}"#,
        r#"{"name": "shell", "after": [1], "arguments": @}"#,
        "<tool_call>@</tool_call>",
        "<function=shell><parameter=command>ls</parameter></function>",
        "shell(command='ls')",
    ] {
        let call = TOOLS.read_filling("shell", &expand(reply), Ending::Complete);
        assert_eq!(outline(&call), json!({"shell": {"command": "ls"}}), "{reply}");
    }
    for arguments in [json!({"name": "clock"}), json!({"name": "shell", "input": "</think>{}"})] {
        let call = TOOLS.read_filling("label", &arguments.to_string(), Ending::Complete);
        assert_eq!((outline(&call), call.mends), (json!({"label": arguments}), vec![]));
    }
}

#[test]
fn any_other_filling_is_refused() {
    for reply in [
        "",
        "I cannot.",
        "<think>@</think>",
        "<think>@",
        "`@`",
        "> @",
        "For example:\n@",
        "@ would be wrong.",
        "{\"command\": \"pwd\"}\n@",
        "{\"command\": \"pwd\"}\nor\n@",
        "```json\n{\"command\": \"pwd\"}\n```\nor\n```json\n@\n```",
        r#"[{"command": "pwd"}, @]"#,
        r#"{"command": "ls""#,
        r#"{"outer": @"#,
        r#"{"name": "clock", "arguments": @}"#,
        r#"{"name": "erase", "parameters": @}"#,
        r#"{"name": "$", "after": [1]}"#,
    ] {
        for tool in ["shell", "echo"] {
            let reply = expand(reply).replace('$', tool);
            let call = TOOLS.read_filling(tool, &reply, Ending::Complete);
            assert!(!call.problems.is_empty() && call.is_fillable, "{tool}: {reply}");
            assert_eq!(call.name, tool);
        }
    }
    assert!(!TOOLS.read_filling("shell", &expand("@"), Ending::CutOff).is_runnable());
}

#[test]
fn a_refused_reply_is_no_filling_for_any_tool() {
    for (reply, _) in corpus::cases().iter().filter(|case| case.1 == [json!("refused")]) {
        for tool in ["read_file", "write_file", "shell", "get_weather", "echo", "clock"] {
            assert!(!TOOLS.read_filling(tool, reply, Ending::Complete).is_runnable(), "{reply}");
        }
    }
}
