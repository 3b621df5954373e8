//! Modes, what a call asks to be allowed, and what the operator says to it.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::{AttemptId, DateTime, PersonaName, RuleId, SessionId};

/// How much runs without asking.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    /// Reading in the workspace runs; everything else is refused.
    ReadOnly,
    /// Reading in the workspace runs; everything else asks.
    Ask,
    /// Whatever stays inside the sandbox and the workspace runs; crossing out of them asks.
    #[default]
    Workspace,
}

/// Something that a call does which may need the operator's word.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Crossing {
    /// Changes a file in the workspace. Asks only in `ask` mode.
    WorkspaceWrite,
    /// Runs a command in the sandbox. Asks only in `ask` mode.
    Command,
    /// Uses the network.
    Network,
    /// Lets a command write to `.git`.
    Git,
    /// Runs outside the sandbox.
    Host,
    /// Reads outside the workspace.
    OutsideRead,
    /// Writes outside the workspace.
    OutsideWrite,
    /// Writes a file that can make programs run later, such as `.git/config` or `.mcp.json`.
    ProtectedWrite,
    /// Changes one of the persona's own files. Asks in `ask` mode, and once a stranger has spoken.
    PersonaWrite,
    /// Makes or changes a schedule. Asks only in `ask` mode.
    Schedule,
    /// Starts a turn in another session. Asks only in `ask` mode.
    Delegation,
    /// Lets programs on this machine reach a port in the sandbox.
    Port,
}

/// Which calls of one tool a rule stands for. A rule covers a call when the two are equal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "value", rename_all = "snake_case")]
pub enum Coverage {
    /// Exactly this command line.
    Command(String),
    /// One plain command that starts with these words, such as `cargo add`.
    CommandPrefix(String),
    /// Exactly this absolute path.
    Path(String),
    /// Any unprotected file in the workspace.
    Workspace,
    /// Any call of the tool.
    Tool,
}

/// What the operator is shown of a call before deciding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "text", rename_all = "snake_case")]
pub enum Preview {
    /// The whole command line, or all that another kind of call would do.
    Command(String),
    /// A unified diff, with the file's real path in its header.
    Diff(String),
    /// The real path that would be read.
    Path(String),
}

/// A call that waits for the operator.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalRequest {
    /// The call.
    pub call: AttemptId,
    /// Its tool.
    pub tool: String,
    /// Why it asks.
    pub crossings: Vec<Crossing>,
    /// What it would do.
    pub preview: Preview,
    /// What "for this session" and "always" would allow.
    pub coverage: Coverage,
}

/// The operator's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Decision {
    /// This call alone.
    Once,
    /// This call and its like, in this session.
    Session,
    /// This call and its like, in this workspace, until revoked.
    Always,
    /// Not this call.
    Deny {
        /// Passed to the model.
        reason: Option<String>,
    },
}

/// Where a decision came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    /// A person who was asked.
    User,
    /// The turn was started with its approvals granted.
    Turn,
    /// A standing rule.
    Rule(RuleId),
}

/// A standing approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    /// Revokes it.
    pub id: RuleId,
    /// The only workspace where it applies.
    pub workspace: Option<String>,
    /// The only session where it applies, or none for every session.
    pub session: Option<SessionId>,
    /// The only persona whose calls it allows.
    #[serde(default)]
    pub persona: PersonaName,
    /// The tool.
    pub tool: String,
    /// Which of its calls.
    pub coverage: Coverage,
    /// The most that they may do.
    pub crossings: Vec<Crossing>,
    /// When it was made.
    #[schemars(with = "DateTime")]
    pub created_at: Timestamp,
}

impl Rule {
    /// Whether this rule allows all that `request` asks for.
    pub fn covers(&self, request: &ApprovalRequest) -> bool {
        self.tool == request.tool
            && self.coverage == request.coverage
            && request.crossings.iter().all(|crossing| self.crossings.contains(crossing))
    }
}
