//! What the host says of a turn, whatever the model says of it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{AttemptId, FileChange, Language, Outcome, Usage};

/// A turn's facts, across its waits for approval. The lists are bounded; its events have the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Account {
    /// How many calls of each tool succeeded.
    pub succeeded: BTreeMap<String, u64>,
    /// The latest calls that failed, were refused, or have an unknown outcome.
    pub setbacks: Vec<Setback>,
    /// How many such calls there were.
    pub setback_count: u64,
    /// The first files that differ from before the turn, by path.
    pub changes: Vec<FileChange>,
    /// How many differ.
    pub change_count: u64,
    /// The files and folders in which `undo` cannot put back what may have changed.
    pub outside_undo: Vec<String>,
    /// How many requests were made.
    pub requests: u64,
    /// What the answered ones used.
    pub usage: Usage,
    /// Each artifact that the answer cites, and whether it bears the answer out.
    pub citations: Vec<Citation>,
}

impl Account {
    /// A line for each kind of fact, naming at most `most` things, each passed through `tidy`.
    pub fn facts(&self, language: Language, most: usize, tidy: fn(&str) -> String) -> Vec<String> {
        let Self { succeeded, setbacks, changes, outside_undo, .. } = self;
        let line = |key: &str, name: &str, items: Vec<String>, count: u64| {
            let named = items.len().min(most);
            let more = count.checked_sub(named as u64).filter(|more| *more > 0);
            let more = more.map(|it| language.text("change.more", &[("count", &it.to_string())]));
            let items: Vec<_> = items[..named].iter().map(|it| tidy(it)).chain(more).collect();
            (count > 0).then(|| language.text(key, &[(name, &items.join(", "))]))
        };
        let ran = succeeded.iter().map(|(tool, count)| format!("{tool} ×{count}")).collect();
        let failed = setbacks.iter().rev().map(|it| format!("{} ({})", it.what, it.summary));
        let changed = changes.iter().map(|change| change.describe(language)).collect();
        let has_calls = !succeeded.is_empty() || !setbacks.is_empty();
        let unchanged = || {
            (has_calls && outside_undo.is_empty()).then(|| language.text("account.unchanged", &[]))
        };
        let facts = [
            line("account.ran", "calls", ran, succeeded.len() as u64),
            line("account.setbacks", "calls", failed.collect(), self.setback_count),
            line("account.changed", "changes", changed, self.change_count).or_else(unchanged),
            line("account.outside-undo", "paths", outside_undo.clone(), outside_undo.len() as u64),
        ];
        facts.into_iter().flatten().collect()
    }

    /// A sentence for each citation that does not hold.
    pub fn doubts(&self, language: Language, tidy: fn(&str) -> String) -> Vec<String> {
        let doubt = |Citation { uri, quote, finding }: &Citation| {
            let (uri, quote) = (tidy(uri), tidy(quote.as_deref().unwrap_or_default()));
            let key = format!("account.{}", <&str>::from(finding));
            language.text(&key, &[("uri", &uri), ("quote", &quote)])
        };
        self.citations.iter().filter(|it| it.finding != Finding::Holds).map(doubt).collect()
    }
}

/// A call that did not succeed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Setback {
    /// The call.
    pub call: AttemptId,
    /// Its tool and main argument.
    pub what: String,
    /// How it ended.
    pub outcome: Outcome,
    /// Why, in a few words.
    pub summary: String,
}

/// An artifact's address in an answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Citation {
    /// The address as it was written.
    pub uri: String,
    /// The words that are quoted from it, if any are.
    pub quote: Option<String>,
    /// What the host found.
    pub finding: Finding,
}

/// What came of checking a citation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Finding {
    /// The artifact exists, and has the quoted words.
    Holds,
    /// The session has no such artifact.
    NoSuchArtifact,
    /// The artifact lacks the quoted words.
    QuoteNotFound,
    /// It was pruned or is damaged, or the answer has too many citations.
    Unchecked,
}

impl Usage {
    /// Tokens and cost, as far as they are known.
    pub fn describe(&self, language: Language) -> Option<String> {
        let (input, output) = (self.input_tokens?.to_string(), self.output_tokens?.to_string());
        let mut facts = vec![language.text("turn.used", &[("input", &input), ("output", &output)])];
        let cached = self.cached_tokens.filter(|cached| *cached > 0).map(|it| it.to_string());
        facts.extend(cached.map(|cached| language.text("turn.cached", &[("cached", &cached)])));
        facts.extend(self.cost_usd.map(|cost| cost.to_string()));
        Some(facts.join(" · "))
    }
}
