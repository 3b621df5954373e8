//! Notices a server that dropped part of the prompt and answered as if all were well.
//!
//! A low count proves nothing: servers leave out what they had cached, or count nothing at all.
//! Only a count that sits at a usual window size, for a prompt that is surely larger, is believed.

use crate::Request;

const SMALLEST_WINDOW: u64 = 2048;
/// Servers keep a few tokens for themselves.
const SLACK: u64 = 4;
/// Twice what prose and code have.
const BYTES_PER_TOKEN: usize = 8;

/// The evidence, if `input_tokens` shows that `request` was cut.
pub(crate) fn evidence(request: &Request<'_>, input_tokens: u64) -> Option<String> {
    let window = input_tokens.saturating_sub(SLACK).checked_next_power_of_two()?;
    if window < SMALLEST_WINDOW || window.abs_diff(input_tokens) > SLACK {
        return None;
    }
    let texts = request.messages.iter().flat_map(|message| {
        message.results.iter().map(|result| result.text.as_str()).chain([message.text.as_str()])
    });
    let fewest_tokens = |text: &str| {
        let (words, bytes) = text.split_whitespace().fold((0, 0), |(n, b), w| (n + 1, b + w.len()));
        usize::max(words, bytes / BYTES_PER_TOKEN) as u64
    };
    let sent: u64 = texts.chain([request.system]).map(fewest_tokens).sum();
    (sent > window + window / 8).then(|| format!("it read {input_tokens} of {sent}+ tokens"))
}
