//! The lines of a long file that the user is likely to be asking about.
//!
//! Small models answer from the start of a file instead of searching it, and for large ones this
//! saves a step.

use std::collections::HashSet;
use std::io::{self, Read};

use super::search::{Pattern, Search};
use crate::slow::Limit;

const MOST_TERMS: usize = 4;
/// A term on more lines than this points at nothing in particular.
const MOST_LINES: usize = 3;

/// Words of five letters or more that belong to the asking, not to what is asked about.
const COMMON: &str = "about according after before change contain contains content contents could \
    count every explain files first happened lines mention mentions other please print should \
    summarise summarize summary their there these thing those value where which words would write";

/// The words of `request` worth looking for, apart from those in `path`: names, codes and numbers
/// first, then long words.
fn terms<'a>(request: &'a str, path: &str) -> Vec<&'a str> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (mut names, mut others) = (Vec::new(), Vec::new());
    for sentence in request.split(['.', '?', '!', '\n']) {
        let words = sentence.split(|c| !is_part(c)).filter(|word| !word.is_empty());
        for (position, word) in words.enumerate().filter(|(_, word)| !path.contains(word)) {
            // Any sentence starts with a capital, and most with a verb or a question word.
            let marks = &word[usize::from(position == 0)..];
            if word.len() > 2 && marks.contains(|c: char| !c.is_ascii_lowercase()) {
                names.push(word);
            } else if position > 0 && word.len() > 4 && !COMMON.split(' ').any(|c| c == word) {
                others.push(word);
            }
        }
    }
    let mut seen = HashSet::new();
    names.into_iter().chain(others).filter(|word| seen.insert(*word)).take(MOST_TERMS).collect()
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
