//! Request bodies, within a size and a time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::header;
use http_body_util::BodyExt;
use senota_events::{Code, Error, Result};

const TIMEOUT: Duration = Duration::from_secs(30);
const DISCARDING: Duration = Duration::from_secs(5);

pub(crate) async fn read(request: Request, limit: usize) -> Result<Vec<u8>> {
    if request.body().size_hint().lower() > limit as u64 {
        discard(request);
        return Err(too_large(limit));
    }
    let (mut body, mut bytes) = (request.into_body(), Vec::new());
    let read = async {
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| Code::RequestInvalid.with("cause", cause))?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
            if bytes.len() > limit {
                drain(body);
                return Err(too_large(limit));
            }
        }
        Ok(bytes)
    };
    let late = |_| Code::RequestTimeout.with("seconds", TIMEOUT.as_secs());
    tokio::time::timeout(TIMEOUT, read).await.map_err(late)?
}

/// Many clients send all of a body before they read, and would see a reset in place of the refusal.
pub(crate) fn discard(request: Request) {
    // Reading would tell one that has asked first to go ahead.
    if !request.headers().contains_key(header::EXPECT) && !request.body().is_end_stream() {
        drain(request.into_body());
    }
}

fn drain(mut body: Body) {
    let drain = async move { while let Some(Ok(_)) = body.frame().await {} };
    tokio::spawn(tokio::time::timeout(DISCARDING, drain));
}

pub(crate) fn too_large(limit: usize) -> Error {
    let limit =
        if limit < 1 << 20 { format!("{} kB", limit >> 10) } else { format!("{} MB", limit >> 20) };
    Code::RequestTooLarge.with("what", "The request").with("limit", limit)
}
