//! What is wrong in the settings, where, and what was probably meant.
//!
//! A key can be pasted anywhere, so no value is ever quoted, nor a name that could be one.

use std::fmt::{self, Display};
use std::path::Path;

use senota_events::{Code, Error};
use serde::de::{self, Expected, Unexpected};

use crate::document::{offset_of, spell_key};

/// Longer than the name of any setting.
const LONGEST_NAME: usize = 18;
const LEAST_LIKENESS: f64 = 0.8;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Mistake {
    /// The setting's key. It is empty for a mistake of syntax.
    pub path: Vec<String>,
    /// Goes on from the setting's name.
    pub cause: String,
    /// Where a mistake of syntax is.
    pub offset: Option<usize>,
    /// Whether the table has no such setting.
    pub is_unknown: bool,
}

impl Mistake {
    pub(crate) fn at(path: &[&str], cause: impl Into<String>) -> Self {
        let path = path.iter().map(|&part| part.to_owned()).collect();
        Self { path, cause: cause.into(), ..Self::default() }
    }

    /// As a mistake in the file at `path`, which holds `text`.
    pub(crate) fn in_file(&self, path: &Path, text: &str) -> Error {
        let offset = self.offset.unwrap_or_else(|| offset_of(text, &self.path));
        let before = &text.as_bytes()[..offset.min(text.len())];
        Code::SettingsInvalid
            .with("path", path.display())
            .with("line", memchr::memchr_iter(b'\n', before).count() + 1)
            .with("cause", format!("{} {}", self.name(), self.cause).trim())
    }

    /// As a mistake in a change that was asked for.
    pub(crate) fn in_change(&self) -> Error {
        Code::ValueInvalid.with("field", self.name()).with("cause", format!("it {}", self.cause))
    }

    fn name(&self) -> String {
        let is_model = |part: &str| {
            matches!(&self.path[..], [table, model, ..] if table == "models" && model == part)
                && part.contains('/')
        };
        let could_be_key = |part: &str| {
            part.len() > LONGEST_NAME
                && !is_model(part)
                && (self.is_unknown || part.contains(|c: char| c.is_ascii_digit()))
        };
        let shown = self.path.iter().map(|part| if could_be_key(part) { "…" } else { part });
        spell_key(shown)
    }
}

/// Names the one of `known` that `word` is most like, if it is like any.
pub(crate) fn did_you_mean(word: &str, known: &[&str]) -> Option<String> {
    let word = word.to_lowercase().replace('-', "_");
    let likeness = |name: &str| {
        let is_part = name.split('_').any(|part| part == word);
        strsim::jaro_winkler(&word, name).max(if is_part { LEAST_LIKENESS } else { 0.0 })
    };
    let scored = known.iter().rev().map(|name| (likeness(name), name));
    let (score, name) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= LEAST_LIKENESS).then(|| format!("did you mean {name}?"))
}

impl de::Error for Mistake {
    fn custom<T: Display>(cause: T) -> Self {
        Self::at(&[], cause.to_string())
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::custom(format!("must be {expected}"))
    }

    fn invalid_value(found: Unexpected<'_>, _: &dyn Expected) -> Self {
        Self::custom(if found == Unexpected::Unsigned(0) {
            "must be above 0"
        } else {
            "is too large"
        })
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        let advice = did_you_mean(word, known).map(|advice| format!("; {advice}"));
        Self::custom(format!("must be one of {}{}", known.join(", "), advice.unwrap_or_default()))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        let advice = did_you_mean(name, known)
            .unwrap_or_else(|| format!("those here are {}", known.join(", ")));
        Self { is_unknown: true, ..Self::custom(format!("is not a setting; {advice}")) }
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format!("needs {name}"))
    }
}

impl Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Mistake {}
