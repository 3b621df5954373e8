//! Turns a preset's checkpoint into one self-contained GGUF file with 8-bit weights.

mod metadata;
mod weights;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use self::metadata::Config;
use self::weights::Weights;
use crate::error::{InferenceError, Result};
use crate::gguf::write;
use crate::hub::Hub;
use crate::lock;
use crate::progress::{Reporter, Stage};
use crate::source::Preset;

/// The preset's GGUF file in `cache`, which is made if it is not there yet.
pub(crate) fn quantised(
    preset: &Preset,
    hub: &Hub,
    cache: &Path,
    reporter: &mut Reporter,
) -> Result<PathBuf> {
    let path = preset.path(cache);
    if path.is_file() {
        return Ok(path);
    }
    let checkpoint = hub.checkpoint(preset.repository, reporter)?;

    let waiting = || reporter.report(Stage::Quantising, 0, None);
    let _lock = lock::acquire(&path.with_added_extension("lock"), waiting)?;
    if path.is_file() {
        return Ok(path);
    }
    let partial = path.with_added_extension("partial");
    if let Err(error) = convert(&checkpoint, &partial, reporter) {
        // Only to free the space: the next attempt overwrites the file anyway.
        let _ = fs::remove_file(&partial);
        return Err(error);
    }
    fs::rename(&partial, &path).map_err(InferenceError::io(&path))?;
    Ok(path)
}

fn convert(checkpoint: &Path, path: &Path, reporter: &mut Reporter) -> Result<()> {
    let io = InferenceError::io(path);
    reporter.report(Stage::Quantising, 0, None)?;
    let config = Config::read(checkpoint)?;
    let metadata = metadata::collect(checkpoint, &config)?;
    let weights = Weights::open(&checkpoint.join("model.safetensors"), &config)?;

    let mut file = File::create(path).map_err(io)?;
    file.write_all(&write::header(&metadata, &weights.entries())).map_err(io)?;
    weights.encode(reporter, &mut |bytes| file.write_all(bytes).map_err(io))?;
    file.sync_all().map_err(io)
}
