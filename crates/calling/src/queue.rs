//! Who may use a server next. People who are waiting go before schedules.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::sync::Arc;

use tokio::sync::watch;

/// Where the server's capacity is not known, a person's request waits behind no more than this.
const RUNNING_BESIDE_BACKGROUND: u32 = 2;

/// The requests that one server has, and those that wait for it.
#[derive(Default)]
pub struct Queue(watch::Sender<State>);

/// How soon a request should go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// Someone waits for it.
    Interactive,
    /// A schedule asked for it.
    Background,
}

/// One turn's way into a queue.
#[derive(Clone)]
pub struct Lane {
    /// The server's queue.
    pub queue: Arc<Queue>,
    /// How soon its requests should go.
    pub priority: Priority,
    /// How many requests the server may have at once, if that is known.
    pub capacity: Option<NonZeroU32>,
}

#[derive(Default)]
struct State {
    arrivals: u64,
    waiting: BTreeSet<(Priority, u64)>,
    /// By priority.
    running: [u32; 2],
}

/// A request's place, in the line or at the server, until this is dropped.
pub(crate) struct Place<'a> {
    queue: &'a Queue,
    rank: (Priority, u64),
}

impl Lane {
    /// Waits for the request's turn.
    pub(crate) async fn enter(&self) -> Place<'_> {
        let (state, mut rank) = (&self.queue.0, (self.priority, 0));
        let mut changes = state.subscribe();
        state.send_if_modified(|state| {
            state.arrivals += 1;
            rank.1 = state.arrivals;
            state.waiting.insert(rank);
            false
        });
        let place = Place { queue: &self.queue, rank };
        while !state.send_if_modified(|state| state.admit(rank, self.capacity)) {
            // The sender lives as long as this lane.
            let _ = changes.changed().await;
        }
        place
    }
}

impl State {
    fn admit(&mut self, rank: (Priority, u64), capacity: Option<NonZeroU32>) -> bool {
        let [interactive, background] = self.running;
        let has_room = match (capacity, rank.0) {
            (Some(capacity), _) => interactive + background < capacity.get(),
            (None, Priority::Interactive) => true,
            // One always may, so that a busy day does not starve the schedules.
            (None, Priority::Background) => {
                background == 0 || interactive + background < RUNNING_BESIDE_BACKGROUND
            }
        };
        let is_admitted = has_room && self.waiting.first() == Some(&rank);
        if is_admitted {
            self.waiting.remove(&rank);
            self.running[rank.0 as usize] += 1;
        }
        is_admitted
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.queue.0.send_modify(|state| {
            if !state.waiting.remove(&self.rank) {
                state.running[self.rank.0 as usize] -= 1;
            }
        });
    }
}
