//! Text without escaping, after a call's JSON: `{…}\n<parameter=content>\n…\n</parameter>`.
//!
//! Nothing is mended here. A value comes through exactly, or its call is refused.

use std::cell::Cell;

use super::Reader;
use super::markup::ends_line;
use crate::Mend;
use crate::cursor::Cursor;
use crate::fault::Fault;
use crate::tags::{Role, TAG_STARTS};

impl Reader<'_, '_> {
    /// Gives the last call the parameters that follow it, if any do.
    pub(super) fn raw_parameters(&mut self) -> Result<(), Fault> {
        while let Some(tag) = self.cursor.eat_role(Role::Parameter) {
            self.has_raw_text = true;
            let start = self.cursor;
            let written = eat_value(&mut self.cursor)?;
            if !tag.is_qwen_style() {
                self.mends.add(Mend::Dialect);
            } else if start.previous() != Some('>') || !self.cursor.since(start).ends_with(CLOSING)
            {
                self.mends.add(Mend::Tag);
            }
            let field = self.field(tag, written);
            self.drafts.last_mut().ok_or(Fault::NotACall)?.raw.push(field);
        }
        Ok(())
    }
}

const CLOSING: &str = "</parameter>";

/// Reads a value and its closing tag. Parameter tags that pair up within it are its text.
pub(super) fn eat_value<'a>(cursor: &mut Cursor<'a>) -> Result<&'a str, Fault> {
    let start = *cursor;
    let mut depth = 0_usize;
    let mut has_passed_an_end = false;
    loop {
        cursor.take_while(|c| !TAG_STARTS.contains(&c));
        let before = *cursor;
        if cursor.eat("<parameter>") {
            depth += 1;
            continue;
        }
        match cursor.eat_tag() {
            Some(tag) if tag.role == Role::Parameter && !tag.is_self_closing() => depth += 1,
            Some(tag) if tag.role == Role::ParameterEnd => {
                let is_end = call_resumes(*cursor);
                if depth > 0 {
                    depth -= 1;
                    has_passed_an_end |= is_end;
                } else if is_end && !is_in_sentence(start, before, *cursor) {
                    return Ok(before.since(start));
                } else if !is_end && ends_line(*cursor) && !cursor.after_whitespace().is_at_end() {
                    return Err(Fault::UnclearEnd);
                }
            }
            None if cursor.bump().is_none() => {
                return Err(if has_passed_an_end { Fault::UnclearEnd } else { Fault::Truncated });
            }
            _ => {}
        }
    }
}

/// Whether the tags from `before` on have words at both sides, in a value of whole lines.
fn is_in_sentence(start: Cursor<'_>, before: Cursor<'_>, mut after: Cursor<'_>) -> bool {
    start.is_at(&['\n', '\r']) && before.previous() != Some('\n') && {
        after.eat_tag();
        !ends_line(after)
    }
}

fn call_resumes(cursor: Cursor<'_>) -> bool {
    cursor.after_whitespace().role().is_some_and(|it| it == Role::Parameter || it.ends_call())
}

/// Whether text that seemed to follow a call holds the end of a value, and so was part of one.
pub(crate) fn holds_value_end(text: &str) -> bool {
    let reach = Cell::new(0);
    let mut cursor = Cursor::new(text, &reach);
    loop {
        cursor.take_while(|c| c != '<');
        match cursor.eat_tag().map(|tag| tag.role) {
            Some(Role::ParameterEnd | Role::ValueEnd)
                if call_resumes(cursor) || cursor.after_whitespace().role() == Some(Role::Key) =>
            {
                return true;
            }
            None if cursor.bump().is_none() => return false,
            _ => {}
        }
    }
}

/// Whether text that follows a call starts with a parameter that belonged inside it.
pub(crate) fn starts_with_parameter(text: &str) -> bool {
    Cursor::new(text, &Cell::new(0)).eat_role(Role::Parameter).is_some()
}
