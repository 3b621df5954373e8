//! A Chat Completions request, read into an order.

use std::collections::{HashMap, HashSet, VecDeque};
use std::num::NonZeroU32;

use senota_actions::ToolSpec;
use senota_calling::{Choice, Commission};
use senota_events::{Code, Error, Image, Message, Result, Role, ToolOutput, ToolUse};
use senota_service::Order;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::fields::invalid;

const MOST_TOOLS: usize = 1024;
/// Each takes far more room in memory than in the body.
const MOST_VALUES: usize = 250_000;
const MOST_STOPS: usize = 16;
const LONGEST_STOP: usize = 256;

/// Fields that only steer sampling or storage, such as `seed` or `user`, are passed over.
#[derive(Deserialize)]
pub(super) struct Request {
    pub model: Option<String>,
    messages: Vec<Turn>,
    tools: Option<Vec<Tool>>,
    tool_choice: Option<Value>,
    parallel_tool_calls: Option<bool>,
    response_format: Option<Format>,
    stop: Option<Value>,
    temperature: Option<f64>,
    max_tokens: Option<NonZeroU32>,
    max_completion_tokens: Option<NonZeroU32>,
    reasoning_effort: Option<String>,
    stream: Option<bool>,
    stream_options: Option<Value>,
    n: Option<u64>,
    logprobs: Option<bool>,
    functions: Option<Value>,
}

#[derive(Deserialize)]
struct Turn {
    role: Speaker,
    #[serde(default)]
    content: Value,
    tool_calls: Option<Vec<EarlierCall>>,
    tool_call_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Speaker {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Deserialize)]
struct EarlierCall {
    id: String,
    function: Invocation,
}

#[derive(Deserialize)]
struct Invocation {
    name: String,
    #[serde(default)]
    arguments: Value,
}

#[derive(Deserialize)]
struct Tool {
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    description: Option<String>,
    parameters: Option<Value>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Format {
    Text,
    JsonObject,
    JsonSchema { json_schema: Value },
}

impl Request {
    pub(super) fn read(body: &[u8]) -> Result<Self> {
        if count_values(body) > MOST_VALUES {
            let limit = format!("{MOST_VALUES} JSON values");
            return Err(Code::RequestTooLarge.with("what", "The request").with("limit", limit));
        }
        let json = &mut serde_json::Deserializer::from_slice(body);
        serde_path_to_error::deserialize(json).map_err(invalid)
    }

    pub(super) fn streams(&self) -> bool {
        self.stream == Some(true)
    }

    pub(super) fn wants_usage(&self) -> bool {
        self.stream_options.as_ref().is_some_and(|options| options["include_usage"] == true)
    }

