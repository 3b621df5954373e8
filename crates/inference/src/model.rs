//! A loaded model, and the loop that generates a reply.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::constraint::Constraint;
use crate::error::{InferenceError, Result};
use crate::gguf::Gguf;
use crate::hub::Hub;
use crate::progress::{Progress, Reporter, Stage};
use crate::request::{Finish, Generated, Output, Request};
use crate::sample::sample;
use crate::source::Source;
use crate::text::{ChatTemplate, Tokenizer, Utf8Stream};
use crate::transformer::{Shape, Transformer};

/// A chat model in memory, with what it remembers of its last conversation.
///
/// Its methods block, so call them on a thread that runs no async tasks.
pub struct ChatModel {
    tokenizer: Tokenizer,
    template: ChatTemplate,
    transformer: Transformer,
    context_window: usize,
}

impl ChatModel {
    /// Loads a model, first downloading and quantising it if need be.
    ///
    /// Quantised presets are kept in the folder `cache`, and downloads in the hub cache of
    /// [`Hub::from_env`]. `context_window` can only lower the model's own. When `progress` returns
    /// `Break`, the result is [`InferenceError::Cancelled`].
    pub fn load(
        source: &Source,
        cache: &Path,
        context_window: Option<usize>,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Self> {
        Self::load_from(&Hub::from_env(), source, cache, context_window, progress)
    }

    /// Like [`load`](Self::load), from a given hub.
    pub fn load_from(
        hub: &Hub,
        source: &Source,
        cache: &Path,
        context_window: Option<usize>,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Self> {
        let reporter = &mut Reporter(progress);
        let path = source.file(hub, cache, reporter)?;

        reporter.report(Stage::Loading, 0, None)?;
        let gguf = Gguf::open(&path)?;
        // The weights come last, so that a model that will be refused is refused at once.
        let (shape, tokenizer, template) = all_but_weights(&gguf)?;
        let context_window = context_window.unwrap_or(usize::MAX).min(shape.context_length);
        let transformer = Transformer::load(&gguf, &shape, reporter)?;
        Ok(Self { tokenizer, template, transformer, context_window })
    }

    /// Does the downloading and quantising of [`load`](Self::load), checks that the model is of a kind
    /// that can run, and returns its file.
    pub fn fetch(
        source: &Source,
        cache: &Path,
        progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<PathBuf> {
        let path = source.file(&Hub::from_env(), cache, &mut Reporter(progress))?;
        all_but_weights(&Gguf::open(&path)?)?;
        Ok(path)
    }

    /// The most tokens that a prompt and its reply may have together.
    pub fn context_window(&self) -> usize {
        self.context_window
    }

    /// The tokens that the model would be shown for `request`.
    pub fn prompt_tokens(&self, request: &Request<'_>) -> Result<Vec<u32>> {
        let mut tokens = self.tokenizer.encode(&self.template.render(request, &self.tokenizer)?)?;
        if request.schema.is_some() && !self.tokenizer.opened_thought(&tokens).is_empty() {
            self.tokenizer.append("\n</think>\n\n", &mut tokens)?;
        }
        Ok(tokens)
    }

    /// Generates the assistant's next message, and passes it to `on` as it is written.
    ///
    /// Only the part of the prompt that differs from the previous call's prompt and reply is read.
    /// When `on` returns `Break`, at any point, the result is [`Finish::Stopped`], and what has been
    /// read so far stays cached.
    pub fn generate(
        &mut self,
        request: &Request<'_>,
        on: &mut dyn FnMut(Output<'_>) -> ControlFlow<()>,
    ) -> Result<Generated> {
        let prompt = self.prompt_tokens(request)?;
        let (input_tokens, window) = (prompt.len(), self.context_window);
        if input_tokens >= window {
            return Err(InferenceError::ContextOverflow { tokens: input_tokens, window });
        }
        let Some((_, reusable)) = prompt.split_last() else {
            return Err(InferenceError::unsupported("its chat template wrote an empty prompt"));
        };

        // The last token is always read again, because its logits are not kept.
        let cached_tokens = self.transformer.keep_prefix(reusable);
        let unread = &prompt[cached_tokens..];
        let total = Some(unread.len() as u64);
        let reading = |done| Progress { stage: Stage::Reading, done: done as u64, total };
        let progress = &mut |done| on(Output::Progress(reading(done)));
        let logits = self.transformer.read(unread, progress)?;

        let (finish, output_tokens) = match logits {
            Some(logits) => self.reply(request, &prompt, logits, reading(unread.len()), on)?,
            None => (Finish::Stopped, 0),
        };
        Ok(Generated { finish, input_tokens, cached_tokens, output_tokens })
    }

    /// Writes the reply to a prompt that has been read, and counts its tokens.
    fn reply(
        &mut self,
        request: &Request<'_>,
        prompt: &[u32],
        mut logits: Vec<f32>,
        read: Progress,
        on: &mut dyn FnMut(Output<'_>) -> ControlFlow<()>,
    ) -> Result<(Finish, usize)> {
        let room = self.context_window - prompt.len();
        let limit = request.max_output_tokens.map_or(room, |limit| limit.min(room));
        let mut stream = Utf8Stream::default();
        let mut opening = self.tokenizer.opened_thought(prompt).to_vec();
        let mut constraint = request.schema.map(Constraint::new);

        for written in 1..=limit {
            let Some(token) = self.choose(logits, request.temperature, &mut constraint) else {
                return Ok((Finish::Length, written - 1));
            };
            if self.tokenizer.ends_reply(token) {
                return Ok((Finish::Stop, written - 1));
            }
            let tokens = opening.drain(..).chain([token]);
            let bytes: Vec<_> = tokens.flat_map(|token| self.tokenizer.bytes(token)).collect();
            let text = stream.push(&bytes);
            let flow = match text.as_str() {
                // A model that is stuck on tokens without text must be stoppable too.
                "" if bytes.is_empty() => on(Output::Progress(read)),
                "" => ControlFlow::Continue(()),
                text => on(Output::Text(text)),
            };
            if flow.is_break() {
                return Ok((Finish::Stopped, written));
            }
            if constraint.as_ref().is_some_and(Constraint::is_complete) {
                return Ok((Finish::Stop, written));
            }
            if written == limit {
                break;
            }
            logits = self.transformer.step(token)?;
        }
        Ok((Finish::Length, limit))
    }

    /// Draws the next token, and moves `constraint` past it.
    fn choose(
        &self,
        logits: Vec<f32>,
        temperature: Option<f64>,
        constraint: &mut Option<Constraint>,
    ) -> Option<u32> {
        let Some(constraint) = constraint else { return sample(logits, temperature, |_| true) };
        let after = |token| {
            let bytes = self.tokenizer.bytes(token);
            let is_text = !bytes.is_empty() && !self.tokenizer.ends_reply(token);
            is_text.then(|| constraint.after(&bytes))?
        };
        let token = sample(logits, temperature, |token| after(token).is_some())?;
        *constraint = after(token)?;
        Some(token)
    }
}

fn all_but_weights(gguf: &Gguf) -> Result<(Shape, Tokenizer, ChatTemplate)> {
    let (shape, tokenizer) = (Shape::read(gguf)?, Tokenizer::read(gguf)?);
    let template = ChatTemplate::read(gguf, &tokenizer)?;
    Ok((shape, tokenizer, template))
}
