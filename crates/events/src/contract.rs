//! What a tool promises. The agent holds every call to it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A tool's name, its schemas, and the most that any call of it may do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contract {
    /// The name that models call it by.
    pub name: String,
    /// One short sentence for the prompt.
    pub description: String,
    /// Arguments that fail this schema never reach the tool.
    pub input_schema: Value,
    /// A result that fails this schema fails the call.
    pub output_schema: Value,
    /// Where it runs.
    pub target: Target,
    /// Whether it may use the network.
    pub network: NetworkUse,
    /// What it may do to the workspace.
    pub workspace: WorkspaceUse,
    /// How its output is cut down for the model.
    pub excerpt: Excerpt,
}

impl Contract {
    /// Whether it is of no use in a session without a workspace.
    pub fn needs_workspace(&self) -> bool {
        self.workspace != WorkspaceUse::None
    }
}

/// Where a tool's work happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// In Senota's own process, on the paths that the call claimed.
    InProcess,
    /// In a sandboxed process, or on the host with approval.
    Sandbox,
    /// With the user: the call's output is a question, and the turn ends to wait for the answer.
    Person,
}

/// Whether a tool may use the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NetworkUse {
    /// It never does.
    Never,
    /// A call may ask for it.
    OnApproval,
}

/// What a tool, or one claim of a call, does to files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WorkspaceUse {
    /// It touches none.
    None,
    /// It only reads.
    Read,
    /// It may change them.
    Write,
}

/// How a tool's output becomes the bounded view that a model sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Excerpt {
    /// Output has any length; the model gets both ends and the artifact's address.
    HeadAndTail,
    /// The tool returns one page that fits, and says how to get the rest.
    Page,
}
