//! The service's models, kept between turns for their connections and their weights.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use senota_calling::Model;
use senota_config::{BUILTIN, ModelId, Settings};
use senota_events::{Error, Result};
use senota_models::Provider;
use senota_service::Host;
use tokio_util::sync::CancellationToken;

use crate::builtin;
use crate::terminal::Screen;

const KEPT_IDLE: Duration = Duration::from_mins(10);

/// Each provider and when it was last used, by all that it was made from.
type Kept = HashMap<String, (Arc<dyn Provider>, Instant)>;

pub(crate) struct Models {
    screen: Screen,
    kept: Mutex<Kept>,
}

impl Models {
    pub(crate) fn new(screen: Screen) -> Self {
        Self { screen, kept: Mutex::default() }
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reuse(
        &self,
        key: String,
        connect: impl FnOnce() -> Result<Arc<dyn Provider>>,
    ) -> Result<Arc<dyn Provider>> {
        let mut kept = self.kept();
        let provider = kept.remove(&key).map_or_else(connect, |(provider, _)| Ok(provider))?;
        kept.insert(key, (Arc::clone(&provider), Instant::now()));
        Ok(provider)
    }
}

impl Host for Models {
    fn model(&self, all: &Settings, id: ModelId) -> Result<Model> {
        let mut settings = all.model(&id);
        let provider = if id.provider == BUILTIN {
            let unloaded = builtin::connect(&id.name, &mut settings, all.home().models())?;
            self.reuse(format!("{id} {:?}", settings.context_window), || Ok(unloaded))?
        } else {
            let endpoint = all.endpoint(&id.provider)?;
            // What it prints of itself has a digest of its secrets.
            self.reuse(format!("{endpoint:?}"), || senota_models::connect(endpoint.clone()))?
        };
        Ok(Model { id, settings, provider })
    }

    fn pull(&self, settings: &Settings, name: &str, stop: &CancellationToken) -> Result<PathBuf> {
        builtin::pull(name, &settings.home().models(), |_| {
            if stop.is_cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    fn release_idle_memory(&self) {
        self.kept().retain(|_, (provider, used)| {
            if Arc::strong_count(provider) > 1 {
                *used = Instant::now();
            }
            used.elapsed() < KEPT_IDLE
        });
        // glibc would otherwise keep the most that any turn ever needed.
        #[cfg(target_env = "gnu")]
        #[expect(unsafe_code, reason = "no safe interface returns free memory to the system")]
        // SAFETY: it has no preconditions, and takes the allocator's own locks.
        unsafe {
            libc::malloc_trim(0);
        }
    }

    fn report(&self, error: &Error) {
        self.screen.log(&self.screen.explain("label.error", &console::Style::new(), error));
    }
}
