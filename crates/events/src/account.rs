//! What the host says of a turn, whatever the model says of it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{AttemptId, FileChange, Outcome, Usage};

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
