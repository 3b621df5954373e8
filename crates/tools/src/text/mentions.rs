//! The lines of a long file that the user is likely to be asking about.
//!
//! Small models answer from the start of a file instead of searching it, and for large ones this
//! saves a step.

use std::io::{self, Read};

use super::search::{Pattern, Search};
use crate::slow::Limit;

const MOST_TERMS: usize = 4;
/// A term on more lines than this points at nothing in particular.
const MOST_LINES: usize = 3;

/// The words of `request` that look like names, codes or keywords, apart from those in `path`.
fn terms<'a>(request: &'a str, path: &str) -> Vec<&'a str> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut terms = Vec::new();
    for sentence in request.split(['.', '?', '!', '\n']) {
        let words = sentence.split(|c| !is_part(c)).filter(|word| !word.is_empty());
        for (position, word) in words.enumerate() {
            // Any sentence starts with a capital.
            let marks = &word[usize::from(position == 0)..];
            let stands_out = word.len() > 2 && marks.contains(|c: char| !c.is_ascii_lowercase());
            if stands_out && !path.contains(word) && !terms.contains(&word) {
                terms.push(word);
            }
        }
    }
    terms.truncate(MOST_TERMS);
    terms
}

/// Each rare term of `request` with its lines, from line `first` on, as text for the model.
pub(crate) fn find<R: Read>(
    request: &str,
    path: &str,
    first: usize,
    open: impl Fn() -> io::Result<R>,
    limit: &Limit,
) -> io::Result<String> {
    let mut found = Vec::new();
    for term in terms(request, path) {
        let Ok(pattern) = Pattern::new(term) else { continue };
        let mut lines = Vec::new();
        Search::new(&pattern, limit).run(open()?, |hit| {
            if hit.line >= first && lines.len() <= MOST_LINES {
                lines.push(format!("Line {} has {term}: {hit}", hit.line));
            }
        })?;
        if lines.len() <= MOST_LINES {
            found.extend(lines);
        }
    }
    Ok(found.join("\n"))
}
