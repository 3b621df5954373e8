//! Whoever watches a turn.

use async_trait::async_trait;
use senota_events::{ApprovalRequest, Decision, Error, Event, Live};

/// A view of a session, and the way to its operator.
#[async_trait]
pub trait Client: Send {
    /// An event was stored.
    fn event(&mut self, event: &Event);

    /// Something is arriving that is not stored yet.
    fn live(&mut self, live: Live<'_>);

    /// Something is amiss, and the turn goes on.
    fn warn(&mut self, warning: &Error);

    /// Asks the operator. `None` means that nobody answered, and the turn stops to wait.
    async fn approve(&mut self, request: &ApprovalRequest) -> Option<Decision>;
}
