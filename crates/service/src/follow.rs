//! One client's stream of a session: every event after a `seq`, once and in order.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::{Stream, stream};
use senota_api::{Caller, Frame, ListEvents, Operation, Signal};
use senota_events::{Code, Event, Result, SessionId};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::access::Standing;
use crate::feed::{Cursor, Feed, Next};
use crate::{Service, authorise, visibility};

const CATCH_UP_PAGE: u32 = 256;

/// A stream of one session.
pub struct Follower {
    service: Service,
    caller: Caller,
    session: SessionId,
    feed: Arc<Feed>,
    cursor: Cursor,
    backlog: VecDeque<Event>,
    /// Whether the journal may have events that are not in the backlog.
    is_behind: bool,
    changed: watch::Receiver<()>,
    access_changed: watch::Receiver<()>,
    /// When to look for an expired token, and for events from another process.
    recheck_at: Instant,
}

impl Service {
    /// Follows a session from just after the event `after`.
    pub async fn follow(&self, caller: &Caller, id: &str, after: u64) -> Result<Follower> {
        authorise(caller, &ListEvents::ROUTE)?;
        let access_changed = self.access_changed.subscribe();
        let session = self.session_for(caller, id, Standing::Participant).await?.id;
        let feed = self.rooms.feed(&session);
        Ok(Follower {
            service: self.clone(),
            caller: caller.clone(),
            session,
            changed: feed.changed.subscribe(),
            cursor: feed.cursor_after(after),
            feed,
            backlog: VecDeque::new(),
            is_behind: true,
            access_changed,
            recheck_at: Instant::now() + self.patience(),
        })
    }
}

impl Follower {
    /// The session's whole id.
    pub fn session(&self) -> &SessionId {
        &self.session
    }

    /// Its frames. The last is [`Signal::Closed`].
    pub fn into_stream(self) -> impl Stream<Item = Frame> + Send + 'static {
        stream::unfold(Some(self), async |follower| {
            let mut follower = follower?;
            Some(match follower.wait_for_frame().await {
                Ok(frame) => (frame, Some(follower)),
                Err(error) => (Frame::Signal(Signal::Closed { error }), None),
            })
        })
    }

    async fn wait_for_frame(&mut self) -> Result<Frame> {
        loop {
            if self.access_changed.borrow_and_update().has_changed() {
                self.recheck_at = Instant::now();
            }
            if self.recheck_at <= Instant::now() {
                self.recheck().await?;
            }
            if self.is_behind && self.backlog.is_empty() {
                let store = &self.service.store;
                let page =
                    store.events_after(&self.session, self.cursor.seq, CATCH_UP_PAGE).await?;
                (self.is_behind, self.backlog) = (page.next_cursor.is_some(), page.items.into());
            }
            self.changed.mark_unchanged();
            let is_closed = self.service.closed.is_cancelled();
            let next = match self.backlog.pop_front() {
                Some(event) => Next::Frame(Frame::Event(event.into())),
                None => self.feed.next(&mut self.cursor),
            };
            match next {
                Next::Frame(frame) => {
                    if let Some(frame) = self.visible(frame) {
                        return Ok(frame);
                    }
                }
                Next::Behind => self.is_behind = true,
                Next::Nothing if is_closed => return Err(Code::DaemonStopping.into()),
                Next::Nothing => tokio::select! {
                    _ = self.changed.changed() => {}
                    _ = self.access_changed.changed() => self.recheck_at = Instant::now(),
                    () = self.service.closed.cancelled() => {}
                    () = tokio::time::sleep_until(self.recheck_at) => {}
                },
            }
        }
    }

    async fn recheck(&mut self) -> Result<()> {
        self.caller = self.service.reauthenticate(&self.caller.id).await?;
        let (id, needed) = (self.session.as_str(), Standing::Participant);
        let session = self.service.session_for(&self.caller, id, needed).await?;
        self.is_behind |= session.last_seq > self.cursor.seq;
        self.recheck_at = Instant::now() + self.service.patience();
        Ok(())
    }

    fn visible(&mut self, frame: Frame) -> Option<Frame> {
        match frame {
            Frame::Event(event) => {
                self.cursor.seq = event.seq;
                Some(Frame::Event(visibility::event(&self.caller, *event).into()))
            }
            Frame::Signal(Signal::TicketDropped { ticket, error }) => {
                let error = visibility::failure(&self.caller, error);
                Some(Frame::Signal(Signal::TicketDropped { ticket, error }))
            }
            Frame::Signal(Signal::Prose(_)) => Some(frame),
            Frame::Signal(_) => self.caller.is_operator().then_some(frame),
        }
    }
}
