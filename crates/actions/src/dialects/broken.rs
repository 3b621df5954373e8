//! Where a call that could not be read ends.

use crate::cursor::Cursor;
use crate::fault::Fault;
use crate::tags::Role;

/// The end of a call that starts at `start` and failed at `failure`, and whether a closing tag
/// stands there.
///
/// Tags inside its strings must not become calls of their own, so only a boundary outside quotes
/// counts. In doubt, the broken call takes the rest of the reply.
pub(super) fn end<'a>(
    start: Cursor<'a>,
    failure: Cursor<'a>,
    fault: Fault,
    is_in_fence: bool,
) -> (Cursor<'a>, bool) {
    let mut cursor = start;
    if matches!(fault, Fault::Truncated | Fault::NestedCall) {
        cursor.take_while(|_| true);
        return (cursor, false);
    }
    let is_tagged = start.role().is_some();
    let mut is_in_string = false;
    let mut depth = 0_usize;
    loop {
        let may_end = !is_in_string && cursor.offset() >= failure.offset().max(start.offset() + 1);
        if may_end {
            let mut after_tag = cursor;
            match after_tag.eat_tag().map(|tag| tag.role) {
                Some(role) if role.ends_call() => return (after_tag, true),
                Some(Role::Open | Role::Result | Role::ThinkEnd) => return (cursor, false),
                _ if is_in_fence && cursor.starts_with("```") => return (cursor, false),
                _ if !is_tagged && (depth == 0 || cursor.starts_with("\n\n")) => {
                    return (cursor, false);
                }
                _ => {}
            }
        }
        match cursor.bump() {
            None => return (cursor, false),
            Some('"') => is_in_string = !is_in_string,
            Some('\\') => drop(cursor.bump()),
            Some('{' | '[' | '(') if !is_in_string => depth += 1,
            Some('}' | ']' | ')') if !is_in_string => depth = depth.saturating_sub(1),
            Some(_) => {}
        }
    }
}
