//! Takes a reply apart as it arrives: prose goes to the user at once, calls are kept for the end.

use std::ops::ControlFlow;

use senota_actions::limits::MAX_CALLS;
use senota_actions::{Ending, Piece, ReplyParser, Toolset};
use senota_config::{Redactor, StreamRedactor};
use senota_events::{AttemptId, Call, Live, Problem, Reply};
use senota_models::{Chunk, Completion, NativeCall};

use crate::stops::Stops;
use crate::{Recorder, conversation};

pub(crate) struct Listener<'a, R> {
    /// Who is shown the reply, if anyone.
    audience: Option<&'a mut R>,
    tools: &'a Toolset,
    /// Without one, all of the text is prose.
    parser: Option<ReplyParser<'a>>,
    stops: Stops<'a>,
    redactor: &'a Redactor,
    text_redactor: StreamRedactor,
    reasoning_redactor: StreamRedactor,
    /// The prose that has been shown.
    prose: String,
    /// What the provider kept apart from the text.
    reasoning: String,
    /// How many bytes have come.
    pub received: usize,
}

impl<'a, R: Recorder> Listener<'a, R> {
    pub(crate) fn new(
        audience: Option<&'a mut R>,
        tools: &'a Toolset,
        finds_calls: bool,
        stops: &'a [String],
        redactor: &'a Redactor,
    ) -> Self {
        Self {
            audience,
            tools,
            parser: finds_calls.then(|| ReplyParser::new(tools)),
            stops: Stops::new(stops),
            redactor,
            text_redactor: redactor.stream(),
            reasoning_redactor: redactor.stream(),
            prose: String::new(),
            reasoning: String::new(),
            received: 0,
        }
    }

    /// Breaks at a stop sequence, and once the model starts to invent the result of a call.
    pub(crate) fn hear(&mut self, chunk: Chunk<'_>) -> ControlFlow<()> {
        match chunk {
            Chunk::Text(text) => {
                self.received += text.len();
                let clean = self.text_redactor.push(text.as_bytes());
                self.hear_text(&String::from_utf8_lossy(&clean));
            }
            Chunk::Reasoning(text) => {
                self.received += text.len();
                let clean = self.reasoning_redactor.push(text.as_bytes());
                self.hear_reasoning(&clean);
            }
            Chunk::Progress(progress) => self.show(Live::Progress(progress)),
        }
        if self.stops.has_stopped || self.parser.as_ref().is_some_and(ReplyParser::is_over) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    pub(crate) fn finish(mut self, attempt: AttemptId, completion: Completion) -> Reply {
        let (reasoning, text) = (self.reasoning_redactor.finish(), self.text_redactor.finish());
        self.hear_reasoning(&reasoning);
        self.hear_text(&String::from_utf8_lossy(&text));
        let Completion { cut_off, usage, opaque, calls: native, .. } = completion;
        let cut_off = cut_off && !self.stops.has_stopped;
        let ending = if cut_off { Ending::CutOff } else { Ending::Complete };
        let (pieces, read) = self.parser.take().map(|parser| parser.finish(ending)).unzip();
        self.show_pieces(&pieces.unwrap_or_default());
        let held = self.stops.finish();
        self.show_prose(&held);
        let prose = std::mem::take(&mut self.prose);
        let read = match read {
            Some(read) if self.stops.has_stopped => senota_actions::Reply { prose, ..read },
            Some(read) => read,
            None => senota_actions::Reply { history: prose.clone(), prose, ..Default::default() },
        };

        let (mut calls, mut history) = (Vec::new(), read.history);
        for call in read.calls {
            calls.push(identify(call, &calls));
        }
        if self.add_native(&mut calls, &native, ending) {
            history = conversation::written(&read.prose, &calls);
        }
        let (prose, reasoning) = (read.prose, self.reasoning + &read.reasoning);
        Reply { attempt, prose, calls, history, reasoning, opaque, cut_off, usage }
    }

    /// Returns whether there were any to add.
    fn add_native(&self, calls: &mut Vec<Call>, native: &[NativeCall], ending: Ending) -> bool {
        let in_text = calls.len();
        for (index, NativeCall { id, name, arguments }) in native.iter().enumerate() {
            let ending = if index + 1 == native.len() { ending } else { Ending::Complete };
            let (name, arguments) = (self.redactor.text(name), self.redactor.text(arguments));
            let mut call = identify(self.tools.read_arguments(&name, &arguments, ending), calls);
            // Some servers lift a call out of the text and leave it there too.
            let is_same =
                |other: &Call| other.tool == call.tool && other.arguments == call.arguments;
            if calls[..in_text].iter().any(is_same) {
                continue;
            }
            // A provider's spelling is no text for the history.
            call.written.clear();
            call.native_id =
                id.as_deref().filter(|id| !id.is_empty()).map(|id| self.redactor.text(id));
            if calls.len() >= MAX_CALLS {
                let message = format!(
                    "a reply may hold {MAX_CALLS} calls; this one and any after it were not run"
                );
                (call.problems, call.fillable) =
                    (vec![Problem { path: String::new(), message }], false);
                calls.push(call);
                break;
            }
            calls.push(call);
        }
        calls.len() > in_text
    }

    /// A stop sequence counts only in prose: in a call it could leave other, valid arguments.
    fn hear_text(&mut self, text: &str) {
        // Nothing after a stop may reach the parser.
        let is_watching = self.parser.is_some() && !self.stops.is_empty();
        for part in text.split_inclusive(|_| is_watching) {
            match &mut self.parser {
                _ if self.stops.has_stopped => return,
                Some(parser) => {
                    let pieces = parser.push(part);
                    self.show_pieces(&pieces);
                }
                None => self.hear_prose(part),
            }
        }
    }

    fn hear_prose(&mut self, text: &str) {
        let before_stop = self.stops.push(text);
        self.show_prose(&before_stop);
    }

    fn show_prose(&mut self, text: &str) {
        if !text.is_empty() {
            self.show(Live::Prose(text));
            self.prose.push_str(text);
        }
    }

    fn hear_reasoning(&mut self, text: &[u8]) {
        if !text.is_empty() {
            let text = String::from_utf8_lossy(text);
            self.show(Live::Reasoning(&text));
            self.reasoning.push_str(&text);
        }
    }

    fn show_pieces(&mut self, pieces: &[Piece]) {
        for piece in pieces {
            match piece {
                Piece::Prose(text) => self.hear_prose(text),
                Piece::Reasoning(text) => self.show(Live::Reasoning(text)),
            }
        }
    }

    fn show(&mut self, live: Live<'_>) {
        if let Some(audience) = &mut self.audience {
            audience.show(live);
        }
    }
}

/// Ids are the host's: one from a model could repeat, or name another call's artifact.
pub(crate) fn identify(call: senota_actions::Call, earlier: &[Call]) -> Call {
    Call {
        id: AttemptId::generate(),
        tool: call.name,
        arguments: call.arguments,
        mends: call.mends.iter().map(|mend| mend.as_str().to_owned()).collect(),
        problems: (call.problems.into_iter())
            .map(|problem| Problem { path: problem.path, message: problem.message })
            .collect(),
        after: call.after.iter().filter_map(|at| Some(earlier.get(*at)?.id.clone())).collect(),
        fillable: call.is_fillable,
        written: call.written,
        native_id: None,
    }
}
