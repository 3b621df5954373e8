//! Sessions and the turn loop: context in, calls judged and run, everything in the journal.
//!
//! Nothing here knows of HTTP, terminals, or any one provider or tool.

mod breaker;
mod calls;
mod capture;
mod client;
mod examples;
mod execute;
mod policy;
mod project;
mod prompt;
mod recovery;
mod scribe;
mod session;
mod toolbox;
mod transcript;
mod turn;

pub use client::Client;
pub use session::{Agent, Input, Session, TurnOptions};
pub use transcript::Transcript;
