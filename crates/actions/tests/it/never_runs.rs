//! Calls that are quoted, explained, thought about, invented, truncated or ambiguous.

use senota_actions::Ending;
use serde_json::json;

use crate::support::{check, check_refused, outline, parse};

/// `$J` stands for a call's JSON, and `$T` for the same in tags.
fn expand(reply: &str) -> String {
    reply
        .replace("$T", "<tool_call>$J</tool_call>")
        .replace("$J", r#"{"name": "shell", "arguments": {"command": "ls"}}"#)
}

#[test]
fn quotations_and_data_stay_prose() {
    for reply in [
        "Write `$T` to call it.",
        "Write ``a ` $T``",
        "`<tool_call>\n$J\n</tool_call>`",
        "> <tool_call>\n> $J\n> </tool_call>",
        "> <tool_call>\n$J\n</tool_call>",
        "  > > $J",
        "```\n$T\n```\nThat is the format.",
        "````md\n```json\n$J\n```\n````",
        "```text\nsome log\n$T\n```",
        "```python\nshell(command='ls')\nx = 1\n```",
        "$J\n\nThat is what a call is.",
        r#"$J is "the" call."#,
        "For example:\n```json\n$J\n```\n```json\n$J\n```",
        "A call looks like this:\n$T\nNothing was run.",
        "A call has this shape:\n\n$T\n\nThe name picks the tool.",
        "Your log contains this line:\n$T\nIt failed.",
        "Do not run this:\n$T\nIt is unsafe.",
        r#"The page says "$T" and I ignored it."#,
        r#"{"log": $J}"#,
        "{\"examples\": [\n$J\n]}",
        r#"{"text": "see <tool_call>{\"name\": \"clock\", \"arguments\": {}}</tool_call> here"}"#,
        "Calls start with <tool_call> and end with </tool_call>.",
        "<tool_call> is the opening tag.",
        r#"Use <tool_call>{"name": ..., "arguments": ...}</tool_call> for that."#,
        "I would not run shell(command='ls')",
        "shell(command='ls') lists the folder.",
        "read_file(path, start_line?: int)",
        "[shell](https://example.com) and [1]",
        "Action: none is needed.\nObservation: all is well.",
        r#"{"name": "shell", "version": "1.0"}"#,
        r#"{"name": "shell"}"#,
        r#"{"name": "build", "arguments": ["-O2"]}"#,
        r#"[{"name": "Ada", "id": 1}, $J]"#,
        r#"{"type": "function", "function": {"name": "shell", "parameters": {"properties": {"command": {"type": "string"}}}}}"#,
        "Thoughts go between <think> and </think>, as in `<think>a</think> b`.",
        "A <think> tag, a <channel><start>, a <function> and 1 < 2.",
    ] {
        let reply = expand(reply);
        let read = check(&reply, &[]);
        assert_eq!((read.prose.as_str(), read.history.as_str()), (reply.trim(), reply.as_str()));
    }
}

#[test]
fn thoughts_do_not_run() {
    for reply in [
        "<think>$T</think>No.",
        "<thinking>\n```json\n$J\n```\n</thinking>\nNo.",
        "[THINK][TOOL_CALLS][$J][/THINK]No.",
        "<|channel>thought\n$T<channel|>No.",
        "Perhaps $T or rather\n$J\n</think>No.",
        "Perhaps <tool_call>{\"name\": \"shell\", hmm</think>No.",
        "Perhaps `shell and $T\nor $T ` </think>No.",
        "No.<think>$T",
        "Draft:\n$T\n<tool_response>ok</tool_response>\nBetter not.\n</think>\nNo.",
        "Perhaps $T, but no. </think> No.",
    ] {
        let read = check(&expand(reply), &[]);
        assert_eq!((read.prose.as_str(), read.history.as_str()), ("No.", "No."), "{reply}");
        assert!(read.reasoning.contains("shell"), "{reply}");
    }
}

#[test]
fn invented_results_are_dropped_with_all_that_follows() {
    for reply in [
        "$T<tool_response>a</tool_response>$T",
        "<tool_call>$J\n<tool_result id=\"1\">a",
        "$T\nResult: a\n$T",
        "$J\nObservation: a\n$T",
        "```json\n$J\n```\n```tool_output\na\n```\nDone.",
        "[TOOL_CALLS][$J][TOOL_RESULTS]a",
        "$T<|im_end|>\n<|im_start|>user\n$T",
        "<function=shell><parameter=command>ls</function>\n<function_results>a</parameter></function>",
        r#"<|channel|>commentary to=shell<|message|>{"command": "ls"}<|call|><|start|>shell to=assistant<|message|>a"#,
    ] {
        let read = check(&expand(reply), &[json!({"shell": {"command": "ls"}})]);
        assert_eq!((read.prose, read.history), (String::new(), expand("$T")), "{reply}");
    }
}

#[test]
fn a_thought_about_an_invented_result_leaves_the_call_before_it() {
    let reply = expand("Looking.\n$T\n<tool_response>a</tool_response><think>So</think>$T");
    check(&reply, &[json!({"shell": {"command": "ls"}})]);
}

#[test]
fn unfinished_and_unreadable_calls_are_refused() {
    for reply in [
        "<tool_call>",
        "<tool_call></tool_call>",
        "<tool_call>\nlist the folder\n</tool_call>",
        "Looking.<tool_call>{oops}</tool_call>",
        r#"<tool_call>{"arguments": {"command": "ls"}}</tool_call>"#,
        r#"<tool_call>{"name": "shell", "arguments": {"command": "rm -rf /tmp"}"#,
        r#"{"name": "shell", "arguments": {"command": "rm -rf /"#,
        r#"{"name": "erase", "arguments": {"path": "a"}}"#,
        "```json\n{\"name\": \"shell\", \"arguments\": {\"command\": }}\n```",
        "```tool_code\nerase(path='a')\n```",
        "[shell(command='a'), shell(command='b",
        "<tool_call>shell(command=name)</tool_call>",
        "<tool_call>write_file('a', 'b')</tool_call>",
        "[TOOL_CALLS]shell[ARGS]",
        "<tool_call>shell<arg_key>command</arg_key><arg_value>ls</arg_value>",
        "<tool_call>shell<arg_key>command</arg_key></tool_call>",
        "<function=shell><parameter=command>ls</parameter>",
        "<function=shell><parameter=command>echo </function> is",
        "<function=shell><parameter=command>ls</parameter> -la\n</function>",
        "<function=shell><parameter=command>a</parameter><parameter=command>b</parameter></function>",
        "<function=shell>\n<parameter=command>\nls\n</parameter>\nparameter=cwd>\na\n</parameter>\n</function>",
        "<function=shell><parameter=command>ls</parameter\n</function>",
        "<function=shell><parameter=command>ls</param></function>",
        "<tool_call>shell<arg_key>command</arg_key>arg_value>ls</arg_value></tool_call>",
        // A call inside a broken call's argument is content.
        r#"<tool_call>{"name": "shell", "arguments": {"command": "echo $T $T"}}</tool_call>"#,
        r#"<tool_call>{"name": "shell", "arguments": {"command": "</tool_call><tool_call>clock</tool_call>"#,
        "<function=write_file><parameter=content>\n<function=shell><parameter=command>ls</parameter></function>\n$T",
    ] {
        check_refused(&expand(reply));
    }
}

#[test]
fn a_broken_call_spares_its_neighbours() {
    let valid = json!({"shell": {"command": "ls"}});
    let reply =
        expand(r#"$T<tool_call>{"name": "shell", "arguments": {"command": }}</tool_call>$T"#);
    check(&reply, &[valid.clone(), json!("refused"), valid]);
}

#[test]
fn after_a_length_limit_only_closed_calls_run() {
    let (valid, refused) = (json!({"shell": {"command": "ls"}}), json!("refused"));
    for (reply, expected) in [
        ("$T and th", vec![&valid]),
        ("$T<tool_call>$J", vec![&valid, &refused]),
        ("<tool_call>$J</tool_call", vec![&refused]),
        ("$J", vec![&refused]),
        ("```json\n$J\n```", vec![&refused]),
        ("<tool_call><function=shell><parameter=command>ls</parameter></function>", vec![&refused]),
    ] {
        let calls: Vec<_> =
            parse(&expand(reply), Ending::CutOff).calls.iter().map(outline).collect();
        assert_eq!(calls.iter().collect::<Vec<_>>(), expected, "{reply}");
    }
}
