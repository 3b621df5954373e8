//! A request's turns and tools as any service may be sent them.

use std::borrow::Cow;

use senota_events::{Image, Message, NativeTool, Role};
use serde_json::{Value, json};

use crate::Request;
use crate::lessons::Parameter;
use crate::options::{Options, digest};
use crate::spelling::{LONGEST_ID, LONGEST_NAME, Spelling};

pub(crate) struct Conversation<'a> {
    pub system: Option<&'a str>,
    pub tools: Vec<Tool<'a>>,
    pub turns: Vec<Turn<'a>>,
    pub names: Spelling<'a>,
}

pub(crate) struct Tool<'a> {
    name: Cow<'a, str>,
    tool: &'a NativeTool,
}

pub(crate) struct Turn<'a> {
    pub role: Role,
    pub text: &'a str,
    pub images: &'a [Image],
    pub calls: Vec<Call<'a>>,
    pub results: Vec<Output<'a>>,
    /// What this very model wants back, or null.
    pub opaque: &'a Value,
    /// Whether the request ends here or the one before it did. A cache is written at the first
    /// and read at the second, which Anthropic would not find if it lay over 20 blocks back.
    pub is_cache_point: bool,
}

pub(crate) struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub arguments: Cow<'a, Value>,
}

pub(crate) struct Output<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub text: &'a str,
}

impl<'a> Conversation<'a> {
    /// `former_names` are those of the provider.
    pub(crate) fn new(options: &mut Options<'a>, former_names: &[String]) -> Self {
        let Request { system, messages, tools, .. } = *options.request;
        let (mut names, mut ids) = (Spelling::new(LONGEST_NAME), Spelling::new(LONGEST_ID));
        // A name that is allowed is never displaced by another's new spelling.
        for tool in tools {
            if names.allows(&tool.name) {
                names.of(&tool.name);
            }
        }
        let tools = tools.iter().map(|tool| Tool { name: names.of(&tool.name), tool }).collect();

        let turn = |(index, (message, opaque)): (usize, (&'a Message, Option<&'a Value>))| Turn {
            role: message.role,
            text: &message.text,
            images: &message.images,
            calls: (message.calls.iter())
                .map(|call| Call {
                    id: ids.of(&call.id),
                    name: names.of(&call.name),
                    arguments: match &call.arguments {
                        object @ Value::Object(_) => Cow::Borrowed(object),
                        _ => Cow::Owned(json!({})),
                    },
                })
                .collect(),
            results: (message.results.iter())
                .map(|r| Output { id: ids.of(&r.id), name: names.of(&r.name), text: &r.text })
                .collect(),
            opaque: opaque.unwrap_or(&Value::Null),
            is_cache_point: matches!(messages.len() - index, 1 | 3),
        };
        let turns = messages
            .iter()
            .zip(own_reasoning(options, former_names))
            .enumerate()
            .map(turn)
            .collect();
        Self { system: spoken(system), tools, turns, names }
    }
}

impl Tool<'_> {
    /// Its name, its description, and under `field` its schema as `adapt` spells it.
    pub(crate) fn declaration(&self, field: &str, adapt: fn(&Value) -> Value) -> Value {
        let NativeTool { description, input_schema, .. } = self.tool;
        json!({"name": self.name, "description": description, field: adapt(input_schema)})
    }
}

impl Turn<'_> {
    pub(crate) fn role_name(&self) -> &'static str {
        match self.role {
            Role::User => "user",
            Role::Assistant => "assistant",
        }
    }
}

/// `text`, unless it is blank, which services refuse.
pub(crate) fn spoken(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.trim_start().is_empty())
}

pub(crate) fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.data)
}

/// For each message, the opaque reasoning that the model made itself and has not refused.
fn own_reasoning<'a>(options: &mut Options<'a>, former_names: &[String]) -> Vec<Option<&'a Value>> {
    let model = options.request.model;
    let providers = former_names.iter().chain([&model.provider]);
    let ids: Vec<_> = providers.map(|provider| format!("{provider}/{}", model.name)).collect();
    let own = |message: &'a Message| {
        message.opaque.as_ref().filter(|it| ids.contains(&it.model)).map(|it| &it.data)
    };
    let mut reasoning: Vec<_> = options.request.messages.iter().map(own).collect();
    let parameter = |data: &Value| Parameter::Reasoning(digest(data));
    if options.has_refused_reasoning() {
        let is_refused = |data: &Option<_>| data.is_some_and(|d| options.was_refused(parameter(d)));
        let end = reasoning.iter().rposition(is_refused).map_or(0, |last| last + 1);
        reasoning[..end].fill(None);
    }
    if let Some(last) = reasoning.iter().flatten().next_back() {
        options.offer(parameter(last), "earlier reasoning");
    }
    reasoning
}
