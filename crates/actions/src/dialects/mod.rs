//! Reads the calls that start at one place in a reply, in whatever dialect.
//!
//! Every dialect is an optional opening, a body and an optional closing. `tags` reduces openings
//! and closings to roles, which leaves four kinds of body: a JSON envelope, a name with JSON
//! arguments, a name with tagged arguments, and a Python call.

mod broken;
mod edges;
pub(crate) mod harmony;
mod markup;
mod named;
mod python;
pub(crate) mod raw;

use crate::cursor::Cursor;
use crate::draft::Draft;
use crate::fault::Fault;
use crate::mend::Mends;
use crate::render::{CLOSING_TAG, OPENING_TAG};
use crate::tags::Role;
use crate::toolset::{Scope, Tool};
use crate::value::{self, Node, OPENING_BRACES, Syntax};
use crate::{Mend, Toolset, envelope};
use edges::{
    eat_botched_closing, eat_function_tag, eat_nameless_opening, eat_object_opening,
    eat_react_header, envelope_follows, unknown_tag_follows, words_follow,
};

const MAX_NAME_CHARS: usize = 128;
/// A section, a call in it, and one written twice.
const MAX_OPENING_TAGS: usize = 3;
/// Fence languages that say "this is a call", so that an unknown tool is an error and not data.
const CALL_FENCES: &[&str] = &["tool_code", "tool_call", "tool_calls", "tool"];
/// Elements that hold data as often as calls, and so say no more than a fence does.
const WRAPPERS: &[(&str, &str)] = &[
    ("<tools>", "</tools>"),
    ("<tool>", "</tool>"),
    ("<json>", "</json>"),
    ("<function>", "</function>"),
];

/// Calls that were written together.
#[derive(Debug)]
pub(crate) struct Block {
    pub(crate) drafts: Vec<Draft>,
    pub(crate) is_closed: bool,
    /// It has unescaped values, so text after it may show that one had not really ended.
    pub(crate) has_raw_text: bool,
    pub(crate) intent: Intent,
}

/// How clearly the model meant a block to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    /// Tags mark it as a call.
    Marked,
    /// Tags mark it, but words go on after it, so it may be part of a sentence.
    Inline,
    /// It could as well be shown as meant, so it counts only at the end of the reply.
    IfLast,
}

/// Where a possible call stands in the reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    ReplyStart,
    LineStart,
    MidLine,
}

impl Block {
    pub(crate) fn refused(name: &str, fault: Fault) -> Self {
        Self {
            drafts: vec![Draft::new(name, Err(fault))],
            is_closed: false,
            has_raw_text: false,
            intent: Intent::Marked,
        }
    }
}

/// Reads a call that starts with a tag or with `Action:`, or one with no marker at all.
///
/// Without a call the cursor stays, or moves over data that holds none.
pub(crate) fn read(cursor: &mut Cursor<'_>, scope: Scope<'_>, place: Place) -> Option<Block> {
    let mut reader = Reader::new(*cursor, scope, place);
    let outcome = reader.any_call();
    reader.finish(outcome, cursor)
}

/// Reads the arguments for a tool that a header has named.
pub(crate) fn read_addressed(
    cursor: &mut Cursor<'_>,
    scope: Scope<'_>,
    name: &str,
) -> Option<Block> {
    let mut reader = Reader::new(*cursor, scope, Place::LineStart);
    let outcome = reader.addressed(name);
    reader.finish(outcome, cursor)
}

/// Reads the body and end of a fence, if it holds calls and nothing else.
pub(crate) fn read_fenced(
    cursor: &mut Cursor<'_>,
    scope: Scope<'_>,
    fence: &str,
    language: &str,
) -> Option<Block> {
    let mut all =
        Block { drafts: Vec::new(), is_closed: false, has_raw_text: false, intent: Intent::IfLast };
    let mut probe = cursor.after_whitespace();
    while !all.is_closed && !probe.is_at_end() {
        let mut reader = Reader::new(probe, scope, Place::ReplyStart);
        reader.is_in_fence = true;
        reader.is_marked = CALL_FENCES.contains(&language);
        reader.mends.add(Mend::Dialect);
        let outcome = reader.any_call();
        let block = reader.finish(outcome, &mut probe)?;
        all.drafts.extend(block.drafts);
        all.has_raw_text |= block.has_raw_text;
        while probe.eat_role(Role::Close).is_some() {}
        probe.skip_whitespace();
        all.is_closed = probe.eat(fence);
    }
    probe.take_while(|c| fence.starts_with(c));
    (!all.drafts.is_empty()).then(|| {
        *cursor = probe;
        all
    })
}

