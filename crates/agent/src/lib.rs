//! The turn loop: context in, calls judged and run, everything in the journal.
//!
//! Nothing here knows of HTTP, terminals, queues, or any one provider.

mod artifacts;
mod breaker;
mod briefing;
mod budget;
mod calls;
mod capture;
mod citations;
mod client;
mod compaction;
mod dependencies;
mod examples;
mod execute;
mod own_files;
mod persona_folder;
mod policy;
mod project;
mod prompt;
mod recovery;
mod scribe;
mod session;
mod tally;
mod toolbox;
mod transcript;
mod turn;
mod workspace;

pub use budget::TokenBudget;
pub use client::Client;
pub use persona_folder::PersonaFolder;
pub use prompt::spoken;
pub use session::{Agent, Decided, Input, Session, TurnOptions};
pub use transcript::Transcript;
pub use workspace::check_workspace;
