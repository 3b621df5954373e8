//! Ollama's own API, the only one in which it takes a window and reports an overflow.

mod request;
mod response;

use crate::conversation::Conversation;
use crate::draft::Reader;
use crate::http::Post;
use crate::options::Options;

pub(crate) fn exchange(
    conversation: &Conversation<'_>,
    options: &mut Options<'_>,
) -> (Post, Box<dyn Reader>) {
    (
        request::post(conversation, options),
        Box::new(response::Lines::new(!conversation.tools.is_empty())),
    )
}
