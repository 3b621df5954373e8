//! Artifacts, and checking, exporting, pruning and copying what is stored.

use jiff::Timestamp;
use schemars::JsonSchema;
use senota_events::{
    Approver, ArtifactUri, Crossing, DateTime, Decision, Error, Evidence, FileChange, Outcome,
    Participant, Receipt, SessionId,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{EnumString, VariantNames};

use crate::operation::operations;
use crate::{Level, Method, Route, Scope, Session};

/// All that is known of one call but its raw output. It has been checked against the journal.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    /// Its address.
    pub uri: ArtifactUri,
    /// Its session.
    pub session: SessionId,
    /// The event that has its outcome.
    pub seq: u64,
    /// When it ended.
    #[schemars(with = "DateTime")]
    pub at: Timestamp,
    /// Its tool.
    pub tool: String,
    /// Its arguments, without known secrets.
    pub input: Value,
    /// How it ended.
    pub outcome: Outcome,
    /// A few words for people.
    pub summary: String,
    /// What it looked at or ran.
    pub evidence: Vec<Evidence>,
    /// The files that it changed.
    pub changes: Vec<FileChange>,
    /// Those changes as a unified diff. Null if there is none, or it was pruned.
    pub diff: Option<String>,
    /// Where `undo` cannot put back what it may have changed.
    pub outside_undo: Vec<String>,
    /// The decision on it. Null if the session's mode settled that.
    pub approval: Option<Approval>,
    /// What the operating system enforced, if it started a process.
    pub confinement: Option<Value>,
    /// Its lengths and hashes. Null if it never started.
    pub receipt: Option<Receipt>,
    /// Whether its output or its diff was pruned.
    pub pruned: bool,
}

/// Who allowed or refused a call, and what they were asked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    /// Why it asked.
    pub crossings: Vec<Crossing>,
    /// The answer.
    #[serde(flatten)]
    pub decision: Decision,
    /// Who gave it.
    pub by: Approver,
    /// The client through which a person gave it.
    pub client: Option<Participant>,
}

/// What checking a store or an exported file found.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Verification {
    /// The first fault of each session that has one, up to 100. Empty if all is sound.
    pub faults: Vec<Error>,
    /// The Ed25519 public key that signed, in hexadecimal.
    pub key: String,
    /// How many sessions are sound.
    pub sessions: u64,
    /// How many events those have.
    pub events: u64,
    /// And how many artifacts.
    pub artifacts: u64,
    /// How many of those were pruned.
    pub pruned: u64,
    /// The sessions whose earlier events were signed by another key, or by none.
    pub adopted: Vec<SessionId>,
}

/// What pruning removed, or would remove.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Pruned {
    /// How many outputs and diffs.
    pub outputs: u64,
    /// How many snapshots.
    pub snapshots: u64,
    /// Their size together.
    pub bytes: u64,
}

/// A finished backup.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Backup {
    /// Its folder.
    pub path: String,
    /// Its size.
    pub bytes: u64,
}

/// How a session is written to a file.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ExportFormat {
    /// Events and artifacts under a signature, to verify and import.
    #[default]
    Senota,
    /// The conversation, to read.
    Markdown,
    /// The same as one page that needs no other file.
    Html,
    /// The events, one on each line.
    Jsonl,
}

impl ExportFormat {
    /// As they are written.
    pub const NAMES: &[&str] = Self::VARIANTS;
}

/// The fields of [`EXPORT`].
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Export {
    /// The session.
    pub id: String,
    /// How it is written.
    #[serde(default)]
    pub format: ExportFormat,
    /// A locale such as `zh`, for the words that Senota adds.
    pub language: Option<String>,
}

/// The full output of a call, as bytes. It is streamed, so it is no [`Operation`](crate::Operation).
pub const ARTIFACT: Route = download("GetArtifact", "/artifacts/{id}");

/// A session as one file, which is streamed too.
pub const EXPORT: Route = download("ExportSession", "/sessions/{id}/export");

const fn download(name: &'static str, path: &'static str) -> Route {
    let (level, scope) = (Level::Admin, Some(Scope::Read));
    Route { name, method: Method::Get, path, status: 200, level, scope }
}

operations! {
    /// Describes a call: its input, evidence, diff, approval, confinement and receipt.
    Get "/artifacts/{id}/record" => 200 Artifact, Admin, Read;
    pub struct DescribeArtifact {
        /// The call.
        pub id: String,
    }

    /// Checks every event, signature and artifact, or those of one session.
    Post "/verify" => 200 Verification, Admin, Read;
    pub struct VerifyStore {
        /// Only this session.
        pub session: Option<String>,
    }

    /// Verifies an exported file, and adds its session.
    Post "/imports" => 201 Session, Master;
    pub struct ImportSession {
        /// The file's absolute path.
        pub path: String,
        /// The absolute path of a folder to lend. The one that the file names is never lent.
        pub workspace: Option<String>,
    }

    /// Removes old snapshots and raw output. Events stay, and everything still verifies.
    Post "/prune" => 200 Pruned, Master;
    pub struct Prune {
        /// Removes what is older than this, such as `2 weeks`; 30 days if neither limit is given.
        pub older_than: Option<String>,
        /// Removes the oldest until the rest is at most this large, such as `500 MB`.
        pub max_size: Option<String>,
        /// Only says what would go.
        #[serde(default)]
        pub dry_run: bool,
    }

    /// Copies Senota's folder as it is at one moment, keys included, while work goes on.
    Post "/backups" => 201 Backup, Master;
    pub struct CreateBackup {
        /// The absolute path of a new or empty folder.
        pub path: String,
    }
}
