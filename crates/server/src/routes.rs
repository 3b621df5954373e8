//! From a request that has passed the guard to its operation.

use std::io::Read;
use std::sync::{Arc, LazyLock};

use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use axum::{Router, middleware};
use senota_api::{ARTIFACT, Caller, EXPORT, ListEvents, Method, Operation, PREFIX, Route};
use senota_events::{Code, Result};

use crate::fields::{Fields, invalid};
use crate::table::{Entry, TABLE};
use crate::{Server, body, gateway, guard, openapi, refusal, socket, streams};

pub(crate) const OPENAPI: &str = "/openapi.json";
const CHUNK: u64 = 256 << 10;

pub(crate) fn router(server: &Arc<Server>) -> Router {
    let (health, ready) = (guard::PUBLIC[0], guard::PUBLIC[1]);
    let for_ready = Arc::clone(server);
    let mut router = Router::new()
        .route(health, get(async || refusal::json(StatusCode::OK, r#"{"status":"ok"}"#)))
        .route(ready, get(async move || is_ready(&for_ready)))
        .route(&format!("{PREFIX}{OPENAPI}"), get(async || description()));
    for route in [&ARTIFACT, &EXPORT] {
        let server = Arc::clone(server);
        let handler = async move |request| respond(download(&server, route, request).await);
        router = router.route(&format!("{PREFIX}{}", route.path), get(handler));
    }
    for entry in TABLE {
        let server = Arc::clone(server);
        let handler =
            move |request| async move { respond(operation(server, entry, request).await) };
        let path = format!("{PREFIX}{}", entry.route.path);
        router = router.route(&path, on(filter(entry.route.method), handler));
    }
    router
        .merge(gateway::router(server))
        .fallback(async |request| unrouted(request, Code::RouteNotFound))
        .method_not_allowed_fallback(async |request| unrouted(request, Code::MethodNotAllowed))
        .layer(middleware::from_fn_with_state(Arc::clone(server), guard::guard))
}

fn filter(method: Method) -> MethodFilter {
    match method {
        Method::Get => MethodFilter::GET,
        Method::Post => MethodFilter::POST,
        Method::Put => MethodFilter::PUT,
        Method::Patch => MethodFilter::PATCH,
        Method::Delete => MethodFilter::DELETE,
    }
}

fn respond(result: Result<Response>) -> Response {
    result.unwrap_or_else(refusal::response)
}

fn unrouted(request: Request, code: Code) -> Response {
    let error = code.with("path", request.uri().path()).with("method", request.method());
    refusal::unread(request, error)
}

fn is_ready(server: &Server) -> Response {
    if server.service.is_stopping() {
        return refusal::response(Code::DaemonStopping.into());
    }
    refusal::json(StatusCode::OK, r#"{"status":"ready"}"#)
}

fn description() -> Response {
    static TEXT: LazyLock<String> = LazyLock::new(|| openapi::describe().to_string());
    refusal::json(StatusCode::OK, TEXT.as_str())
}

/// A request whose caller may use its route.
struct Admitted {
    request: Request,
    caller: Caller,
    path: Vec<(String, String)>,
}

async fn admit(request: Request, route: &Route) -> Result<Admitted> {
    let (mut parts, body) = request.into_parts();
    let admit = async {
        let caller: Caller = parts.extensions.remove().ok_or(Code::TokenMissing)?;
        senota_service::authorise(&caller, route)?;
        let path = RawPathParams::from_request_parts(&mut parts, &()).await.map_err(invalid)?;
        Ok((caller, path.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()))
    };
    let admitted = admit.await;
    let request = Request::from_parts(parts, body);
    match admitted {
        Ok((caller, path)) => Ok(Admitted { request, caller, path }),
        Err(error) => {
            body::discard(request);
            Err(error)
        }
    }
}

async fn operation(server: Arc<Server>, entry: &Entry, request: Request) -> Result<Response> {
    let Admitted { request, caller, mut path } = admit(request, &entry.route).await?;
    let fields = if entry.route.method.has_body() {
        let key =
            request.headers().get("idempotency-key").filter(|_| entry.takes_idempotency_key());
        let key = key.map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
        path.extend(key.map(|key| ("idempotency_key".to_owned(), key)));
        Fields::of_body(&path, &body::read(request, entry.largest_body()).await?)?
    } else {
        let fields = Fields::of_query(&path, request.uri().query().unwrap_or_default());
        if entry.route.name == ListEvents::ROUTE.name {
            if request.headers().contains_key(header::SEC_WEBSOCKET_KEY) {
                return socket::open(server, caller, fields.read()?, request).await;
            }
            if streams::is_wanted(request.headers()) {
                return streams::open(&server, &caller, fields.read()?, request.headers().clone())
                    .await;
            }
        }
        fields
    };
    let status = match StatusCode::from_u16(entry.route.status).unwrap_or_default() {
        StatusCode::ACCEPTED if fields.waits() => StatusCode::OK,
        status => status,
    };
    let reply = entry.run(&server.service, caller, fields).await?;
    Ok(if status == StatusCode::NO_CONTENT {
        status.into_response()
    } else {
        refusal::json(status, reply)
    })
}

async fn download(server: &Server, route: &Route, request: Request) -> Result<Response> {
    let Admitted { request, caller, path } = admit(request, route).await?;
    let output = if route.name == EXPORT.name {
        let fields = Fields::of_query(&path, request.uri().query().unwrap_or_default());
        server.service.export(&caller, fields.read()?).await?
    } else {
        server.service.artifact(&caller, path.first().map_or("", |(_, id)| id)).await?
    };
    let chunks = futures_util::stream::try_unfold(output, async |mut output| {
        let read = move || {
            let mut chunk = Vec::new();
            let length = output.by_ref().take(CHUNK).read_to_end(&mut chunk)?;
            std::io::Result::Ok((length > 0).then(|| (Bytes::from(chunk), output)))
        };
        tokio::task::spawn_blocking(read).await?
    });
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], Body::from_stream(chunks))
        .into_response())
}
