//! One model step: record the attempt, request, parse while it streams, and retry what may be
//! retried. Nothing here knows of sessions or of how a tool runs.

mod listener;
mod probe;
mod step;

pub use probe::*;
pub use step::{Model, Recorder, Step};
