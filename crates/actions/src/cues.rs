//! What the words round a call say about it: that it only illustrates, or that a result is invented.

use crate::cursor::Cursor;

/// Words that introduce a call as an illustration.
const EXAMPLE_CUES: &[&str] = &[
    "for example",
    "for instance",
    "is an example",
    "'s an example",
    "look like this",
    "looks like this",
    "would look like",
    "例如",
    "比如",
    "示例",
];
/// Words that may do so, or may quote someone else.
const WEAK_CUES: &[&str] = &[
    "example:",
    "example of",
    "example call",
    "such as",
    "like this",
    "like so",
    "format is",
    "format:",
    "syntax is",
    "syntax:",
    "would be",
    "would call",
    "would run",
    "would send",
    "would use",
    "would write",
    "says:",
    "reads:",
    "contains:",
    "contains this",
    "holds this",
    "this form",
    "this shape",
    "not run",
    "n't run",
    "never run",
    "not execute",
    "不要运行",
    "不要执行",
    "举例",
    "例子",
    "格式是",
    "格式如下",
];
const OPENING_QUOTES: [char; 3] = ['"', '“', '「'];
const LEAD_IN_BYTES: usize = 160;

const RESULT_LABELS: &[&str] = &[
    "observation",
    "tool result",
    "tool output",
    "tool response",
    "tool call result",
    "function result",
    "function output",
    "function response",
    "工具结果",
    "工具返回",
];
/// Labels that ordinary prose uses too, and that count only straight after a marked call.
const WEAK_RESULT_LABELS: &[&str] =
    &["result", "output", "response", "final answer", "tool", "user", "结果", "返回结果"];

/// Whether prose stops at an opening quotation mark, or in a sentence that announces an example.
pub(crate) fn introduces_example(prose: &str) -> bool {
    prose.ends_with(OPENING_QUOTES) || open_sentence_holds(&lead_in(prose), EXAMPLE_CUES)
}

/// Whether prose leaves enough doubt that even a tagged call counts only at the end of the reply.
pub(crate) fn may_introduce_example(prose: &str) -> bool {
    let lead_in = lead_in(prose);
    let is_indented_code = prose.ends_with("\n\n    ") || prose.ends_with("\n\n\t");
    is_indented_code
        || introduces_example(prose)
        || prose.ends_with(['\'', '‘', '('])
        || ["an example.", "e.g.", "e.g.:"].iter().any(|end| lead_in.ends_with(end))
        || open_sentence_holds(&lead_in, WEAK_CUES)
}

fn open_sentence_holds(lead_in: &str, cues: &[&str]) -> bool {
    let sentence = lead_in.rsplit(['\n', '.', '!', '?', '。']).next().unwrap_or_default();
    cues.iter().any(|cue| sentence.contains(cue))
}

/// Whether prose stops in the middle of a sentence.
pub(crate) fn stops_mid_sentence(prose: &str) -> bool {
    prose.strip_suffix(' ').unwrap_or(prose).ends_with(char::is_alphanumeric)
}

fn lead_in(prose: &str) -> String {
    let start = prose.ceil_char_boundary(prose.len().saturating_sub(LEAD_IN_BYTES));
    prose[start..].trim_end().to_lowercase()
}

/// Whether a line starts with a label such as `Observation:`, `**Tool result:**` or `[TOOL_RESULT]`.
pub(crate) fn starts_with_result_label(mut cursor: Cursor<'_>, follows_marked_call: bool) -> bool {
    cursor.take_at_most(4, |c| matches!(c, '*' | '#' | '[' | ' '));
    let weak = if follows_marked_call { WEAK_RESULT_LABELS } else { &[] };
    RESULT_LABELS.iter().chain(weak).any(|label| {
        let mut probe = cursor;
        let plain = |c: char| if c == '_' { ' ' } else { c.to_ascii_lowercase() };
        label.chars().all(|wanted| probe.eat_if(|c| plain(c) == wanted).is_some()) && {
            probe.take_at_most(4, |c| c.is_ascii_digit() || matches!(c, 's' | '*' | ' '));
            probe.is_at(&[':', '：', ']'])
        }
    })
}
