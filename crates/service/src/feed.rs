//! What is happening in one session, for any number of followers to read at their own pace.
//!
//! A turn only updates it. Nothing is queued for a follower: one that falls behind reads the
//! journal, and gets the reply so far in one piece.

use std::collections::VecDeque;
use std::sync::Mutex;

use senota_api::{Delta, Frame, Signal};
use senota_events::{Body, Error, Event, Live, Progress, TicketId};
use tokio::sync::watch;

use crate::service::lock;

const EVENTS_KEPT: usize = 32;
const SIGNALS_KEPT: usize = 128;

#[derive(Default)]
pub(crate) struct Feed {
    state: Mutex<State>,
    pub changed: watch::Sender<()>,
    /// Changes when a ticket may have ended.
    pub settled: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    /// The last `seq` that this process has committed.
    head: u64,
    /// The events up to `head`, while anyone follows.
    recent: VecDeque<Event>,
    reply: Partial,
    /// Warnings and dropped tickets, and how many there have ever been.
    signals: VecDeque<Signal>,
    signal_count: usize,
}

/// The reply that is being written.
#[derive(Default)]
struct Partial {
    /// The `seq` of its request.
    request: u64,
    prose: String,
    reasoning: String,
    progress: Option<Progress>,
}

/// How much of a feed one follower has had.
#[derive(Default)]
pub(crate) struct Cursor {
    pub seq: u64,
    request: u64,
    prose: usize,
    reasoning: usize,
    progress: Option<Progress>,
    signals: usize,
}

pub(crate) enum Next {
    Frame(Frame),
    /// The next event is only in the journal by now.
    Behind,
    Nothing,
}

impl Feed {
    pub(crate) fn publish(&self, events: Vec<Event>) {
        let (state, is_followed) = (&mut *lock(&self.state), self.changed.receiver_count() > 0);
        for event in events {
            match event.body {
                Body::ModelRequested { .. } | Body::ModelReplied(_) | Body::ModelFailed { .. } => {
                    state.reply = Partial { request: event.seq, ..Partial::default() };
                }
                Body::TurnFinished(_) | Body::UserMessage(_) => self.settled.send_replace(()),
                _ => {}
            }
            if !is_followed || event.seq != state.head + 1 {
                state.recent.clear();
            }
            state.head = event.seq;
            state.recent.extend(is_followed.then_some(event));
        }
        state.recent.drain(..state.recent.len().saturating_sub(EVENTS_KEPT));
        self.changed.send_replace(());
    }

    pub(crate) fn show(&self, live: Live<'_>) {
        let reply = &mut lock(&self.state).reply;
        match live {
            Live::Prose(text) => reply.prose.push_str(text),
            Live::Reasoning(text) => reply.reasoning.push_str(text),
            Live::Progress(progress) => reply.progress = Some(progress),
        }
        self.changed.send_replace(());
    }

    pub(crate) fn signal(&self, signal: Signal) {
        let state = &mut *lock(&self.state);
        if state.signals.len() == SIGNALS_KEPT {
            state.signals.pop_front();
        }
        state.signals.push_back(signal);
        state.signal_count += 1;
        self.changed.send_replace(());
        self.settled.send_replace(());
    }

    /// Why a ticket was dropped lately, which is known here even if the store could not be told.
    pub(crate) fn why_dropped(&self, id: &TicketId) -> Option<Error> {
        lock(&self.state).signals.iter().find_map(|signal| match signal {
            Signal::TicketDropped { ticket, error } if ticket == id => Some(error.clone()),
            _ => None,
        })
    }

    pub(crate) fn cursor_after(&self, seq: u64) -> Cursor {
        Cursor { seq, signals: lock(&self.state).signal_count, ..Cursor::default() }
    }

    pub(crate) fn next(&self, cursor: &mut Cursor) -> Next {
        let state = lock(&self.state);
        let unread = (state.signal_count - cursor.signals).min(state.signals.len());
        if unread > 0 {
            cursor.signals = state.signal_count - unread + 1;
            return Next::Frame(Frame::Signal(state.signals[state.signals.len() - unread].clone()));
        }
        if cursor.seq < state.head {
            let next = state.recent.iter().find(|event| event.seq == cursor.seq + 1);
            return next
                .map_or(Next::Behind, |event| Next::Frame(Frame::Event(event.clone().into())));
        }
        // One that has read a commit before it is published here may already have the whole reply.
        let piece = (cursor.seq == state.head).then(|| state.reply.next(cursor)).flatten();
        piece.map_or(Next::Nothing, |signal| Next::Frame(Frame::Signal(signal)))
    }
}

impl Partial {
    fn next(&self, cursor: &mut Cursor) -> Option<Signal> {
        if cursor.request != self.request {
            let Cursor { seq, signals, .. } = *cursor;
            *cursor = Cursor { seq, signals, request: self.request, ..Cursor::default() };
        }
        let rest = |whole: &str, had: &mut usize| {
            let offset = std::mem::replace(had, whole.len());
            (offset < whole.len()).then(|| Delta { offset, text: whole[offset..].to_owned() })
        };
        if cursor.progress != self.progress {
            cursor.progress = self.progress;
            return self.progress.map(Signal::Progress);
        }
        (rest(&self.reasoning, &mut cursor.reasoning).map(Signal::Reasoning))
            .or_else(|| rest(&self.prose, &mut cursor.prose).map(Signal::Prose))
    }
}
