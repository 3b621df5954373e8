//! Cuts a stream of bytes into events, wherever its reads end.
//!
//! An SSE library would lose what matters most here: an error that Gemini or a proxy writes into
//! the stream as bare JSON.

use std::collections::VecDeque;
use std::mem;

/// How a stream marks the end of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Framing {
    /// Server-sent events.
    Events,
    /// One JSON value a line.
    Lines,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Frame {
    pub data: String,
    /// Whether the event was named `error`.
    pub is_error: bool,
}

pub(crate) struct Framer {
    framing: Framing,
    line: Vec<u8>,
    is_after_return: bool,
    open: Frame,
    ready: VecDeque<Frame>,
}

impl Framer {
    pub(crate) fn new(framing: Framing) -> Self {
        let (line, open, ready) = Default::default();
        Self { framing, line, is_after_return: false, open, ready }
    }

    pub(crate) fn push(&mut self, mut bytes: &[u8]) {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            self.line.extend_from_slice(&bytes[..end]);
            let ends_pair = self.is_after_return && self.line.is_empty() && bytes[end] == b'\n';
            self.is_after_return = bytes[end] == b'\r';
            if !ends_pair {
                self.end_line();
            }
            bytes = &bytes[end + 1..];
        }
        self.line.extend_from_slice(bytes);
    }

    /// Lets out a last event that the server did not end.
    pub(crate) fn finish(&mut self) {
        self.end_line();
        self.end_event();
    }

    pub(crate) fn pop(&mut self) -> Option<Frame> {
        self.ready.pop_front()
    }

    fn end_line(&mut self) {
        let bytes = mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}');
        let is_field = |name: &str| name.bytes().all(|b| b.is_ascii_alphabetic() || b == b'-');
        match line.split_once(':').unwrap_or((line, "")) {
            ("event", name) => self.open.is_error = name.trim() == "error",
            // The second is how older builds of llama.cpp report a failure.
            (field @ ("data" | "error"), data) => {
                self.open.is_error |= field == "error";
                self.open.data.extend([data, "\n"]);
            }
            (field, _) if is_field(field) => {}
            _ => self.open.data.extend([line, "\n"]),
        }
        if line.is_empty() || self.framing == Framing::Lines {
            self.end_event();
        }
    }

    fn end_event(&mut self) {
        let frame = mem::take(&mut self.open);
        if frame.is_error || !frame.data.trim().is_empty() {
            self.ready.push_back(frame);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_reads_end() {
        let stream = "\u{feff}: hi\r\n\r\nid: 1\r\ndata: \"é\r\ndata:好\"\r\n\r\ndata:\n\n\
                      event: error\rdata: 1\r\r{\n  \"error\": 2\n}";
        let expected = [(" \"é\n好\"\n", false), (" 1\n", true), ("{\n  \"error\": 2\n}\n", false)]
            .map(|(data, is_error)| Frame { data: data.to_owned(), is_error });
        for size in 1..=stream.len() {
            let mut framer = Framer::new(Framing::Events);
            stream.as_bytes().chunks(size).for_each(|piece| framer.push(piece));
            framer.finish();
            assert_eq!(framer.ready, expected, "in pieces of {size}");
        }
    }
}
