//! A call that could not be read: whether it was meant, and where it ends.

use super::{Intent, Place, Reader, raw};
use crate::cursor::Cursor;
use crate::dependency;
use crate::draft::Draft;
use crate::fault::Fault;
use crate::tags::{Role, TAG_STARTS};

impl Reader<'_, '_> {
    pub(super) fn broken_draft(&mut self, fault: Fault) -> Draft {
        let shape = self.tools.shape(&self.name);
        let after = self.after.take().filter(|it| dependency::is_field(&it.0, &it.1, &shape, true));
        Draft { after: after.map(|it| it.1), ..Draft::new(&self.name, Err(fault)) }
    }

    /// `None` if the text is better taken for prose than reported as a broken call.
    pub(super) fn intent_of_broken_call(&self, fault: Fault) -> Option<Intent> {
        let names_tool = fault != Fault::NotACall && self.tools.find(&self.name).is_some();
        if !self.is_marked {
            return names_tool.then_some(Intent::IfLast);
        }
        // A tag within a sentence may only be talked about.
        let is_word_in_sentence = self.cursor.since(self.start).contains("> ");
        match fault {
            Fault::NotACall if is_word_in_sentence => None,
            _ if names_tool || self.place != Place::MidLine => Some(Intent::Marked),
            Fault::NotACall if !self.cursor.is_at_end() && !self.cursor.is_at(&TAG_STARTS) => None,
            _ => Some(Intent::IfLast),
        }
    }
}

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
    if matches!(fault, Fault::Truncated | Fault::NestedCall | Fault::UnclearEnd) {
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
                // Whatever an unescaped value holds is its text.
                Some(Role::Parameter) => {
                    if raw::eat_value(&mut after_tag).is_err() {
                        after_tag.take_while(|_| true);
                    }
                    cursor = after_tag;
                    continue;
                }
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
