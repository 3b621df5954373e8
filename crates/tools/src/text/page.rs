//! Takes one page from a stream of any size, in the memory of one page.

use std::io::{self, BufRead};

use memchr::{memchr_iter, memrchr};
use schemars::JsonSchema;
use serde::Serialize;

use super::document::{line_breaks, line_count};
use crate::slow::Limit;
use crate::wording::{count, line_range};
use crate::{Failure, Report};

/// The longest UTF-8 character, so that every page makes progress.
const LONGEST_CHARACTER: usize = 4;

/// Which page to take.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    /// Counted from 1. Models also write 0 for the start.
    pub(crate) start_line: Option<usize>,
    /// From the start of that line.
    pub(crate) skip_bytes: usize,
    /// 0 is taken to mean no limit.
    pub(crate) max_lines: Option<usize>,
    pub(crate) max_bytes: usize,
}

/// Where the next page starts.
#[derive(Clone, Copy)]
pub(crate) struct Next {
    pub(crate) line: usize,
    /// Not 0 when this page ends within a line that is longer than a page.
    pub(crate) skip_bytes: usize,
}

/// The result of reading a page.
#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Paged {
    /// Of the whole text; null if counting was stopped.
    lines: Option<usize>,
    start_line: usize,
    lines_shown: usize,
    /// Whether the page is the whole text.
    complete: bool,
}

/// A part of a text, and where it lies in the whole.
pub(crate) struct Page {
    pub(crate) text: String,
    pub(crate) next: Option<Next>,
    /// How many bytes of the source it shows.
    pub(crate) length: usize,
    start_line: usize,
    skipped_bytes: usize,
    total_lines: usize,
    is_lossy: bool,
    stopped: bool,
}

impl Page {
    /// Reads to the end of `source`, to count its lines.
    pub(crate) fn read(source: impl BufRead, window: Window, limit: &Limit) -> io::Result<Self> {
        let mut cursor = Cursor { source, limit, breaks: 0, column: 0, stopped: false };
        let lines_before = window.start_line.unwrap_or(1).saturating_sub(1);
        cursor.advance(|bytes, breaks| end_of_lines(bytes, lines_before - breaks))?;
        cursor.take(window.skip_bytes, |_| {})?;
        let (start_line, skipped_bytes) = (cursor.breaks + 1, cursor.column);

        let max_bytes = window.max_bytes.max(LONGEST_CHARACTER);
        let mut bytes = Vec::new();
        cursor.take(max_bytes.saturating_add(LONGEST_CHARACTER), |more| bytes.extend(more))?;
        cursor.advance(|bytes, _| bytes.len())?;

        let max_lines = window.max_lines.filter(|&lines| lines > 0).unwrap_or(usize::MAX);
        let wanted = end_of_lines(&bytes, max_lines);
        let mut end = fitting_length(&bytes[..wanted], max_bytes);
        if end < wanted {
            end = memrchr(b'\n', &bytes[..end]).map_or(end, |last_break| last_break + 1);
        }
        let shown = &bytes[..end];
        let next = (end < bytes.len()).then(|| Next {
            line: start_line + line_breaks(shown),
            skip_bytes: if shown.ends_with(b"\n") { 0 } else { skipped_bytes + end },
        });
        Ok(Self {
            text: String::from_utf8_lossy(shown).into_owned(),
            next,
            length: end,
            start_line,
            skipped_bytes,
            total_lines: cursor.breaks + usize::from(cursor.column > 0),
            is_lossy: str::from_utf8(shown).is_err(),
            stopped: cursor.stopped,
        })
    }

