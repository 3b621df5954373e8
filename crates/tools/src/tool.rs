//! What every tool implements. A call is prepared, then judged by the agent, then run.

use std::io::{BufRead, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use senota_config::Redactor;
use senota_events::{
    ArtifactUri, AttemptId, Contract, Coverage, Crossing, Error, Evidence, Language, Outcome,
    Preview, WorkspaceUse,
};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Effects, Snapshots, Workspace};

/// Something that a model can call.
pub trait Tool: Send + Sync {
    /// What it promises.
    fn contract(&self) -> &Contract;

    /// Works out what a call would do, changing nothing. `arguments` met the input schema.
    ///
    /// It may be called again for the same call, after earlier calls have run.
    fn prepare(&self, arguments: &Value, context: &Context) -> Result<Box<dyn Prepared>, Failure>;
}

/// A call whose paths and needs are settled, so that what was approved is what runs.
#[async_trait]
pub trait Prepared: Send + Sync {
    /// What it would touch.
    fn plan(&self) -> &Plan;

    /// What to show the operator. Called only for a call that needs approval.
    fn preview(&self) -> Preview;

    /// Does the work, writing its raw output to `output` as it comes.
    ///
    /// Calls share a thread, so slow blocking work belongs on `spawn_blocking`. A cancelled call
    /// returns promptly.
    async fn run(
        self: Box<Self>,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure>;
}

/// What a call would touch.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Its paths. Calls whose claims clash run in order; others run together.
    pub claims: Vec<Claim>,
    /// All that it does beyond reading the workspace.
    pub crossings: Vec<Crossing>,
    /// Which calls a rule made from this one would stand for.
    pub coverage: Coverage,
}

/// A file, or a folder with all that is in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    /// Whether it is read or written.
    pub access: WorkspaceUse,
}

impl Claim {
    /// Whether the order of the two matters.
    pub fn clashes_with(&self, other: &Self) -> bool {
        self.access.max(other.access) == WorkspaceUse::Write
            && (self.path.starts_with(&other.path) || other.path.starts_with(&self.path))
    }
}

/// Takes a call's raw output, which becomes its artifact.
pub trait Output: Send {
    /// Adds to the output.
    fn write(&mut self, bytes: &[u8]);
}

/// What a call that ran has to say. The model sees `lead`, an excerpt of the output, then `note`.
#[derive(Clone, Debug)]
pub struct Report {
    /// Succeeded, failed or cancelled.
    pub outcome: Outcome,
    /// The typed result, held to the output schema. Small: bulk belongs in the output.
    pub result: Value,
    /// A few words for people, such as `137 lines` or `exit 1`.
    pub summary: String,
    /// What the model should know before the output; may be empty.
    pub lead: String,
    /// What the model should know after it, such as what was left out; may be empty.
    pub note: String,
    /// What it did to files.
    pub effects: Effects,
    /// What was looked at or run.
    pub evidence: Vec<Evidence>,
    /// What the operating system enforced, if a process was started.
    pub confinement: Option<Value>,
    /// Whether the output has words that are not the operator's.
    pub untrusted: bool,
}

/// Why a call did not work, worded for the model: the cause first, then what to try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(pub String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(format!("{error} {}", error.hint(Language::English)))
    }
}

/// What the calls of one turn work with.
#[derive(Clone)]
pub struct Context {
    /// The call that is being run. While one is only prepared, this names none.
    pub call: AttemptId,
    /// The folder lent to the session. Tools that need one are not offered without it.
    pub workspace: Option<Arc<Workspace>>,
    /// The session's earlier output.
    pub artifacts: Arc<dyn Artifacts>,
    /// Where what a call replaces is kept.
    pub snapshots: Snapshots,
    /// For output that is kept between calls. A call's own is redacted by the agent.
    pub redactor: Redactor,
    /// The user's message, which helps a tool choose what to show of a long text.
    pub request: Arc<str>,
    /// The most bytes of output in one page, from the model's context window.
    pub page_bytes: usize,
    /// Stops the turn.
    pub cancel: CancellationToken,
}

/// Opens the full output of the session's earlier calls.
#[async_trait]
pub trait Artifacts: Send + Sync {
    /// The output at `uri`, which has been checked against its hash.
    async fn open(&self, uri: &ArtifactUri) -> Result<Stored, Error>;
}

/// An earlier call's output.
pub struct Stored {
    /// Its bytes.
    pub content: Box<dyn Source>,
    /// Where an index of just these bytes may be kept. Such a file can vanish at any time.
    pub index: Option<PathBuf>,
}

/// Bytes that can be read from any place.
pub trait Source: BufRead + Seek + Send {}

impl<T: BufRead + Seek + Send> Source for T {}
