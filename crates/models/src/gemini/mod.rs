//! Google's `GenerateContent`.

mod request;
mod response;

use crate::conversation::Conversation;
use crate::draft::Reader;
use crate::http::Post;
use crate::options::Options;

/// What its opaque reasoning is stored under.
const NAME: &str = "gemini";

/// Google lists a model as `models/NAME`, and people copy that.
pub(crate) fn bare_name(model: &str) -> &str {
    model.strip_prefix("models/").unwrap_or(model)
}

pub(crate) fn exchange(
    conversation: &Conversation<'_>,
    options: &mut Options<'_>,
) -> (Post, Box<dyn Reader>) {
    (request::post(conversation, options), Box::new(response::Candidates))
}
