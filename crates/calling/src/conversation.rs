//! A conversation in a form that suits every model, and its spelling for one of them.

use std::collections::HashSet;

use senota_actions::render_dependent_call;
use senota_config::ModelSettings;
use senota_events::{Call, Image, Message, NativeTool, OpaqueReasoning, Role, ToolOutput, ToolUse};

use crate::wording;

/// What services charge for a large picture, as the bytes of text that would cost the same.
const BYTES_FOR_IMAGE: usize = 4800;
/// The tags and the name around a call or a result.
const FRAMING_BYTES: usize = 56;

/// Turns in the strict alternation that some services and chat templates demand.
#[derive(Clone, Default)]
pub struct Conversation {
    system: String,
    /// With none, calls and results are spelled as text.
    tools: Vec<NativeTool>,
    examples: Vec<Message>,
    history: Vec<Entry>,
    call_ids: HashSet<String>,
}

#[derive(Clone)]
struct Entry {
    /// With its calls and results apart from its text.
    message: Message,
    /// The text of a reply that has calls, with those in it.
    written: String,
}

/// A point in the history to go back to.
#[derive(Clone, Copy)]
pub struct Mark {
    entries: usize,
    text: usize,
    images: usize,
}

impl Mark {
    /// How many messages lie before it.
    pub fn messages(self) -> usize {
        self.entries
    }
}

/// A conversation as one model is sent it.
pub struct Prompt {
    /// The system text.
    pub system: String,
    /// The examples, and then the history.
    pub messages: Vec<Message>,
    /// The tools, if they are the provider's to describe.
    pub tools: Vec<NativeTool>,
}

impl Conversation {
    /// Whether its requests begin with just this.
    pub fn starts_with(&self, system: &str, examples: &[Message], tools: &[NativeTool]) -> bool {
        self.system == system && self.examples == examples && self.tools == tools
    }

    /// Keeps the history, but not its opaque reasoning, which was signed over the old start.
    pub fn start_with(&mut self, system: String, examples: Vec<Message>, tools: Vec<NativeTool>) {
        (self.system, self.examples, self.tools) = (system, examples, tools);
        self.history.iter_mut().for_each(|entry| entry.message.opaque = None);
    }

    /// Whether the user's side spoke last.
    pub fn awaits_reply(&self) -> bool {
        self.history.last().is_some_and(|last| last.message.role == Role::User)
    }

    /// Whether there are pictures that no model has replied to.
    pub fn has_unseen_images(&self) -> bool {
        self.history.last().is_some_and(|last| !last.message.images.is_empty())
    }

    /// Adds words and pictures to the user's side.
    pub fn tell(&mut self, text: &str, images: &[Image]) {
        let said = self.user_side();
        let gap = if said.text.is_empty() || text.is_empty() { "" } else { "\n\n" };
        said.text.extend([gap, text]);
        said.images.extend_from_slice(images);
    }

    /// Adds the result of each call of the last reply, in their order.
    pub fn report(&mut self, results: impl IntoIterator<Item = String>) {
        let last = self.history.iter().rfind(|entry| entry.message.role == Role::Assistant);
        let calls = last.into_iter().flat_map(|entry| &entry.message.calls);
        let output = |(call, text): (&ToolUse, _)| ToolOutput {
            id: call.id.clone(),
            name: call.name.clone(),
            text,
        };
        self.user_side().results = calls.zip(results).map(output).collect();
    }

    /// Adds a reply. `written` is all of it as text, and `prose` what is left without its calls.
    pub fn reply(
        &mut self,
        written: &str,
        prose: &str,
        calls: &[Call],
        opaque: Option<OpaqueReasoning>,
    ) {
        let mut message = Message { opaque, ..Message::new(Role::Assistant, prose) };
        if calls.is_empty() {
            let text = if written.trim().is_empty() { wording::NO_REPLY } else { written };
            text.clone_into(&mut message.text);
            return self.history.push(Entry { message, written: String::new() });
        }
        for call in calls {
            // Some services need their own ids back, and some give the same one each time.
            let id = call.native_id.clone().filter(|id| self.call_ids.insert(id.clone()));
            let id = id.unwrap_or_else(|| call.id.to_string());
            let (name, arguments) = (call.tool.clone(), call.arguments.clone());
            message.calls.push(ToolUse { id, name, arguments });
        }
        self.history.push(Entry { message, written: written.to_owned() });
    }

    /// Gives the last reply's calls the arguments that they have by now, so that the model reads
    /// what really ran.
    pub fn amend(&mut self, calls: &[Call]) {
        let last = self.history.iter_mut().rfind(|entry| entry.message.role == Role::Assistant);
        if let Some(Entry { message, written }) = last {
            *written = self::written(&message.text, calls);
            for (spelled, call) in message.calls.iter_mut().zip(calls) {
                spelled.arguments = call.arguments.clone();
            }
        }
    }

    /// Where it ends now.
    pub fn mark(&self) -> Mark {
        let last = self.history.last().map(|entry| &entry.message);
        let (text, images) = last.map_or((0, 0), |last| (last.text.len(), last.images.len()));
        Mark { entries: self.history.len(), text, images }
    }

    /// Forgets what was added since `mark`.
    pub fn go_back_to(&mut self, mark: Mark) {
        self.history.truncate(mark.entries);
        if let Some(Entry { message, .. }) = self.history.last_mut() {
            message.text.truncate(mark.text);
            message.images.truncate(mark.images);
        }
    }

