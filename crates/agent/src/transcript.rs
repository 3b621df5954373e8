//! A journal folded into what one persona's model is sent, and what is still open.
//!
//! A live turn and a reopened session go through the same fold, so every request can be rebuilt
//! from the journal. Of other personas' turns, it keeps only what they said.

use std::collections::BTreeMap;
use std::sync::Arc;

use senota_events::{
    ApprovalRequest, AttemptId, Body, Call, CallResult, Code, ContextFile, Ending, Message,
    PersonaName, Reply, Said,
};

use crate::conversation::{Conversation, End};
use crate::prompt;

/// The state of a session after some of its events, as one persona sees it.
#[derive(Default)]
pub struct Transcript {
    persona: PersonaName,
    /// Whose turn is the latest.
    speaker: PersonaName,
    /// Shared with a request in flight, while which nothing is added to it.
    conversation: Arc<Conversation>,
    /// Whether the last message has been part of a request.
    was_sent: bool,
    pub(crate) workspace: Option<String>,
    pub(crate) context_files: Vec<ContextFile>,
    pub(crate) own_files: BTreeMap<String, String>,
    /// The time that the model was last told.
    pub(crate) time: Option<String>,
    pub(crate) open_request: Option<AttemptId>,
    /// The last reply's calls, until all of them have an outcome.
    calls: Vec<Tracked>,
    /// What the operator was last asked.
    pub(crate) approval: Option<ApprovalRequest>,
    /// The last message.
    pub(crate) request: String,
    pub(crate) turn: TurnState,
    /// The replies in this turn, counted across its waits for approval.
    pub(crate) steps: u32,
    /// Whether someone other than the operator has spoken.
    pub(crate) has_stranger: bool,
    has_read_untrusted: bool,
    /// The conversation's end before the last message, until a model replies to that.
    before_request: Option<End>,
    /// Its end before the last reply, if that was an answer and no message has come since.
    before_answer: Option<End>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum TurnState {
    #[default]
    Idle,
    Running,
    AwaitingApproval,
    AwaitingAnswer,
}

struct Tracked {
    call: Call,
    has_started: bool,
    observation: Option<String>,
}

impl Transcript {
    /// What `persona` sees of a session that has no events yet.
    pub fn new(persona: PersonaName) -> Self {
        Self { persona, ..Self::default() }
    }

    /// Whose view it is.
    pub fn persona(&self) -> &PersonaName {
        &self.persona
    }

    /// The system text of the next request.
    pub fn system(&self) -> &str {
        &self.conversation.system
    }

    /// The messages of the next request.
    pub fn messages(&self) -> &[Message] {
        &self.conversation.messages
    }

    /// Whether anyone but the operator has had a say in it, by speaking or by being read.
    pub fn has_untrusted(&self) -> bool {
        self.has_stranger || self.has_read_untrusted
    }

    /// Whether it ends in an answer, or in something that lacks one.
    pub fn can_answer_again(&self) -> bool {
        self.turn == TurnState::Idle
            && (self.before_answer.is_some() || self.conversation.awaits_reply())
    }

    /// Whether a request or a call has no outcome yet.
    pub fn has_open_attempt(&self) -> bool {
        self.open_request.is_some() || !self.calls.is_empty()
    }

    /// Whether a turn has started and not ended.
    pub fn is_in_turn(&self) -> bool {
        matches!(self.turn, TurnState::Running | TurnState::AwaitingApproval)
    }

    /// Takes in the next event.
    pub fn apply(&mut self, event: &Body) {
        match event {
            Body::SessionStarted(setup) | Body::SessionForked { setup, .. } => {
                self.workspace.clone_from(&setup.workspace);
            }
            Body::PromptSet { persona, system, examples } if *persona == self.persona => {
                Arc::make_mut(&mut self.conversation).set_prompt(system, examples);
            }
            Body::ContextChanged { persona, files } if *persona == self.persona => {
                self.tell(&prompt::project_context(files, !self.context_files.is_empty()));
                self.context_files.clone_from(files);
            }
            Body::PersonaFilesChanged { persona, files } if *persona == self.persona => {
                self.tell(&prompt::own_files(files, !self.own_files.is_empty()));
                let files = files.iter().map(|file| (file.path.clone(), file.text.clone()));
                self.own_files.extend(files);
                self.own_files.retain(|_, text| !text.is_empty());
            }
            Body::UserMessage(said) => self.heard(said),
            Body::AnswerDiscarded => {
                if let Some(end) = self.before_answer.take() {
                    self.go_back_to(end);
                }
            }
            Body::ModelNotified { text } if self.is_speaking() => self.tell(text),
            Body::TurnStarted { persona, .. } => {
                self.steps = if self.calls.is_empty() { 0 } else { self.steps };
                (self.turn, self.speaker) = (TurnState::Running, persona.clone());
            }
            Body::TurnFinished(ending) => self.ended(ending),
            Body::ModelRequested { attempt } => {
                self.open_request = Some(attempt.clone());
                self.was_sent |= self.is_speaking();
            }
            Body::ModelFailed { .. } => self.open_request = None,
            Body::ModelReplied(reply) => self.replied(reply),
            Body::ApprovalRequested(request) => self.approval = Some(request.clone()),
            Body::CallStarted { call } => {
                if let Some(tracked) = self.tracked(call) {
                    tracked.has_started = true;
                }
            }
            Body::CallFinished(result) => self.finished(result),
            _ => {}
        }
    }