    /// Says what the page is of `name`, and what is left out. The tool adds how to get at that.
    pub(crate) fn report(&self, name: &str, limit: &Limit) -> Result<Report, Failure> {
        let total = count(self.total_lines, "line");
        let total = if self.stopped { format!("at least {total}") } else { total };
        if self.text.is_empty() && self.total_lines > 0 && !self.stopped {
            return Err(Failure(format!(
                "{name} has only {total}, and there is nothing that far in. \
                 Call again with start_line 1 to read from the start."
            )));
        }
        let lines_shown = line_count(self.text.as_bytes());
        let from_start = self.start_line == 1 && self.skipped_bytes == 0;
        let complete = from_start && self.next.is_none() && !self.stopped;
        let range = line_range(self.start_line, self.start_line + lines_shown.saturating_sub(1));
        let is_part = self.skipped_bytes > 0 || self.next.is_some_and(|next| next.skip_bytes > 0);
        let (summary, lead) = match (lines_shown, complete) {
            (0, true) => (total.clone(), format!("{name} is empty: it has 0 lines.")),
            (0, false) | (_, true) => (total.clone(), format!("{name} has {total}.")),
            (_, false) => {
                let part = if is_part { "a part of " } else { "" };
                let summary = format!("{part}{range} of {}", self.total_lines);
                (summary, format!("{name} has {total}. This is only {part}{range}."))
            }
        };
        let lines = (!self.stopped).then_some(self.total_lines);
        let result = Paged { lines, start_line: self.start_line, lines_shown, complete };
        let mut report = Report::new(result, summary, lead);
        if self.is_lossy {
            report.add_note("Bytes that are not UTF-8 are shown as \u{fffd}.");
        }
        if let Some(next) = self.next {
            let left_out = self.left_out(next);
            // Said again, because a small model has forgotten the lead by the end of a page.
            report.add_note(&format!("{name} has {total} in all. Not shown: {left_out}."));
        }
        if self.stopped {
            limit.mark_stopped(&mut report);
        }
        Ok(report)
    }

    /// Its first and its last line, unless it is empty.
    pub(crate) fn lines(&self) -> Option<[u64; 2]> {
        let more = line_count(self.text.as_bytes()).checked_sub(1)?;
        Some([self.start_line as u64, (self.start_line + more) as u64])
    }

    fn left_out(&self, next: Next) -> String {
        let mut parts = Vec::new();
        if self.start_line > 1 {
            parts.push(line_range(1, self.start_line - 1));
        }
        if next.skip_bytes > 0 {
            parts.push(format!("the rest of line {} after {} bytes", next.line, next.skip_bytes));
        }
        let first_whole = next.line + usize::from(next.skip_bytes > 0);
        if first_whole <= self.total_lines {
            parts.push(line_range(first_whole, self.total_lines));
        }
        parts.join(", and ")
    }
}

/// Moves through a stream, keeping count of where it is.
struct Cursor<'a, R> {
    source: R,
    limit: &'a Limit,
    breaks: usize,
    /// Bytes since the last line break.
    column: usize,
    stopped: bool,
}

impl<R: BufRead> Cursor<'_, R> {
    /// Goes on until `length`, given the next bytes and the line breaks so far, wants none of them.
    fn advance(&mut self, mut length: impl FnMut(&[u8], usize) -> usize) -> io::Result<()> {
        loop {
            let available = self.source.fill_buf()?;
            self.stopped |= !available.is_empty() && self.limit.is_reached();
            let length = if self.stopped { 0 } else { length(available, self.breaks) };
            if length == 0 {
                return Ok(());
            }
            let passed = &available[..length];
            self.breaks += line_breaks(passed);
            self.column = memrchr(b'\n', passed).map_or(self.column + length, |at| length - at - 1);
            self.source.consume(length);
        }
    }

    fn take(&mut self, mut remaining: usize, mut each: impl FnMut(&[u8])) -> io::Result<()> {
        self.advance(|bytes, _| {
            let length = bytes.len().min(remaining);
            each(&bytes[..length]);
            remaining -= length;
            length
        })
    }
}

/// The length of the first `lines` lines, or of all `bytes` if there are fewer.
fn end_of_lines(bytes: &[u8], lines: usize) -> usize {
    let Some(last) = lines.checked_sub(1) else { return 0 };
    memchr_iter(b'\n', bytes).nth(last).map_or(bytes.len(), |at| at + 1)
}

/// How many of `bytes` fit in `room` once decoded. A stray byte grows into a three-byte `�`.
fn fitting_length(bytes: &[u8], mut room: usize) -> usize {
    let mut length = 0;
    for chunk in bytes.utf8_chunks() {
        let decoded = chunk.valid().len() + if chunk.invalid().is_empty() { 0 } else { 3 };
        if decoded > room {
            return length + chunk.valid().floor_char_boundary(room);
        }
        room -= decoded;
        length += chunk.valid().len() + chunk.invalid().len();
    }
    length
}
