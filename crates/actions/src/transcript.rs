//! Collects the parts of a reply, decides which calls were meant, and writes the history.

use std::mem;

use crate::dialects::{Block, Intent, raw};
use crate::draft::{Draft, Source};
use crate::fault::{Fault, Form};
use crate::limits::MAX_CALLS;
use crate::scan::Preceding;
use crate::toolset::Scope;
use crate::{Call, Ending, Mend, Piece, Reply, cues, render_dependent_call};

#[derive(Debug)]
enum Part {
    Prose(String),
    Calls {
        written: String,
        block: Block,
    },
    /// A call that only illustrates. It is held so that the calls after it share its lead-in.
    Example(String),
}

impl Part {
    fn into_text(self) -> String {
        let (Self::Prose(text) | Self::Example(text) | Self::Calls { written: text, .. }) = self;
        text
    }

    fn has_raw_text(&self) -> bool {
        matches!(self, Self::Calls { block, .. } if block.has_raw_text)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Transcript {
    settled: Vec<Part>,
    /// Calls that count only if no prose follows, and whitespace that is shown only if some does.
    held: Vec<Part>,
    call_count: usize,
    prose: String,
    reasoning: String,
    pieces: Vec<Piece>,
    /// All that has followed the first call with unescaped values, other such calls aside.
    after_raw_text: Option<String>,
    has_reasoned: bool,
    has_dropped_text: bool,
    has_passed_over_calls: bool,
}

impl Transcript {
    pub(crate) fn preceding(&self) -> Preceding {
        match self.held.iter().rfind(|part| !matches!(part, Part::Prose(_))) {
            Some(Part::Calls { .. }) => Preceding::DoubtfulCall,
            None if self.ends_in_call() => Preceding::MarkedCall,
            _ if self.call_count > 0 => Preceding::ProseAfterCall,
            None if self.prose.is_empty() => Preceding::Nothing,
            _ => Preceding::Prose,
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.call_count > MAX_CALLS
    }

    /// Whether something that read as a call was taken for prose because of what followed it.
    pub(crate) fn has_passed_over_calls(&self) -> bool {
        self.has_passed_over_calls
    }

    pub(crate) fn take_pieces(&mut self) -> Vec<Piece> {
        mem::take(&mut self.pieces)
    }

    fn ends_in_call(&self) -> bool {
        matches!(self.settled.last(), Some(Part::Calls { .. }))
    }

    /// Sees every step's text, whatever it is then taken for.
    pub(crate) fn watch(&mut self, written: &str, has_raw_text: bool) {
        if has_raw_text {
            self.after_raw_text.get_or_insert_default();
        } else if let Some(after) = &mut self.after_raw_text {
            after.push_str(written);
        }
    }

    pub(crate) fn add_prose(&mut self, text: &str) {
        let is_between_words =
            self.held.is_empty() && !self.ends_in_call() && !self.prose.is_empty();
        if is_between_words || !text.trim_start().is_empty() {
            self.show_held();
            self.show(text);
        } else {
            append_prose(&mut self.held, text);
        }
    }

    fn show_held(&mut self) {
        for part in mem::take(&mut self.held) {
            self.has_passed_over_calls |= !matches!(part, Part::Prose(_));
            self.show(&part.into_text());
        }
    }

    fn show(&mut self, text: &str) {
        let joins_words = self.ends_in_call()
            && self.prose.ends_with(|c: char| !c.is_whitespace())
            && !text.starts_with(char::is_whitespace);
        append_prose(&mut self.settled, text);
        let start = self.prose.len();
        if joins_words {
            self.prose.push('\n');
        }
        self.prose.push_str(if start == 0 { text.trim_start() } else { text });
        match (&self.prose[start..], self.pieces.last_mut()) {
            ("", _) => {}
            (shown, Some(Piece::Prose(last))) => last.push_str(shown),
            (shown, _) => self.pieces.push(Piece::Prose(shown.to_owned())),
        }
    }

    pub(crate) fn add_reasoning(&mut self, text: &str) {
        self.has_reasoned = true;
        self.reasoning.push_str(text);
        match self.pieces.last_mut() {
            Some(Piece::Reasoning(last)) => last.push_str(text),
            _ => self.pieces.push(Piece::Reasoning(text.to_owned())),
        }
    }

    pub(crate) fn note_dropped_text(&mut self) {
        self.has_dropped_text = true;
    }

    /// Reasoning has words besides its calls, and comes once.
    pub(crate) fn may_be_unopened_reasoning(&self) -> bool {
        !self.has_reasoned && !self.prose.is_empty()
    }

    /// Takes everything so far for reasoning, unless the tag is just a repeat after an answer.
    pub(crate) fn end_unopened_reasoning(&mut self) {
        self.has_dropped_text = true;
        if self.has_reasoned && self.preceding() == Preceding::Prose {
            return;
        }
        self.has_reasoned = true;
        for part in mem::take(&mut self.settled).into_iter().chain(mem::take(&mut self.held)) {
            self.reasoning.push_str(&part.into_text());
        }
        self.prose.clear();
        self.call_count = 0;
        self.after_raw_text = None;
        self.has_passed_over_calls = false;
    }

    pub(crate) fn add_calls(&mut self, written: &str, block: Block) {
        let written = written.to_owned();
        let lead_in = if self.ends_in_call() { "" } else { self.prose.as_str() };
        let is_doubtful = match block.intent {
            Intent::Inline if cues::stops_mid_sentence(lead_in) => true,
            Intent::Marked | Intent::Inline => cues::may_introduce_example(lead_in),
            Intent::IfLast => true,
        };
        if !is_doubtful {
            self.add_certain_calls(written, block);
        } else if block.intent == Intent::IfLast && cues::introduces_example(lead_in) {
            self.held.push(Part::Example(written));
        } else {
            self.held.push(Part::Calls { written, block });
        }
    }

    /// Adds a block that counts whatever stands around it.
    pub(crate) fn add_certain_calls(&mut self, written: String, block: Block) {
        if self.held.iter().any(|part| !matches!(part, Part::Prose(_))) {
            self.show_held();
        }
        self.settled.append(&mut self.held);
        self.call_count += block.drafts.len();
        self.settled.push(Part::Calls { written, block });
    }

    /// Adds a closing tag to the call before it.
    pub(crate) fn add_spare_closing(&mut self, tag: &str) {
        let space = self.held.pop_if(|part| matches!(part, Part::Prose(_)));
        if let Some(Part::Calls { written, block }) =
            self.held.last_mut().or(self.settled.last_mut())
        {
            if let Some(Part::Prose(space)) = space {
                written.push_str(&space);
            }
            written.push_str(tag);
            let last = block.drafts.last_mut().filter(|draft| !draft.mends.contains(Mend::Dialect));
            if let Some(draft) = last {
                draft.mends.add(Mend::Tag);
            }
        }
    }

    /// `saw_end` is false if reading stopped early, so that `ending` says nothing of held calls.
    pub(crate) fn finish(
        mut self,
        scope: Scope<'_>,
        ending: Ending,
        saw_end: bool,
    ) -> (Vec<Piece>, Reply) {
        if self.held.iter().any(|part| matches!(part, Part::Example(_))) {
            self.show_held();
        }
        for part in &mut self.held {
            // Had the reply gone on, it might have explained these calls away.
            if let Part::Calls { block, .. } = part {
                block.is_closed &= !saw_end;
            }
        }
        let mut parts = self.settled;
        parts.append(&mut self.held);
        refuse_overrun(&mut parts, &self.after_raw_text.unwrap_or_default());
        // Had the reply gone on, it might have shown that the last value had not ended.
        if let Some(Part::Calls { block, .. }) =
            parts.iter_mut().rfind(|part| matches!(part, Part::Calls { .. }))
        {
            block.is_closed &= !block.has_raw_text;
        }
        let mut history = String::new();
        let (mut calls, mut ids) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                _ if calls.len() > MAX_CALLS => self.has_dropped_text = true,
                Part::Prose(text) | Part::Example(text) => history.push_str(&text),
                Part::Calls { written, block } => {
                    let checked = check(block, &written, scope, ending, &mut ids);
                    history.push_str(&recorded(written, &checked));
                    calls.extend(checked);
                }
            }
        }
        let is_edited = self.has_dropped_text || self.has_reasoned;
        let history = if is_edited { history.trim().to_owned() } else { history };
        let (prose, reasoning) = (self.prose.trim().to_owned(), self.reasoning.trim().to_owned());
        (self.pieces, Reply { prose, reasoning, calls, history })
    }
}

/// Refuses a call that turns out to go on after its closing tag, and gives it all that follows.
fn refuse_overrun(parts: &mut Vec<Part>, after_raw_text: &str) {
    let has_stray_end = raw::holds_value_end(after_raw_text);
    let has_overrun = |&index: &usize| match (&parts[index], parts.get(index + 1)) {
        (part, _) if has_stray_end && part.has_raw_text() => true,
        (Part::Calls { .. }, Some(Part::Prose(next))) => raw::starts_with_parameter(next),
        _ => false,
    };
    let Some(index) = (0..parts.len()).find(has_overrun) else { return };
    let rest: String = parts.drain(index + 1..).map(Part::into_text).collect();
    if let Part::Calls { written, block } = &mut parts[index] {
        written.push_str(&rest);
        block.is_closed = false;
        if let Some(draft) = block.drafts.last_mut() {
            draft.arguments = Err(Fault::UnclearEnd);
        }
    }
}

fn append_prose(parts: &mut Vec<Part>, text: &str) {
    match parts.last_mut() {
        Some(Part::Prose(last)) => last.push_str(text),
        _ => parts.push(Part::Prose(text.to_owned())),
    }
}

/// Checks a block's calls. `ids` gains an entry for each.
fn check(
    block: Block,
    written: &str,
    scope: Scope<'_>,
    ending: Ending,
    ids: &mut Vec<Option<String>>,
) -> Vec<Call> {
    let is_cut_off = ending == Ending::CutOff && !block.is_closed;
    let form = if scope.filling.is_some() { Form::Arguments } else { Form::Call };
    let room = MAX_CALLS + 1 - ids.len();
    let check_one = |mut draft: Draft| {
        if ids.len() == MAX_CALLS {
            draft.arguments = Err(Fault::TooMany);
        }
        let id = draft.id.take();
        let call =
            draft.into_call(scope.tools, Source { written, form, is_cut_off, earlier_ids: ids });
        ids.push(id);
        call
    };
    block.drafts.into_iter().take(room).map(check_one).collect()
}

/// How a block appears in the history.
fn recorded(written: String, calls: &[Call]) -> String {
    let needs_rewriting = |call: &Call| call.problems.is_empty() && !call.mends.is_empty();
    if !calls.iter().any(needs_rewriting) {
        return written;
    }
    // An invalid call that shares a list with valid ones has no text of its own to keep.
    let render = |call: &Call| render_dependent_call(&call.name, &call.arguments, &call.after);
    calls.iter().map(render).collect::<Vec<_>>().join("\n")
}
