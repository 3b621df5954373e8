//! The real context window: what the server states, checked with a code word at the start of growing
//! prompts.

use std::num::NonZeroU32;
use std::time::Duration;

use senota_events::scorecard::{ContextSize, WindowSource};
use senota_events::{Code, Error, Message, Result, Role, Usage, Usd};

use super::examiner::{Examiner, Heard, Question};

/// The first shows whether the model can do the task and the server can count. Each other is just past
/// a usual window.
const SIZES: [u32; 5] = [300, 2_500, 5_000, 10_000, 20_000];
/// How often the gap is narrowed when a limit was met but not stated.
const NARROWINGS: usize = 2;
/// For all of these prompts together.
const MOST_TOKENS: u32 = 50_000;
const MOST_COST: Usd = Usd::from_nanos(100_000_000);
/// A server that refuses a long prompt does so before it reads it.
const TIME_TO_REFUSE: Duration = Duration::from_secs(3);
const ANSWER_TOKENS: u32 = 16;

/// Ten words and a full stop, each one token in any usual vocabulary and never less.
const FILLER: &str = " The river runs past the old house and the field.";
const FILLER_WORDS: u32 = 10;
const FILLER_TOKENS: u32 = 11;
/// One for each prompt, so that none is answered from a cache.
const CODE_WORDS: [&str; SIZES.len() + NARROWINGS + 1] =
    ["walrus", "pepper", "violin", "copper", "tulip", "falcon", "marble", "lantern"];

/// What stands before the limit in the refusals of OpenAI and vLLM, llama.cpp, Anthropic, Gemini, Qwen
/// and the built-in provider.
const BEFORE_THE_LIMIT: [&str; 6] = [
    "maximum context length is ",
    "available context size (",
    "tokens > ",
    "tokens allowed (",
    "input length should be [1, ",
    "context window holds ",
];

pub(super) fn recommended(size: &ContextSize) -> Option<NonZeroU32> {
    // Without a limit above it, the most that worked says only where the trials ended.
    size.window.or_else(|| NonZeroU32::new(size.less_than.and(size.at_least)?))
}

struct Search<'a, 'm> {
    examiner: &'a mut Examiner<'m>,
    found: ContextSize,
    prompts: usize,
    tokens: u32,
    /// Whether the server's count of a short prompt was believable.
    can_count: bool,
    /// Whether a loss was in a prompt that the server counted in full.
    is_forgetful: bool,
    /// How much of a prompt the server said it kept when it cut one.
    kept: Option<u32>,
}

pub(super) async fn measure(examiner: &mut Examiner<'_>, until: Duration) -> Result<ContextSize> {
    let listed = examiner.listed.context_window;
    let mut search = Search {
        examiner,
        found: ContextSize::default(),
        prompts: 0,
        tokens: 0,
        can_count: false,
        is_forgetful: false,
        kept: None,
    };
    let sizes = SIZES.into_iter().filter(|size| listed.is_none_or(|window| *size < window.get()));
    let mut is_short_of_time = false;
    for size in sizes.clone() {
        is_short_of_time = !search.has_time(size, until);
        if is_short_of_time || !search.try_size(size, None).await? {
            break;
        }
    }
    if is_short_of_time && listed.is_none() {
        search.try_size(sizes.max().unwrap_or_default(), Some(TIME_TO_REFUSE)).await?;
    }
    for _ in 0..NARROWINGS {
        if let Some(size) = search.next_between().filter(|size| search.has_time(*size, until)) {
            search.try_size(size, None).await?;
        }
    }

    let Search { mut found, is_forgetful, .. } = search;
    let is_doubted = found.less_than.is_some() || found.lost_at.is_some() && !is_forgetful;
    if found.window.is_none() && !is_doubted {
        (found.window, found.source) = (listed, listed.and(Some(WindowSource::Catalogue)));
    }
    Ok(found)
}

impl Search<'_, '_> {
    fn has_time(&self, size: u32, until: Duration) -> bool {
        let left = until.saturating_sub(self.examiner.elapsed()).as_secs_f64();
        let rate = self.examiner.speed().input_tokens_per_s;
        // The time of the first prompts is mostly waiting, so the rate is no lower than this.
        left > rate.map_or(0.0, |rate| f64::from(size) / rate)
    }

