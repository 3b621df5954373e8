//! Removes known secrets from text before it is stored, hashed or sent.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use memchr::memmem;
use secrecy::{ExposeSecret, SecretString};
use senota_events::REDACTED;

use crate::secret_file::{TOKEN_DIGITS, TOKEN_PREFIX};

/// Anything shorter is a placeholder such as `none`, and removing it would mangle ordinary text.
const SHORTEST_SECRET: usize = 8;
/// What the manuals of local servers tell people to give as a key.
const PLACEHOLDERS: &[&str] = &[
    "anything",
    "lm-studio",
    "no-key-required",
    "not-needed",
    "placeholder",
    "sk-no-key-required",
];

/// The secrets that Senota knows.
#[derive(Clone, Debug, Default)]
pub struct Redactor(Arc<[SecretString]>);

impl Redactor {
    /// Removes these secrets.
    pub fn new(secrets: impl IntoIterator<Item = SecretString>) -> Self {
        let is_real = |text: &str| text.len() >= SHORTEST_SECRET && !PLACEHOLDERS.contains(&text);
        let mut secrets: Vec<_> =
            secrets.into_iter().filter(|s| is_real(s.expose_secret())).collect();
        secrets.sort_by_key(|secret| Reverse(secret.expose_secret().len()));
        Self(secrets.into())
    }

    /// `text` without any secret.
    pub fn text(&self, text: &str) -> String {
        let mut stream = self.stream();
        let mut clean = stream.push(text.as_bytes()).into_owned();
        clean.extend(stream.finish());
        without_tokens(String::from_utf8_lossy(&clean).into_owned())
    }

    /// Removes secrets from every string in `value`.
    pub fn json(&self, value: &mut serde_json::Value) {
        match value {
            serde_json::Value::String(text) => *text = self.text(text),
            serde_json::Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            serde_json::Value::Object(map) => map.values_mut().for_each(|item| self.json(item)),
            _ => {}
        }
    }

    /// A redactor for text that comes in pieces.
    pub fn stream(&self) -> StreamRedactor {
        StreamRedactor { redactor: self.clone(), held: Vec::new() }
    }

    fn secrets(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(|secret| secret.expose_secret().as_bytes())
    }

    /// Where the last bytes begin that more input could turn into a secret.
    fn undecided_from(&self, bytes: &[u8]) -> usize {
        let longest = self.secrets().next().map_or(0, <[u8]>::len);
        let could_grow =
            |end: &[u8]| self.secrets().any(|s| s.len() > end.len() && s.starts_with(end));
        (bytes.len().saturating_sub(longest)..bytes.len())
            .find(|&at| could_grow(&bytes[at..]))
            .unwrap_or(bytes.len())
    }

    /// Redacts the secrets that start before `limit`; also returns how many bytes that used up.
    fn redact_before(&self, bytes: &[u8], limit: usize) -> (Vec<u8>, usize) {
        let mut found: Vec<_> = self
            .secrets()
            .flat_map(|s| memmem::find_iter(bytes, s).map(|at| (at, Reverse(at + s.len()))))
            .filter(|&(start, _)| start < limit)
            .collect();
        found.sort_unstable();
        let (mut clean, mut used) = (Vec::with_capacity(bytes.len()), 0);
        for (start, Reverse(end)) in found {
            if start >= used {
                clean.extend_from_slice(&bytes[used..start]);
                clean.extend_from_slice(REDACTED.as_bytes());
                used = end;
            }
        }
        clean.extend_from_slice(&bytes[used..limit.max(used)]);
        (clean, limit.max(used))
    }
}

/// Finds secrets that are split across pieces, holding back only what could begin one.
pub struct StreamRedactor {
    redactor: Redactor,
    held: Vec<u8>,
}

impl StreamRedactor {
    /// The next piece in, and what is now safe to pass on. Whole characters stay whole.
    pub fn push<'a>(&mut self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.redactor.0.is_empty() {
            return bytes.into();
        }
        self.held.extend_from_slice(bytes);
        let limit = self.redactor.undecided_from(&self.held);
        let (clean, used) = self.redactor.redact_before(&self.held, limit);
        self.held.drain(..used);
        clean.into()
    }

    /// What was held back, now that no more is coming.
    pub fn finish(&mut self) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        self.redactor.redact_before(&held, held.len()).0
    }
}

/// Only the hashes of the API's tokens are known, but they can be told by their form.
fn without_tokens(mut text: String) -> String {
    let mut from = 0;
    while let Some(start) = text[from..].find(TOKEN_PREFIX).map(|at| from + at) {
        from = start + TOKEN_PREFIX.len();
        let digits = text[from..].bytes().take_while(u8::is_ascii_hexdigit).count();
        if digits >= TOKEN_DIGITS {
            text.replace_range(start..from + digits, REDACTED);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_removed_wherever_the_stream_is_split() {
        let redactor = Redactor::new(["sk-abcdef".into(), "sk-abcdef-long".into(), "none".into()]);
        let text = "none sk-abc sk-abcdef-long é sk-sk-abcdef";
        let expected = format!("none sk-abc {REDACTED} é sk-{REDACTED}");
        assert_eq!(redactor.text(text), expected);
        for size in 1..text.len() {
            let mut stream = redactor.stream();
            let mut clean = Vec::new();
            for piece in text.as_bytes().chunks(size) {
                clean.extend_from_slice(&stream.push(piece));
            }
            clean.extend(stream.finish());
            assert_eq!(String::from_utf8(clean).unwrap(), expected, "pieces of {size}");
        }
    }
}
