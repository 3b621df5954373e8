//! Cuts a reply into prose, reasoning and calls, one step at a time.
//!
//! It follows just enough Markdown to know when text is being quoted.

use crate::cues;
use crate::cursor::Cursor;
use crate::dialects::harmony::{self, Message};
use crate::dialects::{self, Block, Place};
use crate::tags::Role;
use crate::toolset::Scope;

const MIN_FENCE_LENGTH: usize = 3;
const MAX_LANGUAGE_CHARS: usize = 32;
const MAX_INLINE_CODE_CHARS: usize = 80;
const RESULT_FENCES: &[&str] = &["tool_output", "tool_outputs", "tool_result", "tool_response"];
/// Elements that stay in the prose, but whose content is thought aloud or quoted.
const ASIDES: &[(&str, &str)] = &[
    ("<reasoning>", "</reasoning>"),
    ("<thought>", "</thought>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<scratch_pad>", "</scratch_pad>"),
    ("◁think▷", "◁/think▷"),
    ("<example>", "</example>"),
    ("<blockquote>", "</blockquote>"),
    ("<pre>", "</pre>"),
    ("<code>", "</code>"),
    ("<!--", "-->"),
];

/// What the text that a step moved over is.
#[derive(Debug)]
pub(crate) enum Step {
    Prose,
    Reasoning,
    /// Framing that is neither shown nor kept.
    Marker,
    /// The end of reasoning that never began, as when a template opened it in the prompt.
    OrphanThinkEnd,
    Calls(Block),
    /// A closing tag left over after a call, such as that of its section.
    SpareClosing,
    InventedResult,
}

/// What came last in the reply, whitespace aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Preceding {
    Nothing,
    Prose,
    ProseAfterCall,
    MarkedCall,
    DoubtfulCall,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
enum Region {
    #[default]
    Prose,
    Reasoning,
    /// Harmony's analysis channel, which ends with its message.
    Analysis,
    InlineCode {
        ticks: usize,
    },
    BlockQuote,
    Aside {
        closing: &'static str,
    },
    Fence {
        symbol: char,
        length: usize,
    },
}

/// The state between steps. A step that needs more text is taken on a copy and thrown away.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Scanner {
    region: Region,
    is_mid_line: bool,
    /// A quoted call is open, so the quotation outlasts its line, up to a blank one.
    is_quoting_call: bool,
}

impl Scanner {
    /// Moves the cursor, which must not be at the end, over the next part of the reply.
    pub(crate) fn step(
        &mut self,
        cursor: &mut Cursor<'_>,
        scope: Scope<'_>,
        before: Preceding,
    ) -> Step {
        if matches!(self.region, Region::Reasoning | Region::Analysis) {
            return self.reasoning(cursor);
        }
        if cursor.eat("\n") {
            self.end_line();
            return Step::Prose;
        }
        if !cursor.take_available(|c| c.is_whitespace() && c != '\n').is_empty() {
            return Step::Prose;
        }
        let place = match before {
            _ if self.is_mid_line => Place::MidLine,
            Preceding::Nothing => Place::ReplyStart,
            _ => Place::LineStart,
        };
        if matches!(self.region, Region::InlineCode { .. } | Region::Aside { .. })
            && is_think_end_outside_code(*cursor)
        {
            (self.region, self.is_quoting_call) = (Region::Prose, false);
        }
        let step = if self.region == Region::Prose {
            self.unquoted(cursor, scope, place, before)
        } else {
            self.quoted(cursor, place);
            Step::Prose
        };
        self.is_mid_line = matches!(step, Step::Prose);
        step
    }

    fn end_line(&mut self) {
        self.is_quoting_call &= self.is_mid_line;
        self.is_mid_line = false;
        if !self.is_quoting_call
            && !matches!(self.region, Region::Fence { .. } | Region::Aside { .. })
        {
            self.region = Region::Prose;
        }
    }

