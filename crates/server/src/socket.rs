//! A session on a `WebSocket`: its frames go out, and any operation can come in.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::extract::{FromRequestParts, Request};
use axum::response::Response;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use senota_api::{Caller, ListEvents};
use senota_events::{Code, Error, Participant, Result, SessionId};
use senota_service::Follower;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::fields::{Fields, invalid};
use crate::table::{LARGEST_MESSAGE_BODY, TABLE};
use crate::{Server, body, refusal};

const PING: Duration = Duration::from_secs(15);
/// No more is read from a socket while it has this many operations under way.
const MOST_UNDER_WAY: usize = 16;
const READ_BUFFER: usize = 8 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Command<'a> {
    /// Anything by which the client will know the reply.
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    operation: String,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "reply")]
struct Reply<'a> {
    id: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

pub(crate) async fn open(
    server: Arc<Server>,
    caller: Caller,
    asked: ListEvents,
    request: Request,
) -> Result<Response> {
    let (mut parts, _) = request.into_parts();
    let upgrade = WebSocketUpgrade::from_request_parts(&mut parts, &()).await.map_err(invalid)?;
    let counted = (server.limits.count_stream(&caller)?, server.connections.token());
    let follower = server.service.follow(&caller, &asked.id, asked.after.unwrap_or(0)).await?;
    let upgrade =
        upgrade.max_message_size(LARGEST_MESSAGE_BODY).max_frame_size(LARGEST_MESSAGE_BODY);
    Ok(upgrade.read_buffer_size(READ_BUFFER).on_upgrade(async move |mut socket| {
        let (code, reason) = converse(&mut socket, &server, &caller.id, follower).await;
        let _ = socket.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
        drop(counted);
    }))
}

/// Returns the code and the reason with which to close.
async fn converse(
    socket: &mut WebSocket,
    server: &Server,
    client: &Participant,
    follower: Follower,
) -> (u16, &'static str) {
    let session = follower.session().clone();
    let (mut frames, mut under_way) =
        (std::pin::pin!(follower.into_stream()), FuturesUnordered::new());
    let mut pings = tokio::time::interval_at(tokio::time::Instant::now() + PING, PING);
    loop {
        let message = tokio::select! {
            frame = frames.next() => match frame.and_then(|frame| serde_json::to_string(&frame).ok()) {
                Some(json) => Message::text(json),
                None => return (close_code::AWAY, "the stream has ended"),
            },
            Some(reply) = under_way.next() => Message::text(reply),
            _ = pings.tick() => Message::Ping(Vec::new().into()),
            received = socket.recv(), if under_way.len() < MOST_UNDER_WAY => match received {
                Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => {
                    under_way.push(answer(server, client, &session, message));
                    continue;
                }
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => continue,
                Some(Ok(Message::Close(_))) | None => return (close_code::NORMAL, ""),
                Some(Err(_)) => return (close_code::POLICY, "a message was malformed, or over 12 MB"),
            },
        };
        if socket.send(message).await.is_err() {
            return (close_code::NORMAL, "");
        }
    }
}

async fn answer(
    server: &Server,
    client: &Participant,
    session: &SessionId,
    message: Message,
) -> String {
    let bytes = message.into_data();
    let command = serde_json::from_slice::<Command<'_>>(&bytes).map_err(invalid);
    let id = command.as_ref().ok().and_then(|command| command.id);
    let run = async {
        // A socket outlives the checks that its first request passed.
        let caller = server.service.reauthenticate(client).await?;
        server.limits.count_request(&caller)?;
        let Command { operation, input, .. } = command?;
        let entry = TABLE.iter().find(|entry| entry.route.name == operation);
        let entry = entry.ok_or_else(|| Code::RouteNotFound.with("path", operation))?;
        senota_service::authorise(&caller, &entry.route)?;
        let input = input.map_or("", RawValue::get);
        if input.len() > entry.largest_body() {
            return Err(body::too_large(entry.largest_body()));
        }
        let mut fields = Fields::of_body(&[], input.as_bytes())?;
        if entry.route.path.starts_with("/sessions/{id}") {
            fields.default_to("id", session.as_str());
        }
        RawValue::from_string(entry.run(&server.service, caller, fields).await?).map_err(invalid)
    };
    let reply = match run.await {
        Ok(result) => Reply { id, result: Some(result), error: None },
        Err(error) => Reply { id, result: None, error: Some(refusal::shortened(error)) },
    };
    serde_json::to_string(&reply).unwrap_or_default()
}
