//! The five protocols from the server's side. Each reads a request strictly and spells a reply.

/// Refuses the request with a message unless a condition holds.
macro_rules! demand {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;
mod rules;

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use crate::{Request, Turn};

const PIECE: usize = 5;

/// An error is the service's reason for refusing.
type Checked<T = ()> = Result<T, String>;

/// A way to speak to a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Chat Completions. For a model named `maker/name`, it reasons as OpenRouter does.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Anthropic,
    /// Google's `GenerateContent`.
    Gemini,
    /// Ollama's own API.
    Ollama,
}

/// What a request says, whatever its protocol.
#[derive(Default)]
pub(crate) struct Heard<'a> {
    pub system: &'a str,
    /// Each one's name and schema.
    pub tools: Vec<(&'a str, &'a Value)>,
    pub turns: Vec<Said<'a>>,
    pub schema: Option<&'a Value>,
    temperature: Option<f64>,
    /// Its field and value.
    output_cap: Option<(&'static str, u64)>,
}

#[derive(Default)]
pub(crate) struct Said<'a> {
    is_user: bool,
    pub text: String,
    pub images: usize,
    /// Each one's id and name.
    calls: Vec<(&'a str, &'a str)>,
    /// Each one's id and text.
    pub results: Vec<(&'a str, String)>,
}

/// A reply as the events before, of and after its text, and as one body.
pub(crate) struct Spelled {
    pub start: Vec<String>,
    pub text: Vec<String>,
    pub end: Vec<String>,
    pub body: Value,
}

impl Protocol {
    /// All five.
    pub const ALL: [Self; 5] =
        [Self::Chat, Self::Responses, Self::Anthropic, Self::Gemini, Self::Ollama];

    /// Its name in the settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
    }

    /// The body with which its service refuses a request.
    pub fn error(self, message: &str) -> Value {
        let error = json!({"message": message, "type": "invalid_request_error"});
        match self {
            Self::Chat | Self::Responses => json!({"error": error}),
            Self::Anthropic => json!({"type": "error", "error": error}),
            Self::Gemini => {
                json!({"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}})
            }
            Self::Ollama => json!({"error": message}),
        }
    }

    pub(crate) fn at(path: &str) -> Option<Self> {
        match path.split('?').next()? {
            "/v1/chat/completions" => Some(Self::Chat),
            "/v1/responses" => Some(Self::Responses),
            "/v1/messages" => Some(Self::Anthropic),
            "/api/chat" => Some(Self::Ollama),
            path => {
                let roots = ["/v1/models/", "/v1beta/models/"];
                let last = roots.iter().find_map(|root| path.strip_prefix(root))?;
                let methods = [":generateContent", ":streamGenerateContent"];
                let has_method = methods.iter().any(|method| last.ends_with(method));
                (has_method && !last.contains('/')).then_some(Self::Gemini)
            }
        }
    }

    pub(crate) fn is_streamed(self, request: &Request) -> bool {
        match self {
            Self::Gemini => request.path.contains(":streamGenerateContent"),
            Self::Ollama => request.body["stream"] != false,
            _ => request.body["stream"] == true,
        }
    }

    pub(crate) fn read(self, request: &Request) -> Checked<Heard<'_>> {
        match self {
            Self::Chat => chat::read(request),
            Self::Responses => responses::read(request),
            Self::Anthropic => anthropic::read(request),
            Self::Gemini => gemini::read(request),
            Self::Ollama => ollama::read(request),
        }
    }

    pub(crate) fn check(self, request: &Request) -> Checked {
        let heard = self.read(request)?;
        rules::conversation(&heard)?;
        rules::model(request, &heard)
    }

    pub(crate) fn spell(self, turn: &Turn, request: &Request) -> Spelled {
        match self {
            Self::Chat => chat::spell(turn, request),
            Self::Responses => responses::spell(turn, request),
            Self::Anthropic => anthropic::spell(turn, request),
            Self::Gemini => gemini::spell(turn, request),
            Self::Ollama => ollama::spell(turn),
        }
    }
}

impl<'a> Heard<'a> {
    fn start_turn(&mut self, is_user: bool) -> &mut Said<'a> {
        self.turns.push(Said { is_user, ..Said::default() });
        self.turns.last_mut().unwrap()
    }

    /// The turn for a result or a message. Results and the text after them are one turn.
    fn turn(&mut self, is_user: bool) -> &mut Said<'a> {
        let is_open = |turn: &Said<'_>| !turn.results.is_empty() && turn.text.is_empty();
        if is_user && self.turns.last().is_some_and(is_open) {
            return self.turns.last_mut().unwrap();
        }
        self.start_turn(is_user)
    }
}

impl Spelled {
    fn new(start: &[Value], text: &[Value], end: &[Value], body: Value) -> Self {
        let line = |event: &Value| event.as_str().map_or_else(|| event.to_string(), str::to_owned);
        let [start, text, end] = [start, text, end].map(|events| events.iter().map(line).collect());
        Self { start, text, end, body }
    }
}

pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Arguments as a model writes them.
fn written(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

/// Small pieces put the boundaries inside tags and strings, as real streams do.
fn pieces(text: &str, event: impl Fn(String) -> Value) -> Vec<Value> {
    text.chars().collect::<Vec<_>>().chunks(PIECE).map(String::from_iter).map(event).collect()
}

/// A signature of `what`, which holds only for the model of `request`.
fn sign(request: &Request, what: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    (request.model(), what).hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The id of a call in the reply to `request`, unique in its conversation.
fn call_id(request: &Request, index: usize) -> String {
    format!("call_{}", sign(request, (request.messages(), index)))
}
