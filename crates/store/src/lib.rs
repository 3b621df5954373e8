//! Journals and all that is kept in step with them, artifacts, personas, tokens, schedules and
//! their jobs: one SQLite database in WAL mode, and content-addressed files beside it.
//!
//! Closing any descriptor of a SQLite file drops the whole process's locks on it, so nothing
//! outside this crate may open the database.

mod artifact;
mod audit;
mod backup;
mod batch;
mod blob;
mod bundle;
mod chain;
mod deliveries;
mod erase;
mod firings;
mod fork;
mod history;
mod inbox;
mod jobs;
mod journal;
mod lease;
mod ledger;
mod migrations;
mod personas;
mod projection;
mod prune;
mod revisions;
mod row;
mod rules;
mod schedules;
mod seal;
mod search;
mod sessions;
mod store;
mod tickets;
mod tokens;
mod verify;
mod words;

pub use artifact::{Content, Opened};
pub use blob::{Blob, Spool, digest};
pub use bundle::{Bundle, verify_file};
pub use firings::{Due, Missed, Run};
pub use jobs::{Fire, JobWaker};
pub use journal::{Draft, Durability, Journal};
pub use ledger::UsageQuery;
pub use revisions::{Change, Edit};
pub use sessions::{Load, SessionFilter};
pub use store::Store;
pub use tickets::{NewTicket, OpenTicket, TicketKind};
