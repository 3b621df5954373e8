//! What providers last said of their models, kept on disk with a line for each model.
//!
//! A catalogue is only an aid: one that is missing or damaged leaves its facts unknown.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use senota_calling::Model;
use senota_config::{ModelSettings, ProviderFacts, Settings, replace_file};
use senota_events::{Code, Result};
use senota_models::{Listed, Provider};
use serde_json::json;
use sha2::{Digest, Sha256};

const FRESH: Duration = Duration::from_hours(24);
const BETWEEN_TRIES: Duration = Duration::from_mins(10);
/// How long a turn waits for prices, the first time that they are wanted.
const FIRST_WAIT: Duration = Duration::from_secs(3);
const LONGEST_FETCH: Duration = Duration::from_secs(30);

/// One provider's catalogue. It is filed by address, so it follows a rename and not a move.
pub(crate) struct Catalogue {
    provider: String,
    path: PathBuf,
}

impl Catalogue {
    pub(crate) fn of(settings: &Settings, provider: &ProviderFacts<'_>) -> Self {
        let digest = Sha256::digest(json!([provider.protocol, provider.address()]).to_string());
        let file = format!("{}.jsonl", hex::encode(&digest[..8]));
        Self { provider: provider.name.to_owned(), path: settings.home().catalogues().join(file) }
    }

    /// Asks the provider, and keeps its answer.
    pub(crate) async fn fetch(&self, provider: &dyn Provider) -> Result<Vec<Listed>> {
        let late = |_| Code::ProviderTimeout.with("provider", &self.provider);
        let answer = tokio::time::timeout(LONGEST_FETCH, provider.catalogue()).await;
        let models = answer.map_err(late)?.map_err(|failure| failure.error)?;
        let lines: Vec<_> = models.iter().map(|model| json!(model).to_string()).collect();
        let path = self.path.clone();
        let keep = move || {
            replace_file(&path, &lines.join("\n")).map_err(|cause| {
                Code::StoreFailed.with("path", path.display()).with("cause", cause)
            })
        };
        let kept = tokio::task::spawn_blocking(keep).await;
        kept.map_err(|cause| Code::Internal.with("cause", cause))?.map(|()| models)
    }

    /// The kept models whose line has `text` in it. Only those are parsed.
    pub(crate) fn kept(&self, text: &str) -> Vec<Listed> {
        let kept = fs::read_to_string(&self.path).unwrap_or_default();
        let lines = kept.lines().filter(|line| line.contains(text));
        lines.filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub(crate) fn find(&self, name: &str) -> Option<Listed> {
        // Ollama lists with its default tag a model that is asked for without one.
        let is_it = |listed: &Listed| {
            listed.name.strip_prefix(name).is_some_and(|rest| matches!(rest, "" | ":latest"))
        };
        self.kept(json!(name).to_string().trim_end_matches('"')).into_iter().find(is_it)
    }

    /// Renews an old catalogue in the background, and waits a little only if there is none.
    async fn keep_fresh(self, provider: Arc<dyn Provider>) {
        let (age, tried) = (age(&self.path), self.path.with_extension("tried"));
        if age.is_some_and(|age| age < FRESH)
            || self::age(&tried).is_some_and(|since| since < BETWEEN_TRIES)
            || replace_file(&tried, "").is_err()
        {
            return;
        }
        let fetching = tokio::spawn(async move { self.fetch(&*provider).await });
        if age.is_none() {
            let _ = tokio::time::timeout(FIRST_WAIT, fetching).await;
        }
    }
}

fn age(path: &Path) -> Option<Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

/// Fills in what the settings leave open of a model that is about to be asked.
pub(crate) async fn complete(settings: &Settings, model: &mut Model) {
    let Ok(provider) = settings.provider(&model.id.provider) else { return };
    let catalogue = Catalogue::of(settings, &provider);
    if provider.lists_prices() || catalogue.path.exists() {
        catalogue.keep_fresh(Arc::clone(&model.provider)).await;
    }
    if let Some(listed) = Catalogue::of(settings, &provider).find(&model.id.name) {
        fill(&mut model.settings, &listed);
    }
}

/// Ollama's assumed window stands: what it lists is only what some client last loaded a model with.
pub(crate) fn fill(model: &mut ModelSettings, listed: &Listed) {
    model.price = model.price.or(listed.price);
    model.images = model.images.or(listed.images);
    model.context_window = model.context_window.or(listed.context_window);
    model.display_name = model.display_name.take().or_else(|| listed.display_name.clone());
}
