//! A journal folded into what the model is sent and what is still open.
//!
//! A live turn and a reopened session go through the same fold, so every request can be rebuilt
//! from the journal. It only ever appends to what a model has accepted.

use std::sync::Arc;

use senota_events::{
    AttemptId, Body, Call, CallResult, Code, ContextFile, Ending, Message, Mode, Reply, Role,
};

use crate::prompt;

/// The state of a session after some of its events.
#[derive(Default)]
pub struct Transcript {
    /// Shared with a request in flight, while which nothing is added to it.
    conversation: Arc<Conversation>,
    /// Whether the last message has been part of a request.
    was_sent: bool,
    pub(crate) workspace: Option<String>,
    pub(crate) context_files: Vec<ContextFile>,
    pub(crate) open_request: Option<AttemptId>,
    /// The last reply's calls, until all of them have an outcome.
    calls: Vec<Tracked>,
    /// The user's last message.
    pub(crate) request: String,
    pub(crate) turn: TurnState,
    pub(crate) mode: Option<Mode>,
    pub(crate) model: Option<String>,
    /// The conversation's end before the user's last message, until a model replies to that.
    before_request: Option<End>,
}

#[derive(Clone, Default)]
pub(crate) struct Conversation {
    pub system: String,
    pub messages: Vec<Message>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum TurnState {
    #[default]
    Idle,
    Running,
    AwaitingApproval,
}

#[derive(Clone, Copy)]
struct End {
    messages: usize,
    last_length: usize,
    was_sent: bool,
}

struct Tracked {
    call: Call,
    has_started: bool,
    observation: Option<String>,
}

impl Transcript {
    /// The system text of the next request.
    pub fn system(&self) -> &str {
        &self.conversation.system
    }

    /// The messages of the next request.
    pub fn messages(&self) -> &[Message] {
        &self.conversation.messages
    }

    /// Takes in the next event.
    pub fn apply(&mut self, event: &Body) {
        match event {
            Body::SessionStarted { workspace } => self.workspace.clone_from(workspace),
            Body::PromptSet { system, examples } => {
                let (system, messages) = (system.clone(), examples.clone());
                self.conversation = Arc::new(Conversation { system, messages });
            }
            Body::ContextChanged { files } => {
                self.tell(&prompt::project_context(files, !self.context_files.is_empty()));
                self.context_files.clone_from(files);
            }
            Body::UserMessage { text, attachments } => {
                self.before_request = Some(self.end());
                for file in attachments {
                    self.tell(&prompt::file(file));
                }
                self.tell(text);
                self.request.clone_from(text);
            }
            Body::ModelNotified { text } => self.tell(text),
            Body::TurnStarted { model, mode } => {
                self.mode = Some(*mode);
                self.turn = TurnState::Running;
                self.model = Some(model.clone());
            }
            Body::TurnFinished(Ending::AwaitingApproval) => self.turn = TurnState::AwaitingApproval,
            Body::TurnFinished(ending) => {
                self.turn = TurnState::Idle;
                // A message that did not fit would fail every later request too.
                if let Ending::Failed { error } = ending
                    && error.code() == Code::ContextOverflow
                    && let Some(end) = self.before_request.take()
                {
                    self.go_back_to(end);
                }
            }
            Body::ModelRequested { attempt } => {
                self.open_request = Some(attempt.clone());
                self.was_sent = true;
            }
            Body::ModelFailed { .. } => self.open_request = None,
            Body::ModelReplied(reply) => self.replied(reply),
            Body::CallStarted { call } => {
                if let Some(tracked) = self.tracked(call) {
                    tracked.has_started = true;
                }
            }
            Body::CallFinished(result) => self.finished(result),
            Body::ApprovalRequested(_) | Body::ApprovalDecided { .. } => {}
        }
    }

    pub(crate) fn conversation(&self) -> Arc<Conversation> {
        Arc::clone(&self.conversation)
    }

    /// The calls that have no outcome yet, each with whether it has started.
    pub(crate) fn open_calls(&self) -> Vec<(Call, bool)> {
        let open = self.calls.iter().filter(|tracked| tracked.observation.is_none());
        open.map(|tracked| (tracked.call.clone(), tracked.has_started)).collect()
    }

    fn replied(&mut self, reply: &Reply) {
        self.open_request = None;
        self.before_request = None;
        let text = if reply.history.trim().is_empty() { prompt::NO_REPLY } else { &reply.history };
        self.push(Message { opaque: reply.opaque.clone(), ..Message::new(Role::Assistant, text) });
        let track =
            |call: &Call| Tracked { call: call.clone(), has_started: false, observation: None };
        self.calls = reply.calls.iter().map(track).collect();
    }

    /// Results go to the model in the order of their calls, whichever finished first.
    fn finished(&mut self, result: &CallResult) {
        if let Some(tracked) = self.tracked(&result.call) {
            tracked.observation = Some(result.observation.clone());
        }
        if self.calls.iter().all(|tracked| tracked.observation.is_some()) {
            for observation in
                std::mem::take(&mut self.calls).into_iter().filter_map(|t| t.observation)
            {
                self.tell(&prompt::tool_response(&observation));
            }
        }
    }

    fn end(&self) -> End {
        let last_length = self.messages().last().map_or(0, |message| message.text.len());
        End { messages: self.messages().len(), last_length, was_sent: self.was_sent }
    }

    fn go_back_to(&mut self, end: End) {
        let messages = &mut Arc::make_mut(&mut self.conversation).messages;
        messages.truncate(end.messages);
        if let Some(last) = messages.last_mut() {
            last.text.truncate(end.last_length);
        }
        self.was_sent = end.was_sent;
    }

    fn tracked(&mut self, call: &AttemptId) -> Option<&mut Tracked> {
        self.calls.iter_mut().find(|tracked| tracked.call.id == *call)
    }

    /// Adds to the user's side, keeping the strict alternation that some chat templates demand.
    fn tell(&mut self, text: &str) {
        match Arc::make_mut(&mut self.conversation).messages.last_mut() {
            Some(last) if last.role == Role::User && !self.was_sent => {
                last.text.push_str("\n\n");
                last.text.push_str(text);
                return;
            }
            Some(last) if last.role == Role::User => {
                self.push(Message::new(Role::Assistant, prompt::NO_REPLY));
            }
            _ => {}
        }
        self.push(Message::new(Role::User, text));
    }

    fn push(&mut self, message: Message) {
        Arc::make_mut(&mut self.conversation).messages.push(message);
        self.was_sent = false;
    }
}
