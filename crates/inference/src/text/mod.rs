//! Messages to tokens, and tokens to text.

mod bpe;
mod template;
mod tokenizer;
mod utf8;

pub(crate) use template::ChatTemplate;
pub(crate) use tokenizer::Tokenizer;
pub(crate) use utf8::Utf8Stream;

/// The values of `tokenizer.ggml.token_type`.
pub(crate) mod token_type {
    /// A product of byte-pair merges.
    pub(crate) const NORMAL: u32 = 1;
    /// Gives a conversation its structure, and is no part of any text.
    pub(crate) const CONTROL: u32 = 3;
    /// Text that is always one token.
    pub(crate) const USER_DEFINED: u32 = 4;
}