    pub(super) fn into_order(self) -> Result<Order> {
        let tools = self.tools.unwrap_or_default();
        for (field, is_wrong, cause) in [
            ("messages", self.messages.is_empty(), "there are none"),
            ("tools", tools.len() > MOST_TOOLS, "there may be 1024"),
            ("n", self.n.is_some_and(|n| n != 1), "there is one choice to a request"),
            ("logprobs", self.logprobs == Some(true), "they are not available"),
            ("functions", self.functions.is_some(), "send them as tools"),
            ("temperature", self.temperature.is_some_and(|it| it < 0.0), "it is below 0"),
        ] {
            if is_wrong {
                return Err(wrong(field, cause));
            }
        }
        let mut tools = tools.into_iter().map(spec).collect();
        let choice = choice(&self.tool_choice.unwrap_or_default(), &mut tools)?;
        let (system, messages) = conversation(self.messages)?;
        let format = match self.response_format {
            None | Some(Format::Text) => None,
            Some(Format::JsonObject) => Some(json!({"type": "object"})),
            Some(Format::JsonSchema { json_schema }) => {
                Some(json_schema.get("schema").cloned().unwrap_or(json!({"type": "object"})))
            }
        };
        if format.as_ref().and_then(|it| it.get("type")).is_some_and(|kind| kind != "object") {
            return Err(wrong("response_format", "the schema must be of an object"));
        }
        let (is_parallel, stops) = (self.parallel_tool_calls != Some(false), stops(self.stop)?);
        Ok(Order {
            model: self.model,
            commission: Commission { system, messages, tools, choice, is_parallel, format, stops },
            temperature: self.temperature,
            max_output_tokens: self.max_completion_tokens.or(self.max_tokens),
            reasoning_effort: self.reasoning_effort,
        })
    }
}

/// About how many values `json` has, without building any.
fn count_values(json: &[u8]) -> usize {
    let (mut is_in_string, mut is_escaped) = (false, false);
    let starts_value = |byte: &&u8| {
        is_in_string ^= **byte == b'"' && !is_escaped;
        is_escaped = **byte == b'\\' && !is_escaped;
        !is_in_string && matches!(byte, b',' | b'[' | b'{')
    };
    json.iter().filter(starts_value).count()
}

fn wrong(field: &str, cause: &str) -> Error {
    Code::ValueInvalid.with("field", field).with("cause", cause)
}

fn spec(Tool { function: Function { name, description, parameters } }: Tool) -> ToolSpec {
    let input_schema = parameters.unwrap_or_else(|| json!({"type": "object", "properties": {}}));
    ToolSpec { name, description: description.unwrap_or_default(), input_schema }
}

/// `allowed_tools` also narrows the tools.
fn choice(given: &Value, tools: &mut Vec<ToolSpec>) -> Result<Choice> {
    let allowed = &given["allowed_tools"];
    if let Some(names) = allowed["tools"].as_array() {
        let names: HashSet<_> = names.iter().map(|it| it["function"]["name"].as_str()).collect();
        tools.retain(|tool| names.contains(&Some(&*tool.name)));
    }
    match (given.as_str().or(allowed["mode"].as_str()), given["function"]["name"].as_str()) {
        (Some("auto"), _) => Ok(Choice::Auto),
        (Some("none"), _) => Ok(Choice::None),
        (Some("required"), _) => Ok(Choice::Required),
        (None, Some(name)) => Ok(Choice::Tool(name.to_owned())),
        _ if given.is_null() => Ok(Choice::Auto),
        _ => Err(wrong("tool_choice", "it must be auto, none, required or a function")),
    }
}

fn stops(given: Option<Value>) -> Result<Vec<String>> {
    let list = match given {
        Some(Value::Array(list)) => list,
        one => Vec::from_iter(one),
    };
    let read =
        |stop: &Value| stop.as_str().filter(|it| it.len() <= LONGEST_STOP).map(str::to_owned);
    let stops: Option<Vec<_>> = list.iter().filter(|stop| *stop != "").map(read).collect();
    let stops = stops.filter(|stops| stops.len() <= MOST_STOPS);
    stops.ok_or_else(|| wrong("stop", "it may be 16 strings of 256 bytes"))
}

/// The leading system messages, and the rest with each call's result in the message after it.
fn conversation(turns: Vec<Turn>) -> Result<(String, Vec<Message>)> {
    let (mut system, mut messages) = (Vec::new(), Vec::new());
    let mut turns = turns.into_iter().enumerate().peekable();
    while let Some((at, turn)) = turns.next() {
        let mut message = content(&turn.content, at)?;
        match turn.role {
            Speaker::System if messages.is_empty() => system.push(message.text),
            Speaker::System | Speaker::User => messages.push(message),
            Speaker::Tool => return Err(wrong(&format!("messages[{at}]"), "it follows no call")),
            Speaker::Assistant => {
                message.role = Role::Assistant;
                message.calls = turn.tool_calls.into_iter().flatten().map(tool_use).collect();
                let answers =
                    std::iter::from_fn(|| turns.next_if(|(_, it)| it.role == Speaker::Tool));
                let results = results(&message.calls, answers, at)?;
                messages.extend([message, results]);
            }
        }
    }
    Ok((system.join("\n\n"), messages))
}

fn tool_use(EarlierCall { id, function: Invocation { name, arguments } }: EarlierCall) -> ToolUse {
    let read = match &arguments {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
        other => other.clone(),
    };
    // Another provider may have let a broken call through, and its result will speak of that.
    let arguments = if read.is_object() { read } else { json!({"invalid_json": arguments}) };
    ToolUse { id, name, arguments }
}

fn results(
    calls: &[ToolUse],
    answers: impl Iterator<Item = (usize, Turn)>,
    asked_at: usize,
) -> Result<Message> {
    // Some clients give every call the same id.
    let (mut message, mut texts) = (Message::new(Role::User, ""), HashMap::<_, VecDeque<_>>::new());
    for (at, answer) in answers {
        let Message { text, images, .. } = content(&answer.content, at)?;
        message.images.extend(images);
        texts.entry(answer.tool_call_id.unwrap_or_default()).or_default().push_back(text);
    }
    let unpaired = |cause: String| wrong(&format!("messages[{asked_at}]"), &cause);
    for ToolUse { id, name, .. } in calls {
        let text = texts.get_mut(id).and_then(VecDeque::pop_front);
        let text = text.ok_or_else(|| unpaired(format!("no tool message answers {id}")))?;
        message.results.push(ToolOutput { id: id.clone(), name: name.clone(), text });
    }
    match texts.iter().find(|(_, left)| !left.is_empty()) {
        Some((id, _)) => {
            Err(unpaired(format!("a tool message answers {id:?}, which is not its call")))
        }
        None => Ok(message),
    }
}

fn content(given: &Value, at: usize) -> Result<Message> {
    let wrong = |cause: &str| wrong(&format!("messages[{at}].content"), cause);
    let parts = match given {
        Value::Array(parts) => parts,
        Value::String(text) => return Ok(Message::new(Role::User, text)),
        Value::Null => return Ok(Message::new(Role::User, "")),
        _ => return Err(wrong("it must be text or a list of parts")),
    };
    let (mut texts, mut images) = (Vec::new(), Vec::new());
    for part in parts {
        match (
            part["text"].as_str().or(part["refusal"].as_str()),
            part["image_url"]["url"].as_str(),
        ) {
            (Some(text), _) => texts.push(text),
            (None, Some(url)) => {
                // Fetching an address would let a client reach whatever this machine can.
                let data = url.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
                let (kind, data) = data.ok_or_else(|| wrong("an image must be a data: URL"))?;
                images.push(Image { media_type: kind.to_owned(), data: data.into() });
            }
            (None, None) => return Err(wrong("a part must be text or image_url")),
        }
    }
    Ok(Message { images: Image::checked(&images)?, ..Message::new(Role::User, texts.join("\n")) })
}