    fn can_afford(&self, size: u32) -> bool {
        let tokens = self.tokens + size;
        let (input_tokens, output_tokens) = (Some(tokens.into()), Some(0));
        let usage = Usage { input_tokens, output_tokens, ..Usage::default() };
        let is_cheap = |cost: Option<Usd>| cost.is_some_and(|cost| cost <= MOST_COST);
        tokens <= MOST_TOKENS
            && self.examiner.price().is_none_or(|price| is_cheap(price.of(&usage)))
    }

    /// A size between what worked and what did not, unless the server has stated its limit.
    fn next_between(&mut self) -> Option<u32> {
        let (low, high) = (self.found.at_least?, self.found.less_than?);
        let below_kept = self.kept.take().map(|kept| kept - kept / 32).filter(|size| *size > low);
        let is_worth_it = self.found.window.is_none() && high.saturating_sub(low) > high / 16;
        is_worth_it.then(|| below_kept.unwrap_or(low.midpoint(high)))
    }

    /// Notes what a prompt of about `size` tokens shows. Returns whether a longer one could show more.
    async fn try_size(&mut self, size: u32, patience: Option<Duration>) -> Result<bool> {
        if !self.can_afford(size) {
            return Ok(false);
        }
        let (word, is_first) = (CODE_WORDS[self.prompts], self.prompts == 0);
        (self.prompts, self.tokens) = (self.prompts + 1, self.tokens + size);
        // The rest of the prompt takes the place of five sentences.
        let sentences = (size / FILLER_TOKENS).saturating_sub(5);
        let filler = FILLER.repeat(sentences as usize);
        let text = format!(
            "The code word is {word}. Remember it.\n{filler}\nWhat is the code word? Say only that."
        );
        let messages = [Message::new(Role::User, text)];
        let mut question = Question::new(&messages, ANSWER_TOKENS);
        question.patience = patience.unwrap_or(question.patience);

        let answer = match self.examiner.ask(question).await? {
            Heard::Answer(answer) => answer,
            Heard::Refusal(error) => {
                self.note_refusal(size, error);
                return Ok(false);
            }
            Heard::Nothing(error) => {
                self.found.error = error;
                return Ok(false);
            }
        };
        let least = sentences * FILLER_WORDS;
        let counted = answer.completion.usage.input_tokens.and_then(|count| count.try_into().ok());
        self.can_count |= is_first && counted.is_some_and(|count: u32| count >= least);
        let counted = counted.filter(|_| self.can_count);

        // A server that cuts out the middle keeps the code word, so the count comes first.
        if counted.is_some_and(|count| count < least) {
            (self.found.truncates_silently, self.kept) = (true, counted);
            self.found.less_than = Some(size);
        } else if answer.words().contains(word) {
            self.found.at_least = self.found.at_least.max(counted.or(Some(least)));
        } else if self.found.at_least.is_some() {
            self.found.lost_at = Some(self.found.lost_at.map_or(size, |at| at.min(size)));
            self.is_forgetful = counted.is_some();
        }
        Ok(self.found.less_than.is_none())
    }

    fn note_refusal(&mut self, size: u32, error: Error) {
        let found = &mut self.found;
        match error.code() {
            Code::ContextTruncated => {
                (found.less_than, found.truncates_silently) = (Some(size), true);
            }
            Code::ContextOverflow => {
                let stated = error.detail("cause").and_then(stated_limit);
                found.window = stated.filter(|limit| found.at_least <= Some(limit.get()));
                found.source = found.window.and(Some(WindowSource::Refusal));
                // The room for the reply may be what did not fit.
                found.less_than = Some(size).filter(|_| found.window.is_none());
            }
            _ => found.error = Some(error),
        }
    }
}

fn stated_limit(cause: &str) -> Option<NonZeroU32> {
    let cause = cause.to_lowercase();
    BEFORE_THE_LIMIT.iter().find_map(|words| {
        let (_, rest) = cause.split_once(words)?;
        let number = rest.split(|c: char| !c.is_ascii_digit() && c != ',').next()?;
        number.replace(',', "").parse().ok()
    })
}
