//! The `builtin` provider: a model in this process, on a thread of its own.

use std::num::NonZeroU32;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use senota_config::{BUILTIN, ModelSettings, ToolFormat};
use senota_events::{Code, Error, Message, Result, Role, Stage, Usage};
use senota_inference as inference;
use senota_inference::{ChatModel, Finish, Generated, InferenceError, Output, Progress, Source};
use senota_models::{Chunk, Completion, Failure, Listed, OnChunk, Provider, Request};
use serde_json::Value;
use tokio::sync::mpsc;

/// A longer window is too slow on a CPU to be the default.
const DEFAULT_WINDOW: NonZeroU32 = NonZeroU32::new(8192).unwrap();

struct Builtin(Arc<Engine>);

struct Engine {
    source: Source,
    cache: PathBuf,
    window: NonZeroU32,
    /// Loaded by the first request, and kept for its key-value cache.
    model: Mutex<Option<ChatModel>>,
}

/// A request that can cross to the model's thread.
struct Job {
    system: String,
    messages: Vec<inference::Message>,
    settings: ModelSettings,
    schema: Option<Value>,
}

enum Update {
    Text(String),
    Progress(Progress),
}

/// The provider of one built-in model. Fills in the `settings` that the user left open.
pub(crate) fn connect(
    name: &str,
    settings: &mut ModelSettings,
    cache: PathBuf,
) -> Result<Arc<dyn Provider>> {
    let source = Source::parse(name).map_err(coded)?;
    let window = *settings.context_window.get_or_insert(DEFAULT_WINDOW);
    // A small model that starts to repeat itself would otherwise fill its window.
    settings.max_output_tokens = settings.max_output_tokens.or(NonZeroU32::new(window.get() / 4));
    // It has no tool API and no eyes, whatever the settings say.
    (settings.tool_format, settings.images) = (ToolFormat::Text, Some(false));
    Ok(Arc::new(Builtin(Arc::new(Engine { source, cache, window, model: Mutex::new(None) }))))
}

/// Downloads and quantises a model without running it, and returns its file.
///
/// It blocks, and ends with [`Code::Cancelled`] when `on_progress` breaks.
pub(crate) fn pull(
    name: &str,
    cache: &Path,
    mut on_progress: impl FnMut(senota_events::Progress) -> ControlFlow<()>,
) -> Result<PathBuf> {
    let source = Source::parse(name).map_err(coded)?;
    ChatModel::fetch(&source, cache, &mut |at| on_progress(progress(at))).map_err(coded)
}

#[async_trait]
impl Provider for Builtin {
    async fn complete(
        &self,
        request: &Request<'_>,
        on_chunk: OnChunk<'_>,
    ) -> Result<Completion, Failure> {
        if !request.tools.is_empty() {
            let refusal = Code::RequestRejected.with("provider", BUILTIN);
            return Err(refusal
                .with("cause", "it has no tool API, and takes calls as text")
                .into());
        }
        if request.messages.iter().any(|message| !message.images.is_empty()) {
            return Err(Code::ImagesUnsupported.with("model", request.model).into());
        }
        let job = Job {
            system: request.system.to_owned(),
            messages: request.messages.iter().map(message).collect(),
            settings: request.settings.clone(),
            schema: request
                .schema
                .filter(|_| request.settings.constrained_json != Some(false))
                .cloned(),
        };
        // The model stops when its next update finds the channel closed.
        let (sender, mut updates) = mpsc::channel(64);
        let engine = Arc::clone(&self.0);
        let running = tokio::task::spawn_blocking(move || engine.run(&job, &sender));
        while let Some(update) = updates.recv().await {
            let flow = match update {
                Update::Text(text) => on_chunk(Chunk::Text(&text)),
                Update::Progress(at) => on_chunk(Chunk::Progress(progress(at))),
            };
            if flow.is_break() {
                break;
            }
        }
        drop(updates);
        let generated =
            running.await.map_err(|cause| Code::BuiltinUnusable.with("cause", cause))?;
        let Generated { finish, input_tokens, cached_tokens, output_tokens } =
            generated.map_err(coded)?;
        let usage = Usage {
            input_tokens: Some(input_tokens as u64),
            cached_tokens: Some(cached_tokens as u64),
            output_tokens: Some(output_tokens as u64),
            ..Usage::default()
        };
        Ok(Completion { cut_off: finish == Finish::Length, usage, ..Completion::default() })
    }

    async fn catalogue(&self) -> Result<Vec<Listed>, Failure> {
        let Engine { source, window, .. } = &*self.0;
        let listed = |preset: &inference::Preset| {
            let window = if *source == Source::Preset(*preset) { *window } else { DEFAULT_WINDOW };
            Listed {
                name: preset.name.to_owned(),
                display_name: preset.repository.rsplit('/').next().map(str::to_owned),
                context_window: NonZeroU32::new(preset.context_window.min(window.get())),
                images: Some(false),
                ..Listed::default()
            }
        };
        Ok(inference::PRESETS.iter().map(listed).collect())
    }
}

impl Engine {
    fn run(&self, job: &Job, updates: &mpsc::Sender<Update>) -> Result<Generated, InferenceError> {
        let send = |update| match updates.blocking_send(update) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        };
        let tokens = |count: Option<NonZeroU32>| count.map(|count| count.get() as usize);
        // Out of its slot while it runs, so that a panic cannot leave a half-updated cache there.
        let mut slot = self.model.lock().unwrap_or_else(PoisonError::into_inner);
        let mut model = if let Some(model) = slot.take() {
            model
        } else {
            let window = tokens(Some(self.window));
            ChatModel::load(&self.source, &self.cache, window, &mut |at| {
                send(Update::Progress(at))
            })?
        };
        let request = inference::Request {
            system: &job.system,
            messages: &job.messages,
            temperature: job.settings.temperature,
            max_output_tokens: tokens(job.settings.max_output_tokens),
            schema: job.schema.as_ref(),
        };
        let generated = model.generate(&request, &mut |output| match output {
            Output::Text(text) => send(Update::Text(text.to_owned())),
            Output::Progress(progress) => send(Update::Progress(progress)),
        });
        *slot = Some(model);
        generated
    }
}

fn message(message: &Message) -> inference::Message {
    let role = match message.role {
        Role::User => inference::Role::User,
        Role::Assistant => inference::Role::Assistant,
    };
    inference::Message { role, text: message.text.clone() }
}

fn progress(Progress { stage, done, total }: Progress) -> senota_events::Progress {
    let stage = match stage {
        inference::Stage::Downloading => Stage::Downloading,
        inference::Stage::Quantising => Stage::Quantising,
        inference::Stage::Loading => Stage::Loading,
        inference::Stage::Reading => Stage::Reading,
    };
    senota_events::Progress { stage, done, total }
}

fn coded(error: InferenceError) -> Error {
    let code = match &error {
        InferenceError::UnknownModel { name } => return Code::BuiltinUnknown.with("model", name),
        InferenceError::Io { path, source } => {
            return Code::StoreFailed.with("path", path.display()).with("cause", source);
        }
        InferenceError::NotFound { .. } => Code::BuiltinNotFound,
        InferenceError::Download { .. } => Code::BuiltinDownloadFailed,
        InferenceError::UnsupportedModel { .. } | InferenceError::Corrupt { .. } => {
            Code::BuiltinUnusable
        }
        InferenceError::ContextOverflow { .. } => Code::ContextOverflow,
        InferenceError::Cancelled => Code::Cancelled,
    };
    code.with("provider", BUILTIN).with("cause", error)
}
