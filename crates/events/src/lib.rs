//! The vocabulary that every other crate shares: ids, journal events, tool contracts, error codes
//! and the message catalogues. Nothing here does I/O.

mod account;
mod approval;
mod call;
mod catalogue;
mod contract;
mod error;
mod event;
mod evidence;
mod id;
mod image;
mod message;
mod money;
mod participant;
mod reversal;
pub mod scorecard;
mod session;
mod spending;
mod time;

pub use account::{Account, Citation, Finding, Setback};
pub use approval::{ApprovalRequest, Approver, Coverage, Crossing, Decision, Mode, Preview, Rule};
pub use call::{Call, CallResult, ChangeKind, FileChange, Outcome, Problem};
pub use catalogue::Language;
pub use contract::{Contract, Excerpt, NetworkUse, Target, WorkspaceUse};
pub use error::{Code, Error, Result};
pub use event::{Body, Compaction, Ending, Event, Filled, Live, Progress, Reply, Stage};
pub use evidence::{Digest, Evidence, Receipt};
pub use id::{ArtifactUri, AttemptId, RuleId, ScheduleId, SessionId, TicketId, TokenId};
pub use image::{IMAGE_LIMIT_MB, Image};
pub use message::{
    Message, NativeTool, OpaqueReasoning, Role, ToolFormat, ToolOutput, ToolUse, Usage,
};
pub use money::{Price, Usd};
pub use participant::{Participant, PersonaName};
pub use reversal::Reversal;
pub use session::{ContextFile, Fired, Said, Setup};
pub use spending::{Amount, Charge, Grouping, Payer, Period, Spent};
pub use time::DateTime;

/// Stands where a known secret was removed from text.
pub const REDACTED: &str = "[senota:redacted]";
