//! `senota model`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use indicatif::HumanCount;
use senota_api::{GetSettings, ListModels, Model, ModelTable, Signal, UpdateModel, UpdateSettings};
use senota_config::{BUILTIN, ModelId};
use senota_events::{Code, Result};
use senota_inference::PRESETS;
use serde_json::{Map, json};

use super::chat::absolute_model;
use super::{probe, provider};
use crate::app::App;
use crate::builtin;
use crate::cli::{ModelCommand, Tuning};
use crate::terminal::{Screen, View, inert, print_json, print_line, print_list};

pub(super) async fn run(app: &App, command: Option<ModelCommand>, json: bool) -> Result<()> {
    let models = match command.unwrap_or(ModelCommand::List { provider: None }) {
        ModelCommand::List { provider } => list(app, provider).await?,
        ModelCommand::Set(tuning) => vec![app.call(change(tuning)).await?],
        ModelCommand::Default { model } => return default(app, model, json).await,
        ModelCommand::Probe { model, save } => {
            return probe::run(app, absolute_model(model), save, json).await;
        }
        ModelCommand::Pull { model } => {
            let id: ModelId = absolute_model(model).parse()?;
            if id.provider != BUILTIN {
                return Err(Code::ModelNotBuiltIn.with("model", id));
            }
            let path = pull(app, &id)?.display().to_string();
            let line =
                app.screen.text("models.pulled", &[("model", &id.to_string()), ("path", &path)]);
            return if json {
                print_json(&json!({"id": id, "path": path}))
            } else {
                print_line(&line)
            };
        }
    };
    print_list(app.screen, "models", json, &models, |model| row(app.screen, model))
}

async fn list(app: &App, provider: Option<String>) -> Result<Vec<Model>> {
    let has_presets = provider.as_ref().is_none_or(|name| name == BUILTIN);
    if let Some(name) = provider.as_ref().filter(|_| !has_presets) {
        provider::test(app, name.clone()).await?;
    }
    let mut models = app.call(ListModels { provider }).await?.items;
    for preset in PRESETS.iter().filter(|_| has_presets) {
        let id = format!("{BUILTIN}/{}", preset.name);
        if models.iter().all(|model| model.id != id) {
            models.push(Model {
                display_name: preset.repository.rsplit('/').next().map(str::to_owned),
                id,
                group: BUILTIN.to_owned(),
                is_local: true,
                ..Model::default()
            });
        }
    }
    Ok(models)
}

fn change(tuning: Tuning) -> UpdateModel {
    let settings = ModelTable {
        display_name: tuning.display_name,
        group: tuning.group,
        context_window: tuning.context_window,
        temperature: tuning.temperature,
        max_output_tokens: tuning.max_output_tokens,
        tool_format: tuning.tool_format,
        constrained_json: tuning.constrained_json,
        images: tuning.images,
        reasoning_effort: tuning.reasoning_effort,
        price: tuning.price,
    };
    UpdateModel { model: absolute_model(tuning.model), settings, unset: tuning.unset }
}

async fn default(app: &App, model: Option<String>, json: bool) -> Result<()> {
    const KEY: &str = "default_model";
    let view = match model {
        Some(model) => {
            let id: ModelId = absolute_model(model).parse()?;
            let settings = Map::from_iter([(KEY.to_owned(), json!(id))]);
            app.call(UpdateSettings { settings }).await?
        }
        None => app.call(GetSettings {}).await?,
    };
    let model = view.settings.get(KEY).and_then(|model| model.as_str());
    let model = model.ok_or_else(|| Code::ModelNotChosen.with("path", &view.path))?;
    if json { print_json(&json!({"id": model})) } else { print_line(&inert(model)) }
}

/// Fetches a built-in model in this process, which can show how far it is. Ctrl-C loses nothing.
pub(super) fn pull(app: &App, id: &ModelId) -> Result<PathBuf> {
    let mut view = View::new(app.screen, false);
    view.is_own = true;
    let (name, cache) = (id.name.as_str(), app.home.models());
    // The download has a runtime of its own, which cannot start on a thread that has one.
    std::thread::scope(|scope| {
        let pulling = scope.spawn(|| {
            builtin::pull(name, &cache, |at| {
                view.signal(&Signal::Progress(at));
                ControlFlow::Continue(())
            })
        });
        pulling.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn row(screen: Screen, model: &Model) -> Vec<String> {
    let tokens = |count: Option<std::num::NonZeroU32>| {
        count.map(|count| HumanCount(count.get().into()).to_string()).unwrap_or_default()
    };
    let price = match model.price {
        Some(price) => format!("${} / ${}", f64::from(price.input), f64::from(price.output)),
        None => screen.text(if model.is_local { "word.local" } else { "word.unknown" }, &[]),
    };
    let format = model.settings.as_ref().and_then(|table| table.tool_format.as_deref());
    let notes = [
        (model.is_default, "word.default"),
        (model.images == Some(true), "models.images"),
        (format == Some("native"), "models.native"),
    ];
    let notes = notes.iter().filter(|(applies, _)| *applies).map(|(_, key)| screen.text(key, &[]));
    vec![
        model.id.clone(),
        model.group.clone(),
        tokens(model.context_window),
        tokens(model.max_output_tokens),
        price,
        model.display_name.iter().cloned().chain(notes).collect::<Vec<_>>().join(" · "),
    ]
}
