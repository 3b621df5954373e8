//! Each protocol against a strict mock of its service.
#![expect(clippy::unwrap_used, reason = "a panic here fails a test")]

mod addresses;
mod catalogue;
mod endings;
mod history;
mod parameters;
mod schemas;

use std::ops::ControlFlow;
use std::sync::Arc;

use senota_config::{Endpoint, ModelSettings, READY_MADE};
use senota_events::{Code, Error, Image, Message, NativeTool, Role, ToolOutput, ToolUse};
use senota_models::{Chunk, Completion, Failure, Provider, Request, Retries};
use senota_testkit::{Model, Protocol, Reply};
use serde_json::{Value, json};

/// One conversation with a scripted model.
struct Talk {
    server: Model,
    provider: Arc<dyn Provider>,
    model: String,
    settings: ModelSettings,
    system: &'static str,
    messages: Vec<Message>,
    tools: Vec<NativeTool>,
    schema: Option<Value>,
    stream: bool,
    /// The listener has heard enough once the text has this in it.
    stop_at: Option<&'static str>,
    /// The parameters that were refused on the way.
    refused: Vec<String>,
    runtime: tokio::runtime::Runtime,
}

#[derive(Debug, Default)]
struct Heard {
    text: String,
    reasoning: String,
    completion: Completion,
}

fn endpoint(protocol: Protocol, provider: &str, url: &str) -> Endpoint {
    Endpoint {
        provider: provider.to_owned(),
        based_on: READY_MADE.iter().map(|it| it.name).find(|name| *name == provider),
        former_names: Vec::new(),
        protocol: serde_json::from_value(protocol.name().into()).unwrap(),
        base_url: url.parse().unwrap(),
        api_key: Some("the-key-of-the-test".into()),
        timeout: None,
        headers: Vec::new(),
        is_local: true,
        max_concurrent: None,
    }
}

/// Every protocol, streamed and whole.
fn every_way() -> impl Iterator<Item = (Protocol, bool)> {
    Protocol::ALL.into_iter().flat_map(|protocol| [(protocol, true), (protocol, false)])
}

fn tool(name: &str) -> NativeTool {
    let input_schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    NativeTool { name: name.to_owned(), description: "Does it.".to_owned(), input_schema }
}

fn image() -> Image {
    Image { media_type: "image/png".to_owned(), data: "aGk=".into() }
}

fn events(events: &[Value]) -> Reply {
    Reply::Events(events.iter().map(Value::to_string).collect())
}

impl Talk {
    fn new(protocol: Protocol, model: &str, script: impl Into<Vec<Reply>>) -> Self {
        let server = Model::start(script);
        let provider = model.split_once('/').unwrap().0;
        Self {
            provider: senota_models::connect(endpoint(protocol, provider, &server.url)).unwrap(),
            server,
            model: model.to_owned(),
            settings: ModelSettings::default(),
            system: "Be brief.",
            messages: vec![Message::new(Role::User, "Hello")],
            tools: Vec::new(),
            schema: None,
            stream: true,
            stop_at: None,
            refused: Vec::new(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
        }
    }

    fn switch(&mut self, protocol: Protocol, model: &str) {
        let provider = model.split_once('/').unwrap().0;
        self.connect(endpoint(protocol, provider, &self.server.url));
        model.clone_into(&mut self.model);
    }

    fn connect(&mut self, endpoint: Endpoint) {
        self.provider = senota_models::connect(endpoint).unwrap();
    }

    fn attempt(&self) -> Result<Heard, Failure> {
        let request = Request {
            model: &self.model.parse().unwrap(),
            settings: &self.settings,
            system: self.system,
            messages: &self.messages,
            stream: self.stream,
            tools: &self.tools,
            schema: self.schema.as_ref(),
            cache_key: Some("session-1"),
        };
        let (mut heard, stop_at) = (Heard::default(), self.stop_at);
        let mut hear = |chunk: Chunk<'_>| {
            match chunk {
                Chunk::Text(text) => heard.text.push_str(text),
                Chunk::Reasoning(text) => heard.reasoning.push_str(text),
                Chunk::Progress(_) => {}
            }
            let is_enough = stop_at.is_some_and(|end| heard.text.contains(end));
            if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let completion = self.runtime.block_on(self.provider.complete(&request, &mut hear))?;
        Ok(Heard { completion, ..heard })
    }

    /// Tries again, as callers do, for as long as a parameter is refused.
    fn ask(&mut self) -> Result<Heard, Error> {
        let mut retries = Retries::default();
        loop {
            match self.attempt() {
                Err(failure) if failure.error.code() == Code::ParameterRejected => {
                    assert!(retries.wait_after(&failure).unwrap().is_zero());
                    self.refused.push(failure.error.detail("parameter").unwrap().to_owned());
                }
                other => return other.map_err(|failure| failure.error),
            }
        }
    }

    /// Adds the next reply to the conversation, and an answer to it.
    fn step(&mut self) -> Heard {
        let heard = self.ask().unwrap();
        let mut reply = Message::new(Role::Assistant, &heard.text);
        let mut answer = Message::new(Role::User, "");
        reply.opaque.clone_from(&heard.completion.opaque);
        for (index, call) in heard.completion.calls.iter().enumerate() {
            let own_id = || format!("{}.{index}", self.messages.len());
            let (id, name) = (call.id.clone().unwrap_or_else(own_id), call.name.clone());
            answer.results.push(ToolOutput {
                id: id.clone(),
                name: name.clone(),
                text: "ok".into(),
            });
            let arguments = serde_json::from_str(&call.arguments).unwrap();
            reply.calls.push(ToolUse { id, name, arguments });
        }
        if answer.results.is_empty() {
            answer.text.push_str("Go on");
        }
        self.messages.extend([reply, answer]);
        heard
    }

    fn sent(&self) -> senota_testkit::Request {
        self.server.requests().pop().unwrap()
    }
}
