//! A journal folded into what one persona's model is sent, and what is still open.
//!
//! A live turn and a reopened session go through the same fold, so every request can be rebuilt
//! from the journal. Of other personas' turns, it keeps only what they said.

use std::collections::BTreeMap;

use senota_calling::{Conversation, Mark};
use senota_events::{
    ApprovalRequest, AttemptId, Body, Call, CallResult, Code, Compaction, ContextFile, Ending,
    Image, Outcome, PersonaName, Reply, Said,
};

use crate::compaction::{self, Chronicle};
use crate::prompt;
use crate::tally::Tally;
use crate::turn::is_overflow;

/// The state of a session after some of its events, as one persona sees it.
#[derive(Default)]
pub struct Transcript {
    persona: PersonaName,
    /// Whose turn is the latest.
    speaker: PersonaName,
    conversation: Conversation,
    /// Whether the last message has been part of a request.
    was_sent: bool,
    pub(crate) workspace: Option<String>,
    pub(crate) context_files: Vec<ContextFile>,
    pub(crate) own_files: BTreeMap<String, String>,
    /// The time that the model was last told.
    pub(crate) time: Option<String>,
    pub(crate) open_requests: Vec<AttemptId>,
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
    pub(crate) tally: Tally,
    pub(crate) chronicle: Chronicle,
    /// How many messages the last answered request had, and its tokens as the provider counted them.
    pub(crate) measured: Option<(usize, usize)>,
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
    /// Its outcome, and what the model is told of that.
    result: Option<(Outcome, String)>,
}

/// A point in the history to go back to.
#[derive(Clone, Copy)]
struct End {
    mark: Mark,
    was_sent: bool,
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

    /// What its next request holds.
    pub fn conversation(&self) -> &Conversation {
        &self.conversation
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
        !self.open_requests.is_empty() || !self.calls.is_empty()
    }

    /// Whether a turn has started and not ended.
    pub fn is_in_turn(&self) -> bool {
        matches!(self.turn, TurnState::Running | TurnState::AwaitingApproval)
    }

