//! Arguments in tags: `<parameter=path>…</parameter>` and `<arg_key>…</arg_key><arg_value>…`.
//!
//! Values are not escaped, so a tag inside one counts only where what follows it agrees.

use super::{Reader, eat_name, raw};
use crate::Mend;
use crate::cursor::Cursor;
use crate::fault::Fault;
use crate::tags::{Role, TAG_STARTS, Tag};
use crate::value::{self, Node};

const MAX_KEY_CHARS: usize = 128;

impl<'a> Reader<'a, '_> {
    /// Reads up to the tag that ends the call. Without one, more arguments may have been coming.
    pub(super) fn tagged_arguments(&mut self) -> Result<(), Fault> {
        let mut fields = Vec::new();
        loop {
            self.cursor.skip_whitespace();
            let before = self.cursor;
            match self.cursor.eat_tag() {
                Some(tag) if tag.role == Role::Parameter => fields.push(self.parameter(tag)?),
                Some(tag) if tag.role == Role::Key => fields.push(self.key_and_value()?),
                Some(tag) if is_value_end(tag.role) => self.mends.add(Mend::Tag),
                Some(tag) if tag.role.ends_call() => {
                    self.cursor = before;
                    self.push(Node::Object(fields));
                    return Ok(());
                }
                Some(tag) if tag.role == Role::Open && bare_key_follows(self.cursor) => {
                    self.mends.add(Mend::Tag);
                }
                None if bare_key_follows(before) => {
                    self.mends.add(Mend::Tag);
                    fields.push(self.key_and_value()?);
                }
                _ => {
                    self.cursor = before;
                    return Err(unexpected(before));
                }
            }
        }
    }

    fn parameter(&mut self, tag: Tag<'_>) -> Result<(String, Node), Fault> {
        let start = self.cursor;
        let written = match self.tagged_value(tag.name().unwrap_or_default()) {
            // A whole call within the value is its text if every tag has its partner.
            Err(Fault::NestedCall) => {
                self.cursor = start;
                raw::eat_value(&mut self.cursor).map_err(|_| Fault::NestedCall)?
            }
            other => other?,
        };
        Ok(self.field(tag, written))
    }

    /// The name and value of a parameter that has just been read.
    pub(super) fn field(&mut self, tag: Tag<'_>, written: &str) -> (String, Node) {
        let after_break = written.strip_prefix("\r\n").or(written.strip_prefix('\n'));
        let lacks_closing_tag = self.cursor.previous() == Some('\n');
        let text = if tag.is_qwen_style() || lacks_closing_tag {
            let text = after_break.unwrap_or(written);
            without_last_break(text, written).unwrap_or(text)
        } else {
            // Here a line break is content, unless both tags stand on lines of their own.
            after_break.and_then(|text| without_last_break(text, written)).unwrap_or(written)
        };
        let json = tag.holds_json().then(|| value::read_whole(text)).flatten();
        let value = json.map_or_else(
            || Node::Untyped(text.to_owned()),
            |(node, mends)| {
                self.mends.add_all(&mends);
                node
            },
        );
        (tag.name().unwrap_or_default().to_owned(), value)
    }

    fn key_and_value(&mut self) -> Result<(String, Node), Fault> {
        while self.cursor.eat_role(Role::Key).is_some() {
            self.mends.add(Mend::Tag);
        }
        let key = self.cursor.take_at_most(MAX_KEY_CHARS, |c| c != '<').trim();
        let mut count = |role| std::iter::from_fn(|| self.cursor.eat_role(role)).count();
        let key_ends = count(Role::KeyEnd);
        let has_wrong_end = key_ends == 0 && count(Role::ValueEnd) > 0;
        let value_starts = count(Role::Value);
        if has_wrong_end && value_starts == 0 {
            return Err(Fault::Expected("a value"));
        }
        if key_ends + value_starts == 0 {
            return Err(unexpected(self.cursor));
        }
        if (key_ends, value_starts) != (1, 1) {
            self.mends.add(Mend::Tag);
        }
        // Where one of the value's own tags is missing, a line break is the layout's.
        let mut text = self.tagged_value(key)?;
        if self.cursor.previous() == Some('\n') {
            text = text.strip_suffix('\n').unwrap_or(text);
        }
        if value_starts == 0 {
            text = text.strip_prefix('\n').unwrap_or(text);
            if text.lines().next().is_none_or(holds_mangled_tag) {
                return Err(Fault::Expected("a value"));
            }
        }
        Ok((key.to_owned(), Node::Untyped(text.to_owned())))
    }

    /// Reads a value and its closing tag. If that tag is missing, the value ends at the next known
    /// parameter or at the end of the call.
    fn tagged_value(&mut self, key: &str) -> Result<&'a str, Fault> {
        self.has_raw_text = true;
        let start = self.cursor;
        let is_in_lines = start.is_at(&['\n']);
        let mut call_end = None;
        let mut holds_opening = false;
        let mut holds_closing = false;
        let mut holds_mention = false;
        let end = loop {
            self.cursor.take_while(|c| !TAG_STARTS.contains(&c));
            let before = self.cursor;
            let Some(tag) = self.cursor.eat_tag() else {
                if self.cursor.bump().is_none() {
                    break call_end.filter(|&end| is_sure_end(end)).ok_or(Fault::Truncated)?;
                }
                continue;
            };
            match tag.role {
                role if is_value_end(role) && arguments_resume(self.cursor) => {
                    // A closing tag on the mention's own line may be its partner.
                    if holds_mention && !starts_line(before, start) {
                        return Err(Fault::UnclearEnd);
                    }
                    return Ok(before.since(start));
                }
                role if is_value_end(role) && ends_line(self.cursor) && !holds_opening => {
                    return Err(unexpected(self.cursor.after_whitespace()));
                }
                role if is_value_end(role) => holds_closing = true,
                role if role.ends_call() && call_end.is_none() && ends_line(self.cursor) => {
                    call_end = Some(before);
                }
                Role::Open | Role::Function | Role::Result | Role::ThinkEnd => {
                    let stands_alone = matches!(before.previous(), Some('\n' | '>'));
                    let end = call_end.filter(|&end| !is_in_lines || is_sure_end(end));
                    if let Some(end) = end.filter(|_| stands_alone && !holds_opening) {
                        break end;
                    }
                    holds_opening |= tag.role.starts_call();
                }
                Role::Parameter | Role::Key if holds_opening => return Err(Fault::NestedCall),
                Role::Key if key_follows(self.cursor) => break before,
                // Among lines, a tag within one is only mentioned.
                Role::Parameter
                    if is_in_lines && !starts_line(before, start) && !ends_line(self.cursor) =>
                {
                    holds_mention = true;
                }
                Role::Parameter if self.is_parameter(tag) => break before,
                _ => {}
            }
        };
        if holds_opening {
            return Err(Fault::NestedCall);
        }
        self.cursor = end;
        let text = end.since(start);
        let is_mangled =
            |line: &str| holds_mangled_tag(line) || line.ends_with(&format!("</{key}>"));
        if holds_closing
            || holds_mention
            || text.trim_end().lines().next_back().is_some_and(is_mangled)
        {
            return Err(Fault::Expected("a closing tag at the end of the value"));
        }
        self.mends.add(Mend::Tag);
        Ok(text)
    }

    /// Whether a parameter tag inside a value starts the next one. An unknown name on a line of its
    /// own does too, so that it is refused and not taken for content.
    fn is_parameter(&self, tag: Tag<'_>) -> bool {
        let tool = self.tools.find(&self.name);
        let is_declared =
            tool.zip(tag.name()).is_some_and(|(tool, it)| tool.schema.shape().declares(it));
        is_declared || ends_line(self.cursor)
    }
}

