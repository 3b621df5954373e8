//! A tool call as the journal keeps it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoStaticStr;

use crate::{ArtifactUri, AttemptId, Evidence, Language, Receipt};

/// A call lifted out of a reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// Made by the host, never taken from the model.
    pub id: AttemptId,
    /// The tool's name, or what the model wrote when there is no such tool.
    pub tool: String,
    /// The arguments, after mending.
    pub arguments: Value,
    /// What was mended in its syntax.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mends: Vec<String>,
    /// Why it cannot run. Empty for a valid call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// The earlier calls in its reply that must succeed before it gets its arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<AttemptId>,
    /// Whether the model is yet to be asked for its arguments. Until then it cannot run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fillable: bool,
    /// How the model wrote it, if it has problems.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub written: String,
    /// Its id in the provider's tool API, if it came through that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native_id: Option<String>,
}

impl Call {
    /// A call with a new id, that nothing is wrong with.
    pub fn new(tool: String, arguments: Value) -> Self {
        Self {
            id: AttemptId::generate(),
            tool,
            arguments,
            mends: Vec::new(),
            problems: Vec::new(),
            after: Vec::new(),
            fillable: false,
            written: String::new(),
            native_id: None,
        }
    }

    /// The argument that says most about it.
    pub fn subject(&self) -> &str {
        let mut named = ["command", "pattern", "path", "message"].into_iter();
        let named = named.find_map(|name| self.arguments.get(name));
        let main = named.or_else(|| self.arguments.as_object()?.values().next());
        main.and_then(Value::as_str).unwrap_or_default()
    }

    /// Whether it has all its arguments, and they are valid.
    pub fn is_runnable(&self) -> bool {
        self.problems.is_empty() && !self.fillable
    }
}

/// One thing that is wrong with a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// The field, such as `attendees[0].email`; empty for the call as a whole.
    pub path: String,
    /// What is wrong, for the model.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.path.is_empty() { "" } else { ": " };
        write!(formatter, "{}{separator}{}", self.path, self.message)
    }
}

/// How an attempt ended. Each has exactly one outcome, wherever the process died.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// It was invalid, refused or overtaken, and had no effect.
    NotStarted,
    /// It did its job.
    Succeeded,
    /// It ran and did not do its job.
    Failed,
    /// It was stopped while running.
    Cancelled,
    /// Senota died while it ran. It is never repeated by the host.
    UnknownOutcome,
}

/// What came of a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallResult {
    /// The call.
    pub call: AttemptId,
    /// How it ended.
    pub outcome: Outcome,
    /// A few words for people.
    pub summary: String,
    /// The bounded view that the model is sent.
    pub observation: String,
    /// Where its full output is. A call that never started has none.
    pub artifact: Option<ArtifactUri>,
    /// The SHA-256 of that output, which ties it into the journal's hash chain.
    pub output_sha256: Option<String>,
    /// The lengths and hashes of its input, output and diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
    /// The tool's typed result, which met its output schema.
    pub result: Option<Value>,
    /// The files that it really changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<FileChange>,
    /// How many more it changed than those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub more_changes: Option<u64>,
    /// Whether a snapshot was kept of what it changed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undoable: bool,
    /// The files and folders in which `undo` cannot put back what it may have changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outside_undo: Vec<String>,
    /// What it looked at or ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Evidence>,
    /// What the operating system enforced, for a call that started a process.
    pub confinement: Option<Value>,
    /// Whether it showed the model words that are not the operator's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untrusted: bool,
}

impl CallResult {
    /// The SHA-256 of its diff, if it has one.
    pub fn diff_sha256(&self) -> Option<&str> {
        Some(&self.receipt.as_ref()?.diff.as_ref()?.sha256)
    }

    /// The result of a call that never ran; `observation` tells the model why.
    pub fn not_started(call: AttemptId, summary: String, observation: String) -> Self {
        Self {
            call,
            outcome: Outcome::NotStarted,
            summary,
            observation,
            artifact: None,
            output_sha256: None,
            receipt: None,
            result: None,
            changes: Vec::new(),
            more_changes: None,
            undoable: false,
            outside_undo: Vec::new(),
            evidence: Vec::new(),
            confinement: None,
            untrusted: false,
        }
    }
}

/// One changed file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileChange {
    /// Relative to the workspace, or absolute outside it.
    pub path: String,
    /// What happened to it.
    pub kind: ChangeKind,
}

impl FileChange {
    /// Such as `created notes.md`.
    pub fn describe(&self, language: Language) -> String {
        language.text(&format!("change.{}", <&str>::from(self.kind)), &[("path", &self.path)])
    }
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    /// It is new.
    Created,
    /// Its content or mode differs.
    Modified,
    /// It is gone.
    Deleted,
}
