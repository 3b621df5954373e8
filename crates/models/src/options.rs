//! The optional parts of one request: which to send, and which of them a refusal is about.
//!
//! Only what was sent can be blamed, and what is blamed is not sent again, so refusals run out.

use std::cmp::Reverse;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU32;

use serde_json::{Value, json};

use crate::Request;
use crate::address::Service;
use crate::json::set;
use crate::lessons::Parameter;
use crate::schema::{self, Dialect};

/// Smaller numbers in a refusal of the output cap are statuses and lower bounds.
const SMALLEST_CEILING: u32 = 512;
const LONGEST_CACHE_KEY: usize = 64;

/// A refusal of a parameter's name, as opposed to its value.
const UNKNOWN: &[&str] =
    &["unsupported", "not supported", "unknown", "unrecognized", "not permitted", "instead"];

/// A refusal of one schema, or of a schema beside tools, which says nothing about the next.
const ONE_SCHEMA: &[&str] = &[
    "invalid schema",
    "schema:",
    "complex",
    "too many",
    "too large",
    "grammar",
    "tool",
    "function",
];

pub(crate) struct Options<'a> {
    pub request: &'a Request<'a>,
    pub service: Service,
    /// Whether the reply is asked for in pieces.
    pub stream: bool,
    refused: Vec<Parameter>,
    /// With the name that it went under.
    sent: Vec<(Parameter, &'static str)>,
}

impl<'a> Options<'a> {
    pub(crate) fn new(request: &'a Request<'a>, service: Service, refused: Vec<Parameter>) -> Self {
        let mut options = Self { request, service, stream: false, refused, sent: Vec::new() };
        options.stream = if request.stream {
            options.offer(Parameter::Stream, "stream")
        } else {
            !options.offer(Parameter::WholeReply, "stream = false")
        };
        options
    }

    pub(crate) fn was_refused(&self, parameter: Parameter) -> bool {
        self.refused.contains(&parameter)
    }

    pub(crate) fn has_refused_reasoning(&self) -> bool {
        self.refused.iter().any(|refused| matches!(refused, Parameter::Reasoning(_)))
    }

    /// Whether to send `parameter`, which is then noted as sent.
    pub(crate) fn offer(&mut self, parameter: Parameter, name: &'static str) -> bool {
        let is_welcome = !self.was_refused(parameter);
        if is_welcome {
            self.sent.push((parameter, name));
        }
        is_welcome
    }

    pub(crate) fn temperature(&mut self) -> Option<f64> {
        let temperature = self.request.settings.temperature;
        temperature.filter(|_| self.offer(Parameter::Temperature, "temperature"))
    }

