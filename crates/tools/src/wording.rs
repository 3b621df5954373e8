//! Small pieces of the sentences that models read.

use std::fmt::Display;

/// `1 line`, `2 lines`.
pub(crate) fn count<N: Display + From<u8> + PartialEq + Copy>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

/// `line 3`, `lines 3 to 7`.
pub(crate) fn line_range<N: Display + PartialEq + Copy>(first: N, last: N) -> String {
    if first == last { format!("line {first}") } else { format!("lines {first} to {last}") }
}

/// `a, b and c`, or `a, b and 5 more` when there are over `most`.
pub(crate) fn list(items: &[impl ToString], most: usize) -> String {
    let mut shown: Vec<String> = items.iter().take(most).map(ToString::to_string).collect();
    let last = match items.len() - shown.len() {
        0 => shown.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) }
}

/// `text` as a JSON string, which a model can copy into its next call.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
