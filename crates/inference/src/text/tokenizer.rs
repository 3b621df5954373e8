//! A model's vocabulary, and the line between its control tokens and text.
//!
//! A chat template writes control tokens and messages into one string. So that a message cannot
//! pose as the template, it is [escaped](Tokenizer::escape) before the template sees it, and
//! restored only after the control tokens have been picked out.

use aho_corasick::{AhoCorasick, MatchKind};

use super::bpe::{self, Encoder, Family};
use super::token_type;
use crate::error::{InferenceError, Result};
use crate::gguf::Gguf;

/// Stands on both sides of an escape. Unicode sets this code point aside for such internal uses.
const ESCAPE: &str = "\u{FDD0}";

/// Tags that a reader of the reply needs, and that some converters mark as control tokens.
const TEXT_TAGS: [&str; 6] =
    ["<think>", "</think>", "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"];

/// Control tokens that end a reply, whether or not the metadata lists them.
const END_TOKENS: [&str; 5] =
    ["<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|eom_id|>", "<|end_of_text|>"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Spelled in the byte-level alphabet.
    Ordinary,
    /// Text that is always one token, such as `<think>`.
    Tag,
    Control,
    /// Fills the vocabulary up to a round size.
    Unused,
}

struct Token {
    spelling: String,
    kind: Kind,
}

pub(crate) struct Tokenizer {
    tokens: Vec<Token>,
    encoder: Encoder,
    /// Finds tags and control tokens, whose ids are in `whole_ids`.
    whole: AhoCorasick,
    whole_ids: Vec<u32>,
    /// Finds what must not reach the template as it is, which is listed in `reserved_texts`.
    reserved: AhoCorasick,
    reserved_texts: Vec<String>,
    /// The token that every prompt starts with, for models that want one.
    start: Option<u32>,
    ends: Vec<u32>,
}

impl Tokenizer {
    pub(crate) fn read(gguf: &Gguf) -> Result<Self> {
        let family = Family::read(gguf)?;
        let tokens = read_tokens(gguf)?;
        let of_kind = |kinds: &'static [Kind]| {
            (0_u32..).zip(&tokens).filter(|(_, token)| kinds.contains(&token.kind))
        };
        let finder = |patterns: Vec<&String>| {
            let finder =
                AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(patterns);
            finder.map_err(|error| gguf.corrupt(error))
        };

        let vocab = of_kind(&[Kind::Ordinary]).map(|(id, token)| (token.spelling.clone(), id));
        let merges: Vec<&str> = gguf.require("tokenizer.ggml.merges")?;
        let encoder =
            Encoder::new(family, vocab.collect(), &merges).map_err(|error| gguf.corrupt(error))?;

        let (whole_ids, spellings) =
            of_kind(&[Kind::Tag, Kind::Control]).map(|(id, token)| (id, &token.spelling)).unzip();
        let whole = finder(spellings)?;
        let controls = of_kind(&[Kind::Control]).map(|(_, token)| token.spelling.clone());
        let reserved_texts: Vec<_> = controls.chain([ESCAPE.to_owned()]).collect();
        let reserved = finder(reserved_texts.iter().collect())?;

