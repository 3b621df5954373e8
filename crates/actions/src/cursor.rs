//! A position in text that remembers how far anyone has looked.

use std::cell::Cell;

/// Copies are cheap probes, and share one record of the furthest byte examined.
///
/// That record is what makes streaming exact. A reading that never looked past the end of the text
/// so far cannot be changed by more text, so parsers are written as if they had the whole reply.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    reach: &'a Cell<usize>,
}

impl<'a> Cursor<'a> {
    /// `reach` becomes the number of bytes examined: more than the length if the end was seen.
    pub(crate) fn new(text: &'a str, reach: &'a Cell<usize>) -> Self {
        Self { text, offset: 0, reach }
    }

    fn look(&self, bytes: usize) {
        self.reach.set(self.reach.get().max(self.offset + bytes));
    }

    fn rest(&self) -> &'a str {
        &self.text[self.offset..]
    }

    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    pub(crate) fn since(&self, start: Self) -> &'a str {
        &self.text[start.offset..self.offset]
    }

    pub(crate) fn previous(&self) -> Option<char> {
        self.text[..self.offset].chars().next_back()
    }

    pub(crate) fn peek(&self) -> Option<char> {
        self.look(1);
        self.rest().chars().next()
    }

    pub(crate) fn is_at_end(&self) -> bool {
        self.peek().is_none()
    }

    pub(crate) fn is_at(&self, chars: &[char]) -> bool {
        self.peek().is_some_and(|c| chars.contains(&c))
    }

    pub(crate) fn starts_with(&self, literal: &str) -> bool {
        let same = self.rest().bytes().zip(literal.bytes()).take_while(|(a, b)| a == b).count();
        self.look(literal.len().min(same + 1));
        same == literal.len()
    }

    pub(crate) fn bump(&mut self) -> Option<char> {
        self.eat_if(|_| true)
    }

    pub(crate) fn eat_if(&mut self, accepts: impl FnOnce(char) -> bool) -> Option<char> {
        let c = self.peek().filter(|&c| accepts(c))?;
        self.offset += c.len_utf8();
        Some(c)
    }

    pub(crate) fn eat(&mut self, literal: &str) -> bool {
        let found = self.starts_with(literal);
        if found {
            self.offset += literal.len();
        }
        found
    }

    pub(crate) fn eat_any(&mut self, literals: &[&str]) -> bool {
        literals.iter().any(|literal| self.eat(literal))
    }

    pub(crate) fn take_while(&mut self, accepts: impl FnMut(char) -> bool) -> &'a str {
        let taken = self.take_available(accepts);
        self.look(1);
        taken
    }

    /// Like `take_while`, but gives up after `max_chars`, to bound a look ahead.
    pub(crate) fn take_at_most(
        &mut self,
        max_chars: usize,
        accepts: impl Fn(char) -> bool,
    ) -> &'a str {
        let mut seen = 0;
        self.take_while(|c| {
            seen += 1;
            seen <= max_chars && accepts(c)
        })
    }

    /// Like `take_while`, for a run whose meaning does not depend on where it ends.
    pub(crate) fn take_available(&mut self, mut accepts: impl FnMut(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !accepts(c)).unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    pub(crate) fn skip_whitespace(&mut self) -> &'a str {
        self.take_while(char::is_whitespace)
    }

    /// Skips whitespace within the line.
    pub(crate) fn skip_spaces(&mut self) {
        self.take_while(|c| c.is_whitespace() && c != '\n');
    }

    pub(crate) fn after_whitespace(mut self) -> Self {
        self.skip_whitespace();
        self
    }

    /// Moves only if `read` finds something.
    pub(crate) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut probe = *self;
        let found = read(&mut probe)?;
        *self = probe;
        Some(found)
    }
}
