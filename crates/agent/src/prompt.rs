//! The words that frame a conversation for the model.
//!
//! Every byte of the system text and the examples is paid for in each request, and all of it is the
//! same in every workspace, so that servers can cache it.

use senota_actions::render_call;
use senota_events::{Body, ContextFile, Message, Role};
use serde_json::json;

use crate::toolbox::Toolbox;

/// Stands for a reply that never came, since turns must alternate and none may be empty.
pub(crate) const NO_REPLY: &str = "(no reply)";

pub(crate) const EMPTY_REPLY: &str =
    "Your reply was empty. Call a tool, or answer my last request in words.";

pub(crate) const REPEATED_CALL: &str = "You already made this call and got the same result. \
    Do not repeat it: try something else, or answer with what you know.";

const RULES: &str = "To use a tool, write \
    <tool_call>{\"name\": \"TOOL\", \"arguments\": {...}}</tool_call> and stop: its result comes back in <tool_response>. \
    Never guess what a file holds or a command prints. If a call fails, fix it or say so. \
    When the job is done, or needs no tool, answer briefly.";

/// The system text and the examples for a new session.
pub(crate) fn opening(toolbox: &Toolbox, has_workspace: bool) -> Body {
    let role = if has_workspace {
        "You are Senota, an assistant working in the user's project folder. Paths are relative to it."
    } else {
        "You are Senota, an assistant. This session has no project folder."
    };
    let mut system = format!("{role}\n\nTools:\n{}\n\n{RULES}", toolbox.signatures().join("\n"));
    let examples = if has_workspace { examples() } else { Vec::new() };
    if !examples.is_empty() {
        system.push_str(" The first exchanges are examples from another project.");
    }
    Body::PromptSet { system, examples }
}

/// Small models copy what they have seen done far better than they follow what they are told.
fn examples() -> Vec<Message> {
    let turns = [
        "What is the version in setup.cfg?".to_owned(),
        render_call("read_file", &json!({"path": "setup.cfg"})),
        tool_response("setup.cfg has 2 lines:\nname = demo\nversion = 1.4"),
        "The version is 1.4.".to_owned(),
        "Copy it to old/".to_owned(),
        render_call("shell", &json!({"command": "cp setup.cfg old/"})),
        tool_response("Exit code 0.\nCreated: old/setup.cfg"),
        "I copied setup.cfg to old/setup.cfg.".to_owned(),
    ];
    let roles = [Role::User, Role::Assistant].into_iter().cycle();
    roles.zip(turns).map(|(role, text)| Message::new(role, text)).collect()
}

pub(crate) fn tool_response(observation: &str) -> String {
    format!("<tool_response>\n{}\n</tool_response>", contain(observation, "tool_response"))
}

pub(crate) fn file(file: &ContextFile) -> String {
    format!("<file path={}>\n{}\n</file>", json!(file.path), contain(file.text.trim_end(), "file"))
}

pub(crate) fn project_context(files: &[ContextFile], is_update: bool) -> String {
    let heading = match (files.is_empty(), is_update) {
        (true, _) => "The project's instructions were removed and no longer apply.",
        (false, true) => "The project's instructions have changed. They are now:",
        (false, false) => "Follow the project's instructions:",
    };
    std::iter::once(heading.to_owned()).chain(files.iter().map(file)).collect::<Vec<_>>().join("\n")
}

/// Keeps `text` from closing the tag around it and going on in the user's voice.
fn contain(text: &str, tag: &str) -> String {
    text.replace(&format!("</{tag}>"), &format!("<\\/{tag}>"))
}
