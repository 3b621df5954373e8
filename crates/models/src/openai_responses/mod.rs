//! OpenAI's Responses, used without state on the server.

mod request;
mod response;

use crate::conversation::Conversation;
use crate::draft::Reader;
use crate::http::Post;
use crate::options::Options;

/// What its opaque reasoning is stored under.
const NAME: &str = "responses";

pub(crate) fn exchange(
    conversation: &Conversation<'_>,
    options: &mut Options<'_>,
) -> (Post, Box<dyn Reader>) {
    (
        request::post(conversation, options),
        Box::new(response::Events::new(options.request.settings.max_output_tokens)),
    )
}
