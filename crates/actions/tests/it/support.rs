//! The tools that the tests call, and the one `check` that cases go through.

use std::sync::LazyLock;

use senota_actions::{Call, Ending, Piece, Reply, ReplyParser, ToolSpec, Toolset};
use serde_json::{Value, json};

pub(crate) static TOOLS: LazyLock<Toolset> = LazyLock::new(|| {
    let listed: Vec<Value> =
        serde_json::from_str(include_str!("../data/tools.json")).expect("tools.json is JSON");
    let listed = listed.iter().map(|it| tool(text(&it["name"]), it["input_schema"].clone()));
    let loose = json!({"type": "object", "required": ["name"], "properties": {
        "name": {"type": "string"},
        "input": {"type": "string"},
        "note": {"type": ["string", "null"]},
        "ratio": {"type": "number"},
        "size": {"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}]},
    }, "$defs": {"Size": {"type": "object", "properties": {"width": {"type": "integer"}}}}});
    let clock = json!({"type": "object", "properties": {}, "additionalProperties": false});
    let page = json!({"type": "object", "properties": {"after": {"type": "string"}}});
    let own = [
        tool("page", page),
        tool("label", loose),
        tool("clock", clock),
        tool("echo", json!({"type": "object"})),
    ];
    Toolset::new(listed.chain(own))
});

pub(crate) fn tool(name: &str, input_schema: Value) -> ToolSpec {
    ToolSpec { name: name.to_owned(), description: String::new(), input_schema }
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

/// A reply, with the prose and reasoning that were streamed on the way.
#[derive(Debug, PartialEq)]
pub(crate) struct Streamed {
    pub(crate) reply: Reply,
    pub(crate) prose: String,
    pub(crate) reasoning: String,
}

/// Pushes `reply` in chunks of about the given sizes, repeated.
pub(crate) fn stream(mut reply: &str, sizes: &[usize], ending: Ending) -> Streamed {
    let mut parser = ReplyParser::new(&TOOLS);
    let mut pieces = Vec::new();
    for &size in sizes.iter().cycle() {
        if reply.is_empty() {
            break;
        }
        let chunk;
        (chunk, reply) = reply.split_at(reply.ceil_char_boundary(size));
        pieces.extend(parser.push(chunk));
    }
    let (last, reply) = parser.finish(ending);
    let mut streamed = Streamed { reply, prose: String::new(), reasoning: String::new() };
    for piece in pieces.into_iter().chain(last) {
        match piece {
            Piece::Prose(text) => streamed.prose.push_str(&text),
            Piece::Reasoning(text) => streamed.reasoning.push_str(&text),
        }
    }
    streamed
}

pub(crate) fn parse(reply: &str, ending: Ending) -> Reply {
    stream(reply, &[usize::MAX], ending).reply
}

pub(crate) fn tagged(name: &str, arguments: &str) -> String {
    format!(r#"<tool_call>{{"name": "{name}", "arguments": {arguments}}}</tool_call>"#)
}

/// A call as the tests expect it: `{name: arguments}` with any `after`, or `"refused"`.
pub(crate) fn outline(call: &Call) -> Value {
    match (call.problems.is_empty(), call.after.is_empty()) {
        (true, true) => json!({&call.name: call.arguments}),
        (true, false) => json!({&call.name: call.arguments, "after": call.after}),
        (false, _) => json!("refused"),
    }
}

/// Checks the calls in a reply, and everything that must hold of any reply.
#[track_caller]
pub(crate) fn check(reply: &str, expected: &[Value]) -> Reply {
    let whole = stream(reply, &[usize::MAX], Ending::Complete);
    let calls: Vec<_> = whole.reply.calls.iter().map(outline).collect();
    assert_eq!(calls, expected, "in {reply}\n{:#?}", whole.reply);
    for size in [1, 7] {
        assert_eq!(stream(reply, &[size], Ending::Complete), whole, "{size} at a time: {reply}");
    }
    if whole.reply.calls.iter().all(|call| call.problems.is_empty()) {
        let again = parse(&whole.reply.history, Ending::Complete).calls;
        assert_eq!(again.iter().map(outline).collect::<Vec<_>>(), expected, "history of {reply}");
        assert!(again.iter().all(|call| call.mends.is_empty()), "history of {reply}: {again:?}");
    }
    whole.reply
}

#[track_caller]
pub(crate) fn check_refused(reply: &str) {
    check(reply, &[json!("refused")]);
}
