//! Keeps a conversation inside its model's window. The host writes the summary, so it costs no
//! request and can invent nothing.

mod chronicle;
mod record;
mod summary;

use senota_events::{ArtifactUri, AttemptId, Body, Compaction};

pub(crate) use self::chronicle::{Chronicle, describe};
pub(crate) use self::record::record;
use crate::turn::Turn;

/// For text that no provider has counted yet. Few texts have fewer.
const BYTES_PER_TOKEN: usize = 3;
/// A count that makes tokens longer than this has left out the cached part of the prompt.
const MOST_BYTES_PER_TOKEN: usize = 5;
const LONG_REPLY: u32 = 32_000;
const LONGEST_SUMMARY: usize = 48_000;
const SHORTEST_SUMMARY: usize = 600;
const SHORTEST_RESULT: usize = 160;

/// The size of the next request.
struct Size {
    bytes: usize,
    tokens: usize,
    messages: Vec<usize>,
}

impl Turn<'_> {
    /// Compacts if the next request would leave too little room for its reply.
    pub(crate) fn make_room(&mut self) {
        let settings = &self.options.model.settings;
        let Some(window) = settings.context_window else { return };
        let wanted = settings.max_output_tokens.map_or(LONG_REPLY, std::num::NonZeroU32::get);
        let limit = (window.get() - wanted.min(window.get() / 4)) as usize;
        let size = self.size();
        if size.tokens > limit {
            self.compact(&size, size.bytes * limit / size.tokens);
        }
    }

    /// Compacts after a provider has refused a request as too long. False if that gains nothing.
    pub(crate) fn shrink(&mut self) -> bool {
        let size = self.size();
        self.compact(&size, size.bytes * 3 / 4)
    }

    /// What the provider counted of the last request, and an estimate of what has come since.
    fn size(&self) -> Size {
        let transcript = &self.scribe.transcript;
        let messages = transcript.conversation().message_bytes();
        let bytes = transcript.conversation().opening_bytes() + messages.iter().sum::<usize>();
        let tokens = match transcript.measured {
            Some((seen, tokens)) if seen <= messages.len() => {
                tokens + messages[seen..].iter().sum::<usize>() / BYTES_PER_TOKEN
            }
            _ => bytes / BYTES_PER_TOKEN,
        };
        Size { bytes, tokens: tokens.max(bytes / MOST_BYTES_PER_TOKEN).max(1), messages }
    }

    /// Leaves about half of what `limit` bytes have room for, so that the next one is far off.
    fn compact(&mut self, size: &Size, limit: usize) -> bool {
        let transcript = &self.scribe.transcript;
        let (conversation, messages) = (transcript.conversation(), &size.messages);
        let fixed = conversation.opening_bytes() + transcript.standing_files().len();
        let room = limit.saturating_sub(fixed);
        let Some((kept, clip)) = tail(messages, &conversation.last_result_bytes(), room) else {
            return false;
        };
        let kept_bytes: usize = messages[messages.len() - kept..].iter().sum();
        let kept_bytes = if clip.is_some() { kept_bytes.min(room / 2) } else { kept_bytes };
        let record = ArtifactUri(AttemptId::generate());
        let share = (room / 4).clamp(SHORTEST_SUMMARY, LONGEST_SUMMARY);
        let is_request_in_view = kept > 0 && !transcript.chronicle.has_replied();
        let summary = summary::write(&transcript.chronicle, is_request_in_view, &record, share);
        let after = fixed + summary.len() + kept_bytes;
        if after >= size.bytes {
            return false;
        }
        self.breaker.forget_results();
        self.scribe.stage(Body::Compacted(Compaction {
            persona: self.options.persona.name.clone(),
            summary,
            kept,
            clip,
            record,
            tokens_before: size.tokens as u64,
            tokens_after: (size.tokens * after / size.bytes) as u64,
        }));
        true
    }
}

/// How many of the latest messages stay, and how far their results are cut. `results` are those in
/// the last one. `None` if there is nothing before what has to stay.
fn tail(messages: &[usize], results: &[usize], room: usize) -> Option<(usize, Option<usize>)> {
    let (earlier @ [_, ..], [reply, last]) = messages.split_last_chunk()? else { return None };
    if reply + last <= room / 2 {
        let mut bytes = reply + last;
        let fits = |pair: &&[usize]| {
            bytes += pair.iter().sum::<usize>();
            bytes <= room / 4
        };
        return Some((2 + 2 * earlier[1..].rchunks_exact(2).take_while(fits).count(), None));
    }
    if results.is_empty() {
        // A message is never cut. If it is too long by itself, the request is refused.
        return Some((1, None));
    }
    let besides = reply + last - results.iter().sum::<usize>();
    let each = (room / 2).saturating_sub(besides) / results.len();
    Some(if each < SHORTEST_RESULT { (0, None) } else { (2, Some(each)) })
}
