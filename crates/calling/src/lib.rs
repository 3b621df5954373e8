//! One model step: reserve its cost, record the attempt, request, parse while it streams, and ask
//! again for what is missing. Nothing here knows of sessions or of how a tool runs.

mod conversation;
mod filling;
mod listener;
mod mediation;
mod probe;
mod queue;
mod step;
mod stops;
mod terms;
pub mod wording;

pub use conversation::{Conversation, Mark, Prompt};
pub use filling::Pending;
pub use mediation::{Choice, Commission};
pub use probe::probe;
pub use queue::{Lane, Priority, Queue};
pub use step::{Model, Recorder, Step};
pub use terms::{Meter, Terms, Traffic};
