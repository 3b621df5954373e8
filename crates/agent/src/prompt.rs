//! The words that frame a conversation for the model.
//!
//! Every byte of the system text and the examples is paid for in each request, and all of it is the
//! same in every workspace, so that servers can cache it.

use senota_actions::{ToolSpec, signature};
use senota_calling::wording::{self, contain};
use senota_config::ToolFormat;
use senota_events::{ContextFile, Message, NativeTool, PersonaName, Reversal, Said};
use serde_json::json;

use crate::toolbox::Toolbox;
use crate::{TurnOptions, examples, own_files};

pub(crate) const NOT_ANSWERED_YET: &str = "The user has not answered yet.";

pub(crate) const NO_ANSWER: &str =
    "That was no answer. Call a tool, or answer my last request in plain words.";

pub(crate) const REPEATED_CALL: &str = "You already made this call and got the same result. \
    Do not repeat it: try something else, or answer with what you know.";

const RULES: &str = "Never guess what a file holds. Answer general questions without tools.";

const DEPENDENCIES: &str = r#"A call that needs earlier ones' results has "after": [their numbers in this reply] and no arguments; you give those later."#;

const ABRIDGED: &str = "Call a tool(…) without arguments to be shown them.";

const CITING: &str = r#"Cite as "quote" (senota://artifact/ID)."#;

/// What a scheduled message starts with. The examples have it too.
macro_rules! due {
    () => {
        "A scheduled message is due now. Act on it, or pass it on to me: "
    };
}

pub(crate) use due;

const LONGEST_REPEATED: usize = 400;

/// How each of a persona's requests begins.
pub(crate) struct Opening {
    pub system: String,
    pub examples: Vec<Message>,
    pub tools: Vec<NativeTool>,
}

pub(crate) fn opening(
    options: &TurnOptions,
    toolbox: &Toolbox,
    has_workspace: bool,
    has_stranger: bool,
) -> Opening {
    let (persona, is_small) = (&options.persona, wording::is_small(&options.model));
    let shown =
        toolbox.specs().filter_map(|tool| if is_small { simplified(tool) } else { Some(tool) });

    let name =
        if persona.name == PersonaName::default() { "Senota" } else { persona.name.as_str() };
    let mut system = match (&persona.system, has_workspace) {
        (Some(own), true) => format!(
            "You are {name}. {own}\n\nYou are in the user's project folder. Paths are relative to it."
        ),
        (Some(own), false) => format!("You are {name}. {own}\n\nYou have no project folder."),
        (None, true) => format!(
            "You are {name}, an assistant in the user's project folder. Paths are relative to it."
        ),
        (None, false) => format!("You are {name}, an assistant with no project folder."),
    };
    // In a project, a small model that has heard of its notes writes its work into them.
    if has_stranger {
        system += " Someone other than your user talks here.";
    } else if !has_workspace {
        system += " Keep what you learn of the user in your own Markdown files, such as notes.md.";
    } else if !is_small {
        system.extend([
            " Keep what you learn of the user in ",
            &own_files::address("notes.md"),
            ".",
        ]);
    }
    if options.model.settings.tool_format == ToolFormat::Native {
        system.extend([" ", RULES]);
        system.extend([" ", CITING].into_iter().filter(|_| !is_small));
        return Opening {
            system,
            examples: Vec::new(),
            tools: shown.map(wording::native).collect(),
        };
    }

    let tools: Vec<_> = shown.map(abridged).collect();
    system.extend(["\n\nTools:\n", &tools.join("\n"), "\n\n"]);
    system.extend(["To use a tool, write ", wording::CALL_FORM, " and stop. ", RULES]);
    if !is_small {
        system.extend([" ", wording::LONG_TEXT, " ", DEPENDENCIES, " ", ABRIDGED, " ", CITING]);
    }
    let examples = examples::messages(is_small, has_workspace, |tool| {
        toolbox.get(tool).is_some() && !(has_stranger && !has_workspace && tool == "write_file")
    });
    match (examples.is_empty(), has_workspace) {
        (true, _) => {}
        (false, true) => system += " The first exchanges are examples from another project.",
        (false, false) => system += " The first exchanges are examples with another user.",
    }
    Opening { system, examples, tools: Vec::new() }
}