    /// Takes in the next event.
    pub fn apply(&mut self, event: &Body) {
        self.tally.apply(event);
        match event {
            Body::SessionStarted(setup)
            | Body::SessionImported(setup)
            | Body::SessionForked { setup, .. } => {
                self.workspace.clone_from(&setup.workspace);
            }
            Body::PromptSet { persona, system, examples, tools } if *persona == self.persona => {
                self.conversation.start_with(system.clone(), examples.clone(), tools.clone());
                self.measured = None;
            }
            Body::Compacted(compaction) if compaction.persona == self.persona => {
                self.compacted(compaction);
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
            Body::SignerChanged { .. } => self.has_read_untrusted = true,
            Body::WorkspaceReverted(reversal) if reversal.change_count > 0 => {
                let notice = prompt::reversal(reversal);
                self.tell(&notice);
                self.chronicle.remark(notice);
                self.before_answer = None;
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
                self.chronicle.start_turn();
            }
            Body::TurnFinished(ending) => self.ended(ending),
            Body::ModelRequested { attempt, fills } => {
                self.open_requests.push(attempt.clone());
                self.was_sent |= self.is_speaking() && fills.is_none();
            }
            Body::ModelFailed { attempt, .. } => self.open_requests.retain(|open| open != attempt),
            Body::ModelReplied(reply) => self.replied(reply),
            Body::ArgumentsFilled(filled) => {
                self.open_requests.retain(|open| *open != filled.attempt);
                self.revise(&filled.call);
                if self.is_speaking() && filled.call.is_runnable() {
                    self.conversation.amend(&self.last_calls());
                }
            }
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

    /// Puts `call` in place of the one with its id.
    pub(crate) fn revise(&mut self, call: &Call) {
        if let Some(tracked) = self.tracked(&call.id) {
            tracked.call = call.clone();
        }
    }

    /// What the model will be told of each of the last reply's calls that has an outcome.
    pub(crate) fn observations(&self) -> Vec<Option<String>> {
        self.calls.iter().map(|tracked| Some(tracked.result.clone()?.1)).collect()
    }

    /// One of the last reply's calls as it is now.
    pub(crate) fn call(&self, id: &AttemptId) -> Option<&Call> {
        self.calls.iter().map(|tracked| &tracked.call).find(|call| call.id == *id)
    }

    /// The number, tool and outcome of one of those calls.
    pub(crate) fn progress_of(&self, id: &AttemptId) -> Option<(usize, &str, Option<Outcome>)> {
        let (number, tracked) = (1..).zip(&self.calls).find(|(_, it)| it.call.id == *id)?;
        Some((number, &tracked.call.tool, tracked.result.as_ref().map(|(outcome, _)| *outcome)))
    }

    /// The last reply's calls, if any of them has no outcome yet.
    pub(crate) fn last_calls(&self) -> Vec<Call> {
        self.calls.iter().map(|tracked| tracked.call.clone()).collect()
    }

    /// The calls that have no outcome yet, each with whether it has started.
    pub(crate) fn open_calls(&self) -> Vec<(Call, bool)> {
        let open = self.calls.iter().filter(|tracked| tracked.result.is_none());
        open.map(|tracked| (tracked.call.clone(), tracked.has_started)).collect()
    }

    /// The persona's own files and the project's, which outlast every compaction.
    pub(crate) fn standing_files(&self) -> String {
        let own = self.own_files.iter();
        let own: Vec<_> = own
            .map(|(path, text)| ContextFile { path: path.clone(), text: text.clone() })
            .collect();
        let own = (!own.is_empty()).then(|| prompt::own_files(&own, false));
        let project = (!self.context_files.is_empty())
            .then(|| prompt::project_context(&self.context_files, false));
        own.into_iter().chain(project).map(|part| part + "\n\n").collect()
    }

    fn compacted(&mut self, Compaction { summary, kept, clip, .. }: &Compaction) {
        let (opening, mark) =
            (self.standing_files() + summary, self.before_request.map(|end| end.mark));
        let mark = self.conversation.compact(&opening, *kept, *clip, mark);
        self.before_request = mark.map(|mark| End { mark, was_sent: false });
        (self.before_answer, self.measured, self.time, self.was_sent) = (None, None, None, false);
    }

    fn is_speaking(&self) -> bool {
        self.speaker == self.persona
    }

    fn heard(&mut self, said: &Said) {
        (self.before_request, self.before_answer) = (Some(self.end()), None);
        if self.turn == TurnState::AwaitingAnswer && self.is_speaking() && said.fired.is_some() {
            self.tell(prompt::NOT_ANSWERED_YET);
        }
        self.show(&prompt::message(said, &self.persona), &said.images);
        self.chronicle.hear(said, &self.persona);
        self.request.clone_from(&said.text);
        self.time = said.time.clone().or(self.time.take());
        self.has_stranger |= said.untrusted;
        if self.turn == TurnState::AwaitingAnswer {
            self.turn = TurnState::Idle;
        }
    }

    fn replied(&mut self, reply: &Reply) {
        self.open_requests.clear();
        self.before_request = None;
        self.before_answer = reply.calls.is_empty().then(|| self.end());
        self.steps += 1;
        if self.is_speaking() {
            let Reply { history, prose, calls, opaque, .. } = reply;
            let tokens = reply.usage.input_tokens.and_then(|tokens| tokens.try_into().ok());
            self.measured = tokens.map(|tokens| (self.conversation.mark().messages(), tokens));
            self.chronicle.reply(prose, !calls.is_empty());
            self.conversation.reply(history, prose, calls, opaque.clone());
            self.was_sent = false;
        } else {
            self.overhear(&reply.prose);
        }
        let track = |call: &Call| Tracked { call: call.clone(), has_started: false, result: None };
        self.calls = reply.calls.iter().map(track).collect();
    }

    /// Results go to the model in the order of their calls, whichever finished first.
    fn finished(&mut self, result: &CallResult) {
        self.has_read_untrusted |= result.untrusted;
        if let Some(tracked) = self.calls.iter_mut().find(|it| it.call.id == result.call) {
            tracked.result = Some((result.outcome, result.observation.clone()));
            self.tally.count(&tracked.call.tool, compaction::describe(&tracked.call), result);
            if self.speaker == self.persona {
                self.chronicle.finish_call(&tracked.call, result);
            }
        }
        if !self.calls.is_empty() && self.calls.iter().all(|tracked| tracked.result.is_some()) {
            let calls = std::mem::take(&mut self.calls).into_iter();
            if self.is_speaking() {
                self.conversation.report(calls.filter_map(|tracked| Some(tracked.result?.1)));
            }
        }
    }

    fn ended(&mut self, ending: &Ending) {
        self.turn = match ending {
            Ending::AwaitingApproval => TurnState::AwaitingApproval,
            Ending::Asked { .. } => TurnState::AwaitingAnswer,
            _ => TurnState::Idle,
        };
        self.chronicle.end_turn(ending, Some(&self.speaker).filter(|it| **it != self.persona));
        match ending {
            Ending::Asked { question } if !self.is_speaking() => self.overhear(question),
            // A message that the model cannot take would fail every later request too.
            Ending::Failed { error } if self.was_too_much(error.code()) => {
                if let Some(end) = self.before_request.take() {
                    self.chronicle.forget_message();
                    self.go_back_to(end);
                }
            }
            _ => {}
        }
    }

    fn was_too_much(&self, failure: Code) -> bool {
        match failure {
            Code::ImagesUnsupported | Code::RequestRejected => {
                self.conversation.has_unseen_images()
            }
            _ => is_overflow(failure),
        }
    }

    fn end(&self) -> End {
        End { mark: self.conversation.mark(), was_sent: self.was_sent }
    }

    fn go_back_to(&mut self, end: End) {
        self.conversation.go_back_to(end.mark);
        self.was_sent = end.was_sent;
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
        self.show(text, &[]);
    }

    /// A message that was sent to the model stays as it is.
    fn show(&mut self, text: &str, images: &[Image]) {
        if std::mem::take(&mut self.was_sent) && self.conversation.awaits_reply() {
            self.conversation.reply("", "", &[], None);
        }
        self.conversation.tell(text, images);
    }
}
