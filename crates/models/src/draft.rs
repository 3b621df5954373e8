//! A reply while it arrives, and what a protocol does to fill it.

use senota_events::{Code, Usage, Usd};
use serde_json::Value;

use crate::address::Service;
use crate::json::filled;
use crate::layout::Layout;
use crate::{Chunk, NativeCall, OnChunk};

/// Reads one protocol's responses. Any field may be missing or null, and enums are open.
pub(crate) trait Reader: Send {
    /// Reads one event of a stream.
    fn event(&mut self, event: &Value, draft: &mut Draft<'_>) -> Result<(), Fault>;

    /// Reads a response that came in one piece.
    fn whole(&mut self, body: &Value, draft: &mut Draft<'_>) -> Result<(), Fault> {
        self.event(body, draft)
    }

    /// What the model wants back with this turn.
    fn opaque(&mut self, draft: &Draft<'_>) -> Option<Value>;
}

/// Why a reply is of no use.
pub(crate) enum Fault {
    /// It holds this error.
    Error(Value),
    /// It ended for this reason.
    Ended(Code, String),
}

/// How far a response has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Open,
    /// The reply is whole, though its usage may follow.
    Finished,
    /// Nothing follows.
    Closed,
}

pub(crate) struct Draft<'a> {
    on_chunk: OnChunk<'a>,
    /// Whether the listener has heard enough.
    pub is_stopped: bool,
    pub service: Service,
    pub stage: Stage,
    pub cut_off: bool,
    pub usage: Usage,
    pub calls: Vec<NativeCall>,
    pub layout: Layout,
    /// The field and value with which the same request yields the rest of the reply.
    pub continuation: Option<(&'static str, String)>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(service: Service, on_chunk: OnChunk<'a>) -> Self {
        Self {
            on_chunk,
            is_stopped: false,
            service,
            stage: Stage::Open,
            cut_off: false,
            usage: Usage::default(),
            calls: Vec::new(),
            layout: Layout::default(),
            continuation: None,
        }
    }

    pub(crate) fn text(&mut self, text: &str, mark: Option<&str>) {
        self.layout.text(text.len(), mark);
        if !text.is_empty() {
            self.tell(Chunk::Text(text));
        }
    }

    pub(crate) fn reasoning(&mut self, text: &str) {
        if !text.is_empty() {
            self.tell(Chunk::Reasoning(text));
        }
    }

    /// Starts a call, and returns its place.
    pub(crate) fn call(&mut self, id: &Value, name: &Value, mark: Option<&str>) -> usize {
        let (id, name) = (filled(id).map(str::to_owned), filled(name).unwrap_or_default().into());
        self.layout.call(mark);
        self.calls.push(NativeCall { id, name, arguments: String::new() });
        self.calls.len() - 1
    }

    /// Adds to a call's arguments, which come as pieces of text or as one value.
    pub(crate) fn arguments(&mut self, place: usize, more: &Value) {
        let arguments = &mut self.calls[place].arguments;
        match more {
            Value::Null => {}
            Value::String(piece) => arguments.push_str(piece),
            whole => arguments.push_str(&whole.to_string()),
        }
    }

    /// Reads what OpenRouter charged. Another server's `cost` could be in any unit.
    pub(crate) fn cost(&mut self, usage: &Value) {
        if let (Service::Openrouter, Some(fee)) = (self.service, usage["cost"].as_f64()) {
            let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64();
            // With the user's own key, the model's maker sends a bill too.
            let dollars =
                if usage["is_byok"] == true { upstream.map(|u| u + fee) } else { Some(fee) };
            self.usage.cost_usd = dollars.and_then(|dollars| Usd::try_from(dollars).ok());
        }
    }

    fn tell(&mut self, chunk: Chunk<'_>) {
        self.is_stopped = self.is_stopped || (self.on_chunk)(chunk).is_break();
    }
}
