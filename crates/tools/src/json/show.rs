//! A value in a bounded space. What does not fit is described in ‹marks›, which are no JSON.

use std::io;

use super::document::{Document, Kind, Node};
use super::index::Strings;
use crate::wording::count;

/// Indentation may make a text so many times as long as it is without.
const MOST_INDENTED: usize = 8;
const GLIMPSE_BYTES: usize = 60;
const DEEPEST: usize = 3;

/// The value on one line: whole if that fits in `room`, and otherwise in outline.
pub(super) fn outline(document: &mut Document, node: Node, room: usize) -> io::Result<String> {
    within(document, node, room, DEEPEST)
}

/// Its numbers and strings are spelled as they were.
pub(super) fn whole(
    document: &mut Document,
    node: Node,
    room: usize,
) -> io::Result<Option<String>> {
    let text = document.text(node, room * MOST_INDENTED)?.filter(|_| node.kind != Kind::Sequence);
    Ok(text.map(|text| compact(&text)).filter(|text| text.len() <= room))
}

fn within(document: &mut Document, node: Node, room: usize, depth: usize) -> io::Result<String> {
    if let Some(text) = whole(document, node, room.max(GLIMPSE_BYTES))? {
        return Ok(text);
    }
    if node.kind == Kind::Scalar {
        let (start, length) = (node.start, document.end(node)? - node.start);
        let glimpse = document.start_of(node, GLIMPSE_BYTES / 2)?;
        return Ok(format!(
            "{}‹{length} bytes from skip_bytes {start}›",
            String::from_utf8_lossy(&glimpse)
        ));
    }
    let (total, is_object) = (document.count(node)?, node.kind == Kind::Object);
    let (mut members, mut parts, mut left) = (document.members(node, 0)?, Vec::new(), room);
    // An array's first item stands for the rest.
    let most = if is_object { usize::try_from(total).unwrap_or(usize::MAX) } else { 1 };
    while parts.len() < most
        && depth > 0
        && let Some((key, value)) = document.next(&mut members)?
    {
        let share = if is_object { left / (most - parts.len()).min(2) } else { left };
        let key = if is_object { within(document, key, 0, 0)? + ":" } else { String::new() };
        let part = key + &within(document, value, share, depth - 1)?;
        if part.len() > left + GLIMPSE_BYTES {
            break;
        }
        left = left.saturating_sub(part.len() + 1);
        parts.push(part);
        if left == 0 {
            break;
        }
    }
    if (parts.len() as u64) < total {
        parts.push(format!("‹{} in all›", count(total, if is_object { "key" } else { "item" })));
    }
    let parts = parts.join(",");
    Ok(if is_object { format!("{{{parts}}}") } else { format!("[{parts}]") })
}

fn compact(mut text: &[u8]) -> String {
    let (mut compact, mut strings) = (Vec::with_capacity(text.len()), Strings::default());
    while let [byte, ..] = text {
        let was_inside = strings.is_inside;
        let length = if was_inside { strings.pass(text) } else { 1 };
        strings.is_inside |= !was_inside && *byte == b'"';
        if was_inside || !byte.is_ascii_whitespace() {
            compact.extend_from_slice(&text[..length]);
        }
        text = &text[length..];
    }
    String::from_utf8_lossy(&compact).into_owned()
}
