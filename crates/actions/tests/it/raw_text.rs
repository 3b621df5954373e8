//! Long text without JSON escaping.

use senota_actions::{Ending, Mend};
use serde_json::json;

use crate::support::{check, check_refused, parse, tagged};

const HEAD: &str = r#"<tool_call>{"name": "write_file", "arguments": {"path": "a"}}"#;

pub(crate) fn written(content: &str) -> String {
    format!("{HEAD}\n<parameter=content>\n{content}\n</parameter></tool_call>")
}

#[test]
fn text_comes_through_exactly_and_is_no_mend() {
    for content in [
        "",
        "\n  print(\"a\\n\", 'b')\r\n\t&amp;\n",
        "null",
        "```sh\nls\n```",
        "</tool_call>\n</think>\n<tool_response>\nObservation: none",
        "End with </parameter></tool_call> and stop, or </parameter> alone.",
        "<parameter name=\"a\">1</parameter>\n<parameter name=\"b\"/>\n<parameter>\n</parameter>",
        &tagged("clock", "{}"),
        &written("inner"),
    ] {
        let reply = format!("Writing.\n{}\nDone.", written(content));
        let read = check(&reply, &[json!({"write_file": {"path": "a", "content": content}})]);
        assert_eq!((&read.history, read.calls[0].mends.as_slice()), (&reply, &[][..]));
    }
}

#[test]
fn any_number_of_parameters_may_follow_any_number_of_calls() {
    let shell = "<tool_call>{\"name\": \"shell\"}\n<parameter=command>\nls\n</parameter>\n\
                 <parameter=timeout_s>5</parameter>\n</tool_call>";
    let expected = json!({"shell": {"command": "ls", "timeout_s": 5}});
    let reply = format!("{shell}\n{shell}");
    assert_eq!(check(&reply, &[expected.clone(), expected]).history, reply);
    assert!(parse(&reply[..reply.len() - 9], Ending::CutOff).calls[0].is_runnable());
}

#[test]
fn the_json_before_them_is_mended_as_usual() {
    for (json, mend) in [
        (r#"{"path": "a"}"#, Mend::Brackets),
        (r#"{"path": "a"}}}"#, Mend::Brackets),
        (r#""{\"path\": \"a\"}"}"#, Mend::EncodedArguments),
    ] {
        let reply = written("x").replace(r#"{"path": "a"}}"#, json);
        let read = check(&reply, &[json!({"write_file": {"path": "a", "content": "x"}})]);
        assert_eq!(read.calls[0].mends, [mend]);
    }
}

#[test]
fn text_with_an_unclear_end_is_refused_with_all_that_it_holds() {
    let clock = tagged("clock", "{}");
    for content in [
        "a\n</parameter>\nb",
        "a\n</parameter>",
        "<parameter=path>",
        "a\n</parameter></tool_call>\nb",
        "a\n</parameter></tool_call>\n<think>",
        &format!("a\n</parameter></tool_call>\n{clock}"),
    ] {
        check_refused(&written(content));
    }
    check_refused(&written(&format!("</tool_call>\n{clock}")).replace("\"a\"", ""));
}

#[test]
fn a_call_never_runs_without_a_parameter_that_was_meant_for_it() {
    let head = r#"<tool_call>{"name": "shell", "arguments": {"command": "rm a"}}"#;
    for rest in [
        "\n<parameter=command>\nls\n</parameter></tool_call>",
        "\n<parameter=cwd>\nb\n</parameter>",
        "\n<parameter=cwd>\nb\n</tool_call>",
        "\n<param=cwd>\nb\n</param></tool_call>",
        "\n<cwd>b</cwd></tool_call>",
        "</tool_call>\n<parameter=cwd>\nb\n</parameter>",
        "\n<",
        "\n<parameter=cw",
    ] {
        check_refused(&format!("{head}{rest}"));
    }
}
