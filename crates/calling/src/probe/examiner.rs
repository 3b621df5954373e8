//! Sends a probe's requests, keeps them within time, and counts what they use.

use std::num::NonZeroU32;
use std::ops::ControlFlow;
use std::time::Duration;

use senota_actions::{Ending, Reply, ReplyParser, Toolset};
use senota_config::{BUILTIN, ModelSettings, ToolFormat};
use senota_events::scorecard::{ProbeUsage, Speed};
use senota_events::{Code, Error, Message, NativeTool, Price, Result, Role, Usage, Usd};
use senota_models::{Chunk, Completion, Failure, Listed, Request, Retries};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

use crate::Model;

/// A server may have to load the model for the first request.
const LOADING: Duration = Duration::from_mins(3);
/// From the first reply on. Whatever is under way then is given up.
const WHOLE_PROBE: Duration = Duration::from_secs(75);
const ONE_REQUEST: Duration = Duration::from_secs(30);
const CATALOGUE: Duration = Duration::from_secs(5);
/// Before another try. Waits double, so this also leaves three retries.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// What a model that reasons is allowed beside its answer.
const THINKING_TOKENS: u32 = 1024;
/// More than a token of English has, for stopping a reply whose cap is not tight.
const BYTES_PER_TOKEN: usize = 8;
/// In a shorter prompt, the time of reading is lost in the time of waiting.
const TIMED_PROMPT: u64 = 200;
const TIMED_PIECES: usize = 4;

/// One request of a trial.
#[derive(Clone, Copy)]
pub(super) struct Question<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [NativeTool],
    pub schema: Option<&'a Value>,
    /// Enough for a right answer.
    pub answer_tokens: u32,
    pub patience: Duration,
}

impl<'a> Question<'a> {
    pub(super) fn new(messages: &'a [Message], answer_tokens: u32) -> Self {
        let system = "You are a helpful assistant.";
        Self { system, messages, tools: &[], schema: None, answer_tokens, patience: ONE_REQUEST }
    }
}

/// What came of a question.
pub(super) enum Heard {
    Answer(Box<Answer>),
    /// The server will not take such a request.
    Refusal(Error),
    /// Nothing that tells of the model: trouble at the server, or else time or tokens ran out.
    Nothing(Option<Error>),
}

#[derive(Default)]
pub(super) struct Answer {
    pub text: String,
    pub completion: Completion,
    has_reasoning: bool,
    pieces: usize,
    bytes: usize,
    first_piece: Option<Duration>,
    last_piece: Duration,
}

impl Answer {
    pub(super) fn ending(&self) -> Ending {
        if self.completion.cut_off { Ending::CutOff } else { Ending::Complete }
    }

    pub(super) fn parse(&self, tools: &Toolset) -> Reply {
        let mut parser = ReplyParser::new(tools);
        parser.push(&self.text);
        parser.finish(self.ending()).1
    }

    /// Its words without their reasoning, in lowercase.
    pub(super) fn words(&self) -> String {
        self.parse(&Toolset::default()).prose.to_lowercase()
    }

    /// Breaks once the model has had ample room for its answer.
    fn hear(&mut self, chunk: Chunk<'_>, at: Duration, answer_tokens: u32) -> ControlFlow<()> {
        let piece = match chunk {
            Chunk::Text("") | Chunk::Reasoning("") | Chunk::Progress(_) => {
                return ControlFlow::Continue(());
            }
            Chunk::Text(piece) => {
                self.text.push_str(piece);
                self.has_reasoning |= self.text.trim_start().starts_with("<think>");
                piece
            }
            Chunk::Reasoning(piece) => {
                self.has_reasoning = true;
                piece
            }
        };
        self.pieces += 1;
        self.bytes += piece.len();
        self.first_piece.get_or_insert(at);
        self.last_piece = at;
        let room = answer_tokens + if self.has_reasoning { THINKING_TOKENS } else { 0 };
        let is_enough = self.text.len() > room as usize * BYTES_PER_TOKEN;
        if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Whether it used tokens that it did not show.
    fn has_hidden_tokens(&self) -> bool {
        self.completion.usage.output_tokens.is_some_and(|tokens| tokens > self.bytes as u64 + 8)
    }

    /// Whether the cap may have ended it because of reasoning, shown or not.
    fn ran_out_thinking(&self) -> bool {
        let is_unsaid = self.text.trim().is_empty() || self.has_hidden_tokens();
        self.completion.cut_off && (self.has_reasoning || is_unsaid)
    }
}

pub(super) struct Examiner<'a> {
    model: &'a Model,
    /// What the provider's catalogue says of the model.
    pub listed: Listed,
    /// The tokens of a prompt with next to nothing in it.
    pub bare_prompt_tokens: Option<u64>,
    /// Whether replies need room for reasoning.
    thinks: bool,
    began: Instant,
    greeted: Instant,
    requests: u32,
    /// Of each request that was not refused.
    used: Vec<Usage>,
    first_token: Option<Duration>,
    /// Tokens and their time: of the longest prompt, and of all replies.
    reading: (u64, Duration),
    writing: (u64, Duration),
}

