//! Why a call cannot run, and the helpers that keep such messages short.

use std::fmt;

/// One thing wrong with a call or a value, worded so that a small model can fix it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    /// A field path such as `attendees[0].email`; empty for the call as a whole.
    pub path: String,
    /// What is wrong and what would be right. It does not repeat the path.
    pub message: String,
}

impl Problem {
    pub(crate) fn at(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self { path: path.into(), message: message.into() }
    }

    pub(crate) fn whole(message: impl Into<String>) -> Self {
        Self::at("", message)
    }
}

/// `path: message`, or the message alone.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

pub(crate) fn field_path(parent: &str, field: &str) -> String {
    if parent.is_empty() { clip(field) } else { format!("{parent}.{}", clip(field)) }
}

/// The start of a text that may be too long to show.
pub(crate) fn clip(text: &str) -> String {
    const SHOWN_CHARS: usize = 60;
    match text.char_indices().nth(SHOWN_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The first items of a list that may be too long to show, with commas between.
pub(crate) fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN_ITEMS: usize = 24;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN_ITEMS).map(|item| clip(item.as_ref())).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
