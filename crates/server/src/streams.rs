//! A session as server-sent events.

use axum::http::{HeaderMap, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use senota_api::{Caller, Frame, ListEvents};
use senota_events::Result;

use crate::Server;
use crate::fields::invalid;

pub(crate) fn is_wanted(headers: &HeaderMap) -> bool {
    let accepted = headers.get(header::ACCEPT).and_then(|kinds| kinds.to_str().ok());
    accepted.is_some_and(|kinds| kinds.to_ascii_lowercase().contains("text/event-stream"))
}

pub(crate) async fn open(
    server: &Server,
    caller: &Caller,
    asked: ListEvents,
    headers: HeaderMap,
) -> Result<Response> {
    // A browser that reconnects sends this with the address that it first used.
    let after = match headers.get("last-event-id").filter(|seq| !seq.is_empty()) {
        Some(seq) => (seq.to_str().ok().and_then(|seq| seq.parse().ok()))
            .ok_or_else(|| invalid("Last-Event-ID: it must be the seq of an event"))?,
        None => asked.after.unwrap_or(0),
    };
    let counted = server.limits.count_stream(caller)?;
    let follower = server.service.follow(caller, &asked.id, after).await?;
    let events = follower.into_stream().map(move |frame| {
        let _counted_while_open = &counted;
        let event = match &frame {
            Frame::Event(event) => Event::default().id(event.seq.to_string()),
            Frame::Signal(_) => Event::default(),
        };
        serde_json::to_string(&frame).map(|json| event.data(json))
    });
    let unbuffered = [("x-accel-buffering", "no")];
    Ok((unbuffered, Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}
