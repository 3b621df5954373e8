//! `/v1`: Chat Completions for any client, with valid calls from any model.

mod reply;
mod request;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::{StreamExt, stream};
use senota_api::{Caller, Refusal};
use senota_config::ModelId;
use senota_events::{Code, Error, Live, Result};
use senota_service::{Audience, Served, authorise_gateway};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::reply::Head;
use crate::{Server, body, refusal};

const MODELS: &str = "/v1/models";
const LARGEST_BODY: usize = 32 << 20;
/// A stream's status waits this long for the first words, so that a failure can have its own.
const STATUS_WAIT: Duration = Duration::from_secs(15);

enum Update {
    Delta(Value),
    End(Box<Result<Served>>),
}

pub(crate) fn router(server: &Arc<Server>) -> Router {
    let [for_chat, for_list, for_one] = [server; 3].map(Arc::clone);
    let chat = async move |request| complete(&for_chat, request).await.unwrap_or_else(failure);
    let list = async move |request| models(&for_list, &request).unwrap_or_else(failure);
    let one = async move |request| models(&for_one, &request).unwrap_or_else(failure);
    Router::new()
        .route("/v1/chat/completions", post(chat))
        .route(MODELS, get(list))
        .route(&format!("{MODELS}/{{*model}}"), get(one))
}

fn caller(request: &Request) -> Result<Caller> {
    let caller: &Caller = request.extensions().get().ok_or(Code::TokenMissing)?;
    authorise_gateway(caller).map(|()| caller.clone())
}

fn models(server: &Server, request: &Request) -> Result<Response> {
    let caller = caller(request)?;
    let describe = |id: &ModelId| json!({"id": id.to_string(), "object": "model", "created": 0, "owned_by": id.provider});
    let found = if let Some(name) = request.uri().path()[MODELS.len()..].strip_prefix('/') {
        let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
        describe(&server.service.offered_model(&caller, Some(&name))?)
    } else {
        let all: Vec<_> = server.service.offered_models(&caller)?.iter().map(describe).collect();
        json!({"object": "list", "data": all})
    };
    Ok(refusal::json(StatusCode::OK, found.to_string()))
}

async fn complete(server: &Server, request: Request) -> Result<Response> {
    let admitted = caller(&request).and_then(|it| Ok((server.limits.count_stream(&it)?, it)));
    let (counted, caller) = match admitted {
        Ok(admitted) => admitted,
        Err(error) => return Ok(refusal::unread(request, error)),
    };
    let asked = request::Request::read(&body::read(request, LARGEST_BODY).await?)?;
    let head =
        Head::new(server.service.offered_model(&caller, asked.model.as_deref())?.to_string());
    let (streams, wants_usage) = (asked.streams(), asked.wants_usage());
    let order = asked.into_order()?;

    // A client that hangs up stops the request, which still has to be settled.
    let (cancel, (sender, mut updates)) = (CancellationToken::new(), mpsc::unbounded_channel());
    let (hang_up, service) = (cancel.clone().drop_guard(), server.service.clone());
    let audience = streams.then(|| audience(sender.clone()));
    tokio::spawn(async move {
        let outcome = service.serve(&caller, order, audience, &cancel).await;
        drop(counted);
        let _ = sender.send(Update::End(outcome.into()));
    });

    let first = if streams {
        tokio::time::timeout(STATUS_WAIT, updates.recv()).await.ok().flatten()
    } else {
        updates.recv().await
    };
    let first = match first {
        Some(Update::End(outcome)) if !streams || outcome.is_err() => {
            return Ok(refusal::json(StatusCode::OK, head.whole(&(*outcome)?.reply).to_string()));
        }
        None if !streams => return Err(Code::Internal.with("cause", "the request was lost")),
        first => first,
    };
    let opening = Update::Delta(json!({"role": "assistant", "content": ""}));
    let updates = stream::iter([opening].into_iter().chain(first))
        .chain(stream::poll_fn(move |context| updates.poll_recv(context)));
    let events = updates.flat_map(move |update| {
        let _stops_the_request_when_dropped = &hang_up;
        stream::iter(lines(&head, update, wants_usage))
    });
    let events = events.map(|line| Ok::<_, Error>(Event::default().data(line)));
    let unbuffered = [("x-accel-buffering", "no")];
    Ok((unbuffered, Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}

fn audience(updates: mpsc::UnboundedSender<Update>) -> Audience {
    Box::new(move |live| {
        let delta = match live {
            Live::Prose(text) => json!({"content": text}),
            Live::Reasoning(text) => json!({"reasoning_content": text}),
            Live::Progress(_) => return,
        };
        let _ = updates.send(Update::Delta(delta));
    })
}

/// A stream that fails has no `[DONE]`, so that no client takes it for whole.
fn lines(head: &Head, update: Update, wants_usage: bool) -> Vec<String> {
    match update {
        Update::Delta(delta) => vec![head.chunk(&delta, None).to_string()],
        Update::End(outcome) => match *outcome {
            Ok(outcome) => {
                let chunks = head.last_chunks(&outcome, wants_usage).into_iter();
                chunks.map(|chunk| chunk.to_string()).chain(["[DONE]".to_owned()]).collect()
            }
            Err(error) => vec![json!(Refusal { error: refusal::shortened(error) }).to_string()],
        },
    }
}

/// With the statuses that clients of Chat Completions tell their errors by.
fn failure(error: Error) -> Response {
    let code = error.code();
    let mut response = refusal::response(error);
    let status = response.status_mut();
    *status = match code {
        Code::ValueInvalid
        | Code::ImageInvalid
        | Code::ImagesUnsupported
        | Code::ContextOverflow
        | Code::ContextTruncated
        | Code::ReplyFiltered
        | Code::RequestRejected => StatusCode::BAD_REQUEST,
        Code::ModelNotOffered | Code::ModelNotFound => StatusCode::NOT_FOUND,
        Code::TurnCapReached | Code::DayCapReached | Code::OutOfCredit => {
            StatusCode::PAYMENT_REQUIRED
        }
        Code::RateLimited | Code::RetryTooLate => StatusCode::TOO_MANY_REQUESTS,
        Code::ProviderTimeout => StatusCode::GATEWAY_TIMEOUT,
        _ if matches!(*status, StatusCode::CONFLICT | StatusCode::FAILED_DEPENDENCY) => {
            StatusCode::BAD_GATEWAY
        }
        _ => *status,
    };
    // What another try could mend has had several.
    if matches!(response.status(), StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT) {
        response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
    }
    response
}
