//! Requests to the hub, as blocking calls that can be cancelled while the network is silent.

use std::error::Error;
use std::pin::pin;
use std::time::Duration;

use reqwest::header::{CONTENT_LENGTH, HeaderMap, LOCATION, RANGE};
use reqwest::{Certificate, Method, Response, StatusCode, Url};
use serde::Deserialize;
use tokio::runtime::Runtime;

use crate::error::{InferenceError, Result};
use crate::progress::{Reporter, Stage, TICK};

const MAX_REDIRECTS: usize = 10;
const MAX_LISTING_BYTES: usize = 16 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Generous, because a mirror may fetch a whole file before it sends the first byte.
const SILENCE_TIMEOUT: Duration = Duration::from_mins(5);

/// Called while waiting. An error ends the wait.
pub(super) type Waiting<'a> = &'a mut dyn FnMut() -> Result<()>;

/// A file of a repository at one commit.
pub(super) struct RemoteFile {
    pub(super) name: String,
    pub(super) commit: String,
    /// SHA-256 for large files, and Git's object id for small ones.
    pub(super) hash: String,
    pub(super) size: u64,
}

/// A client for one repository.
pub(super) struct Client {
    http: reqwest::Client,
    /// Present until the client is dropped.
    runtime: Option<Runtime>,
    endpoint: String,
    repository: String,
}

impl Client {
    pub(super) fn new(endpoint: &str, repository: &str) -> Result<Self> {
        let endpoint = endpoint.trim_end_matches('/').to_owned();
        let url = Url::parse(&endpoint).map_err(|error| failed(&endpoint, &error))?;
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("senota/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT);
        if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            builder = builder.no_proxy();
        }
        // The verifiers of macOS and Windows do not read this variable themselves.
        if let Some(path) = super::path_from_env("SSL_CERT_FILE") {
            let bundle = std::fs::read(&path).map_err(InferenceError::io(&path))?;
            let roots = Certificate::from_pem_bundle(&bundle);
            builder = builder.tls_certs_merge(roots.map_err(|error| failed(&endpoint, &error))?);
        }
        let http = builder.build().map_err(|error| failed(&endpoint, &error))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = Some(runtime.map_err(|error| failed(&endpoint, &error))?);
        Ok(Self { http, runtime, endpoint, repository: repository.to_owned() })
    }

    /// The names of the repository's files.
    pub(super) fn list(&self, reporter: &mut Reporter) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Listing {
            siblings: Vec<Sibling>,
        }
        #[derive(Deserialize)]
        struct Sibling {
            rfilename: String,
        }

        let waiting = &mut || reporter.report(Stage::Downloading, 0, None);
        let url = format!("{}/api/models/{}", self.endpoint, self.repository);
        let mut response = self.send(&Method::GET, &url, 0, waiting)?;
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk(&url, &mut response, waiting)? {
            body.extend_from_slice(chunk.as_ref());
            if body.len() > MAX_LISTING_BYTES {
                return Err(refused(&url, "the listing is too long"));
            }
        }
        let listing: Listing = serde_json::from_slice(&body).map_err(|e| failed(&url, &e))?;
        Ok(listing.siblings.into_iter().map(|sibling| sibling.rfilename).collect())
    }

    /// What the hub knows of the file `name` at a branch or commit.
    pub(super) fn describe(
        &self,
        name: &str,
        revision: &str,
        reporter: &mut Reporter,
    ) -> Result<RemoteFile> {
        let url = self.url(name, revision);
        let waiting = &mut || reporter.report(Stage::Downloading, 0, None);
        let response = self.send(&Method::HEAD, &url, 0, waiting)?;
        let headers = response.headers();
        let described = || {
            let size =
                header(headers, "x-linked-size").or(header(headers, CONTENT_LENGTH.as_str()));
            Some(RemoteFile {
                name: name.to_owned(),
                commit: hex_id(header(headers, "x-repo-commit")?)?,
                hash: hex_id(header(headers, "x-linked-etag").or(header(headers, "etag"))?)?,
                size: size?.parse().ok()?,
            })
        };
        described().ok_or_else(|| refused(&url, "the reply lacks the file's commit, hash or size"))
    }

    pub(super) fn url(&self, name: &str, revision: &str) -> String {
        format!("{}/{}/resolve/{revision}/{name}", self.endpoint, self.repository)
    }

    /// Asks for `url` from byte `offset` on, and follows redirects.
    pub(super) fn send(
        &self,
        method: &Method,
        url: &str,
        offset: u64,
        waiting: Waiting,
    ) -> Result<Response> {
        let mut target = Url::parse(url).map_err(|error| failed(url, &error))?;
        for _ in 0..MAX_REDIRECTS {
            let mut request = self.http.request(method.clone(), target.clone());
            if offset > 0 {
                request = request.header(RANGE, format!("bytes={offset}-"));
            }
            let response = self.wait(url, async { request.send().await }, waiting)?;
            let status = response.status();
            // The redirect to a large file's storage is what describes the file.
            let describes = method == Method::HEAD
                && status.is_redirection()
                && response.headers().contains_key("x-linked-size");
            if status.is_success() || describes {
                return Ok(response);
            }
            let location = header(response.headers(), LOCATION.as_str());
            let Some(location) = location.filter(|_| status.is_redirection()) else {
                return Err(from_status(url, status));
            };
            target = target.join(location).map_err(|error| failed(url, &error))?;
        }
        Err(refused(url, "there were too many redirects"))
    }

    /// The next part of a response's body.
    pub(super) fn chunk(
        &self,
        url: &str,
        response: &mut Response,
        waiting: Waiting,
    ) -> Result<Option<impl AsRef<[u8]> + use<>>> {
        self.wait(url, response.chunk(), waiting)
    }

    fn wait<T>(
        &self,
        url: &str,
        future: impl Future<Output = reqwest::Result<T>>,
        waiting: Waiting,
    ) -> Result<T> {
        let runtime = self.runtime.as_ref().expect("the runtime lives as long as the client");
        let mut future = pin!(future);
        loop {
            // Outside the runtime, so that the caller's callback may block in its own way.
            waiting()?;
            let polled = runtime.block_on(async { tokio::time::timeout(TICK, &mut future).await });
            if let Ok(result) = polled {
                // A storage address carries a long signature, which belongs in no message.
                return result.map_err(|error| failed(url, &error.without_url()));
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // A plain drop would wait for a name lookup that hangs.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Commits and hashes become file names, so nothing but hexadecimal digits is accepted.
fn hex_id(value: &str) -> Option<String> {
    let id = value.trim_start_matches("W/").trim_matches('"');
    (!id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| id.to_owned())
}

fn from_status(url: &str, status: StatusCode) -> InferenceError {
    let reason = format!("the hub answered {status}");
    match status {
        // Without a token, the hub answers 401 for a repository that does not exist.
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
            InferenceError::NotFound { name: shown(url), reason }
        }
        _ => refused(url, &reason),
    }
}

pub(super) fn refused(url: &str, reason: &str) -> InferenceError {
    InferenceError::Download { url: shown(url), reason: reason.to_owned() }
}

fn failed(url: &str, error: &dyn Error) -> InferenceError {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    refused(url, &causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

/// `url` without the credentials that a mirror's address may carry.
fn shown(url: &str) -> String {
    let Ok(mut url) = Url::parse(url) else { return url.to_owned() };
    // These fail only for addresses that cannot have credentials.
    let _ = url.set_username("");
    let _ = url.set_password(None);
    url.into()
}
