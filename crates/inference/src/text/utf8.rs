//! Whole characters from tokens, which may end in the middle of one.

/// Holds back the start of a character until its end arrives.
#[derive(Default)]
pub(crate) struct Utf8Stream {
    pending: Vec<u8>,
}

impl Utf8Stream {
    /// The text that `bytes` completes. What can never become a character is U+FFFD.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> String {
        self.pending.extend_from_slice(bytes);
        let tail = self.pending.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let may_continue = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let complete = self.pending.len() - if may_continue { tail.len() } else { 0 };
        let text = String::from_utf8_lossy(&self.pending[..complete]).into_owned();
        self.pending.drain(..complete);
        text
    }
}

#[cfg(test)]
mod tests {
    use super::Utf8Stream;

    fn check(pieces: &[&[u8]], expected: &[&str]) {
        let mut stream = Utf8Stream::default();
        assert_eq!(pieces.iter().map(|piece| stream.push(piece)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_split_character_waits_for_its_end() {
        check(&[b"a\xF0\x9F", b"\xA6", b"\x80b"], &["a", "", "🦀b"]);
    }

    #[test]
    fn bytes_that_are_no_character_hold_nothing_up() {
        check(&[b"\xFF", b"\xE4", b"a"], &["\u{FFFD}", "", "\u{FFFD}a"]);
    }
}
