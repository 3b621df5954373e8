//! A call's output on its way in: redacted, spooled whole, and both ends kept for the model.

use std::num::NonZeroU32;

use memchr::{memchr, memchr_iter, memrchr};
use senota_config::{Redactor, StreamRedactor};
use senota_events::{ArtifactUri, Error, Excerpt};
use senota_store::{Blob, Spool};
use senota_tools::Output;

/// The most that a model is shown of output that it did not ask for by the page.
const MOST_SHOWN: usize = 12_000;

/// The size of a page of output: about an eighth of the model's window, at three bytes a token.
pub(crate) fn page_bytes(context_window: Option<NonZeroU32>) -> usize {
    const ASSUMED_WINDOW: u32 = 32_768;
    let window = context_window.map_or(ASSUMED_WINDOW, NonZeroU32::get) as usize;
    (window / 8 * 3).clamp(1_000, 48_000)
}

/// How many bytes of a tool's output the model may see.
pub(crate) fn room(excerpt: Excerpt, page_bytes: usize) -> usize {
    match excerpt {
        Excerpt::HeadAndTail => page_bytes.min(MOST_SHOWN),
        // Leaves room for redaction marks, which can be longer than what they replace.
        Excerpt::Page => page_bytes + page_bytes / 4,
    }
}

pub(crate) struct Capture {
    redactor: StreamRedactor,
    spool: Spool,
    ends: Ends,
    most_kept: u64,
    /// The first failure to spool. The call runs on, since stopping it halfway helps nobody.
    failure: Option<Error>,
}

/// All that came of a call's output.
pub(crate) struct Captured {
    /// The model's view of it.
    pub excerpt: String,
    pub blob: Blob,
    pub dropped_bytes: u64,
    /// Why the blob is empty, if the output could not be stored.
    pub failure: Option<Error>,
}

impl Capture {
    pub(crate) fn new(spool: Spool, redactor: &Redactor, room: usize, most_kept: u64) -> Self {
        Self { redactor: redactor.stream(), spool, ends: Ends::new(room), most_kept, failure: None }
    }

    pub(crate) async fn finish(mut self, uri: &ArtifactUri) -> Captured {
        let held = self.redactor.finish();
        self.keep(&held);
        let (blob, failure) = match self.spool.finish().await {
            Ok(blob) => (blob, self.failure),
            Err(error) => (Blob::default(), Some(error)),
        };
        let kept = blob.digest().bytes;
        let excerpt = self.ends.excerpt(uri, kept);
        Captured { excerpt, blob, dropped_bytes: self.ends.bytes - kept, failure }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let space = self.most_kept.saturating_sub(self.ends.bytes);
        if self.failure.is_none() {
            let length = usize::try_from(space).map_or(bytes.len(), |space| space.min(bytes.len()));
            self.failure = self.spool.write(&bytes[..length]).err();
        }
        self.ends.push(bytes);
    }
}

impl Output for Capture {
    fn write(&mut self, bytes: &[u8]) {
        let clean = self.redactor.push(bytes);
        self.keep(&clean);
    }
}

/// The start and the end of a stream of any length, in bounded memory.
pub(crate) struct Ends {
    room: usize,
    head: Vec<u8>,
    /// Holds at least the last `room` bytes after the head, and is trimmed now and then.
    tail: Vec<u8>,
    bytes: u64,
    newlines: usize,
}

impl Ends {
    pub(crate) fn new(room: usize) -> Self {
        Self { room, head: Vec::new(), tail: Vec::new(), bytes: 0, newlines: 0 }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        self.newlines += count_newlines(bytes);
        let (head, rest) = bytes.split_at(bytes.len().min(self.room / 2 - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(last(rest, self.room));
        if self.tail.len() > 2 * self.room {
            self.tail.drain(..self.tail.len() - self.room);
        }
    }

    /// All of the stream if it fits, else its ends around a note on what is missing.
    /// `uri` has its first `kept` bytes.
    pub(crate) fn excerpt(&self, uri: &ArtifactUri, kept: u64) -> String {
        if self.bytes <= self.room as u64 {
            return String::from_utf8_lossy(&[self.head.as_slice(), &self.tail].concat())
                .into_owned();
        }
        // Cut at the ends of lines, unless that would throw away most of the room.
        let (head, tail, reach) = (&self.head, last(&self.tail, self.room / 2), self.room / 4);
        let head =
            memrchr(b'\n', head).filter(|at| *at > reach).map_or(&head[..], |at| &head[..=at]);
        let tail = memchr(b'\n', tail).filter(|at| *at < reach).map_or(tail, |at| &tail[at + 1..]);

        let first = count_newlines(head) + 1;
        let last = (self.newlines - count_newlines(tail)).max(first);
        let bytes = self.bytes - (head.len() + tail.len()) as u64;
        let advice = "search or page it with read_artifact";
        let rest = match kept {
            0 => "They could not be stored".to_owned(),
            _ if kept < self.bytes => format!("The first {} MB are in {uri}; {advice}", kept >> 20),
            _ => format!("The full output is in {uri}; {advice}"),
        };
        format!(
            "{}\n[Left out: lines {first}-{last} ({bytes} bytes). {rest}.]\n{}",
            String::from_utf8_lossy(head).trim_end_matches(['\n', char::REPLACEMENT_CHARACTER]),
            String::from_utf8_lossy(tail).trim_start_matches(char::REPLACEMENT_CHARACTER),
        )
    }
}

fn last(bytes: &[u8], count: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(count)..]
}

fn count_newlines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}
