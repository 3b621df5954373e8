//! Reads a reply as it streams, in linear time, with the same result wherever it is split.

use std::cell::Cell;

use crate::cursor::Cursor;
use crate::dialects::Block;
use crate::fault::Fault;
use crate::limits::MAX_CALL_BYTES;
use crate::scan::{Scanner, Step};
use crate::toolset::{Scope, Tool};
use crate::transcript::Transcript;
use crate::{Call, Ending, Piece, Reply, Toolset};

/// Undecided text up to this size is read again on every push.
const EAGER_BYTES: usize = 64;
/// Longer text is read again when it has grown by this fraction, which keeps the total linear…
const GROWTH_DIVISOR: usize = 4;
/// …and also whenever a tag or a line ends, until this many bytes have been read that way.
const PROMPT_RETRY_BYTES: usize = 2 * MAX_CALL_BYTES;
/// Looking ahead in vain may cost this many times the text read, plus as many largest calls.
const WASTE_FACTOR: usize = 8;
/// How far past an invented result a `</think>` is looked for, which would make it all a thought.
const THINK_END_BYTES: usize = 8 << 10;

/// Takes one reply apart as it streams. The result is the same wherever the stream is split.
#[derive(Debug)]
pub struct ReplyParser<'t> {
    scope: Scope<'t>,
    scanner: Scanner,
    transcript: Transcript,
    /// Text whose meaning depends on what follows.
    undecided: String,
    /// The length of `undecided` when it was last read.
    tried_bytes: usize,
    prompt_retry_bytes: usize,
    decided_bytes: usize,
    wasted_bytes: usize,
    /// A result has been invented, in what may be reasoning that the prompt opened.
    awaits_think_end: bool,
    is_over: bool,
}

impl<'t> ReplyParser<'t> {
    /// Starts on a reply that may call `tools`.
    pub fn new(tools: &'t Toolset) -> Self {
        Self::within(Scope { tools, filling: None })
    }

    /// The calls in a whole reply that was asked for the arguments of `tool`.
    pub(crate) fn read_filling(
        tools: &'t Toolset,
        tool: &'t Tool,
        reply: &str,
        ending: Ending,
    ) -> Result<Vec<Call>, Fault> {
        let mut parser = Self::within(Scope { tools, filling: Some(tool) });
        reply.clone_into(&mut parser.undecided);
        parser.read(true);
        let has_passed_over_calls = parser.transcript.has_passed_over_calls();
        let calls = parser.finish(ending).1.calls;
        if has_passed_over_calls && !calls.is_empty() { Err(Fault::Several) } else { Ok(calls) }
    }

    fn within(scope: Scope<'t>) -> Self {
        Self {
            scope,
            scanner: Scanner::default(),
            transcript: Transcript::default(),
            undecided: String::new(),
            tried_bytes: 0,
            prompt_retry_bytes: PROMPT_RETRY_BYTES,
            decided_bytes: 0,
            wasted_bytes: 0,
            awaits_think_end: false,
            is_over: false,
        }
    }

    /// Reads more of the reply, and returns what can now be shown. Prose is held back only while it
    /// could be the start of a call.
    pub fn push(&mut self, text: &str) -> Vec<Piece> {
        if !self.is_over {
            self.undecided.push_str(text);
            if self.is_worth_reading(text) {
                self.read(false);
            }
        }
        self.transcript.take_pieces()
    }

    /// Whether further text would be ignored, so that the caller can stop reading: the model has
    /// begun to invent a tool's result, or has passed one of the [`limits`](crate::limits).
    pub fn is_over(&self) -> bool {
        self.is_over
    }

    /// Ends the reply, and returns what was still held back along with the whole.
    pub fn finish(mut self, ending: Ending) -> (Vec<Piece>, Reply) {
        self.read(true);
        self.transcript.finish(self.scope, ending, !self.is_over)
    }

    fn is_worth_reading(&mut self, new_text: &str) -> bool {
        let length = self.undecided.len();
        if self.tried_bytes <= EAGER_BYTES
            || length >= self.tried_bytes + self.tried_bytes / GROWTH_DIVISOR
        {
            return true;
        }
        let is_prompt = length <= self.prompt_retry_bytes && new_text.contains(['>', '\n', ':']);
        if is_prompt {
            self.prompt_retry_bytes -= length;
        }
        is_prompt
    }

    /// Takes every step that more text could not change.
    fn read(&mut self, has_ended: bool) {
        let mut text = std::mem::take(&mut self.undecided);
        let mut rest = text.as_str();
        while !rest.is_empty() && !self.is_over {
            if self.awaits_think_end {
                let Some(after) = self.skip_to_think_end(rest) else { break };
                rest = after;
                continue;
            }
            let window = &rest[..rest.floor_char_boundary(MAX_CALL_BYTES)];
            let is_window_full = window.len() < rest.len();
            let reach = Cell::new(0);
            let mut cursor = Cursor::new(window, &reach);
            let mut scanner = self.scanner;
            let step = scanner.step(&mut cursor, self.scope, self.transcript.preceding());
            let wants_more = reach.get() > window.len();
            if wants_more && !is_window_full && !has_ended {
                break;
            }
            let written;
            (written, rest) = rest.split_at(cursor.offset());
            self.scanner = scanner;
            self.decided_bytes += written.len();
            self.wasted_bytes += reach.get().saturating_sub(written.len());
            match step {
                Step::Calls(block) if wants_more && is_window_full => {
                    let name = block.drafts.first().map_or("", |draft| &draft.name);
                    self.give_up(written, Block::refused(name, Fault::TooLarge));
                }
                step => self.apply(step, written),
            }
            if !self.is_over
                && self.wasted_bytes > WASTE_FACTOR * (self.decided_bytes + MAX_CALL_BYTES)
            {
                self.give_up("", Block::refused("", Fault::TooTangled));
            }
        }
        self.is_over |= self.awaits_think_end && has_ended;
        self.tried_bytes = rest.len();
        text.drain(..text.len() - self.tried_bytes);
        self.undecided = text;
    }

    /// What follows the `</think>`, if one has come. Ends the reply once none can.
    fn skip_to_think_end<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let near = &text[..text.floor_char_boundary(THINK_END_BYTES)];
        let ended = near.split_once("</think>").map(|(thought, _)| thought);
        if ended.unwrap_or(near).contains("<think>") || ended.is_none() {
            self.is_over = near.contains("<think>") || near.len() < text.len();
            return None;
        }
        (self.awaits_think_end, self.scanner) = (false, Scanner::default());
        ended.map(|thought| &text[thought.len()..])
    }

    fn apply(&mut self, step: Step, written: &str) {
        self.transcript.watch(written, matches!(&step, Step::Calls(block) if block.has_raw_text));
        match step {
            Step::Prose => self.transcript.add_prose(written),
            Step::Reasoning => self.transcript.add_reasoning(written),
            Step::Marker => self.transcript.note_dropped_text(),
            Step::OrphanThinkEnd => self.transcript.end_unopened_reasoning(),
            Step::SpareClosing => self.transcript.add_spare_closing(written),
            Step::Calls(block) => {
                self.transcript.add_calls(written, block);
                self.is_over = self.transcript.is_full();
            }
            Step::InventedResult => {
                self.transcript.note_dropped_text();
                self.awaits_think_end = self.transcript.may_be_unopened_reasoning();
                self.is_over = !self.awaits_think_end;
            }
        }
    }

    fn give_up(&mut self, written: &str, refusal: Block) {
        self.transcript.add_certain_calls(written.to_owned(), refusal);
        self.is_over = true;
    }
}
