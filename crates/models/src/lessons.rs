//! What a provider's models have refused, learnt from the words of their errors.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Far more than a provider's models teach. The oldest is then forgotten, and learnt again.
const MOST_LESSONS: usize = 1024;

/// Something in a request that a model can do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parameter {
    Temperature,
    Stream,
    /// Not streaming.
    WholeReply,
    StreamOptions,
    /// The likelier of the two names for the output cap.
    CapName,
    /// An output cap above this.
    CapAbove(u32),
    /// Any schema.
    Schema,
    /// The schema with this digest.
    ThisSchema(u64),
    JsonMode,
    CacheMarks,
    CacheKey,
    Effort,
    /// Letting the model choose how long it thinks.
    AdaptiveThinking,
    ThinkingBudget,
    /// The newest version of the protocol.
    Version,
    /// The opaque reasoning with this digest, and all before it in its conversation.
    Reasoning(u64),
    /// Reasoning sent back as plain text.
    Thought,
    /// Leaving out such reasoning where a turn has none.
    NoThought,
}

impl Parameter {
    /// What a refusal of it says, in lowercase.
    pub(crate) fn signs(self) -> &'static [&'static str] {
        match self {
            Self::Temperature => &["temperature"],
            Self::Stream => &["'stream'", "verified to stream", "not support streaming"],
            Self::WholeReply => &[
                "only support stream",
                "stream must be",
                "streaming is required",
                "non-streaming",
                "stream=true",
            ],
            Self::StreamOptions => &["stream_options", "include_usage"],
            Self::CapName | Self::CapAbove(_) => {
                &["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"]
            }
            Self::Schema | Self::ThisSchema(_) | Self::JsonMode => &[
                "format",
                "schema",
                "json_object",
                "json mode",
                "structured output",
                "mime type",
                "mime_type",
                "grammar",
                "output_config:",
                "handle the requested parameters",
            ],
            Self::CacheMarks => &["cache_control", "caching"],
            Self::CacheKey => &["prompt_cache_key", "session_id"],
            Self::Effort => &[
                "effort",
                "'reasoning'",
                "reasoning is mandatory",
                "output_config:",
                "enable_thinking",
                "think",
            ],
            Self::AdaptiveThinking => &["adaptive", "thinking"],
            Self::ThinkingBudget => &["budget", "thinking"],
            Self::Version => &["anthropic-version"],
            Self::Reasoning(_) => &[
                "signature",
                "encrypted",
                "item with id",
                "reasoning_details",
                "type 'reasoning'",
                "`thinking`",
                "thinking block",
            ],
            Self::Thought => &["reasoning_content"],
            Self::NoThought => &[
                "must be passed back",
                "reasoning_content is missing",
                "missing `reasoning_content`",
            ],
        }
    }
}

/// What each model has refused since the provider was connected.
#[derive(Default)]
pub(crate) struct Lessons(Mutex<VecDeque<Lesson>>);

struct Lesson {
    model: String,
    refused: Parameter,
    /// Whether a request has succeeded since, so that the blame was likely right.
    is_confirmed: bool,
}

impl Lessons {
    pub(crate) fn of(&self, model: &str) -> Vec<Parameter> {
        self.lock().iter().filter(|it| it.model == model).map(|it| it.refused).collect()
    }

    pub(crate) fn learn(&self, model: &str, refused: Parameter) {
        let mut lessons = self.lock();
        if !lessons.iter().any(|it| it.model == model && it.refused == refused) {
            lessons.truncate(MOST_LESSONS - 1);
            lessons.push_front(Lesson { model: model.to_owned(), refused, is_confirmed: false });
        }
    }

    pub(crate) fn confirm(&self, model: &str) {
        self.lock().iter_mut().filter(|it| it.model == model).for_each(|it| it.is_confirmed = true);
    }

    /// For when a request is refused even without what was blamed.
    pub(crate) fn forget_unconfirmed(&self, model: &str) {
        self.lock().retain(|it| it.is_confirmed || it.model != model);
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Lesson>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
