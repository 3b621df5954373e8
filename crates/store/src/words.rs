//! Text as the search index reads it.
//!
//! SQLite finds no words in Chinese or Japanese, so each such character is indexed as a word and
//! searched for in a phrase. That finds any run of characters, with no dictionary.

use unicode_normalization::UnicodeNormalization;

const EXCERPT_BEFORE: usize = 40;
const EXCERPT_CHARACTERS: usize = 160;
/// A stem is at least this much of its word.
const SHORTEST_STEM: usize = 3;

/// `text` with full-width letters made plain, and spaces where its script has none.
pub(crate) fn spaced(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let mut spaced = String::with_capacity(text.len() * 2);
    for character in text.nfkc() {
        if stands_alone(character) {
            spaced.extend([' ', character, ' ']);
        } else {
            spaced.push(character);
        }
    }
    spaced
}

fn stands_alone(character: char) -> bool {
    matches!(character,
        '\u{0e00}'..='\u{0e7f}' // Thai
        | '\u{3040}'..='\u{30ff}' // kana
        | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}' // Han
        | '\u{ac00}'..='\u{d7af}' // Hangul
    )
}

/// The words and quoted phrases of a query.
pub(crate) fn terms(query: &str) -> Vec<&str> {
    let mut terms = Vec::new();
    for (index, part) in query.split(['"', '“', '”']).enumerate() {
        if index % 2 == 1 {
            terms.push(part);
        } else {
            terms.extend(part.split(|c: char| c.is_whitespace() || "，、；。".contains(c)));
        }
    }
    terms.retain(|term| term.contains(char::is_alphanumeric));
    terms
}

/// A full-text query for all of `terms`. Quoted, nothing in them is an operator.
pub(crate) fn query(terms: &[&str]) -> String {
    let quoted = |term: &&str| format!("\"{}\"", spaced(term).replace(['"', '\0'], " "));
    terms.iter().map(quoted).collect::<Vec<_>>().join(" ")
}

/// One line of `text` around `term`, or around as much of its start as occurs.
pub(crate) fn excerpt(text: &str, term: &str) -> String {
    let (lower, mut term) = (text.to_ascii_lowercase(), term.trim().to_ascii_lowercase());
    let found = loop {
        match lower.find(&term) {
            None if term.chars().count() > SHORTEST_STEM => _ = term.pop(),
            found => break found.unwrap_or(0),
        }
    };
    let start = text[..found].char_indices().nth_back(EXCERPT_BEFORE).map_or(0, |(at, _)| at);
    let rest = &text[start..];
    let end = rest.char_indices().nth(EXCERPT_CHARACTERS).map_or(rest.len(), |(at, _)| at);
    let words: Vec<_> = rest[..end].split_whitespace().collect();
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), words.join(" "), mark(end < rest.len()))
}
