//! Whoever runs a turn for its watchers. They get its events from the journal.

use async_trait::async_trait;
use senota_events::{Ending, Error, Live, Result, Said};

/// The turn's link to the rest of its session.
#[async_trait]
pub trait Client: Send + Sync {
    /// Something is arriving that is not stored yet.
    fn live(&mut self, live: Live<'_>);

    /// Something is amiss, and the turn goes on.
    fn warn(&mut self, warning: &Error);

    /// The messages that have come to steer the turn. Asked before each request.
    async fn steering(&mut self) -> Result<Vec<Said>>;

    /// The turn is about to record this ending, or the one that is returned in its place.
    async fn conclude(&mut self, ending: Ending) -> Ending;
}
