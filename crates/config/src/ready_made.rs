//! The providers that need no settings.

use url::Url;

use crate::Protocol;

pub(crate) const OLLAMA: &str = "ollama";
pub(crate) const OPENROUTER: &str = "openrouter";

/// A provider that works by name, with its usual key variable.
#[derive(Clone, Copy, Debug)]
pub struct ReadyMade {
    /// Its name in `provider/model`.
    pub name: &'static str,
    /// How it is spoken to.
    pub protocol: Protocol,
    /// Its address.
    pub base_url: &'static str,
    /// The variable that holds its key, if it needs one.
    pub key_variable: Option<&'static str>,
    /// Where under its address it speaks OpenAI's protocols.
    openai_path: &'static str,
}

/// The ready-made providers, besides [`BUILTIN`](crate::BUILTIN).
pub const READY_MADE: &[ReadyMade] = &[
    ReadyMade {
        name: "openai",
        protocol: Protocol::OpenaiResponses,
        base_url: "https://api.openai.com/v1",
        key_variable: Some("OPENAI_API_KEY"),
        openai_path: "",
    },
    ReadyMade {
        name: "anthropic",
        protocol: Protocol::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        key_variable: Some("ANTHROPIC_API_KEY"),
        openai_path: "",
    },
    ReadyMade {
        name: "gemini",
        protocol: Protocol::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        key_variable: Some("GEMINI_API_KEY"),
        openai_path: "/openai",
    },
    ReadyMade {
        name: OPENROUTER,
        protocol: Protocol::OpenaiChat,
        base_url: "https://openrouter.ai/api/v1",
        key_variable: Some("OPENROUTER_API_KEY"),
        openai_path: "",
    },
    ReadyMade {
        name: "deepseek",
        protocol: Protocol::OpenaiChat,
        base_url: "https://api.deepseek.com",
        key_variable: Some("DEEPSEEK_API_KEY"),
        openai_path: "",
    },
    ReadyMade {
        name: OLLAMA,
        protocol: Protocol::Ollama,
        base_url: "http://127.0.0.1:11434",
        key_variable: None,
        openai_path: "/v1",
    },
];

pub(crate) fn named(name: &str) -> Option<&'static ReadyMade> {
    READY_MADE.iter().find(|provider| provider.name == name)
}

impl ReadyMade {
    /// Where it speaks `protocol`.
    pub(crate) fn address(&self, protocol: Protocol) -> Option<Url> {
        let is_openai = matches!(protocol, Protocol::OpenaiChat | Protocol::OpenaiResponses);
        let path = if is_openai { self.openai_path } else { "" };
        Url::parse(&format!("{}{path}", self.base_url)).ok()
    }

    /// What to speak at an address that the user gave it.
    pub(crate) fn protocol_at(&self, url: &Url) -> Protocol {
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
        // Most servers that stand in for OpenAI have only Chat Completions.
        let stands_in = self.protocol == Protocol::OpenaiResponses;
        let is_compatible = !self.openai_path.is_empty() && path.ends_with(self.openai_path);
        if stands_in || is_compatible { Protocol::OpenaiChat } else { self.protocol }
    }
}
