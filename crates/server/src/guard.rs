//! What every request passes before it is routed: Host, Origin, token and rate, in that order.
//!
//! Loopback is no identity. Any page in the user's browser can reach it.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use secrecy::{ExposeSecret, SecretString};
use senota_api::Caller;
use senota_config::Network;
use senota_events::{Code, Result};
use sha2::{Digest, Sha256};

use crate::{Server, refusal};

/// The routes that need no token.
pub(crate) const PUBLIC: [&str; 2] = ["/health", "/ready"];

pub(crate) struct Guard {
    network: Network,
    /// Hashes are compared, so that the time taken tells nothing of the token.
    master: Vec<[u8; 32]>,
}

pub(crate) async fn guard(
    State(server): State<Arc<Server>>,
    mut request: Request,
    next: Next,
) -> Response {
    let origin = match server.guard.check_place(&request) {
        Ok(origin) => origin,
        Err(error) => return refusal::unread(request, error),
    };
    let mut response = if origin.is_some() && request.method() == Method::OPTIONS {
        preflight()
    } else if PUBLIC.contains(&request.uri().path()) {
        next.run(request).await
    } else {
        match identify(&server, request.headers()).await {
            Ok(caller) => {
                request.extensions_mut().insert(caller);
                next.run(request).await
            }
            Err(error) => refusal::unread(request, error),
        }
    };
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("default-src 'none'"));
    headers.extend(origin.map(|origin| (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)));
    response
}

fn preflight() -> Response {
    let allowed = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, PATCH, DELETE"),
        (
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            "authorization, content-type, idempotency-key, last-event-id",
        ),
    ];
    (StatusCode::NO_CONTENT, allowed).into_response()
}

async fn identify(server: &Server, headers: &HeaderMap) -> Result<Caller> {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let token = match given.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token.trim(),
        _ => return Err(Code::TokenMissing.into()),
    };
    if server.guard.master.contains(&Sha256::digest(token).into()) {
        return Ok(Caller::master());
    }
    let caller = server.service.authenticate(token).await?;
    server.limits.count_request(&caller).map(|()| caller)
}

impl Guard {
    pub(crate) fn new(network: Network, master_tokens: &[SecretString]) -> Self {
        let hash = |token: &SecretString| Sha256::digest(token.expose_secret()).into();
        Self { network, master: master_tokens.iter().map(hash).collect() }
    }

    /// Checks Host and Origin. Returns the origin, if it is another site's that was allowed.
    fn check_place(&self, request: &Request) -> Result<Option<HeaderValue>> {
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).to_lowercase();
        let hosts: Vec<_> = request.headers().get_all(header::HOST).iter().map(text).collect();
        let in_address = request.uri().authority().map(|host| host.as_str().to_lowercase());
        let host = match &hosts[..] {
            [host] if self.is_ours(host) && in_address.is_none_or(|other| other == *host) => host,
            _ => return Err(Code::HostRejected.with("host", hosts.join(", "))),
        };

        let mut allowed = None;
        for value in request.headers().get_all(header::ORIGIN) {
            let origin = text(value);
            let is_own = origin
                .split_once("://")
                .is_some_and(|(scheme, site)| matches!(scheme, "http" | "https") && site == host);
            if self.network.origins.contains(&origin) {
                allowed = Some(value.clone());
            } else if !is_own {
                return Err(Code::OriginRejected.with("origin", origin));
            }
        }
        Ok(allowed)
    }

    /// A name that anyone can point at this machine is refused. The port may be a tunnel's.
    fn is_ours(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else { return false };
        let (name, listening) = (authority.host(), self.network.listen.ip());
        let is_address = |ip: IpAddr| ip.is_loopback() || ip == listening;
        !host.contains('@')
            && (name == "localhost"
                || name.trim_matches(['[', ']']).parse().is_ok_and(is_address)
                || self.network.hosts.iter().any(|allowed| allowed == name || allowed == host))
    }
}