#[expect(clippy::struct_excessive_bools, reason = "they are independent facts about one block")]
struct Reader<'a, 't> {
    start: Cursor<'a>,
    cursor: Cursor<'a>,
    tools: &'t Toolset,
    filling: Option<&'t Tool>,
    place: Place,
    is_marked: bool,
    is_in_fence: bool,
    is_closed: bool,
    has_raw_text: bool,
    /// The name of the call being read, once it is known.
    name: String,
    /// Its `after`, in case the rest cannot be read.
    after: Option<(String, Node)>,
    drafts: Vec<Draft>,
    /// Mends to every call in the block.
    mends: Mends,
}

impl<'a, 't> Reader<'a, 't> {
    fn new(cursor: Cursor<'a>, scope: Scope<'t>, place: Place) -> Self {
        Self {
            start: cursor,
            cursor,
            tools: scope.tools,
            filling: scope.filling,
            place,
            is_marked: false,
            is_in_fence: false,
            is_closed: false,
            has_raw_text: false,
            name: String::new(),
            after: None,
            drafts: Vec::new(),
            mends: Mends::default(),
        }
    }

    fn any_call(&mut self) -> Result<(), Fault> {
        if self.cursor.role().is_some_and(Role::starts_call) {
            return self.tagged();
        }
        if self.place != Place::MidLine
            && let Some(name) = self.cursor.attempt(eat_react_header)
        {
            return self.addressed(name);
        }
        let wrapper = WRAPPERS.iter().find(|(opening, _)| self.cursor.eat(opening));
        if wrapper.is_some() {
            self.mends.add(Mend::Dialect);
            self.cursor.skip_whitespace();
        }
        if self.tools.is_empty() || !self.untagged_body_follows(self.cursor) {
            (self.is_marked, self.cursor) = (false, self.start);
            return Err(Fault::NotACall);
        }
        if self.filling.is_none() || !self.cursor.is_at(&OPENING_BRACES) {
            self.mends.add(Mend::Dialect);
        }
        self.bodies()?;
        if let Some((_, closing)) = wrapper {
            self.cursor.attempt(|probe| {
                probe.skip_whitespace();
                probe.eat(closing).then_some(())
            });
        }
        self.closing(false)
    }

    fn tagged(&mut self) -> Result<(), Fault> {
        self.is_marked = true;
        let is_taught = self.cursor.starts_with(OPENING_TAG);
        let mut opening_tags = 0;
        while opening_tags < MAX_OPENING_TAGS && self.cursor.attempt(eat_nameless_opening).is_some()
        {
            opening_tags += 1;
        }
        value::skip_trivia(&mut self.cursor, false, &mut self.mends);
        if !is_taught || !self.cursor.is_at(&OPENING_BRACES) {
            self.mends.add(Mend::Dialect);
        } else if opening_tags > 1 {
            self.mends.add(Mend::Tag);
        }
        let is_fenced = self.eat_fence_opening();
        self.bodies()?;
        self.eat_fence_closing(is_fenced);
        self.closing(opening_tags > 0)
    }

    fn addressed(&mut self, name: &str) -> Result<(), Fault> {
        self.is_marked = true;
        self.mends.add(Mend::Dialect);
        name.clone_into(&mut self.name);
        self.json_arguments()?;
        self.closing(false)
    }

    fn untagged_body_follows(&self, cursor: Cursor<'_>) -> bool {
        envelope_follows(cursor)
            || (self.filling.is_some() && eat_object_opening(&mut { cursor }))
            || (self.place != Place::MidLine && self.named_call_follows(cursor))
    }

    fn bodies(&mut self) -> Result<(), Fault> {
        loop {
            self.body()?;
            let mut next = self.cursor;
            next.take_while(|c| c.is_whitespace() || matches!(c, ',' | ';'));
            if !self.untagged_body_follows(next) {
                return Ok(());
            }
            self.mends.add(Mend::Envelope);
            (self.name, self.after) = (String::new(), None);
            self.cursor = next;
        }
    }

    fn body(&mut self) -> Result<(), Fault> {
        if let Some(tag) = self.cursor.attempt(eat_function_tag) {
            return self.function(tag);
        }
        let mut probe = self.cursor;
        let is_list = probe.eat("[");
        probe.skip_whitespace();
        match probe.peek() {
            None => Err(Fault::Truncated),
            Some('{' | '｛') => self.envelopes(),
            Some(_) if is_list => self.python_list(),
            Some(_) => self.named(),
        }
    }

