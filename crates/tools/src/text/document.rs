//! Separates a file's text from how it is stored: its encoding, byte order mark and line endings.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::diff;

/// Git, too, takes a NUL this near the start to mean a binary file.
pub(crate) const SNIFFED_BYTES: usize = 8000;

/// A text file in memory.
pub(crate) struct Document {
    /// With LF line endings. It is UTF-8 as far as the file is; other bytes are kept as they are.
    pub(crate) text: Vec<u8>,
    /// What the byte order mark names, if there is one.
    marked: Option<&'static Encoding>,
    /// For each line break, whether it is stored as CRLF.
    crlf: Vec<bool>,
}

impl Document {
    /// `None` for a binary file.
    pub(crate) fn decode(stored: &[u8]) -> Option<Self> {
        let mark = Encoding::for_bom(stored);
        let marked = mark.map(|(encoding, _)| encoding);
        let mut body = &stored[mark.map_or(0, |(_, length)| length)..];
        let decoded;
        if let Some(utf16) = marked.filter(|&encoding| encoding != UTF_8) {
            decoded = utf16.decode_without_bom_handling_and_without_replacement(body)?;
            body = decoded.as_bytes();
        }
        if is_binary(body) {
            return None;
        }
        let (mut text, mut crlf) = (Vec::with_capacity(body.len()), Vec::new());
        for line in body.split_inclusive(|&byte| byte == b'\n') {
            if let Some(content) = line.strip_suffix(b"\r\n") {
                text.extend_from_slice(content);
                text.push(b'\n');
                crlf.push(true);
            } else {
                text.extend_from_slice(line);
                crlf.extend(line.ends_with(b"\n").then_some(false));
            }
        }
        Some(Self { text, marked, crlf })
    }

    /// The bytes that store `revised` in the way that this document is stored.
    pub(crate) fn encode_revised(&self, revised: &[u8]) -> Vec<u8> {
        let mut crlf = self.endings_for(revised).into_iter();
        let mut bytes = Vec::with_capacity(revised.len());
        let mark = "\u{feff}".as_bytes();
        if self.marked.is_some() && !revised.starts_with(mark) {
            bytes.extend_from_slice(mark);
        }
        for line in revised.split_inclusive(|&byte| byte == b'\n') {
            bytes.extend_from_slice(line);
            if line.ends_with(b"\n") && crlf.next() == Some(true) {
                bytes.insert(bytes.len() - 1, b'\r');
            }
        }
        let Some(utf16) = self.marked.filter(|&encoding| encoding != UTF_8) else {
            return bytes;
        };
        let unit_bytes = if utf16 == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        String::from_utf8_lossy(&bytes).encode_utf16().flat_map(unit_bytes).collect()
    }

    /// A line that stays or is replaced keeps its ending; an added one takes its neighbour's.
    fn endings_for(&self, revised: &[u8]) -> Vec<bool> {
        let breaks = line_breaks(revised);
        let is_mixed = self.crlf.contains(&true) && self.crlf.contains(&false);
        if !is_mixed {
            return vec![self.crlf.contains(&true); breaks];
        }
        let mut endings = Vec::with_capacity(breaks);
        for change in diff::line_changes(&self.text, revised) {
            let old = change.old_range();
            let last = old.end.saturating_sub(1).min(self.crlf.len() - 1);
            let lines = old.start..old.start + change.new_range().len();
            endings.extend(lines.map(|line| self.crlf[line.min(last)]));
        }
        endings
    }
}

/// A model's text in the form of [`Document::text`].
pub(crate) fn normalise(text: &str) -> Vec<u8> {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into_bytes()
}

/// Streams a file without its byte order mark, and as UTF-8 if the mark said UTF-16.
pub(crate) fn decoded(stored: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stored)
}

/// Judges by the start of decoded content.
pub(crate) fn is_binary(start: &[u8]) -> bool {
    start[..start.len().min(SNIFFED_BYTES)].contains(&0)
}

pub(crate) fn line_breaks(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

/// A last line counts even without its line break.
pub(crate) fn line_count(text: &[u8]) -> usize {
    line_breaks(text) + usize::from(text.last().is_some_and(|&byte| byte != b'\n'))
}

/// The number of the line that holds the byte at `offset`.
pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    line_breaks(&text[..offset]) + 1
}
