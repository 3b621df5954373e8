//! The journal, the ledger of attempts, artifacts and approval rules: one SQLite database in WAL
//! mode, and content-addressed files beside it.
//!
//! Closing any descriptor of a SQLite file drops the whole process's locks on it, so nothing
//! outside this crate may open the database.

mod artifact;
mod batch;
mod chain;
mod journal;
mod lease;
mod migrations;
mod rules;
mod sessions;
mod store;

pub use artifact::{Artifact, Spool};
pub use journal::{Durability, Journal};
pub use sessions::SessionSummary;
pub use store::Store;
