//! What goes into a generation, and what comes out.

use serde_json::Value;

use crate::progress::Progress;

/// A conversation to continue.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    /// The system text. When it is empty, the model's chat template may supply its own.
    pub system: &'a str,
    /// The conversation so far, oldest first.
    pub messages: &'a [Message],
    /// The sampling temperature. `None` and zero always take the likeliest token.
    pub temperature: Option<f64>,
    /// The most tokens to generate. The context window limits them in any case.
    pub max_output_tokens: Option<usize>,
    /// Makes the reply one JSON object, under the [`Constraint`](crate::Constraint) of this schema.
    pub schema: Option<&'a Value>,
}

/// One message of a conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Message {
    /// Who wrote it.
    pub role: Role,
    /// Its text, which is never read as control tokens, whatever it contains.
    pub text: String,
}

/// The author of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Whoever the model talks to.
    User,
    /// The model.
    Assistant,
}

/// Something that happens during a generation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output<'a> {
    /// The next part of the reply, in whole characters. Never empty.
    Text(&'a str),
    /// How much of the prompt has been read.
    Progress(Progress),
}

/// How a generation ended, and what it used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Generated {
    /// Why it ended.
    pub finish: Finish,
    /// The length of the whole prompt, cached tokens included.
    pub input_tokens: usize,
    /// How many of the prompt's tokens were known from the previous generation.
    pub cached_tokens: usize,
    /// The length of the reply, without its end token.
    pub output_tokens: usize,
}

/// Why a generation ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finish {
    /// The model ended its reply.
    Stop,
    /// The reply reached `max_output_tokens` or filled the context window, or no token could go on
    /// with its JSON.
    Length,
    /// The callback returned `Break`, while the prompt was read or during the reply.
    Stopped,
}
