//! The words that every model is told about calls, whoever it works for.

use std::fmt::Write;

use senota_actions::ToolSpec;
use senota_events::{Call, NativeTool};

use crate::Model;

/// How to write a call.
pub const CALL_FORM: &str = r#"<tool_call>{"name": "TOOL", "arguments": {...}}</tool_call>"#;

/// How to write long text. Only a capable model is told.
pub const LONG_TEXT: &str =
    "Long text needs no escaping after the JSON: ...}<parameter=NAME>text</parameter></tool_call>.";

/// Stands for a reply that never came, since turns must alternate and none may be empty.
pub(crate) const NO_REPLY: &str = "(no reply)";

/// Stands between a summary and the user's next message.
pub(crate) const NOTED: &str = "Noted.";

pub(crate) const UNSEEN_IMAGES: &str = "\n\n(Images came with this, which you cannot see.)";

/// A window this small is the one sign we have of a small model.
const SMALL_WINDOW: u32 = 16_384;

/// Whether the model needs more showing and reminding than a capable one should pay for.
pub fn is_small(model: &Model) -> bool {
    model.settings.context_window.is_some_and(|tokens| tokens.get() <= SMALL_WINDOW)
}

/// A tool for a provider's tool API, without the keywords that are for Senota alone.
pub fn native(ToolSpec { name, description, mut input_schema }: ToolSpec) -> NativeTool {
    if let Some(schema) = input_schema.as_object_mut() {
        schema.retain(|keyword, _| !matches!(&**keyword, "x-simple" | "x-shown"));
    }
    NativeTool { name, description, input_schema }
}

/// A call's result as text.
pub fn tool_response(observation: &str) -> String {
    format!("<tool_response>\n{}\n</tool_response>", contain(observation, "tool_response"))
}

/// Leaves about `limit` bytes of a result: its two ends, which say what it is and where the rest is.
pub(crate) fn clip_result(text: &mut String, limit: usize) {
    if text.len() > limit {
        let start = text.floor_char_boundary(limit / 2);
        let end = text.ceil_char_boundary(text.len() - limit / 2);
        text.replace_range(start..end, "\n[Cut for room. Ask for less at a time.]\n");
    }
}

/// Keeps `text` from closing the tag around it and going on in the user's voice.
pub fn contain(text: &str, tag: &str) -> String {
    text.replace(&format!("</{tag}>"), &format!("<\\/{tag}>"))
}

/// The result of a call that is not valid, without the advice that should follow.
pub fn refusal(call: &Call) -> String {
    format!("Error: the call did not run.{}", problems(call))
}

/// Each on a line of its own, with its field's path.
pub(crate) fn problems(call: &Call) -> String {
    call.problems.iter().fold(String::new(), |mut text, problem| {
        let _ = write!(text, "\n- {problem}");
        text
    })
}
