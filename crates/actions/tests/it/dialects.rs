//! The many ways of writing one call.

use serde_json::json;

use crate::support::check;

#[test]
fn every_dialect_gives_the_same_call() {
    let replies = [
        // JSON envelopes; `@` stands for the arguments.
        r#"<tool_call>{"name": "read_file", "arguments": @}<tool_call>"#,
        r#"<tool_call>{"name": "read_file", "arguments": @}</tool_ca"#,
        r#"<tool_call>{"name": "read_file", "arguments": @};</tool_call></tool_call>"#,
        r#"<tool_call><tool_call>{"name": "read_file", "arguments": @}</tool_call>"#,
        r#"{"name": "read_file", "arguments": @}</tool_call>"#,
        r#"{"name": "read_file", "arguments": @}}"#,
        "<tool_call>\n```json\n{\"name\": \"read_file\", \"arguments\": @}\n```\n</tool_call>",
        "<tool_call>\n// reading\n{\"name\": \"read_file\", \"arguments\": @} // done\n</tool_call>",
        r#"<TOOLCALL>[{"name": "read_file", "arguments": @}]</TOOLCALL>"#,
        r#"<function_call>{"function": "read_file", "params": @}</function_call><|im_end|>"#,
        r#"<tool_call>{"read_file": @}</tool_call>"#,
        r#"<tool_call name="read_file">@</tool_call>"#,
        r#"{"type": "tool_use", "id": "t1", "name": "read_file", "input": @}"#,
        r#"{"type": "function", "function": {"name": "read_file", "arguments": @}}"#,
        r#"{"role": "assistant", "content": null, "function_call": {"name": "read_file", "arguments": @}}"#,
        r#"{"action": "read_file", "action_input": @}"#,
        r#"<tool_call>{"name": "read_file", "path": "7", "max_lines": 2}</tool_call>"#,
        r#"{"tool": "read_file", "path": "7", "max_lines": 2}"#,
        r#"<tool_call>{"name": "read_file", "arguments": {"path": "7"}, "max_lines": 2}}</tool_call>"#,
        r#"{"thought": "Read it.", "action": {"name": "read_file", "args": @}}"#,
        r#"{\n"name": "read_file",\n"arguments": @\n}"#,
        r#"<tool_call>{"name": "read_file", "arguments": @]</tool_call>"#,
        // Bare and fenced, after prose
        r#"I will read it. {"name": "read_file", "arguments": @}"#,
        "It looks like the answer is in a file:\n{\"name\": \"read_file\", \"arguments\": @}\n",
        "Sure: ```json\n{\"name\": \"read_file\", \"arguments\": @}\n```",
        "```\n{\"name\": \"read_file\", \"arguments\": @}",
        "```json\n{\"name\": \"read_file\", \"arguments\": @\n```",
        "~~~xml\n<tool_call>{\"name\": \"read_file\", \"arguments\": @}</tool_call>\n~~~\n",
        "```sh\nls\n```\nThat is `ls`. Now:\n<tool_call>{\"name\": \"read_file\", \"arguments\": @}</tool_call>",
        "A stray ` tick.\n<tool_call>{\"name\": \"read_file\", \"arguments\": @}</tool_call>",
        "> quoted\n<tool_call>{\"name\": \"read_file\", \"arguments\": @}</tool_call>",
        // A name, then JSON
        "<tool_call>read_file\n@\n</tool_call>",
        "<function=read_file>@",
        "[TOOL_CALLS]read_file@",
        "[TOOL_CALLS]read_file[CALL_ID]a1b2[ARGS]@",
        "<|tool_calls_begin|><|tool_call_begin|>function<|tool_sep|>read_file\n```json\n@\n```\n<|tool_call_end|>",
        "<|tool_calls_section_begin|>\n<|tool_call_begin|> functions.read_file:12 <|tool_call_argument_begin|> @ <|tool_call_end|>\n<|tool_calls_section_end|>",
        "<|start|>assistant to=functions.read_file<|channel|>commentary json<|message|>@<|call|>",
        "Action: read_file\nAction Input:\n```json\n@\n```",
        r#"<|tool_call>call:read_file{path:<|"|>7<|"|>,max_lines:2}<tool_call|><|tool_response>"#,
        "<start_function_call>call:read_file{path:<escape>7<escape>,max_lines:2}<end_function_call>",
        // A name, then tags
        "<function=read_file><parameter=path>7</parameter><parameter=max_lines>2</parameter></function>",
        "<tool_call>\n<function=read_file>\n<parameter=path>\n7\n<parameter=max_lines>\n2\n</tool_call>",
        "<tool_call>\n<function=read_file\n<parameter=path>\r\n7\r\n</parameter>\n<parameter=max_lines>\n2\n</parameter>\n</parameter>\n</function>",
        "<seed:tool_call><function name='read_file'><parameter name=path>\n7\n</parameter><parameter name=\"max_lines\">2</parameter></function></seed:tool_call>",
        r#"<|DSML|tool_calls><|DSML|invoke name="read_file"><|DSML|parameter name="path" string="true">7</|DSML|parameter><|DSML|parameter name="max_lines" string="false">2</|DSML|parameter></|DSML|invoke></|DSML|tool_calls>"#,
        "<tool_call>read_file<arg_key>path<arg_value>7<arg_key>max_lines</arg_key><arg_value>2</tool_call>",
        "read_file\n<arg_key>path</arg_key>\n<arg_value>7</arg_value>\n<arg_key>max_lines</arg_key>2</arg_value>\n</tool_call>",
        "<tool_call>read_file\npath</arg_key><arg_value>7</arg_value>max_lines</arg_key><arg_value><arg_value>2</arg_value></tool_call>",
        "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>7\n<arg_key>max_lines</arg_key>\n<arg_value>2\n</tool_call>",
        "<invoke name=\"read_file\">\n<parameter name=\"path\">7\n<parameter name=\"max_lines\">2\n</invoke>",
        // Python
        "<|python_tag|>read_file.call(path='7', max_lines=2)",
        "Reading it.\nread_file(path='7', max_lines=2)",
        r#"functions.read_file("7", max_lines = 2,)"#,
        "<tool_call>read_file(@)</tool_call>",
        r#"<|python_tag|>read_file(path=r"7", max_lines=2)<|eom_id|>"#,
        "```python\nprint(default_api.read_file(\n  path='''7''',\n  max_lines=2,\n))\n```",
    ];
    for reply in replies {
        let reply = reply.replace('@', r#"{"path": "7", "max_lines": 2}"#);
        let read = check(&reply, &[json!({"read_file": {"path": "7", "max_lines": 2}})]);
        assert!(!read.prose.contains(['<', '{', '[']), "markup left in {:?}", read.prose);
    }
}

#[test]
fn several_calls_keep_their_order() {
    let replies = [
        "<tool_call>$A</tool_call>\nand then\n<tool_call>$B</tool_call>",
        "<tool_call>$A\n<tool_call>$B",
        "<tool_call>$A\n$B</tool_call>",
        "<|python_tag|>$A; $B<|eom_id|>",
        "$A\n$B",
        "```json\n$A\n```\n\n```json\n$B\n```",
        r#"{"tool_calls": [$A, $B]}"#,
        "```tool_code\nshell(command='a')\nshell(command='b')\n```",
        r#"<function_calls><invoke name="shell"><parameter name="command">a</parameter></invoke><invoke name="shell"><parameter name="command">b</parameter></invoke></function_calls>"#,
        "<tool_call><function=shell><parameter=command>a</function></tool_call>\n<tool_call><function=shell><parameter=command>b</function></tool_call>",
    ];
    for reply in replies {
        let reply = reply
            .replace("$A", r#"{"name": "shell", "arguments": {"command": "a"}}"#)
            .replace("$B", r#"{"name": "shell", "arguments": {"command": "b"}}"#);
        check(&reply, &[json!({"shell": {"command": "a"}}), json!({"shell": {"command": "b"}})]);
    }
}

#[test]
fn a_call_may_have_no_arguments() {
    for reply in [
        r#"<tool_call>{"name": "clock"}</tool_call>"#,
        r#"<tool_call>{"name": "clock", "arguments": null}</tool_call>"#,
        r#"<tool_call>{"name": "clock", "arguments": ""}</tool_call>"#,
        r#"<tool_call>{"name": "clock", "arguments": {"type": "object", "properties": {}}}</tool_call>"#,
        "<tool_call>clock</tool_call>",
        "<tool_call>\n<function=clock>\n</function>\n</tool_call>",
        "[clock()]",
    ] {
        check(reply, &[json!({"clock": {}})]);
    }
}

#[test]
fn tagged_values_are_verbatim() {
    for content in [
        "\n  two &amp; \"three\" \\n\n",
        "<div>a</div> <parameter=x> b",
        "End with </parameter> or </function> or </tool_call> and stop.",
        "Close with </tool_call>\nand open with <tool_call>, after </think>.",
        r#"{"name": "shell", "arguments": {"command": "ls"}}"#,
        "",
    ] {
        let reply = format!(
            "<tool_call>\n<function=write_file>\n<parameter=content>\n{content}\n</parameter>\n\
             <parameter=path>\na\n</parameter>\n</function>\n</tool_call>"
        );
        check(&reply, &[json!({"write_file": {"content": content, "path": "a"}})]);
    }
}

#[test]
fn parameters_may_share_names_with_the_envelope() {
    let expected = [json!({"label": {"name": "shell", "input": "x"}})];
    check(r#"<tool_call>{"tool": "label", "name": "shell", "input": "x"}</tool_call>"#, &expected);
    check(r#"{"arguments": {"name": "shell", "input": "x"}, "name": "label"}"#, &expected);
}
