//! What an address says: which service it is, and where its routes begin.

use reqwest::Url;
use senota_config::{Endpoint, Protocol};

/// People paste the whole address of a route as often as the base.
const ROUTES: &[&str] = &["/chat/completions", "/responses", "/messages", "/api/chat"];

/// The services whose own habits matter. Any other is sent only what its protocol defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Service {
    Openai,
    Openrouter,
    Deepseek,
    Qwen,
    Ollama,
    Other,
}

impl Service {
    pub(crate) fn at(endpoint: &Endpoint) -> Self {
        let host = endpoint.base_url.host_str().unwrap_or_default();
        let is_under = |domain: &str| {
            host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let by_host = [
            ("api.openai.com", Self::Openai),
            ("openrouter.ai", Self::Openrouter),
            ("api.deepseek.com", Self::Deepseek),
            ("aliyuncs.com", Self::Qwen),
        ];
        if let Some((_, service)) = by_host.into_iter().find(|(domain, _)| is_under(domain)) {
            return service;
        }
        match endpoint.based_on.unwrap_or_default() {
            "openai" => Self::Openai,
            "openrouter" => Self::Openrouter,
            "deepseek" => Self::Deepseek,
            "ollama" => Self::Ollama,
            _ if endpoint.base_url.port() == Some(11434) => Self::Ollama,
            _ => Self::Other,
        }
    }
}

/// The paths under which the protocol's routes may lie, the likeliest first.
pub(crate) fn roots(endpoint: &Endpoint) -> Vec<String> {
    let pasted = endpoint.base_url.path().trim_end_matches('/');
    let before_route = ROUTES.iter().find_map(|route| pasted.strip_suffix(route));
    let base = before_route.unwrap_or(pasted);
    let versioned = |base: &str, version: &str| {
        let last = base.rsplit('/').next().unwrap_or_default().as_bytes();
        let has_version = matches!(last, [b'v', b'0'..=b'9', ..]);
        if has_version { base.to_owned() } else { format!("{base}/{version}") }
    };
    match endpoint.protocol {
        Protocol::Ollama => vec![base.trim_end_matches("/v1").trim_end_matches("/api").to_owned()],
        Protocol::Gemini => {
            let base = base.rsplit_once("/models/").map_or(base, |(base, _)| base);
            vec![versioned(base.trim_end_matches("/models").trim_end_matches("/openai"), "v1beta")]
        }
        _ if before_route.is_some() => vec![base.to_owned()],
        Protocol::Anthropic => vec![versioned(base, "v1")],
        // Some servers have their routes at the top, and most under /v1.
        _ if base.is_empty() => vec![String::new(), "/v1".to_owned()],
        _ => vec![base.to_owned()],
    }
}

/// A place under a provider's address.
#[derive(Clone, Debug, Default)]
pub(crate) struct Route {
    /// Each is escaped, so that a model's name cannot lead anywhere else.
    segments: Vec<String>,
    query: Vec<(&'static str, String)>,
    is_beside_version: bool,
}

impl Route {
    pub(crate) fn to(segments: &[&str]) -> Self {
        Self {
            segments: segments.iter().map(|&segment| segment.into()).collect(),
            ..Self::default()
        }
    }

    /// One of a server's own routes, which lie beside `/v1` and not under it.
    pub(crate) fn beside_version(segments: &[&str]) -> Self {
        Self { is_beside_version: true, ..Self::to(segments) }
    }

    pub(crate) fn with(mut self, name: &'static str, value: Option<&str>) -> Self {
        self.query.extend(value.map(|value| (name, value.to_owned())));
        self
    }

    pub(crate) fn url(&self, base: &Url, root: &str) -> Url {
        let mut url = base.clone();
        url.set_path(if self.is_beside_version { root.trim_end_matches("/v1") } else { root });
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(&self.segments);
        }
        // A pasted query may hold a key or a version. Whether to stream is not for it to say.
        if !self.query.is_empty() || base.query_pairs().any(|(name, _)| name == "alt") {
            let pasted = base.query_pairs().filter(|(name, _)| name != "alt");
            url.query_pairs_mut().clear().extend_pairs(pasted).extend_pairs(&self.query);
        }
        url
    }
}
