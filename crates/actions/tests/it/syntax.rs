//! Broken JSON that has one reading, and broken JSON that has more.

use senota_actions::Mend;
use serde_json::json;

use crate::support::{check, check_refused, tagged};

#[test]
fn strings_are_mended() {
    let cases = [
        (r#""echo "hi"""#, r#"echo "hi""#, Mend::InnerQuotes),
        (r#"""hi" she said""#, r#""hi" she said"#, Mend::InnerQuotes),
        (r#""{"a": "b", "cwd": "c"}""#, r#"{"a": "b", "cwd": "c"}"#, Mend::InnerQuotes),
        (r#""{"a": {"b": ["c", ""]}}""#, r#"{"a": {"b": ["c", ""]}}"#, Mend::InnerQuotes),
        (r#""x = ", ".join(y)""#, r#"x = ", ".join(y)"#, Mend::InnerQuotes),
        (r#""print(f"{x}", "}}")""#, r#"print(f"{x}", "}}")"#, Mend::InnerQuotes),
        (r##""color = "#fff"""##, r##"color = "#fff""##, Mend::InnerQuotes),
        (r#""<a href="//x">y</a>""#, r#"<a href="//x">y</a>"#, Mend::InnerQuotes),
        (r#""a 5" nail""#, r#"a 5" nail"#, Mend::InnerQuotes),
        (r#""他说"你好"。""#, r#"他说"你好"。"#, Mend::InnerQuotes),
        ("\"def f():\n  \"\"\"Doc.\"\"\"\n\"", "def f():\n  \"\"\"Doc.\"\"\"\n", Mend::InnerQuotes),
        ("'it's the dogs' bowl'", "it's the dogs' bowl", Mend::InnerQuotes),
        ("'echo 'a b''", "echo 'a b'", Mend::InnerQuotes),
        ("“他说“好”。”", "他说“好”。", Mend::InnerQuotes),
        ("‘ls’", "ls", Mend::Punctuation),
        ("\"a\tb\r\nc\\nd\"", "a\tb\r\nc\nd", Mend::RawControl),
        (r#""grep \d+\.\n""#, r"grep \d+\.\n", Mend::Backslashes),
        (r#""C:\users\tom""#, r"C:\users\tom", Mend::Backslashes),
        (r#""dir C:\Work\""#, r"dir C:\Work\", Mend::Backslashes),
        (r#"'it\'s "x"\n'"#, "it's \"x\"\n", Mend::Literal),
        (r#""""a "b" c""""#, r#"a "b" c"#, Mend::Literal),
        ("./run.sh", "./run.sh", Mend::Literal),
        (r#"\"ls\""#, "ls", Mend::StrayEscape),
    ];
    for (written, command, mend) in cases {
        let expected = [json!({"shell": {"command": command, "timeout_s": 1}})];
        check(&tagged("shell", &format!(r#"{{"timeout_s": 1, "command": {written}}}"#)), &expected);
        let reply = tagged("shell", &format!(r#"{{"command": {written}, "timeout_s": 1}}"#));
        assert!(check(&reply, &expected).calls[0].mends.contains(&mend), "{written}");
    }
}

#[test]
fn structure_is_mended() {
    let cases = [
        (r#"{"query": "q", "sites": ["a", "b",],}"#, Mend::Comma),
        (r#"{"query": "q" "sites": ["a" "b"]}"#, Mend::Comma),
        (r#"{"query": "q", "sites": ["a", "b"}"#, Mend::Brackets),
        (r#"{"query": "q", "sites": ["a", "b"]}}]"#, Mend::Brackets),
        (r#"{/* "x" */ "query": "q" /* y */, "sites": ["a", "b"]}"#, Mend::Comment),
        ("{\"query\": \"q\", // it's \"q\"\n\"sites\": [\"a\", # }\n\"b\"]}", Mend::Comment),
        (r#"｛＂query＂：“q”，"sites"：［"a"、"b"］｝"#, Mend::Punctuation),
        ("{query: 'q', sites: ('a', 'b'), limit: undefined}", Mend::Literal),
        (r#"{\n\t"query": "q",\r\n"sites": ["a", "b"]}"#, Mend::StrayEscape),
        (r#"{"query": "q", "sites": ["a", "b"], "query": "q"}"#, Mend::DuplicateKey),
        (r#""{'query': 'q', 'sites': ['a', 'b'],}""#, Mend::EncodedArguments),
        (r#""{"query": "q", "sites": ["a", "b"]}""#, Mend::EncodedArguments),
        (r#"{"arguments": {"query": "q", "sites": ["a", "b"]}}"#, Mend::Envelope),
    ];
    for (arguments, mend) in cases {
        let expected = [json!({"web_search": {"query": "q", "sites": ["a", "b"]}})];
        let reply = check(&tagged("web_search", arguments), &expected);
        assert!(reply.calls[0].mends.contains(&mend), "{arguments}: {:?}", reply.calls[0].mends);
    }
}

#[test]
fn valid_json_means_what_it_says() {
    for arguments in [
        r#"{"a": "C:\new\table", "b": "\ud83d\ude00 \u0000 \/"}"#,
        r#"{"a": ["print(", ".join(x))"], "": {"}}": "</tool_call>"}}"#,
        r#"{"a": 18446744073709551615, "b": -9223372036854775808, "c": 1.0, "d": 1e300, "e": -0}"#,
        r#"{"type": "object", "properties": {"a": "true", "b": null}}"#,
        r#"{"arguments": {"a": "[1]"}}"#,
    ] {
        let strict: serde_json::Value = serde_json::from_str(arguments).unwrap();
        let reply = check(&tagged("echo", arguments), &[json!({"echo": strict})]);
        assert_eq!(reply.calls[0].mends, []);
    }
}

#[test]
fn doubtful_json_is_refused() {
    for arguments in [
        r#"{"command": "ls", "-la"}"#,
        r#"{"command": "ls" "/tmp"}"#,
        r#"{"command": "rm " + "a"}"#,
        r#"{"command": "ls" (or dir), "cwd": "a"}"#,
        r#"{"command": "echo "hello}"#,
        r#"{"command": "echo "hello"}"#,
        r#"{"command": "ls, "cwd": "a"}"#,
        r#"{"command": "echo "a", "cwd": "b""}"#,
        r#"{"command": "ls}"#,
        r#"{"command": `ls ${dir}`}"#,
        r#"{"command": }"#,
        r#"{"command": ...}"#,
        r#"{"command": rm -rf a}"#,
        r#"{"command": "\ud83d"}"#,
        r#"{"command": "a", "Command": "b"}"#,
        r#"{"command": "a"}, "command": "b""#,
        r#"{"command": "a"}, "dry_run": true"#,
        r#"{"command": "a"}}, "cwd": "b""#,
        r#"{"command": "a"}}, cwd: b"#,
        r#"{"command": "a"}, "name": "clock""#,
        r#"{"command": "a"}, "arguments": {"command": "b"}"#,
        r#""ls""#,
    ] {
        check_refused(&tagged("shell", arguments));
    }
}