    /// About how much a model has to read before the history.
    pub fn opening_bytes(&self) -> usize {
        self.system.len() + bytes_of(&self.examples, &self.tools)
    }

    /// The same for each message of the history. The user's come first, third, and so on.
    pub fn message_bytes(&self) -> Vec<usize> {
        self.history.iter().map(|entry| bytes_of([&entry.message], &[]) + entry.framing()).collect()
    }

    /// The sizes of the results in the last message.
    pub fn last_result_bytes(&self) -> Vec<usize> {
        let results = self.history.last().into_iter().flat_map(|last| &last.message.results);
        results.map(|result| result.text.len()).collect()
    }

    /// Puts `opening` in place of all but the last `kept` messages, whose results it cuts to `clip`.
    /// Returns where `mark` then is, if that is still in view.
    pub fn compact(
        &mut self,
        opening: &str,
        kept: usize,
        clip: Option<usize>,
        mark: Option<Mark>,
    ) -> Option<Mark> {
        let dropped = self.history.len().saturating_sub(kept);
        let mut rest = self.history.split_off(dropped);
        self.history.clear();
        self.tell(opening, &[]);
        if rest.first().is_some_and(|first| first.message.role == Role::User) {
            self.reply(wording::NOTED, "", &[], None);
        }
        for Entry { message, .. } in &mut rest {
            // It was signed over what is gone.
            message.opaque = None;
            for result in &mut message.results {
                wording::clip_result(&mut result.text, clip.unwrap_or(usize::MAX));
            }
        }
        let start = self.history.len();
        self.history.append(&mut rest);
        let mark = mark.filter(|_| kept > 0)?;
        Some(Mark { entries: mark.entries.checked_sub(dropped)? + start, ..mark })
    }

    /// As a model with these settings is sent it.
    pub fn spell(&self, settings: &ModelSettings) -> Prompt {
        let spell = |entry: &Entry| {
            let mut message =
                if self.is_native() { entry.message.clone() } else { entry.as_text() };
            if settings.images == Some(false) && !message.images.is_empty() {
                message.images.clear();
                message.text.push_str(wording::UNSEEN_IMAGES);
            }
            message
        };
        let messages = self.examples.iter().cloned().chain(self.history.iter().map(spell));
        Prompt {
            system: self.system.clone(),
            messages: messages.collect(),
            tools: self.tools.clone(),
        }
    }

    pub(crate) fn is_native(&self) -> bool {
        !self.tools.is_empty()
    }

    fn user_side(&mut self) -> &mut Message {
        if !self.awaits_reply() {
            let message = Message::new(Role::User, "");
            self.history.push(Entry { message, written: String::new() });
        }
        &mut self.history.last_mut().expect("it has just been added").message
    }
}

impl Entry {
    fn framing(&self) -> usize {
        FRAMING_BYTES * (self.message.calls.len() + self.message.results.len())
    }

    fn as_text(&self) -> Message {
        let Message { role, text, opaque, images, calls, results } = &self.message;
        let text = if calls.is_empty() {
            let results = results.iter().map(|result| wording::tool_response(&result.text));
            let said = Some(text.clone()).filter(|text| !text.is_empty());
            results.chain(said).collect::<Vec<_>>().join("\n\n")
        } else {
            self.written.clone()
        };
        Message { opaque: opaque.clone(), images: images.clone(), ..Message::new(*role, text) }
    }
}

impl Prompt {
    /// About how much there is to read.
    pub(crate) fn bytes(&self) -> usize {
        self.system.len() + bytes_of(&self.messages, &self.tools)
    }
}

fn bytes_of<'a>(messages: impl IntoIterator<Item = &'a Message>, tools: &[NativeTool]) -> usize {
    let message = |message: &Message| {
        let calls = message.calls.iter().map(|call| json_bytes(&call.arguments));
        let results = message.results.iter().map(|result| result.text.len());
        message.text.len()
            + message.images.len() * BYTES_FOR_IMAGE
            + calls.chain(results).sum::<usize>()
    };
    let tool = |tool: &NativeTool| tool.description.len() + json_bytes(&tool.input_schema);
    messages.into_iter().map(message).chain(tools.iter().map(tool)).sum()
}

/// About its length as text. Every step asks this of every earlier call, so none is written out.
fn json_bytes(value: &serde_json::Value) -> usize {
    use serde_json::Value::{Array, Object, String};
    match value {
        String(text) => text.len() + 2,
        Array(items) => 1 + items.iter().map(|item| json_bytes(item) + 1).sum::<usize>(),
        Object(fields) => {
            1 + fields.iter().map(|(key, it)| key.len() + json_bytes(it) + 4).sum::<usize>()
        }
        _ => 4,
    }
}

/// A reply as text: its prose, its valid calls in the taught form, and the others as they came.
pub(crate) fn written(prose: &str, calls: &[Call]) -> String {
    let mut lines: Vec<String> =
        (!prose.is_empty()).then(|| prose.to_owned()).into_iter().collect();
    for call in calls {
        let position =
            |id: &senota_events::AttemptId| calls.iter().position(|earlier| earlier.id == *id);
        let after: Vec<_> = call.after.iter().filter_map(position).collect();
        // A block of several calls is kept as written only if it holds nothing else.
        let is_alone = !call.written.is_empty() && calls.len() == 1;
        lines.push(if is_alone {
            call.written.clone()
        } else {
            render_dependent_call(&call.tool, &call.arguments, &after)
        });
    }
    lines.join("\n")
}