    pub(crate) fn effort(&mut self) -> Option<&'a str> {
        let effort = self.request.settings.reasoning_effort.as_deref();
        effort.filter(|_| self.offer(Parameter::Effort, "reasoning_effort"))
    }

    /// The effort as a number of tokens, for models that know no levels.
    pub(crate) fn thinking_budget(&mut self) -> Option<u32> {
        let budget = match self.request.settings.reasoning_effort.as_deref()? {
            "none" => 0,
            "minimal" => 1024,
            "low" => 2048,
            "medium" => 8192,
            _ => 16_384,
        };
        self.offer(Parameter::ThinkingBudget, "a thinking budget").then_some(budget)
    }

    /// The configured cap or else `default`, as far as the model is known to allow it.
    pub(crate) fn output_cap(&mut self, default: Option<u32>) -> Option<u32> {
        let wanted = self.request.settings.max_output_tokens.map(NonZeroU32::get).or(default)?;
        let cap = self.refused.iter().fold(wanted, |cap, refused| match refused {
            Parameter::CapAbove(ceiling) => cap.min(*ceiling),
            _ => cap,
        });
        self.sent.push((Parameter::CapAbove(cap), "max_output_tokens"));
        Some(cap)
    }

    /// The schema to hold the reply to, if `dialect` can express it.
    pub(crate) fn schema(&mut self, dialect: Dialect, name: &'static str) -> Option<Value> {
        let schema = self.constraint().filter(|_| !self.was_refused(self.this_schema()))?;
        schema::constraint(schema, dialect).filter(|_| self.offer(Parameter::Schema, name))
    }

    /// Whether to ask for just any JSON object, in want of a schema.
    pub(crate) fn json_mode(&mut self) -> bool {
        // Without the word in the prompt, services refuse this or write blanks up to the cap.
        let Request { system, messages, .. } = self.request;
        let mut texts = messages.iter().rev().map(|message| message.text.as_str()).chain([*system]);
        self.constraint().is_some()
            && texts.any(|text| text.contains("JSON") || text.contains("json"))
            && self.offer(Parameter::JsonMode, "JSON mode")
    }

    /// Adds what OpenAI and OpenRouter define for keeping a conversation cached and whole.
    pub(crate) fn route(&mut self, body: &mut Value) {
        let name = match self.service {
            Service::Openai => "prompt_cache_key",
            Service::Openrouter => {
                // Otherwise it cuts the middle out of what is too long for a small model.
                body["plugins"] = json!([{"id": "context-compression", "enabled": false}]);
                if self.sent.iter().any(|(sent, _)| *sent == Parameter::Schema) {
                    body["provider"] = json!({"require_parameters": true});
                }
                "session_id"
            }
            _ => return,
        };
        let key = self.request.cache_key.filter(|_| self.offer(Parameter::CacheKey, name));
        let fit = |key: &str| match key.len() {
            ..=LONGEST_CACHE_KEY => key.to_owned(),
            _ => format!("{:x}", digest(key)),
        };
        set(body, &[name], key.map(fit));
    }

    /// The parameter that a refusal for `cause` is about, and its name for people.
    pub(crate) fn blame(&self, cause: &str) -> Option<(Parameter, String)> {
        let cause = cause.to_lowercase();
        let mentions = |signs: &[&str]| signs.iter().any(|sign| cause.contains(sign));
        let suspects = self.sent.iter().filter_map(|&(sent, name)| {
            // An error names what it is about first, and may go on to quote the whole request.
            let places = sent
                .signs()
                .iter()
                .filter_map(|sign| Some((find_word(&cause, sign)?, Reverse(sign.len()))));
            let rank = (sent != Parameter::NoThought, places.min()?);
            Some(match sent {
                Parameter::CapAbove(cap) => {
                    let ceiling = ceiling(&cause, cap)?;
                    (rank, Parameter::CapAbove(ceiling), format!("{name} above {ceiling}"))
                }
                Parameter::CapName if !mentions(UNKNOWN) => return None,
                Parameter::Schema if mentions(ONE_SCHEMA) => {
                    (rank, self.this_schema(), name.into())
                }
                _ => (rank, sent, name.to_owned()),
            })
        });
        suspects.min_by_key(|(rank, ..)| *rank).map(|(_, parameter, name)| (parameter, name))
    }

    fn constraint(&self) -> Option<&'a Value> {
        self.request.schema.filter(|_| self.request.settings.constrained_json != Some(false))
    }

    fn this_schema(&self) -> Parameter {
        Parameter::ThisSchema(digest((self.request.schema, self.request.tools.is_empty())))
    }
}

pub(crate) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Where `sign` starts a word, so that `format` is not found in `information`.
fn find_word(text: &str, sign: &str) -> Option<usize> {
    let mut places = text.match_indices(sign).map(|(at, _)| at);
    places.find(|&at| !text[..at].ends_with(char::is_alphabetic))
}

/// The largest cap that `cause` allows, if it names one below `cap`.
fn ceiling(cause: &str, cap: u32) -> Option<u32> {
    let words = cause.split(' ').map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let numbers = words.filter_map(|word| word.replace(',', "").parse::<u32>().ok());
    let allowed = numbers.filter(|number| (SMALLEST_CEILING..cap).contains(number)).max()?;
    Some(allowed - u32::from(cause.contains("(exclusive)")))
}
