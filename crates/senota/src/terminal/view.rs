//! Shows a turn as it happens.

use std::collections::HashMap;

use console::Style;
use senota_api::Signal;
use senota_events::{
    Account, ApprovalRequest, AttemptId, Body, CallResult, Code, Ending, Error, Event, Outcome,
    Reply, Result, Stage,
};

use super::activity::Activity;
use super::markdown::Markdown;
use super::print::print;
use super::{Screen, account, describe, inert, print_json, request_card};

const PARTIAL_OUTPUT_LINES: usize = 12;

/// What stdout is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stdout {
    /// A person: all prose, styled, as it arrives.
    Person,
    /// A script: the final answer alone, exactly as the model wrote it.
    Answer,
    /// A program: the journal's events.
    Events,
}

pub(crate) struct View {
    /// Whether the turn that it is here for has begun. Of others, it shows only what was cut short.
    pub is_own: bool,
    screen: Screen,
    stdout: Stdout,
    activity: Activity,
    markdown: Markdown,
    /// Blank space at the end of the prose so far, shown only if more follows. `None` before any.
    held_space: Option<String>,
    /// How many characters of the reply have been shown, blank ones aside.
    shown: usize,
    is_reasoning: bool,
    calls: HashMap<AttemptId, String>,
    running: Vec<AttemptId>,
    /// It comes before the turn's end, and is shown after the answer.
    account: Option<Account>,
    /// The first failure to write a result, which must not stop the turn halfway.
    failure: Option<Error>,
}

impl View {
    pub(crate) fn new(screen: Screen, json: bool) -> Self {
        let stdout = match (json, screen.stdout_is_terminal) {
            (true, _) => Stdout::Events,
            (false, true) => Stdout::Person,
            (false, false) => Stdout::Answer,
        };
        Self {
            screen,
            stdout,
            activity: Activity::new(screen),
            markdown: Markdown::default(),
            held_space: None,
            is_reasoning: false,
            is_own: false,
            shown: 0,
            calls: HashMap::new(),
            running: Vec::new(),
            account: None,
            failure: None,
        }
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }

    fn keep_failure(&mut self, written: Result<()>) {
        self.failure = self.failure.take().or(written.err());
    }

    fn stream(&mut self, prose: &str) {
        self.shown += prose.chars().filter(|c| !c.is_whitespace()).count();
        let text = match self.held_space.take() {
            Some(space) => space + prose,
            None if prose.trim().is_empty() => return,
            None => prose.trim_start().to_owned(),
        };
        let (words, space) = text.split_at(text.trim_end().len());
        self.held_space = Some(space.to_owned());
        self.activity.stop();
        let written = print(&self.markdown.push(&inert(words)));
        self.keep_failure(written);
    }

    /// A stream that fell behind has the whole reply in place of its last pieces.
    fn stream_the_rest(&mut self, prose: &str) {
        let mut visible = prose.char_indices().filter(|(_, c)| !c.is_whitespace());
        let start = match self.shown.checked_sub(1) {
            Some(last) => visible.nth(last).map_or(prose.len(), |(at, c)| at + c.len_utf8()),
            None => 0,
        };
        if start < prose.len() {
            self.held_space.iter_mut().for_each(String::clear);
            self.stream(&prose[start..]);
        }
    }

    /// Ends whatever is on the current line.
    fn make_room(&mut self) {
        self.activity.stop();
        self.is_reasoning = false;
        if self.held_space.take().is_some() {
            let written = print(&self.markdown.finish());
            self.keep_failure(written);
        }
    }

    fn show_waiting(&mut self, key: &str) {
        // A spinner would overwrite a line of prose that is not finished.
        if self.held_space.is_none() {
            self.activity.spin(|| self.screen.text(key, &[]));
        }
    }

    fn show_running(&mut self) {
        if !self.running.is_empty() {
            let names = self.running.iter().filter_map(|call| self.calls.get(call).cloned());
            self.activity.spin(|| names.collect::<Vec<_>>().join(", "));
        }
    }

    fn replied(&mut self, reply: &Reply) {
        let is_answer = reply.calls.is_empty() && !reply.cut_off;
        if self.stdout == Stdout::Answer && !is_answer && !reply.prose.is_empty() {
            self.screen.say(&inert(&reply.prose));
        }
    }

    fn learn_calls(&mut self, event: &Event) {
        let calls = event.body.calls().iter();
        self.calls.extend(calls.map(|call| (call.id.clone(), describe::call(call))));
    }

    fn call_finished(&mut self, result: &CallResult) {
        let screen = self.screen;
        let what = self.calls.remove(&result.call).unwrap_or_default();
        screen.say(&describe::result(screen, &Style::new().for_stderr(), &what, result));
        if let (Outcome::UnknownOutcome, Some(uri)) = (result.outcome, &result.artifact) {
            screen.warning(&Code::UnknownOutcome.with("call", &what).with("uri", uri));
            // The observation's first line tells the model the same; the rest is the output.
            let output = inert(&result.observation);
            let lines: Vec<_> = output.lines().skip(1).collect();
            for line in &lines[lines.len().saturating_sub(PARTIAL_OUTPUT_LINES)..] {
                screen.note(&format!("  │ {line}"));
            }
        }
        self.running.retain(|call| *call != result.call);
        self.show_running();
    }

