//! What every provider implements.

use std::ops::ControlFlow;

use async_trait::async_trait;
use senota_config::{ModelId, ModelSettings};
use senota_events::{Message, OpaqueReasoning, Progress, Usage};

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
    /// The one system text.
    pub system: &'a str,
    /// Strictly alternating, none empty, the user's first and last.
    pub messages: &'a [Message],
    /// Whether to ask for the reply in pieces.
    pub stream: bool,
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
}