impl<'a> Examiner<'a> {
    /// Waits for the model to say anything at all, and starts the clock.
    pub(super) async fn greet(model: &'a Model) -> Result<Self> {
        let mut examiner = Self {
            model,
            listed: Listed::default(),
            bare_prompt_tokens: None,
            // Until it is known not to: some services refuse a cap that leaves no room for it.
            thinks: true,
            began: Instant::now(),
            greeted: Instant::now(),
            requests: 0,
            used: Vec::new(),
            first_token: None,
            reading: Default::default(),
            writing: Default::default(),
        };
        let messages = [Message::new(Role::User, "Say OK.")];
        // A built-in model may have to be downloaded.
        let patience = if model.id.provider == BUILTIN { Duration::MAX } else { LOADING };
        let answer = timeout(patience, examiner.persist(Question::new(&messages, 8))).await;
        let answer =
            answer.map_err(|_| Code::ProviderTimeout.with("provider", &model.id.provider))??;
        examiner.greeted = Instant::now();
        examiner.bare_prompt_tokens = answer.completion.usage.input_tokens;
        examiner.thinks = answer.has_reasoning
            || answer.has_hidden_tokens()
            || model.settings.reasoning_effort.as_ref().is_some_and(|effort| effort != "none");

        // Only now, since some servers know the window that they serve once the model is loaded.
        if let Ok(Ok(catalogue)) = timeout(CATALOGUE, model.provider.catalogue()).await {
            let listed = catalogue.into_iter().find(|listed| listed.name == model.id.name);
            examiner.listed = listed.unwrap_or_default();
        }
        Ok(examiner)
    }

    /// The time since the model first replied.
    pub(super) fn elapsed(&self) -> Duration {
        self.greeted.elapsed()
    }

    pub(super) fn price(&self) -> Option<Price> {
        self.model.settings.price.or(self.listed.price)
    }

    /// Fails only if no other request could do better.
    pub(super) async fn ask(&mut self, question: Question<'_>) -> Result<Heard> {
        let patience = question.patience.min(WHOLE_PROBE.saturating_sub(self.elapsed()));
        if patience.is_zero() {
            return Ok(Heard::Nothing(None));
        }
        match timeout(patience, self.persist(question)).await {
            Err(_) => Ok(Heard::Nothing(None)),
            Ok(Ok(answer)) if answer.ran_out_thinking() => Ok(Heard::Nothing(None)),
            Ok(Ok(answer)) => Ok(Heard::Answer(Box::new(answer))),
            Ok(Err(error)) => match error.code() {
                Code::ProviderUnreachable | Code::Unauthorized | Code::OutOfCredit => Err(error),
                // A router says "not found" when none of its servers takes tools or images.
                Code::ModelNotFound
                | Code::ParameterRejected
                | Code::RequestRejected
                | Code::ImagesUnsupported
                | Code::ContextOverflow
                | Code::ContextTruncated => Ok(Heard::Refusal(error)),
                _ => Ok(Heard::Nothing(Some(error))),
            },
        }
    }

    /// Tries again where that takes little time.
    async fn persist(&mut self, question: Question<'_>) -> Result<Answer> {
        // Without the parameter that is on trial, another try would show nothing.
        let is_plain = question.tools.is_empty() && question.schema.is_none();
        let mut retries = Retries::default();
        loop {
            match self.attempt(question).await {
                Ok(answer) if answer.ran_out_thinking() && !self.thinks => self.thinks = true,
                Ok(answer) => return Ok(answer),
                Err(failure) => {
                    let is_final = match failure.error.code() {
                        Code::ParameterRejected => !is_plain,
                        code => matches!(code, Code::ProviderUnreachable | Code::ProviderTimeout),
                    };
                    let wait = retries.wait_after(&failure);
                    let wait = wait.filter(|wait| !is_final && *wait <= LONGEST_PAUSE);
                    sleep(wait.ok_or(failure.error)?).await;
                }
            }
        }
    }

