//! The [`Tool`] trait and the built-in tools, one file each.
//!
//! A tool says what a call would do and then does it. Whether it may is the agent's decision.
//! `docs/tools.md` describes each tool as a model meets it.

mod built_in;
mod checked;
mod command;
mod define;
mod files;
mod json;
mod slow;
mod snapshots;
mod terminals;
mod text;
mod tool;
mod wording;
mod workspace;

pub use built_in::built_in;
pub use define::{Definition, typed_arguments};
pub use json::index_output;
pub use snapshots::{Effects, Snapshots};
pub use text::diff::{line_changes, unified as unified_diff};
pub use tool::{
    Artifacts, Claim, Context, Failure, Output, Plan, Prepared, Report, Source, Stored, Tool,
};
pub use workspace::Workspace;
