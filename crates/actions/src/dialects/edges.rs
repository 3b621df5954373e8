//! Small readings at the start and the end of a call.

use super::eat_name;
use crate::cursor::Cursor;
use crate::envelope;
use crate::mend::Mends;
use crate::tags::{Role, Tag};
use crate::value::{self, OPENING_BRACES};

const MAX_SENTENCE_CHARS: usize = 200;

pub(super) fn eat_nameless_opening(cursor: &mut Cursor<'_>) -> Option<()> {
    cursor.eat_role(Role::Open).filter(|tag| tag.name().is_none()).map(drop)
}

pub(super) fn eat_function_tag<'a>(cursor: &mut Cursor<'a>) -> Option<Tag<'a>> {
    cursor.eat_tag().filter(|tag| tag.role.starts_call() && tag.name().is_some())
}

/// Reads `Action: name` and `Action Input:`, and returns the name.
pub(super) fn eat_react_header<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    cursor.eat_any(&["Action:", "**Action:**", "**Action**:"]).then(|| cursor.skip_spaces())?;
    let name = eat_name(cursor);
    cursor.skip_whitespace();
    let labels = ["Action Input:", "**Action Input:**", "**Action Input**:"];
    (!name.is_empty() && cursor.eat_any(&labels)).then_some(name)
}

/// Reads half a closing tag, or an opening tag in its place, as the last thing in the reply.
pub(super) fn eat_botched_closing(cursor: &mut Cursor<'_>) -> Option<()> {
    cursor.skip_whitespace();
    if cursor.eat_role(Role::Open).is_none() {
        cursor.eat_any(&["</", "<function>"]).then(|| eat_name(cursor))?;
    }
    cursor.after_whitespace().is_at_end().then_some(())
}

pub(super) fn unknown_tag_follows(mut cursor: Cursor<'_>) -> bool {
    cursor.role().is_none_or(|role| role == Role::Parameter)
        && cursor.eat("<")
        && !cursor.is_at(&['/', '|', '｜'])
}

/// Whether the line goes on with prose, and with no further call or end of reasoning.
pub(super) fn words_follow(mut cursor: Cursor<'_>) -> bool {
    cursor.skip_spaces();
    let is_words =
        cursor.peek().is_some_and(|c| c.is_lowercase() || !c.is_ascii() || ",.;)".contains(c));
    is_words && {
        cursor.take_at_most(MAX_SENTENCE_CHARS, |c| !matches!(c, '\n' | '<' | '['));
        !cursor.role().is_some_and(|role| role.starts_call() || role == Role::ThinkEnd)
    }
}

/// Reads the opening brace of an object, alone or in a list.
pub(super) fn eat_object_opening(cursor: &mut Cursor<'_>) -> bool {
    if cursor.eat("[") {
        cursor.skip_whitespace();
    }
    cursor.eat_if(|c| OPENING_BRACES.contains(&c)).is_some()
}

/// Whether an object starts here with a key that calls have.
pub(super) fn envelope_follows(mut cursor: Cursor<'_>) -> bool {
    if !eat_object_opening(&mut cursor) {
        return false;
    }
    cursor.eat("{");
    value::skip_trivia(&mut cursor, false, &mut Mends::default());
    let key =
        value::eat_key(&mut cursor, |start| envelope::keys().any(|key| key.starts_with(start)));
    key.is_some_and(|key| envelope::keys().any(|known| known == key))
}