    fn envelopes(&mut self) -> Result<(), Fault> {
        let mut reading = value::read(&mut self.cursor, Syntax::Json);
        let mut after_brackets = self.cursor;
        value::skip_spare_brackets(&mut after_brackets, &mut Mends::default());
        let has_raw_text = after_brackets.eat_role(Role::Parameter).is_some();
        // With all its arguments after it, a call needs only its name.
        if let Ok(Node::Object(fields)) = &mut reading.value
            && has_raw_text
            && self.filling.is_none()
            && matches!(fields.as_slice(), [(key, _)] if key == "name")
        {
            fields.push(("arguments".to_owned(), Node::Object(Vec::new())));
        }
        self.name = reading.name.unwrap_or_default();
        self.after = reading.after;
        let drafts = if let Some(tool) = self.filling {
            self.name.clone_from(&tool.name);
            self.after = None;
            Some(envelope::fillings(reading.value?, self.tools, tool, self.is_marked))
        } else {
            envelope::drafts(reading.value?, self.tools, self.is_marked)
        };
        self.mends.add_all(&reading.mends);
        self.drafts.extend(drafts.ok_or(Fault::NotACall)?);
        if has_raw_text {
            value::skip_spare_brackets(&mut self.cursor, &mut self.mends);
        }
        self.raw_parameters()
    }

    fn push(&mut self, arguments: Node) -> &mut Draft {
        self.drafts.push_mut(Draft::new(&self.name, Ok(arguments)))
    }

    /// Reads what follows the last body. `has_opening` says that a closing tag is due.
    fn closing(&mut self, has_opening: bool) -> Result<(), Fault> {
        // After prose, spare brackets more likely close data of which this is only a part.
        if self.is_marked || self.place == Place::ReplyStart {
            value::skip_spare_brackets(&mut self.cursor, &mut self.mends);
        }
        let ends_function = self.cursor.eat_role(Role::FunctionEnd).is_some();
        let next = self.cursor.after_whitespace();
        let has_taught_closing = next.starts_with(CLOSING_TAG) && !ends_function;
        self.is_closed = self.cursor.eat_role(Role::Close).is_some()
            || self.cursor.eat_role(Role::Stop).is_some()
            || self.cursor.eat("</s>")
            || (ends_function && (!has_opening || next.role() == Some(Role::Function)));
        if self.is_marked && !self.is_closed {
            if next.is_at(&[',']) {
                return Err(Fault::Expected("the end of the call"));
            }
            // Another tag may be the start of a parameter, cut short or misspelt.
            if self.cursor.attempt(eat_botched_closing).is_none() && unknown_tag_follows(next) {
                return Err(Fault::UnclearEnd);
            }
        }
        if self.is_marked && !has_taught_closing && !self.mends.contains(Mend::Dialect) {
            self.mends.add(Mend::Tag);
        }
        Ok(())
    }

    fn finish(mut self, outcome: Result<(), Fault>, cursor: &mut Cursor<'a>) -> Option<Block> {
        let intent = match outcome {
            // Escapes in the middle of a line suggest a call inside someone else's string.
            Ok(()) if self.place == Place::MidLine && self.mends.contains(Mend::StrayEscape) => {
                Intent::IfLast
            }
            Ok(())
                if self.is_marked && self.place == Place::MidLine && words_follow(self.cursor) =>
            {
                Intent::Inline
            }
            Ok(()) if self.is_marked => Intent::Marked,
            Ok(()) => Intent::IfLast,
            Err(fault) => {
                let Some(intent) = self.intent_of_broken_call(fault) else {
                    if !self.is_marked && fault != Fault::Truncated {
                        *cursor = self.cursor;
                    }
                    return None;
                };
                (self.cursor, self.is_closed) =
                    broken::end(self.start, self.cursor, fault, self.is_in_fence);
                self.drafts = vec![self.broken_draft(fault)];
                intent
            }
        };
        for draft in &mut self.drafts {
            draft.mends.add_all(&self.mends);
        }
        *cursor = self.cursor;
        Some(Block {
            drafts: self.drafts,
            is_closed: self.is_closed,
            has_raw_text: self.has_raw_text,
            intent,
        })
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | ':' | '/')
}

fn eat_name<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    cursor.take_at_most(MAX_NAME_CHARS, is_name_char)
}
