//! What an outside client asks for, and how that is put to a model.

use senota_actions::{Schema, ToolSpec, Toolset, documented_signature};
use senota_config::{Redactor, ToolFormat};
use senota_events::{Call, Code, Message, NativeTool, Reply, Result, Role, ToolUse};
use serde_json::Value;

use super::{MUST_CALL, examples};
use crate::{Conversation, Model, conversation, wording};

const RULES: &str = "Write one call for each thing that is asked, and stop. \
    If no tool does what is asked, call none.";

/// A conversation to continue, with the tools that the client will run itself.
#[derive(Clone, Default)]
pub struct Commission {
    /// The client's instructions.
    pub system: String,
    /// In any order of roles, but each call with its result in the next message.
    pub messages: Vec<Message>,
    /// What may be called.
    pub tools: Vec<ToolSpec>,
    /// What must be.
    pub choice: Choice,
    /// Whether a reply may have several calls.
    pub is_parallel: bool,
    /// The schema of the JSON object that an answer must be.
    pub format: Option<Value>,
    /// The reply ends before the first of these.
    pub stops: Vec<String>,
}

/// Whether a reply must call a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    /// The model decides.
    #[default]
    Auto,
    /// It must not.
    None,
    /// It must call at least one.
    Required,
    /// It must call this one, once.
    Tool(String),
}

impl Commission {
    /// Its tools, unless no reply could satisfy them or its choice. Compiling patterns can be slow.
    pub fn check(&self) -> Result<Toolset> {
        let refuse = |field: &str, cause: &str| {
            Err(Code::ValueInvalid.with("field", field).with("cause", cause))
        };
        let mut names = std::collections::HashSet::new();
        for (at, tool) in self.tools.iter().enumerate() {
            if tool.name.trim().is_empty() || !names.insert(&tool.name) {
                return refuse(&format!("tools[{at}]"), "each tool needs a name of its own");
            }
        }
        let tools = Toolset::new(self.tools.iter().cloned());
        let of_format =
            || ("response_format", Schema::new(self.format.clone()?).check_itself()?).into();
        if let Some((name, problem)) = tools.find_unusable().or_else(of_format) {
            return refuse(name, &problem.to_string());
        }
        match &self.choice {
            Choice::Tool(name) if !names.contains(name) => {
                refuse("tool_choice", "it names none of the tools")
            }
            Choice::Required if names.is_empty() => refuse("tool_choice", "there are no tools"),
            _ => Ok(tools),
        }
    }

    /// Whether there are pictures that no reply follows.
    pub fn has_unseen_images(&self) -> bool {
        let mut unseen = self.messages.iter().rev().take_while(|it| it.role == Role::User);
        unseen.any(|message| !message.images.is_empty())
    }

    /// Takes the secrets out of all that the model would read.
    pub fn redact(&mut self, redactor: &Redactor) {
        let mut texts = vec![&mut self.system];
        let mut values = Vec::from_iter(&mut self.format);
        for ToolSpec { description, input_schema, .. } in &mut self.tools {
            texts.push(description);
            values.push(input_schema);
        }
        for Message { text, calls, results, .. } in &mut self.messages {
            texts.extend(results.iter_mut().map(|result| &mut result.text).chain([text]));
            values.extend(calls.iter_mut().map(|call| &mut call.arguments));
        }
        for text in texts {
            *text = redactor.text(text);
        }
        for value in values {
            redactor.json(value);
        }
    }

    /// Whether words can be passed on as they come, with no check that might void them.
    pub fn may_stream(&self) -> bool {
        self.format.is_none() && matches!(self.choice, Choice::Auto | Choice::None)
    }

    /// Whether `reply` calls the only tool after ruling it out. Of several tools, a verdict is
    /// often about one part of the request, and so says nothing against the calls.
    pub(super) fn is_contradicted_by(&self, reply: &Reply) -> bool {
        let was_free = self.choice == Choice::Auto && self.tools.len() == 1;
        was_free && !reply.calls.is_empty() && examples::finds_no_fit(&reply.reasoning)
    }

    pub(super) fn offers_tools(&self) -> bool {
        !self.tools.is_empty() && self.choice != Choice::None
    }

    pub(super) fn conversation(&self, model: &Model) -> Conversation {
        let mut conversation = self.opening(model);
        for Message { role, text, opaque, images, calls, results } in &self.messages {
            if *role == Role::User {
                if !results.is_empty() {
                    conversation.report(results.iter().map(|result| result.text.clone()));
                }
                if !text.trim().is_empty() || !images.is_empty() {
                    conversation.tell(text, images);
                }
                continue;
            }
            go_on(&mut conversation);
            let calls: Vec<_> = calls.iter().map(earlier_call).collect();
            let written = conversation::written(text, &calls);
            conversation.reply(&written, text, &calls, opaque.clone());
        }
        go_on(&mut conversation);
        let has_calls = self.messages.iter().any(|message| !message.calls.is_empty());
        match self.choice {
            Choice::Required => conversation.tell(MUST_CALL, &[]),
            Choice::None if has_calls => conversation.tell("Answer in words, with no call.", &[]),
            _ => {}
        }
        conversation
    }

    fn opening(&self, model: &Model) -> Conversation {
        let mut parts = vec![self.system.clone()];
        let (mut shown, mut native, mut lead) = (Vec::new(), Vec::new(), None);
        if self.offers_tools() && model.settings.tool_format == ToolFormat::Native {
            native = self.tools.iter().cloned().map(wording::native).collect::<Vec<NativeTool>>();
        } else if self.offers_tools() {
            let tools: Vec<_> = self.tools.iter().map(documented_signature).collect();
            let tools = format!("Tools:\n{}", tools.join("\n"));
            let rules = format!("To use a tool, write {}. {RULES}", wording::CALL_FORM);
            if wording::is_small(model) {
                // Each example has its own tools just before its request, and so has the real one.
                parts.push(rules);
                (shown, lead) = (examples::messages(), Some(tools));
            } else {
                parts.extend([tools, format!("{rules} {}", wording::LONG_TEXT)]);
            }
        }
        let format = |schema| format!("Answer with one JSON object of this schema: {schema}");
        parts.extend(self.format.iter().map(format));
        parts.retain(|part| !part.trim().is_empty());

        let mut conversation = Conversation::default();
        conversation.start_with(parts.join("\n\n"), shown, native);
        lead.inspect(|tools| conversation.tell(tools, &[]));
        conversation
    }
}

/// The user must speak first, last, and between two replies.
fn go_on(conversation: &mut Conversation) {
    if !conversation.awaits_reply() {
        conversation.tell("Go on.", &[]);
    }
}

fn earlier_call(ToolUse { id, name, arguments }: &ToolUse) -> Call {
    Call { native_id: Some(id.clone()), ..Call::new(name.clone(), arguments.clone()) }
}
