//! Ends a reply at a stop sequence. Current models refuse to be sent one, so it is done here.

/// Watches text as it arrives.
pub(crate) struct Stops<'a> {
    sequences: &'a [String],
    /// The end of the text so far, while it could be the start of a sequence.
    held: String,
    pub has_stopped: bool,
}

impl<'a> Stops<'a> {
    pub(crate) fn new(sequences: &'a [String]) -> Self {
        Self { sequences, held: String::new(), has_stopped: false }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.sequences.is_empty()
    }

    /// Takes more text, and returns what is now known to come before any sequence.
    pub(crate) fn push(&mut self, text: &str) -> String {
        if self.has_stopped {
            return String::new();
        }
        self.held.push_str(text);
        if let Some(start) = self.sequences.iter().filter_map(|stop| self.held.find(stop)).min() {
            self.has_stopped = true;
            self.held.truncate(start);
            return self.finish();
        }
        let longest = self.sequences.iter().map(String::len).max().unwrap_or(0);
        let end = self.held.floor_char_boundary(self.held.len().saturating_sub(longest));
        self.held.drain(..end).collect()
    }

    pub(crate) fn finish(&mut self) -> String {
        std::mem::take(&mut self.held)
    }
}
