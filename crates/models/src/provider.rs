//! What every provider implements.

use std::num::NonZeroU32;
use std::ops::ControlFlow;

use async_trait::async_trait;
use senota_config::{ModelId, ModelSettings};
use senota_events::{Message, NativeTool, OpaqueReasoning, Price, Progress, Usage};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Failure;

/// Something that turns a conversation into the next reply.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Makes one attempt. Dropping the future cancels it.
    ///
    /// Success means that the reply is whole, or that `on_chunk` asked to stop.
    async fn complete(
        &self,
        request: &Request<'_>,
        on_chunk: OnChunk<'_>,
    ) -> Result<Completion, Failure>;

    /// The models that it offers, and what it says of each.
    async fn catalogue(&self) -> Result<Vec<Listed>, Failure> {
        Ok(Vec::new())
    }
}

/// A model in a provider's catalogue. What the provider does not say is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listed {
    /// The name that requests use.
    pub name: String,
    /// Its name for people.
    pub display_name: Option<String>,
    /// The window that it is served with.
    pub context_window: Option<NonZeroU32>,
    /// Its longest reply.
    pub max_output_tokens: Option<NonZeroU32>,
    /// Whether it can look at images.
    pub images: Option<bool>,
    /// What its tokens cost.
    pub price: Option<Price>,
}

/// Takes a reply as it arrives, and may say that it has heard enough.
pub type OnChunk<'a> = &'a mut (dyn FnMut(Chunk<'_>) -> ControlFlow<()> + Send);

/// A conversation for a model to continue.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The model.
    pub model: &'a ModelId,
    /// What the user configured for it. Nothing else is sent.
    pub settings: &'a ModelSettings,
    /// The one system text, which may be empty.
    pub system: &'a str,
    /// Strictly alternating, the user's first and last. Each has text, images, calls or results,
    /// and the last two only if there are `tools`.
    pub messages: &'a [Message],
    /// Whether to ask for the reply in pieces.
    pub stream: bool,
    /// The tools, for a model whose `tool_format` is native.
    pub tools: &'a [NativeTool],
    /// Asks for one JSON object that meets this schema, as far as the server can enforce it.
    pub schema: Option<&'a Value>,
    /// The same for requests that extend each other, for services that route by it.
    pub cache_key: Option<&'a str>,
}

/// A piece of a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chunk<'a> {
    /// Text, calls and all.
    Text(&'a str),
    /// Reasoning that the provider keeps apart from the text.
    Reasoning(&'a str),
    /// A slow stage before the reply.
    Progress(Progress),
}

/// What is known of a reply once it has ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Completion {
    /// Whether the output limit ended it.
    pub cut_off: bool,
    /// What it used.
    pub usage: Usage,
    /// What the provider wants back with it.
    pub opaque: Option<OpaqueReasoning>,
    /// The calls that came apart from the text, which some servers do even when given no tools.
    pub calls: Vec<NativeCall>,
}

/// A call from a provider's tool API, not yet parsed or checked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NativeCall {
    /// The provider's id for it.
    pub id: Option<String>,
    /// The tool's name.
    pub name: String,
    /// Its arguments as they were written. If the reply was cut off, they may be unfinished.
    pub arguments: String,
}