    fn show_account(&mut self) {
        let (screen, Some(facts)) = (self.screen, self.account.take()) else { return };
        for line in account::lines(screen, &Style::new().for_stderr(), &facts) {
            screen.say(&line);
        }
        let used = facts.usage.describe(screen.language).filter(|_| screen.stderr_is_terminal);
        used.inspect(|used| screen.note(used));
    }

    fn turn_finished(&mut self, ending: &Ending) {
        let written = match (ending, self.stdout) {
            (
                Ending::Answered { answer: text } | Ending::Asked { question: text },
                Stdout::Answer,
            ) => print(&format!("{text}\n")),
            (Ending::Asked { question }, Stdout::Person) => {
                self.stream(question);
                return self.make_room();
            }
            (Ending::Failed { error }, _) => return self.screen.error(error),
            (Ending::Cancelled | Ending::Interrupted, _) => {
                let key = format!("ending.{}", <&str>::from(ending));
                return self.screen.note(&self.screen.text(&key, &[]));
            }
            _ => Ok(()),
        };
        self.keep_failure(written);
    }
}

/// Following a session.
impl View {
    /// Takes in the events before those that will be followed. If their last turn was interrupted,
    /// nobody has been told yet which of its calls have an unknown outcome.
    pub(crate) fn recall(&mut self, events: &[Event]) {
        for event in events {
            self.learn_calls(event);
        }
        let is_start = |event: &Event| matches!(event.body, Body::TurnStarted { .. });
        for event in &events[events.iter().rposition(is_start).unwrap_or(0)..] {
            if let Body::CallFinished(
                result @ CallResult { outcome: Outcome::UnknownOutcome, .. },
            ) = &event.body
            {
                self.call_finished(result);
            }
        }
    }

    pub(crate) fn show_queued(&mut self) {
        self.screen.note(&self.screen.text("activity.queued", &[]));
    }

    pub(crate) fn show_request(&mut self, request: &ApprovalRequest) {
        self.make_room();
        self.screen.say(&request_card(self.screen, &Style::new().for_stderr(), request));
    }

    pub(crate) fn event(&mut self, event: &Event) {
        if self.stdout == Stdout::Events {
            self.activity.stop();
            self.keep_failure(print_json(event));
        }
        self.learn_calls(event);
        let is_shown = match &event.body {
            Body::CallFinished(CallResult {
                outcome: Outcome::UnknownOutcome | Outcome::NotStarted,
                ..
            })
            | Body::TurnFinished(Ending::Interrupted) => true,
            Body::ModelRequested { .. }
            | Body::ModelFailed { .. }
            | Body::ModelReplied(_)
            | Body::ArgumentsFilled(_)
            | Body::CallStarted { .. }
            | Body::CallFinished(_)
            | Body::Compacted(_)
            | Body::TurnAccounted(_)
            | Body::TurnFinished(_) => self.is_own,
            _ => false,
        };
        if !is_shown {
            return;
        }
        if let (Body::ModelReplied(reply), Stdout::Person) = (&event.body, self.stdout) {
            self.stream_the_rest(&reply.prose);
        }
        self.make_room();
        self.shown = 0;
        match &event.body {
            Body::ModelRequested { fills: Some(call), .. } => {
                let what = self.calls.get(call).map_or("", |what| what.trim());
                self.activity.spin(|| self.screen.text("turn.filling", &[("tool", what)]));
            }
            Body::ModelRequested { .. } => self.show_waiting("activity.waiting"),
            Body::ModelFailed { error, retry_in_ms: Some(wait), .. } => {
                let message = error.message(self.screen.language);
                let seconds = wait.div_ceil(1000).to_string();
                self.screen.note(
                    &self.screen.text("retrying", &[("error", &message), ("seconds", &seconds)]),
                );
            }
            Body::ModelReplied(reply) => self.replied(reply),
            Body::CallStarted { call } => {
                self.running.push(call.clone());
                self.show_running();
            }
            Body::CallFinished(result) => self.call_finished(result),
            Body::Compacted(done) => self.screen.note(&account::compaction(self.screen, done)),
            Body::TurnAccounted(account) => self.account = Some(account.clone()),
            Body::TurnFinished(ending) => {
                self.turn_finished(ending);
                self.show_account();
            }
            _ => {}
        }
    }

    pub(crate) fn signal(&mut self, signal: &Signal) {
        match signal {
            Signal::Warning { error } => {
                self.make_room();
                self.screen.warning(error);
            }
            _ if !self.is_own => {}
            Signal::Prose(piece) if self.stdout == Stdout::Person => self.stream(&piece.text),
            Signal::Reasoning(_) if !self.is_reasoning => {
                self.is_reasoning = true;
                self.show_waiting("activity.reasoning");
            }
            Signal::Progress(at) if at.stage == Stage::Reading && Some(at.done) == at.total => {
                self.show_waiting("activity.waiting");
            }
            Signal::Progress(at) => self.activity.progress(*at),
            _ => {}
        }
    }
}
