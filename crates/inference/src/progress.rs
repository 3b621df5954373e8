//! Progress reports, which are also the points at which slow work can be cancelled.

use std::ops::ControlFlow;
use std::time::Duration;

use crate::error::{InferenceError, Result};

/// How long a wait may last before the caller gets a chance to cancel.
pub(crate) const TICK: Duration = Duration::from_millis(100);

/// A slow part of getting an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Fetching files from the hub. Counts bytes, over all of a model's files.
    Downloading,
    /// Converting a preset's weights to 8 bits, once. Counts bytes read.
    Quantising,
    /// Preparing the weights for this processor. Counts layers.
    Loading,
    /// Reading the prompt. Counts the tokens that were not cached.
    Reading,
}

/// How far a stage has come. A report may repeat the last one, to offer a chance to cancel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    /// The stage, which also says what is counted.
    pub stage: Stage,
    /// How much is done.
    pub done: u64,
    /// How much there is to do, once that is known.
    pub total: Option<u64>,
}

/// The callback of a load, with its `Break` turned into an error that `?` carries out.
pub(crate) struct Reporter<'a>(pub(crate) &'a mut dyn FnMut(Progress) -> ControlFlow<()>);

impl Reporter<'_> {
    pub(crate) fn report(&mut self, stage: Stage, done: u64, total: Option<u64>) -> Result<()> {
        match (self.0)(Progress { stage, done, total }) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(InferenceError::Cancelled),
        }
    }
}