        let wants_start = gguf.get("tokenizer.ggml.add_bos_token")?;
        let wants_start = wants_start.unwrap_or(family == Family::Llama3);
        let start = gguf.get("tokenizer.ggml.bos_token_id")?.filter(|_| wants_start);
        let mut ends: Vec<_> = of_kind(&[Kind::Control])
            .filter_map(|(id, token)| END_TOKENS.contains(&token.spelling.as_str()).then_some(id))
            .collect();
        for name in ["eos", "eot", "eom"] {
            ends.extend(gguf.get::<u32>(&format!("tokenizer.ggml.{name}_token_id"))?);
        }
        Ok(Self { tokens, encoder, whole, whole_ids, reserved, reserved_texts, start, ends })
    }

    /// Hides the control tokens in a message from [`encode`](Self::encode).
    pub(super) fn escape(&self, text: &str) -> String {
        let mut result = String::with_capacity(text.len());
        self.reserved.replace_all_with(text, &mut result, |found, _, result| {
            result.extend([ESCAPE, &found.pattern().as_usize().to_string(), ESCAPE]);
            true
        });
        result
    }

    fn unescape(&self, text: &str) -> String {
        let parts = text.split(ESCAPE).enumerate().map(|(position, part)| {
            let index = part.parse::<usize>().ok().filter(|_| position % 2 == 1);
            index.and_then(|index| self.reserved_texts.get(index)).map_or(part, String::as_str)
        });
        parts.collect()
    }

    /// The tokens of what a chat template wrote.
    pub(crate) fn encode(&self, prompt: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        self.append(prompt, &mut tokens)?;
        if let Some(start) = self.start.filter(|start| tokens.first() != Some(start)) {
            tokens.insert(0, start);
        }
        Ok(tokens)
    }

    /// Adds more of a prompt to its `tokens`.
    pub(crate) fn append(&self, prompt: &str, tokens: &mut Vec<u32>) -> Result<()> {
        let plain = |text: &str, tokens: &mut Vec<u32>| {
            self.encoder.encode(&self.unescape(text), tokens).map_err(|error| {
                InferenceError::unsupported(format!("its tokenizer failed on the prompt: {error}"))
            })
        };
        let mut position = 0;
        for found in self.whole.find_iter(prompt) {
            plain(&prompt[position..found.start()], tokens)?;
            tokens.push(self.whole_ids[found.pattern()]);
            position = found.end();
        }
        plain(&prompt[position..], tokens)
    }

    pub(super) fn spelling(&self, token: u32) -> Option<&str> {
        Some(&self.tokens.get(token as usize)?.spelling)
    }

    /// What `token` adds to a reply, which need not be whole characters.
    pub(crate) fn bytes(&self, token: u32) -> Vec<u8> {
        match self.tokens.get(token as usize) {
            Some(Token { spelling, kind: Kind::Ordinary }) => bpe::decode(spelling),
            Some(Token { spelling, kind: Kind::Tag }) => spelling.clone().into_bytes(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn ends_reply(&self, token: u32) -> bool {
        self.ends.contains(&token)
    }

    /// The end of `prompt`, if the template has opened the reply with `<think>` there. The reply's
    /// reader needs that tag to tell reasoning from the answer.
    pub(crate) fn opened_thought<'a>(&self, prompt: &'a [u32]) -> &'a [u32] {
        let is_visible = |&token: &u32| !self.bytes(token).trim_ascii().is_empty();
        match prompt.iter().rposition(is_visible) {
            Some(last) if self.spelling(prompt[last]) == Some("<think>") => &prompt[last..],
            _ => &[],
        }
    }
}

fn read_tokens(gguf: &Gguf) -> Result<Vec<Token>> {
    let spellings: Vec<&str> = gguf.require("tokenizer.ggml.tokens")?;
    let types: Vec<u32> = gguf.require("tokenizer.ggml.token_type")?;
    if types.len() != spellings.len() {
        return Err(gguf.corrupt("its tokens and their types differ in number"));
    }
    let tokens = spellings.into_iter().zip(types).map(|(spelling, token_type)| {
        let kind = match token_type {
            _ if spelling.is_empty() => Kind::Unused,
            token_type::NORMAL => Kind::Ordinary,
            token_type::CONTROL if TEXT_TAGS.contains(&spelling) => Kind::Tag,
            token_type::CONTROL => Kind::Control,
            token_type::USER_DEFINED if END_TOKENS.contains(&spelling) => Kind::Control,
            token_type::USER_DEFINED => Kind::Tag,
            _ => Kind::Unused,
        };
        Token { spelling: spelling.to_owned(), kind }
    });
    Ok(tokens.collect())
}
