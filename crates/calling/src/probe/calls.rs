//! The same few requests for a call, in text and through the tool API.

use std::time::Duration;

use senota_actions::{ToolSpec, Toolset, render_call, signature};
use senota_config::ToolFormat;
use senota_events::scorecard::CallTrials;
use senota_events::{Error, Message, NativeTool, Result, Role};
use senota_models::NativeCall;
use serde_json::{Value, json};

use super::examiner::{Answer, Examiner, Heard, Question};

const CALL_TOKENS: u32 = 96;
/// However a server spells the tools, they take more than this.
const LEAST_TOOL_TOKENS: u64 = 40;

struct Trial {
    request: &'static str,
    tool: &'static str,
    /// What the arguments hold, as lowercase JSON.
    expected: &'static [&'static str],
}

/// A string, a number, a list, and text that needs escaping.
const TRIALS: [Trial; 4] = [
    Trial { request: "What is the weather in Lisbon?", tool: "get_weather", expected: &["lisbon"] },
    Trial { request: "Set a timer for 25 minutes.", tool: "set_timer", expected: &[":25}"] },
    Trial {
        request: "Save the note Buy milk, with the tags home and urgent.",
        tool: "save_note",
        expected: &["milk", "\"home\"", "\"urgent\""],
    },
    Trial {
        request: "Save this note exactly, quotes included: Ana said \"yes\" today",
        tool: "save_note",
        expected: &[r#"said \"yes\" today"#],
    },
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    Clean,
    Mended,
    Failed,
}

/// The marks of the first trials, and why there are no more.
#[derive(Default)]
pub(super) struct Marks {
    each: Vec<Mark>,
    is_refused: bool,
    tools_dropped: bool,
    error: Option<Error>,
}

impl Marks {
    pub(super) fn summary(self) -> CallTrials {
        let count = |wanted| self.each.iter().filter(|mark| **mark == wanted).count();
        let [clean, mended, failed] = [Mark::Clean, Mark::Mended, Mark::Failed].map(count);
        CallTrials { clean, mended, failed, tools_dropped: self.tools_dropped, error: self.error }
    }
}

/// Compares the trials that both formats had time for. Text wins a tie, since any model takes it.
pub(super) fn better(text: &Marks, native: &Marks) -> Option<ToolFormat> {
    if native.is_refused || native.tools_dropped {
        return Some(ToolFormat::Text);
    }
    let shared = text.each.len().min(native.each.len());
    let failed =
        |marks: &Marks| marks.each[..shared].iter().filter(|m| **m == Mark::Failed).count();
    match (shared, failed(native) < failed(text)) {
        (0, _) | (1, true) => None,
        (_, true) => Some(ToolFormat::Native),
        (_, false) => Some(ToolFormat::Text),
    }
}

/// Runs the first trial, and the others if they can be expected to end by `until`.
pub(super) async fn try_calls(
    examiner: &mut Examiner<'_>,
    format: ToolFormat,
    until: Duration,
) -> Result<Marks> {
    let (toolset, system, native_tools) = (Toolset::new(tools()), system(), native_tools());
    let is_native = format == ToolFormat::Native;
    let mut marks = Marks::default();
    for (done, trial) in TRIALS.iter().enumerate() {
        let began = examiner.elapsed();
        let mut messages = if is_native { Vec::new() } else { example() };
        messages.push(Message::new(Role::User, trial.request));
        let mut question = Question::new(&messages, CALL_TOKENS);
        if is_native {
            question.tools = &native_tools;
        } else {
            question.system = &system;
        }
        let answer = match examiner.ask(question).await? {
            Heard::Answer(answer) => answer,
            Heard::Refusal(error) => {
                return Ok(Marks { is_refused: done == 0, error: Some(error), ..marks });
            }
            Heard::Nothing(error) => return Ok(Marks { error, ..marks }),
        };
        let mark = mark(&answer, trial, &toolset, is_native);
        marks.each.push(mark);

        let with_tools = examiner.bare_prompt_tokens.unwrap_or(0) + LEAST_TOOL_TOKENS;
        marks.tools_dropped = is_native
            && marks.each == [Mark::Failed]
            && answer.completion.calls.is_empty()
            && answer.completion.usage.input_tokens.is_some_and(|read| read < with_tools);
        // The first trial also reads the tools, which the server then has in its cache.
        let next = examiner.elapsed().saturating_sub(began) / if done == 0 { 2 } else { 1 };
        if marks.tools_dropped || examiner.elapsed() + next > until {
            break;
        }
    }
    Ok(marks)
}

fn mark(answer: &Answer, trial: &Trial, toolset: &Toolset, is_native: bool) -> Mark {
    let lifted = &answer.completion.calls;
    let calls = if lifted.is_empty() {
        answer.parse(toolset).calls
    } else {
        let read = |call: &NativeCall| {
            toolset.read_arguments(&call.name, &call.arguments, answer.ending())
        };
        lifted.iter().map(read).collect()
    };
    let [call] = calls.as_slice() else { return Mark::Failed };
    let arguments = call.arguments.to_string().to_lowercase();
    let is_right = call.is_runnable()
        && call.name == trial.tool
        && trial.expected.iter().all(|part| arguments.contains(part));
    match (is_right, call.mends.is_empty() && !(is_native && lifted.is_empty())) {
        (false, _) => Mark::Failed,
        (true, false) => Mark::Mended,
        (true, true) => Mark::Clean,
    }
}

fn tools() -> [ToolSpec; 3] {
    let tool = |name: &str, description: &str, required: &str, properties: Value| ToolSpec {
        name: name.to_owned(),
        description: description.to_owned(),
        input_schema: json!({"type": "object", "properties": properties, "required": [required]}),
    };
    let text = json!({"type": "string"});
    let note = json!({"text": text, "tags": {"type": "array", "items": text}});
    [
        tool("get_weather", "Get the weather in a city.", "city", json!({"city": text})),
        tool("set_timer", "Start a timer.", "minutes", json!({"minutes": {"type": "integer"}})),
        tool("save_note", "Save a note.", "text", note),
    ]
}

fn native_tools() -> [NativeTool; 3] {
    tools().map(|ToolSpec { name, description, input_schema }| NativeTool {
        name,
        description,
        input_schema,
    })
}

fn system() -> String {
    let tools = tools().map(|tool| signature(&tool)).join("\n");
    let form = r#"<tool_call>{"name": "TOOL", "arguments": {...}}</tool_call>"#;
    format!("Tools:\n{tools}\n\nTo use a tool, write {form} and stop.")
}

/// A turn shows a model examples too.
fn example() -> Vec<Message> {
    let call = render_call("get_weather", &json!({"city": "Oslo"}));
    vec![Message::new(Role::User, "Is it cold in Oslo?"), Message::new(Role::Assistant, call)]
}