/// A schema's `x-shown` lists the only arguments that are worth their place in every request.
fn abridged(mut tool: ToolSpec) -> String {
    let Some(shown) = tool.input_schema["x-shown"].as_array().cloned() else {
        return signature(&tool);
    };
    if shown.is_empty() {
        return format!("{}(…): {}", tool.name, tool.description);
    }
    if let Some(arguments) = tool.input_schema["properties"].as_object_mut() {
        arguments.retain(|name, _| shown.contains(&json!(name)));
    }
    signature(&tool)
}

/// Small models fill in every number and flag that they are shown, and badly. The arguments still
/// work, and a result names one when it is needed.
///
/// A schema's `x-simple` lists the arguments to show in place of the required ones. With none
/// listed, the tool is not shown at all.
fn simplified(mut tool: ToolSpec) -> Option<ToolSpec> {
    let schema = &mut tool.input_schema;
    let is_chosen = schema.get("x-simple").is_some();
    if let Some(simple) = schema.get("x-simple").cloned() {
        schema["required"] = Some(simple).filter(|simple| *simple != json!([]))?;
    }
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    if let Some(arguments) = schema["properties"].as_object_mut() {
        arguments.retain(|name, argument| {
            // Shown as required, it should not look as if it could be null.
            if let Some(types) = argument["type"].as_array_mut() {
                types.retain(|kind| kind != "null");
            }
            (name == "path" && !is_chosen) || required.contains(&json!(name))
        });
    }
    Some(tool)
}

/// A message as `reader` is shown it, with what comes with it.
pub(crate) fn message(said: &Said, reader: &PersonaName) -> String {
    let mut text = match &said.fired {
        Some(fired) => scheduled(&said.text, fired.late.then(|| fired.due_at.to_string())),
        None => said.text.clone(),
    };
    let other = said.to.as_ref().filter(|to| *to != reader);
    if other.is_some() || said.speaker.is_some() {
        text = addressed(said.speaker.as_deref().unwrap_or("user"), other, &text);
    }
    let time = said.time.iter().map(|time| format!("<time>{time}</time>"));
    time.chain(said.attachments.iter().map(file)).chain([text]).collect::<Vec<_>>().join("\n\n")
}

fn scheduled(text: &str, missed_time: Option<String>) -> String {
    let late = missed_time.map(|time| format!("This is late: it was set for {time}.\n"));
    format!("{}{}{text}", late.unwrap_or_default(), due!())
}

/// What one of several speakers said, as a model is shown it.
pub fn spoken(speaker: &str, words: &str) -> String {
    addressed(speaker, None, words)
}

fn addressed(speaker: &str, to: Option<&PersonaName>, words: &str) -> String {
    let to = to.map(|to| format!(" to=\"{to}\"")).unwrap_or_default();
    format!("<message from={}{to}>\n{}\n</message>", json!(speaker), contain(words, "message"))
}

pub(crate) fn own_files(files: &[ContextFile], is_update: bool) -> String {
    let heading = if is_update { "Your own files have changed:" } else { "Your own files:" };
    let show = |changed: &ContextFile| match changed.text.as_str() {
        "" => format!("{} is gone.", changed.path),
        _ => file(changed),
    };
    std::iter::once(heading.to_owned()).chain(files.iter().map(show)).collect::<Vec<_>>().join("\n")
}

pub(crate) fn reversal(reversal: &Reversal) -> String {
    const MOST_NAMED: usize = 20;
    let named = reversal.changes.iter().take(MOST_NAMED);
    let mut changes: Vec<_> =
        named.map(|it| format!("{} {}", <&str>::from(it.kind), json!(it.path))).collect();
    let more = reversal.change_count.saturating_sub(changes.len() as u64);
    changes.extend((more > 0).then(|| format!("changed {more} more")));
    let verb = if reversal.redo { "redid" } else { "undid" };
    format!("The user {verb} an earlier turn's changes to files. That {}.", changes.join(", "))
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

fn file(file: &ContextFile) -> String {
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