/// Whether a tag that seems missing is there but misspelt, and would end up in the value.
fn holds_mangled_tag(line: &str) -> bool {
    let names = ["param", "function", "invoke", "arg_key", "arg_value"];
    line.contains(['<', '>']) && names.iter().any(|name| line.contains(name))
}

/// Whether a closing tag ends the call although the value's own is missing. Alone and with text
/// after it, it may be part of a value that was cut short.
fn is_sure_end(mut cursor: Cursor<'_>) -> bool {
    cursor.eat_tag();
    let next = cursor.after_whitespace();
    next.is_at_end() || next.role().is_some_and(Role::ends_call) || next.starts_with("```")
}

fn starts_line(tag: Cursor<'_>, value: Cursor<'_>) -> bool {
    tag.since(value).trim_end_matches([' ', '\t']).ends_with('\n')
}

/// Whether a key and one of its tags follow an `<arg_key>`.
fn key_follows(mut cursor: Cursor<'_>) -> bool {
    cursor.skip_whitespace();
    eat_name(&mut cursor);
    cursor.after_whitespace().role().is_some()
}

fn is_value_end(role: Role) -> bool {
    matches!(role, Role::ParameterEnd | Role::ValueEnd | Role::KeyEnd)
}

pub(super) fn argument_follows(cursor: Cursor<'_>) -> bool {
    let is_argument_tag = |role| is_value_end(role) || matches!(role, Role::Parameter | Role::Key);
    let mut in_place_of_key = cursor;
    (in_place_of_key.eat_role(Role::Open).is_some() && bare_key_follows(in_place_of_key))
        || cursor.role().is_some_and(is_argument_tag)
        || bare_key_follows(cursor)
}

/// Whether a key that lost its `<arg_key>` starts here.
fn bare_key_follows(mut cursor: Cursor<'_>) -> bool {
    !eat_name(&mut cursor).is_empty() && cursor.role() == Some(Role::KeyEnd)
}

fn arguments_resume(cursor: Cursor<'_>) -> bool {
    let next = cursor.after_whitespace();
    next.role().is_some_and(Role::ends_call) || argument_follows(next)
}

pub(super) fn ends_line(mut cursor: Cursor<'_>) -> bool {
    cursor.skip_spaces();
    cursor.is_at_end() || cursor.is_at(&['\n']) || cursor.role().is_some()
}

/// Takes off one line break, of the kind that `written` starts with.
fn without_last_break<'t>(text: &'t str, written: &str) -> Option<&'t str> {
    let crlf = written.starts_with("\r\n").then(|| text.strip_suffix("\r\n"));
    crlf.flatten().or(text.strip_suffix('\n'))
}

fn unexpected(mut cursor: Cursor<'_>) -> Fault {
    cursor.take_at_most(MAX_KEY_CHARS, |c| !matches!(c, '>' | '\n'));
    if cursor.is_at_end() { Fault::Truncated } else { Fault::Expected("a parameter") }
}
