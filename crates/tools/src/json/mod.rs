//! Questions about large JSON, answered in bounded memory.

use crate::Stored;

/// Writes the index of an output that is JSON, so that later questions are quick. It blocks.
pub fn index_output(_: Stored) {}
