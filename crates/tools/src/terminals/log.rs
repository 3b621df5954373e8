//! The end of what a terminal has printed. A cursor counts bytes from its very start.

use senota_sandbox::Exit;

const KEPT_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Log {
    bytes: Vec<u8>,
    dropped: u64,
    /// How the program ended, or why that is not known.
    pub(crate) ending: Option<Result<Exit, String>>,
}

impl Log {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        // Trimmed now and then, since that moves all of it.
        if self.bytes.len() > KEPT_BYTES + KEPT_BYTES / 4 {
            let excess = self.bytes.len() - KEPT_BYTES;
            self.bytes.drain(..excess);
            self.dropped += excess as u64;
        }
    }

    pub(crate) fn end(&self) -> u64 {
        self.dropped + self.bytes.len() as u64
    }

    /// How much after `cursor` is no longer kept, and the rest.
    pub(crate) fn since(&self, cursor: u64) -> (u64, &[u8]) {
        let start = usize::try_from(cursor.saturating_sub(self.dropped)).unwrap_or(usize::MAX);
        (self.dropped.saturating_sub(cursor), self.bytes.get(start..).unwrap_or_default())
    }
}

/// Of a line that was drawn again and again, as a progress bar is, only the last drawing.
pub(crate) fn readable(bytes: &[u8]) -> Vec<u8> {
    let last_drawing = |line| {
        <[u8]>::rsplit(line, |byte| *byte == b'\r')
            .find(|part| !part.is_empty())
            .unwrap_or_default()
    };
    bytes.split(|byte| *byte == b'\n').map(last_drawing).collect::<Vec<_>>().join(&b'\n')
}
