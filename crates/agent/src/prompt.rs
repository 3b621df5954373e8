//! The words that frame a conversation for the model.
//!
//! Every byte of the system text and the examples is paid for in each request, and all of it is the
//! same in every workspace, so that servers can cache it.

use senota_actions::{ToolSpec, signature};
use senota_calling::Model;
use senota_events::{Body, ContextFile};
use serde_json::json;

use crate::examples;
use crate::toolbox::Toolbox;

/// Stands for a reply that never came, since turns must alternate and none may be empty.
pub(crate) const NO_REPLY: &str = "(no reply)";

pub(crate) const NO_ANSWER: &str =
    "That was no answer. Call a tool, or answer my last request in plain words.";

pub(crate) const REPEATED_CALL: &str = "You already made this call and got the same result. \
    Do not repeat it: try something else, or answer with what you know.";

const RULES: &str = "To use a tool, write \
    <tool_call>{\"name\": \"TOOL\", \"arguments\": {...}}</tool_call> and stop. \
    Never guess what a file holds. Answer general questions without tools.";

/// A window this small is the one sign we have of a small model.
const SMALL_WINDOW: u32 = 16_384;
const LONGEST_REPEATED: usize = 400;

/// Whether the model needs more showing and reminding than a capable one should pay for.
pub(crate) fn is_small(model: &Model) -> bool {
    model.settings.context_window.is_some_and(|tokens| tokens.get() <= SMALL_WINDOW)
}

/// The system text and the examples for a new session.
pub(crate) fn opening(toolbox: &Toolbox, has_workspace: bool, is_small: bool) -> Body {
    let shown = |tool| if is_small { without_options(tool) } else { tool };
    let tools: Vec<_> = toolbox.specs().map(|tool| signature(&shown(tool))).collect();
    let tools = format!("Tools:\n{}\n\n{RULES}", tools.join("\n"));
    if !has_workspace {
        let system = format!("You are Senota, an assistant with no project folder.\n\n{tools}");
        return Body::PromptSet { system, examples: Vec::new() };
    }
    let system = format!(
        "You are Senota, an assistant in the user's project folder. Paths are relative to it.\n\n\
         {tools} The first exchanges are examples from another project."
    );
    Body::PromptSet { system, examples: examples::messages(is_small) }
}

/// Small models fill in every number and flag that they are shown, and badly. The arguments still
/// work, and a result names one when it is needed.
fn without_options(mut tool: ToolSpec) -> ToolSpec {
    let required = tool.input_schema["required"].as_array().cloned().unwrap_or_default();
    if let Some(arguments) = tool.input_schema["properties"].as_object_mut() {
        arguments.retain(|name, _| name == "path" || required.contains(&json!(name)));
    }
    tool
}

/// Said after each result to a small model, which otherwise loses the request and calls again.
pub(crate) fn reminder(request: &str) -> Option<String> {
    const ASKING: [&str; 9] =
        ["describe", "explain", "find", "give", "list", "show", "summarise", "summarize", "tell"];
    let verb = request.split(' ').next().unwrap_or_default().to_lowercase();
    // Reminded of a question as if of a job, it goes on to change what it has just read.
    let is_question = request.contains(['?', '？']) || ASKING.contains(&verb.as_str());
    let lead = if is_question { "If that is enough, answer" } else { "The request was" };
    (request.len() <= LONGEST_REPEATED).then(|| format!("{lead}: {request}"))
}

/// Whether `prose` is an answer, and not nothing or a made-up tool result.
pub(crate) fn is_answer(prose: &str) -> bool {
    !prose.is_empty() && !prose.starts_with("<tool_response>")
}

pub(crate) fn tool_response(observation: &str) -> String {
    format!("<tool_response>\n{}\n</tool_response>", contain(observation, "tool_response"))
}

pub(crate) fn file(file: &ContextFile) -> String {
    format!(
        "<user_file path={}>\n{}\n</user_file>",
        json!(file.path),
        contain(file.text.trim_end(), "user_file")
    )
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
