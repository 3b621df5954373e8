//! Byte-level byte-pair encoding of plain text, built from GGUF metadata.

use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{
    Model, NormalizedString, OffsetReferential, OffsetType, PreTokenizedString, PreTokenizer,
    SplitDelimiterBehavior,
};

use crate::error::{InferenceError, Result};
use crate::gguf::Gguf;

const GPT2_WORDS: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
const LLAMA3_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN2_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// A family of tokenizers. A GGUF file only names it, so its rules have to be known here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    SmolLm,
    Llama3,
    Qwen2,
}

impl Family {
    pub(super) fn read(gguf: &Gguf) -> Result<Self> {
        let model: &str = gguf.require("tokenizer.ggml.model")?;
        if model != "gpt2" {
            let model = if model == "llama" { "SentencePiece" } else { model };
            let reason = format!("its tokenizer is {model}, not byte-level BPE");
            return Err(InferenceError::unsupported(reason));
        }
        match gguf.get("tokenizer.ggml.pre")?.unwrap_or("default") {
            "smollm" => Ok(Self::SmolLm),
            "llama-bpe" | "llama3" | "llama-v3" => Ok(Self::Llama3),
            "qwen2" => Ok(Self::Qwen2),
            other => Err(InferenceError::unsupported(format!(
                "its pre-tokenizer is `{other}`, not smollm, llama-bpe or qwen2"
            ))),
        }
    }

    /// The patterns that cut text into words, one after the other. No token spans two words.
    fn word_patterns(self) -> &'static [&'static str] {
        match self {
            Self::SmolLm => &[r"\p{N}", GPT2_WORDS],
            Self::Llama3 => &[LLAMA3_WORDS],
            Self::Qwen2 => &[QWEN2_WORDS],
        }
    }
}

/// An encoder that knows only ordinary tokens, so no text can make it yield a control token.
pub(super) struct Encoder {
    family: Family,
    splits: Vec<Split>,
    model: BPE,
}

impl Encoder {
    pub(super) fn new(family: Family, vocab: Vocab, merges: &[&str]) -> tokenizers::Result<Self> {
        let merges = merges.iter().map(|merge| {
            let (left, right) = merge.split_once(' ').ok_or("a merge is not a pair")?;
            Ok((left.to_owned(), right.to_owned()))
        });
        let model = BPE::builder()
            .vocab_and_merges(vocab, merges.collect::<tokenizers::Result<_>>()?)
            .ignore_merges(family == Family::Llama3)
            .build()?;
        let splits = family.word_patterns().iter().map(|&pattern| {
            let pattern = SplitPattern::Regex(pattern.to_owned());
            Split::new(pattern, SplitDelimiterBehavior::Isolated, false)
        });
        Ok(Self { family, splits: splits.collect::<tokenizers::Result<_>>()?, model })
    }

    pub(super) fn encode(&self, text: &str, tokens: &mut Vec<u32>) -> tokenizers::Result<()> {
        let mut text = NormalizedString::from(text);
        if self.family == Family::Qwen2 {
            text.nfc();
        }
        let mut words = PreTokenizedString::from(text);
        for split in &self.splits {
            split.pre_tokenize(&mut words)?;
        }
        ByteLevel::default().add_prefix_space(false).use_regex(false).pre_tokenize(&mut words)?;
        for (word, ..) in words.get_splits(OffsetReferential::Normalized, OffsetType::None) {
            tokens.extend(self.model.tokenize(word)?.iter().map(|token| token.id));
        }
        Ok(())
    }
}

/// The bytes that an ordinary token stands for. Printable Latin-1 characters spell themselves, and
/// all other bytes are numbered from U+0100.
pub(super) fn decode(spelling: &str) -> Vec<u8> {
    let byte = |character: char| {
        u8::try_from(character).ok().or_else(|| {
            let mut unprintable = (0x00..=0x20).chain(0x7F..=0xA0).chain([0xAD]);
            unprintable.nth(character as usize - 0x100)
        })
    };
    spelling.chars().filter_map(byte).collect()
}
