//! The messages of a request, in the strict alternation that some chat templates demand.

use senota_events::{Message, OpaqueReasoning, Role};

use crate::prompt;

#[derive(Clone, Default)]
pub(crate) struct Conversation {
    pub system: String,
    /// The examples, and then the history.
    pub messages: Vec<Message>,
    examples: usize,
}

/// A point in the history to go back to.
#[derive(Clone, Copy)]
pub(crate) struct End {
    messages: usize,
    last_length: usize,
    was_sent: bool,
}

impl Conversation {
    pub(crate) fn examples(&self) -> &[Message] {
        &self.messages[..self.examples]
    }

    pub(crate) fn bytes(&self) -> usize {
        self.system.len() + self.messages.iter().map(|message| message.text.len()).sum::<usize>()
    }

    pub(crate) fn awaits_reply(&self) -> bool {
        self.history().last().is_some_and(|last| last.role == Role::User)
    }

    /// Keeps the history, but not its opaque reasoning, which was signed over the old start.
    pub(crate) fn set_prompt(&mut self, system: &str, examples: &[Message]) {
        system.clone_into(&mut self.system);
        self.messages.splice(..self.examples, examples.iter().cloned());
        self.messages.iter_mut().for_each(|message| message.opaque = None);
        self.examples = examples.len();
    }

    /// Adds to the user's side. A message that `was_sent` to the model stays as it is.
    pub(crate) fn tell(&mut self, text: &str, was_sent: bool) {
        match self.messages.last_mut().filter(|last| last.role == Role::User) {
            Some(last) if !was_sent => return last.text.extend(["\n\n", text]),
            Some(_) => self.reply("", None),
            None => {}
        }
        self.messages.push(Message::new(Role::User, text));
    }

    pub(crate) fn reply(&mut self, text: &str, opaque: Option<OpaqueReasoning>) {
        let text = if text.trim().is_empty() { prompt::NO_REPLY } else { text };
        self.messages.push(Message { opaque, ..Message::new(Role::Assistant, text) });
    }

    pub(crate) fn end(&self, was_sent: bool) -> End {
        let last_length = self.history().last().map_or(0, |message| message.text.len());
        End { messages: self.history().len(), last_length, was_sent }
    }

    /// Returns whether what is now the last message was sent.
    pub(crate) fn go_back_to(&mut self, end: End) -> bool {
        self.messages.truncate(self.examples + end.messages);
        if let Some(last) = self.messages[self.examples..].last_mut() {
            last.text.truncate(end.last_length);
        }
        end.was_sent
    }

    fn history(&self) -> &[Message] {
        &self.messages[self.examples..]
    }
}
