//! What each operation of the API does, grouped as they are there.

mod daemon;
mod evidence;
mod fork;
mod inbox;
mod messages;
mod models;
mod participants;
mod persona_files;
mod personas;
mod probe;
mod providers;
mod schedules;
mod sessions;
mod settings;
mod tokens;
mod turns;
mod undo;
mod usage;

use std::path::PathBuf;

use senota_events::{Code, Result};

pub(crate) use schedules::{Maker, NewSchedule, ScheduleChange};

/// A short text that must have something in it, such as a title.
fn label(field: &str, text: &str, most_characters: usize) -> Result<String> {
    if text.trim().is_empty() || text.chars().count() > most_characters {
        let cause = format!("it must have from 1 to {most_characters} characters");
        return Err(Code::ValueInvalid.with("field", field).with("cause", cause));
    }
    Ok(text.trim().to_owned())
}

fn check_size(field: &str, text: &str, most_kb: usize) -> Result<()> {
    if text.len() > most_kb << 10 {
        return Err(Code::RequestTooLarge
            .with("what", field)
            .with("limit", format!("{most_kb} kB")));
    }
    Ok(())
}

/// The daemon's own folder means nothing to its callers.
fn absolute(field: &str, path: &str) -> Result<PathBuf> {
    let relative =
        || Code::ValueInvalid.with("field", field).with("cause", "the path must be absolute");
    Some(PathBuf::from(path)).filter(|path| path.is_absolute()).ok_or_else(relative)
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|panic| Code::Internal.with("cause", panic))
}
