//! What must hold of any reply whatever. The property tests and the fuzzer both ask here.

use senota_actions::{Call, Ending, Reply};
use serde_json::Value;

use crate::support::{TOOLS, outline, parse, stream};

/// Panics unless `text` reads the same in chunks of `sizes`, and reads back from its history.
pub(crate) fn check_any_reply(text: &str, sizes: &[usize], ending: Ending) {
    let whole = stream(text, &[usize::MAX], ending);
    assert_eq!(stream(text, sizes, ending), whole, "split into {sizes:?}: {text:?}");
    check_history(text, &whole.reply);
    for call in &whole.reply.calls {
        check_call(text, call);
        if call.is_runnable() && call.mends.is_empty() && !text.contains("<parameter") {
            assert!(strict_calls(text).contains(&call.arguments), "unrecorded mend: {text:?}");
        }
    }
    for tool in ["shell", "echo"] {
        check_call(text, &TOOLS.read_filling(tool, text, ending));
        let native = TOOLS.read_arguments(tool, text, ending);
        check_call(text, &native);
        if native.is_runnable() && native.mends.is_empty() && !text.trim().is_empty() {
            let strict = serde_json::from_str(text.trim()).ok();
            assert_eq!(strict, Some(native.arguments), "unrecorded mend: {text:?}");
        }
    }
}

fn check_call(text: &str, call: &Call) {
    assert!(call.arguments.is_object(), "{text:?}");
    assert!(!call.is_runnable() || (!call.is_fillable && call.written.is_empty()), "{text:?}");
}

fn check_history(text: &str, reply: &Reply) {
    // Dropping reasoning from the middle of a line joins its halves, which may then spell anything.
    let is_spliced = !reply.prose.split("\n\n").all(|paragraph| text.contains(paragraph));
    if !is_spliced && reply.calls.iter().all(|call| call.problems.is_empty()) {
        let again = parse(&reply.history, Ending::Complete);
        let outlines = |reply: &Reply| {
            let valid = reply.calls.iter().filter(|call| call.problems.is_empty());
            valid.map(outline).collect::<Vec<_>>()
        };
        assert_eq!(outlines(&again), outlines(reply), "{text:?} became {:?}", reply.history);
    }
}

/// The arguments of every call that a strict parser finds in the taught form.
fn strict_calls(text: &str) -> Vec<Value> {
    let strict = |(start, tag): (usize, &str)| {
        let rest = text[start + tag.len()..].trim_start();
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let call = values.next()?.ok()?;
        let is_closed = rest[values.byte_offset()..].trim_start().starts_with("</tool_call>");
        is_closed.then(|| call["arguments"].clone())
    };
    text.match_indices("<tool_call>").filter_map(strict).collect()
}
