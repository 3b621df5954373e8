//! Anthropic's Messages.

mod request;
mod response;

use crate::conversation::Conversation;
use crate::draft::Reader;
use crate::http::Post;
use crate::options::Options;

pub(crate) const VERSION: (&str, &str) = ("anthropic-version", "2026-10-21");
/// The protocol demands a cap. This leaves room to think and then write a long file.
pub(crate) const OUTPUT_CAP: u32 = 32_000;
/// What its opaque reasoning is stored under.
const NAME: &str = "anthropic";

pub(crate) fn exchange(
    conversation: &Conversation<'_>,
    options: &mut Options<'_>,
) -> (Post, Box<dyn Reader>) {
    (request::post(conversation, options), Box::new(response::Events::default()))
}