    async fn attempt(&mut self, question: Question<'_>) -> Result<Answer, Failure> {
        let Question { system, messages, tools, schema, answer_tokens, .. } = question;
        // What was saved after an earlier probe must not decide this one.
        let settings = &ModelSettings {
            max_output_tokens: NonZeroU32::new(
                answer_tokens + if self.thinks { THINKING_TOKENS } else { 0 },
            ),
            tool_format: if tools.is_empty() { ToolFormat::Text } else { ToolFormat::Native },
            constrained_json: None,
            images: None,
            ..self.model.settings.clone()
        };
        let Model { id: model, provider, .. } = self.model;
        let (stream, cache_key) = (true, None);
        let request =
            Request { model, settings, system, messages, stream, tools, schema, cache_key };

        // Entered first, so that a request that is given up counts as one of unknown size.
        self.requests += 1;
        self.used.push(Usage::default());
        let (mut answer, sent) = (Answer::default(), Instant::now());
        let on_chunk = &mut |chunk: Chunk<'_>| answer.hear(chunk, sent.elapsed(), answer_tokens);
        let completion = provider.complete(&request, on_chunk).await;
        let may_have_run = |code| {
            matches!(code, Code::StreamBroken | Code::ProviderTimeout | Code::ContextTruncated)
        };
        if !completion.as_ref().is_err_and(|failure| may_have_run(failure.error.code())) {
            self.used.pop();
        }
        answer.completion = completion?;
        self.used.push(answer.completion.usage);
        self.time(&answer);
        Ok(answer)
    }

    fn time(&mut self, answer: &Answer) {
        let Some(first) = answer.first_piece else { return };
        self.first_token = Some(self.first_token.map_or(first, |least| least.min(first)));
        let Usage { input_tokens, cached_tokens, output_tokens, .. } = answer.completion.usage;
        let read = input_tokens.unwrap_or(0).saturating_sub(cached_tokens.unwrap_or(0));
        if read >= self.reading.0.max(TIMED_PROMPT) {
            self.reading = (read, first);
        }
        // Native calls and hidden reasoning are counted, but not seen to arrive.
        let is_seen = answer.completion.calls.is_empty() && !answer.has_hidden_tokens();
        if let Some(written) = output_tokens.filter(|_| is_seen && answer.pieces >= TIMED_PIECES) {
            self.writing.0 += written.saturating_sub(1);
            self.writing.1 += answer.last_piece.saturating_sub(first);
        }
    }

    pub(super) fn speed(&self) -> Speed {
        let rate = |(tokens, time): (u64, Duration)| {
            let rate = f64::from(u32::try_from(tokens).ok()?) / time.as_secs_f64();
            Some((rate * 10.0).round() / 10.0).filter(|rate| rate.is_normal())
        };
        Speed {
            first_token_ms: self.first_token.map(milliseconds),
            input_tokens_per_s: rate(self.reading),
            output_tokens_per_s: rate(self.writing),
        }
    }

    pub(super) fn usage(&self) -> ProbeUsage {
        let is_reported = |usage: &&Usage| usage.input_tokens.and(usage.output_tokens).is_some();
        let reported = || self.used.iter().filter(is_reported);
        let sum = |part: &dyn Fn(&Usage) -> Option<u64>| {
            reported().map(part).reduce(|sum, part| Some(sum?.saturating_add(part?)))?
        };
        let cost = |usage: &Usage| usage.cost_usd.or_else(|| self.price()?.of(usage));
        let unreported = self.used.len() - reported().count();
        ProbeUsage {
            requests: self.requests,
            unreported_requests: unreported.try_into().unwrap_or(u32::MAX),
            input_tokens: sum(&|usage| usage.input_tokens),
            output_tokens: sum(&|usage| usage.output_tokens),
            cost_usd: sum(&|usage| cost(usage).map(Usd::nanos)).map(Usd::from_nanos),
            elapsed_ms: milliseconds(self.began.elapsed()),
        }
    }
}

fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}
