//! Questions about what comes next, which decide how doubtful text is read.

use super::strings::is_quote;
use super::{COLONS, COMMAS, Container, OPENING_BRACES};
use crate::Mend;
use crate::cursor::Cursor;
use crate::mend::Mends;
use crate::tags::Role;

const MAX_KEY_CHARS: usize = 64;
const MAX_LEFTOVER_CHARS: usize = 200;

pub(super) fn is_key_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '$')
}

fn is_closer(c: char) -> bool {
    matches!(c, '}' | ']' | ')' | '｝' | '］' | '）')
}

/// Skips whitespace, comments and stray escapes. Unless `trusts_comments`, a comment must stand
/// apart from what precedes it and hold no double quote.
pub(crate) fn skip_trivia(cursor: &mut Cursor<'_>, trusts_comments: bool, mends: &mut Mends) {
    let start = cursor.offset();
    loop {
        if cursor.skip_whitespace().contains(|c| !matches!(c, ' ' | '\t' | '\r' | '\n')) {
            mends.add(Mend::Punctuation);
        }
        if !cursor.is_at(&['\\', '/', '#']) {
            return;
        }
        if cursor.eat_any(&["\\n", "\\r", "\\t"]) {
            mends.add(Mend::StrayEscape);
        } else if (trusts_comments || cursor.offset() > start)
            && cursor.attempt(|probe| eat_comment(probe, trusts_comments)).is_some()
        {
            mends.add(Mend::Comment);
        } else {
            return;
        }
    }
}

fn eat_comment(cursor: &mut Cursor<'_>, may_hold_quotes: bool) -> Option<()> {
    let end = if cursor.eat("/*") { "*/" } else { cursor.eat_any(&["//", "#"]).then_some("\n")? };
    while !cursor.eat(end) && !cursor.is_at_end() && !cursor.role().is_some_and(Role::ends_call) {
        cursor.eat_if(|c| may_hold_quotes || c != '"')?;
    }
    Some(())
}

/// Skips the brackets left over after a whole value. Commas and comments go too, but only before
/// the end of the call: elsewhere they may be prose.
pub(crate) fn skip_spare_brackets(cursor: &mut Cursor<'_>, mends: &mut Mends) {
    loop {
        let mut probe = cursor.after_whitespace();
        if probe.eat_if(is_closer).is_none() {
            break;
        }
        mends.add(Mend::Brackets);
        *cursor = probe;
    }
    let (mut probe, mut trailing) = (*cursor, Mends::default());
    if probe.eat_if(|c| c == ';' || COMMAS.contains(&c)).is_some() {
        trailing.add(Mend::Comma);
    }
    skip_trivia(&mut probe, true, &mut trailing);
    if !trailing.is_empty() && is_at_call_end(probe) {
        mends.add_all(&trailing);
        *cursor = probe;
    }
}

/// Whether a closing tag or a fence shows that the model has finished the call.
pub(super) fn is_at_call_end(cursor: Cursor<'_>) -> bool {
    cursor.role().is_some_and(Role::ends_call) || cursor.starts_with("```")
}

pub(super) fn only_brackets_remain(mut cursor: Cursor<'_>) -> bool {
    cursor.take_while(|c| is_closer(c) || c.is_whitespace());
    is_at_call_end(cursor) || cursor.role() == Some(Role::Parameter)
}

/// Reads a short, simple key and its colon. `is_wanted` is asked about each prefix of the key, so
/// that looking stops as early as it can.
pub(crate) fn eat_key<'a>(
    cursor: &mut Cursor<'a>,
    is_wanted: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    let eat_quote =
        |cursor: &mut Cursor<'_>| cursor.eat("\\\"") || cursor.eat_if(is_quote).is_some();
    let is_quoted = eat_quote(cursor);
    let start = *cursor;
    for _ in 0..MAX_KEY_CHARS {
        if cursor.eat_if(is_key_char).is_none() {
            break;
        }
        is_wanted(cursor.since(start)).then_some(())?;
    }
    let key = cursor.since(start);
    (!key.is_empty() && is_quoted == eat_quote(cursor)).then_some(())?;
    cursor.skip_spaces();
    cursor.eat_if(|c| COLONS.contains(&c)).map(|_| key)
}

/// Reads the `name=` of a Python argument, or the `name:` that Gemma writes there.
pub(super) fn eat_keyword<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let name = cursor.take_at_most(MAX_KEY_CHARS, is_key_char);
    cursor.skip_spaces();
    (!name.is_empty() && cursor.eat_any(&["=", ":"])).then_some(name)
}

pub(super) fn member_follows(mut cursor: Cursor<'_>, container: Container) -> bool {
    match container {
        Container::Object => eat_key(&mut cursor, |_| true).is_some(),
        Container::Arguments => eat_keyword(&mut cursor).is_some(),
        Container::List | Container::Tuple => cursor.peek().is_some_and(|c| {
            is_quote(c) || c.is_ascii_digit() || c == '[' || OPENING_BRACES.contains(&c)
        }),
    }
}

/// Whether the text after a quote reads as the rest of the containers that are `open`.
pub(super) fn structure_resumes(mut cursor: Cursor<'_>, open: &[Container]) -> bool {
    let start = cursor.offset();
    let mut open = open;
    let mut has_closed = false;
    loop {
        skip_trivia(&mut cursor, false, &mut Mends::default());
        let has_comma = cursor.eat_if(|c| COMMAS.contains(&c)).is_some();
        if has_comma {
            cursor.skip_whitespace();
            skip_trivia(&mut cursor, false, &mut Mends::default());
        }
        let Some((innermost, outer)) = open.split_last() else {
            return call_is_over(cursor, has_comma);
        };
        if cursor.eat_if(|c| innermost.closers().contains(&c)).is_some() {
            (open, has_closed) = (outer, true);
            continue;
        }
        if cursor.role().is_some_and(Role::ends_call) || (has_closed && cursor.starts_with("```")) {
            return true;
        }
        // Between strings in a list, only a comma is evidence enough.
        let is_apart = cursor.offset() > start && *innermost == Container::Object;
        return (has_comma || is_apart) && member_follows(cursor, *innermost);
    }
}

fn call_is_over(mut cursor: Cursor<'_>, has_comma: bool) -> bool {
    let starts_line = cursor.previous() == Some('\n');
    cursor.take_while(|c| is_closer(c) || c.is_whitespace());
    starts_line
        || has_comma
        || cursor.is_at_end()
        || cursor.role().is_some()
        || cursor.starts_with("```")
}

/// Whether quotes soon after a value suggest that its brackets closed too early.
pub(super) fn has_leftovers(mut cursor: Cursor<'_>) -> bool {
    let gap = cursor.take_while(|c| is_closer(c) || c.is_whitespace() || COMMAS.contains(&c));
    if !gap.contains('\n') && cursor.role().is_none() && !cursor.starts_with("//") {
        cursor.take_at_most(MAX_LEFTOVER_CHARS, |c| !"\"\n<{[(".contains(c));
    }
    cursor.is_at(&['"', '\''])
}
