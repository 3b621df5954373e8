//! Takes a reply apart as it arrives: prose goes to the user at once, calls are kept for the end.

use std::ops::ControlFlow;

use senota_actions::{Ending, Piece, ReplyParser, Toolset};
use senota_config::{Redactor, StreamRedactor};
use senota_events::{AttemptId, Call, Live, Problem, Reply};
use senota_models::{Chunk, Completion};

use crate::Recorder;

pub(crate) struct Listener<'a, R> {
    recorder: &'a mut R,
    parser: ReplyParser<'a>,
    text_redactor: StreamRedactor,
    reasoning_redactor: StreamRedactor,
    /// What the provider kept apart from the text.
    reasoning: String,
}

impl<'a, R: Recorder> Listener<'a, R> {
    pub(crate) fn new(tools: &'a Toolset, redactor: &Redactor, recorder: &'a mut R) -> Self {
        Self {
            recorder,
            parser: ReplyParser::new(tools),
            text_redactor: redactor.stream(),
            reasoning_redactor: redactor.stream(),
            reasoning: String::new(),
        }
    }

    /// Breaks once the model starts to invent the result of a call.
    pub(crate) fn hear(&mut self, chunk: Chunk<'_>) -> ControlFlow<()> {
        match chunk {
            Chunk::Text(text) => {
                let clean = self.text_redactor.push(text.as_bytes());
                self.hear_text(&clean);
            }
            Chunk::Reasoning(text) => {
                let clean = self.reasoning_redactor.push(text.as_bytes());
                self.hear_reasoning(&clean);
            }
            Chunk::Progress(progress) => self.recorder.show(Live::Progress(progress)),
        }
        if self.parser.is_over() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub(crate) fn finish(mut self, attempt: AttemptId, completion: Completion) -> Reply {
        let (reasoning, text) = (self.reasoning_redactor.finish(), self.text_redactor.finish());
        self.hear_reasoning(&reasoning);
        self.hear_text(&text);
        let Completion { cut_off, usage, opaque, .. } = completion;
        let (pieces, reply) =
            self.parser.finish(if cut_off { Ending::CutOff } else { Ending::Complete });
        show(self.recorder, &pieces);
        Reply {
            attempt,
            prose: reply.prose,
            calls: reply.calls.into_iter().map(identify).collect(),
            history: reply.history,
            reasoning: self.reasoning + &reply.reasoning,
            opaque,
            cut_off,
            usage,
        }
    }

    fn hear_text(&mut self, text: &[u8]) {
        show(self.recorder, &self.parser.push(&String::from_utf8_lossy(text)));
    }

    fn hear_reasoning(&mut self, text: &[u8]) {
        if !text.is_empty() {
            let text = String::from_utf8_lossy(text);
            self.recorder.show(Live::Reasoning(&text));
            self.reasoning.push_str(&text);
        }
    }
}

fn show(recorder: &mut impl Recorder, pieces: &[Piece]) {
    for piece in pieces {
        recorder.show(match piece {
            Piece::Prose(text) => Live::Prose(text),
            Piece::Reasoning(text) => Live::Reasoning(text),
        });
    }
}

/// Ids are the host's: one from a model could repeat, or name another call's artifact.
fn identify(call: senota_actions::Call) -> Call {
    Call {
        id: AttemptId::generate(),
        tool: call.name,
        arguments: call.arguments,
        mends: call.mends.iter().map(|mend| mend.as_str().to_owned()).collect(),
        problems: (call.problems.into_iter())
            .map(|problem| Problem { path: problem.path, message: problem.message })
            .collect(),
    }
}
