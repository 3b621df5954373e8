//! Questions about large JSON, answered in bounded memory.
//!
//! `serde_json` checks a text once. From then on only its brackets and quotes are followed, and an
//! index says where the large arrays and objects end.

mod document;
mod index;
mod path;
mod query;
mod show;

use self::document::Document;
pub(crate) use self::query::{Answered, Condition, Query};
use crate::Stored;

const OUTLINE_BYTES: usize = 400;

/// Writes the index of an output that is JSON, and returns a sentence for the model. It blocks.
pub fn index_output(stored: Stored) -> Option<String> {
    let mut document = Document::open(stored).ok()?;
    let root = document.root();
    let outline = show::outline(&mut document, root, OUTLINE_BYTES).ok()?;
    Some(format!("It is JSON: {outline}\nQuery it with read_artifact's path, select and where."))
}
