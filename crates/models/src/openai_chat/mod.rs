//! Chat Completions, as OpenAI and the many compatible servers speak it.

mod details;
mod request;
mod response;

pub(crate) use self::request::response_format;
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
        Box::new(response::Chunks::new(!conversation.tools.is_empty())),
    )
}