    fn reasoning(&mut self, cursor: &mut Cursor<'_>) -> Step {
        let before = *cursor;
        let is_analysis = self.region == Region::Analysis;
        match cursor.eat_tag().map(|tag| tag.role) {
            Some(Role::ThinkEnd) if !is_analysis => {}
            Some(Role::Stop) if is_analysis => {}
            Some(Role::Header) if is_analysis => *cursor = before,
            Some(_) => return Step::Reasoning,
            None => {
                eat_plain_text(cursor);
                return Step::Reasoning;
            }
        }
        self.region = Region::Prose;
        Step::Marker
    }

    fn quoted(&mut self, cursor: &mut Cursor<'_>, place: Place) {
        match self.region {
            Region::Fence { symbol, length } => {
                if cursor.is_at(&[symbol]) {
                    let is_long_enough = cursor.take_while(|c| c == symbol).len() >= length;
                    if is_long_enough && place != Place::MidLine && is_at_line_end(*cursor) {
                        self.region = Region::Prose;
                    }
                    return;
                }
            }
            Region::Aside { closing } => {
                if cursor.eat(closing) {
                    self.region = Region::Prose;
                } else {
                    cursor.bump();
                }
                return;
            }
            Region::InlineCode { ticks } if cursor.is_at(&['`']) => {
                if cursor.take_while(|c| c == '`').len() == ticks {
                    (self.region, self.is_quoting_call) = (Region::Prose, false);
                }
                return;
            }
            _ => match cursor.role() {
                Some(role) if role.starts_call() => self.is_quoting_call = true,
                Some(Role::Close) => self.is_quoting_call = false,
                _ => {}
            },
        }
        eat_plain_text(cursor);
    }

    fn unquoted(
        &mut self,
        cursor: &mut Cursor<'_>,
        scope: Scope<'_>,
        place: Place,
        before: Preceding,
    ) -> Step {
        let starts_line = place != Place::MidLine;
        if !starts_line && !cursor.peek().is_some_and(may_start_markup) {
            eat_plain_text(cursor);
            return Step::Prose;
        }
        let follows_marked_call = before == Preceding::MarkedCall;
        if starts_line
            && before.has_call()
            && cues::starts_with_result_label(*cursor, follows_marked_call)
        {
            return Step::InventedResult;
        }
        if starts_line && let Some((_, closing)) = ASIDES.iter().find(|it| cursor.eat(it.0)) {
            self.region = Region::Aside { closing };
            return Step::Prose;
        }
        if starts_line && cursor.eat(">") {
            self.region = Region::BlockQuote;
            return Step::Prose;
        }
        if cursor.is_at(&['`', '~']) {
            return self.code(cursor, scope, starts_line, before);
        }
        if let Some(step) = cursor.attempt(|probe| self.marker(probe, scope, starts_line, before)) {
            return step;
        }
        let start = *cursor;
        if let Some(block) = dialects::read(cursor, scope, place) {
            return Step::Calls(block);
        }
        // Data straight after a call is what the model imagines it returned.
        if follows_marked_call && starts_line && start.is_at(&['{']) {
            return Step::InventedResult;
        }
        if cursor.offset() == start.offset() {
            cursor.bump();
        }
        Step::Prose
    }

    /// Reads a tag that is not the start of a call, if it means something here.
    fn marker(
        &mut self,
        cursor: &mut Cursor<'_>,
        scope: Scope<'_>,
        starts_line: bool,
        before: Preceding,
    ) -> Option<Step> {
        let start = *cursor;
        // Harmony's first header goes on from the `<|start|>assistant` that ends the prompt.
        let is_header = before == Preceding::Nothing && cursor.starts_with("to=functions.");
        let role = if is_header { Role::Header } else { cursor.eat_tag()?.role };
        let is_word_in_sentence = || !starts_line && cursor.is_at(&[' ', ',', '.', ')']);
        Some(match role {
            Role::Think if !is_word_in_sentence() => {
                self.region = Region::Reasoning;
                Step::Marker
            }
            Role::ThinkEnd if before.has_call() || !is_word_in_sentence() => Step::OrphanThinkEnd,
            Role::Stop => Step::Marker,
            Role::Result if before.has_call() => Step::InventedResult,
            Role::Close | Role::FunctionEnd
                if matches!(before, Preceding::MarkedCall | Preceding::DoubtfulCall) =>
            {
                Step::SpareClosing
            }
            Role::Header => {
                *cursor = start;
                match harmony::eat_header(cursor)? {
                    Message::Call { name } => {
                        Step::Calls(dialects::read_addressed(cursor, scope, name)?)
                    }
                    Message::OtherSpeaker if before.has_call() => Step::InventedResult,
                    Message::OtherSpeaker | Message::Prose => Step::Marker,
                    Message::Reasoning => {
                        self.region = Region::Analysis;
                        Step::Marker
                    }
                }
            }
            _ => return None,
        })
    }

