//! Errors as responses.

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use senota_api::Refusal;
use senota_events::{Code, Error};

use crate::body;

/// A refusal may quote what was sent, but is no place for all of it.
const LONGEST_DETAIL: usize = 500;

pub(crate) fn json(status: StatusCode, body: impl Into<axum::body::Body>) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], body.into()).into_response()
}

pub(crate) fn response(error: Error) -> Response {
    let code = error.code();
    let seconds = error.detail("seconds").and_then(|seconds| seconds.parse().ok());
    let body = serde_json::to_vec(&Refusal { error: shortened(error) }).unwrap_or_default();
    let mut response = json(status(code), body);
    let headers = response.headers_mut();
    if code.is_retryable() {
        headers.insert(header::RETRY_AFTER, seconds.unwrap_or(1_u64).into());
    }
    if status(code) == StatusCode::UNAUTHORIZED {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

/// Refuses a request whose body has not been read.
pub(crate) fn unread(request: Request, error: Error) -> Response {
    body::discard(request);
    response(error)
}

pub(crate) fn shortened(error: Error) -> Error {
    error.map_details(|text| match text.floor_char_boundary(LONGEST_DETAIL) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    })
}

fn status(code: Code) -> StatusCode {
    match code {
        Code::RequestInvalid => StatusCode::BAD_REQUEST,
        Code::ValueInvalid
        | Code::ModelNameInvalid
        | Code::ProviderUnknown
        | Code::ProviderNameInvalid
        | Code::SecretNeededAgain
        | Code::VariableWouldMove
        | Code::ImageInvalid
        | Code::ImagesUnsupported
        | Code::ContextOverflow
        | Code::BuiltinUnknown
        | Code::ModelNotBuiltIn
        | Code::WorkspaceMissing
        | Code::InputUnreadable
        | Code::NotAnExport
        | Code::ExportDamaged
        | Code::BackupFailed
        | Code::WorkspaceUnsafe
        | Code::SessionAmbiguous
        | Code::EraseUnconfirmed
        | Code::ParticipantUnknown
        | Code::DeliveryNeedsClient
        | Code::NameInvalid
        | Code::ToolUnknown
        | Code::PersonaFileInvalid
        | Code::ScheduleUnclear
        | Code::TimeInvalid
        | Code::TimePast
        | Code::DelayInvalid
        | Code::CronInvalid
        | Code::TimeZoneUnknown => StatusCode::UNPROCESSABLE_ENTITY,
        Code::TokenMissing | Code::TokenRejected => StatusCode::UNAUTHORIZED,
        Code::TurnCapReached | Code::DayCapReached => StatusCode::PAYMENT_REQUIRED,
        Code::LevelTooLow
        | Code::OutOfScope
        | Code::NotParticipant
        | Code::NotOwner
        | Code::ScheduleTooOften
        | Code::HostRejected
        | Code::OriginRejected => StatusCode::FORBIDDEN,
        Code::RouteNotFound
        | Code::ModelNotOffered
        | Code::SessionNotFound
        | Code::EventNotFound
        | Code::TicketNotFound
        | Code::TokenNotFound
        | Code::RuleNotFound
        | Code::ArtifactNotFound
        | Code::ArtifactPruned
        | Code::PersonaNotFound
        | Code::PersonaFileNotFound
        | Code::RevisionNotFound
        | Code::ScheduleNotFound
        | Code::InboxItemNotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::RequestTimeout => StatusCode::REQUEST_TIMEOUT,
        Code::RequestTooLarge | Code::MessageTooLarge | Code::PersonaFolderFull => {
            StatusCode::PAYLOAD_TOO_LARGE
        }
        Code::TooManyRequests
        | Code::TooManyStreams
        | Code::QueueFull
        | Code::RateLimited
        | Code::RetryTooLate => StatusCode::TOO_MANY_REQUESTS,
        // A provider's own 401 or 404 would pass for a verdict on the caller's token or route.
        Code::InvalidAction
        | Code::ProviderUnreachable
        | Code::ProviderOverloaded
        | Code::StreamBroken
        | Code::ReplyInvalid
        | Code::ReplyTooLarge
        | Code::ReplyFiltered
        | Code::Unauthorized
        | Code::OutOfCredit
        | Code::ModelNotFound
        | Code::RequestRejected
        | Code::ParameterRejected
        | Code::ContextTruncated
        | Code::ProviderTimeout
        | Code::BuiltinDownloadFailed => StatusCode::FAILED_DEPENDENCY,
        Code::Internal | Code::StoreFailed | Code::DiskFull | Code::JournalDamaged => {
            StatusCode::INTERNAL_SERVER_ERROR
        }
        Code::DaemonStopping => StatusCode::SERVICE_UNAVAILABLE,
        // The request was fine, but a session, a schedule or the settings are not ready for it.
        _ => StatusCode::CONFLICT,
    }
}
