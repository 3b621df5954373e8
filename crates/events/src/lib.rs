//! The vocabulary that every other crate shares: ids, journal events, tool contracts, error codes
//! and the message catalogues. Nothing here does I/O.

mod approval;
mod call;
mod catalogue;
mod contract;
mod error;
mod event;
mod id;
mod message;

pub use approval::{ApprovalRequest, Approver, Coverage, Crossing, Decision, Mode, Preview, Rule};
pub use call::{Call, CallResult, ChangeKind, FileChange, Outcome, Problem};
pub use catalogue::Language;
pub use contract::{Contract, Excerpt, NetworkUse, Target, WorkspaceUse};
pub use error::{Code, Error, Result};
pub use event::{Body, ContextFile, Ending, Event, Live, Progress, Reply, Stage};
pub use id::{ArtifactUri, AttemptId, RuleId, SessionId};
pub use message::{Message, OpaqueReasoning, Role, Usage};

/// Stands where a known secret was removed from text.
pub const REDACTED: &str = "[senota:redacted]";