    /// Reads a run of backticks or tildes, and the calls in the fence that it may open.
    fn code(
        &mut self,
        cursor: &mut Cursor<'_>,
        scope: Scope<'_>,
        starts_line: bool,
        before: Preceding,
    ) -> Step {
        let symbol = if cursor.is_at(&['`']) { '`' } else { '~' };
        let fence = cursor.take_while(|c| c == symbol);
        let may_be_fence = fence.len() >= MIN_FENCE_LENGTH && (starts_line || symbol == '`');
        let language =
            may_be_fence.then(|| cursor.attempt(|probe| eat_language(probe, starts_line)));
        let Some(language) = language.flatten() else {
            if may_be_fence && starts_line {
                let on_one_line = |probe: &mut Cursor<'_>| {
                    probe.eat("json").then(|| dialects::read_fenced(probe, scope, fence, ""))?
                };
                if let Some(block) = cursor.attempt(on_one_line) {
                    return Step::Calls(block);
                }
            }
            if symbol == '`' {
                self.region = Region::InlineCode { ticks: fence.len() };
            }
            return Step::Prose;
        };
        if before.has_call() && RESULT_FENCES.contains(&language) {
            return Step::InventedResult;
        }
        dialects::read_fenced(cursor, scope, fence, language).map_or_else(
            || {
                if before == Preceding::MarkedCall && language == "json" {
                    return Step::InventedResult;
                }
                self.region = Region::Fence { symbol, length: fence.len() };
                Step::Prose
            },
            Step::Calls,
        )
    }
}

impl Preceding {
    fn has_call(self) -> bool {
        !matches!(self, Self::Nothing | Self::Prose)
    }
}

fn may_start_markup(c: char) -> bool {
    matches!(c, '<' | '[' | '{' | '｛' | '`' | '~' | '\n')
}

/// Markup that came to nothing is a step of its own, so that what it cost does not depend on how
/// much text has arrived after it.
fn eat_plain_text(cursor: &mut Cursor<'_>) {
    if !cursor.bump().is_some_and(may_start_markup) {
        cursor.take_available(|c| !may_start_markup(c));
    }
}

/// Whether a `</think>` is here with no backtick soon after, so that the one before it was stray.
fn is_think_end_outside_code(mut cursor: Cursor<'_>) -> bool {
    cursor.eat_role(Role::ThinkEnd).is_some() && {
        cursor.take_at_most(MAX_INLINE_CODE_CHARS, |c| !matches!(c, '`' | '\n'));
        !cursor.is_at(&['`'])
    }
}

fn is_at_line_end(mut cursor: Cursor<'_>) -> bool {
    cursor.skip_spaces();
    cursor.is_at(&['\n']) || cursor.is_at_end()
}

/// Reads the rest of a fence's opening line. Within a line, only a lone word will do.
fn eat_language<'a>(cursor: &mut Cursor<'a>, starts_line: bool) -> Option<&'a str> {
    cursor.skip_spaces();
    let language =
        cursor.take_at_most(MAX_LANGUAGE_CHARS, |c| c.is_ascii_alphanumeric() || c == '_');
    if starts_line {
        cursor.take_while(|c| !matches!(c, '`' | '\n'));
    }
    is_at_line_end(*cursor).then_some(language)
}