    pub(crate) fn conversation(&self) -> Arc<Conversation> {
        Arc::clone(&self.conversation)
    }

    pub(crate) fn starts_with(&self, system: &str, examples: &[Message]) -> bool {
        self.conversation.system == system && self.conversation.examples() == examples
    }

    /// The last reply's calls, if any of them has no outcome yet.
    pub(crate) fn last_calls(&self) -> Vec<Call> {
        self.calls.iter().map(|tracked| tracked.call.clone()).collect()
    }

    /// The calls that have no outcome yet, each with whether it has started.
    pub(crate) fn open_calls(&self) -> Vec<(Call, bool)> {
        let open = self.calls.iter().filter(|tracked| tracked.observation.is_none());
        open.map(|tracked| (tracked.call.clone(), tracked.has_started)).collect()
    }

    fn is_speaking(&self) -> bool {
        self.speaker == self.persona
    }

    fn heard(&mut self, said: &Said) {
        (self.before_request, self.before_answer) = (Some(self.end()), None);
        if self.turn == TurnState::AwaitingAnswer && self.is_speaking() && said.fired.is_some() {
            self.tell(prompt::NOT_ANSWERED_YET);
        }
        self.tell(&prompt::message(said, &self.persona));
        self.request.clone_from(&said.text);
        self.time = said.time.clone().or(self.time.take());
        self.has_stranger |= said.untrusted;
        if self.turn == TurnState::AwaitingAnswer {
            self.turn = TurnState::Idle;
        }
    }

    fn replied(&mut self, reply: &Reply) {
        (self.open_request, self.before_request) = (None, None);
        self.before_answer = reply.calls.is_empty().then(|| self.end());
        self.steps += 1;
        if self.is_speaking() {
            Arc::make_mut(&mut self.conversation).reply(&reply.history, reply.opaque.clone());
            self.was_sent = false;
        } else {
            self.overhear(&reply.prose);
        }
        let track =
            |call: &Call| Tracked { call: call.clone(), has_started: false, observation: None };
        self.calls = reply.calls.iter().map(track).collect();
    }

    /// Results go to the model in the order of their calls, whichever finished first.
    fn finished(&mut self, result: &CallResult) {
        self.has_read_untrusted |= result.untrusted;
        if let Some(tracked) = self.tracked(&result.call) {
            tracked.observation = Some(result.observation.clone());
        }
        if self.calls.iter().all(|tracked| tracked.observation.is_some()) {
            let observations = std::mem::take(&mut self.calls).into_iter();
            for observation in observations.filter_map(|tracked| tracked.observation) {
                if self.is_speaking() {
                    self.tell(&prompt::tool_response(&observation));
                }
            }
        }
    }

    fn ended(&mut self, ending: &Ending) {
        self.turn = match ending {
            Ending::AwaitingApproval => TurnState::AwaitingApproval,
            Ending::Asked { .. } => TurnState::AwaitingAnswer,
            _ => TurnState::Idle,
        };
        match ending {
            Ending::Asked { question } if !self.is_speaking() => self.overhear(question),
            // A message that did not fit would fail every later request too.
            Ending::Failed { error } if error.code() == Code::ContextOverflow => {
                if let Some(end) = self.before_request.take() {
                    self.go_back_to(end);
                }
            }
            _ => {}
        }
    }

    fn end(&self) -> End {
        self.conversation.end(self.was_sent)
    }

    fn go_back_to(&mut self, end: End) {
        self.was_sent = Arc::make_mut(&mut self.conversation).go_back_to(end);
    }

    fn tracked(&mut self, call: &AttemptId) -> Option<&mut Tracked> {
        self.calls.iter_mut().find(|tracked| tracked.call.id == *call)
    }

    fn overhear(&mut self, words: &str) {
        if !words.is_empty() {
            self.tell(&prompt::spoken(self.speaker.as_str(), words));
        }
    }

    fn tell(&mut self, text: &str) {
        Arc::make_mut(&mut self.conversation).tell(text, self.was_sent);
        self.was_sent = false;
    }
}
