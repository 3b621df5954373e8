//! The headers of gpt-oss messages: `<|channel|>commentary to=functions.shell<|message|>`.

use super::is_name_char;
use crate::cursor::Cursor;

const MAX_HEADER_BYTES: usize = 256;

/// What a header says its message is.
#[derive(Debug)]
pub(crate) enum Message<'a> {
    Reasoning,
    Prose,
    Call {
        name: &'a str,
    },
    /// A tool's result or the user's next turn.
    OtherSpeaker,
}

pub(crate) fn eat_header<'a>(cursor: &mut Cursor<'a>) -> Option<Message<'a>> {
    let start = *cursor;
    while !cursor.eat("<|message|>") && !cursor.is_at_end() && !cursor.is_at(&['{']) {
        (cursor.since(start).len() < MAX_HEADER_BYTES).then_some(())?;
        cursor.eat_if(|c| c != '\n')?;
    }
    let header = cursor.since(start);
    let speaker = header.strip_prefix("<|start|>");
    let recipient = header.split_once("to=").and_then(|it| it.1.split(|c| !is_name_char(c)).next());
    Some(match recipient {
        _ if speaker.is_some_and(|it| !it.starts_with("assistant")) => Message::OtherSpeaker,
        Some("assistant") => Message::OtherSpeaker,
        Some(name) => Message::Call { name },
        None if header.contains("analysis") => Message::Reasoning,
        None => Message::Prose,
    })
}
