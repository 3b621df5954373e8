//! A SmolLM2 checkpoint's JSON files, as GGUF metadata.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{InferenceError, Result};
use crate::gguf::write::Field;
use crate::text::token_type;

/// The `general.file_type` of a file whose matrices are all `Q8_0`.
const MOSTLY_Q8_0: u32 = 7;

/// `config.json`.
#[derive(Deserialize)]
pub(super) struct Config {
    hidden_size: u32,
    intermediate_size: u32,
    max_position_embeddings: u32,
    num_attention_heads: std::num::NonZeroU32,
    num_key_value_heads: u32,
    num_hidden_layers: u32,
    rms_norm_eps: f32,
    rope_theta: f32,
    bos_token_id: u32,
    eos_token_id: u32,
}

impl Config {
    pub(super) fn read(checkpoint: &Path) -> Result<Self> {
        read_json(&checkpoint.join("config.json"))
    }

    pub(super) fn head_width(&self) -> u32 {
        self.hidden_size / self.num_attention_heads
    }
}

#[derive(Deserialize)]
struct TokenizerConfig {
    chat_template: String,
}

#[derive(Deserialize)]
struct TokenizerFile {
    model: Bpe,
    added_tokens: Vec<AddedToken>,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, usize>,
    merges: Vec<Merge>,
}

/// Older versions of the `tokenizers` library write a merge as one string.
#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair(String, String),
}

#[derive(Deserialize)]
struct AddedToken {
    id: usize,
    special: bool,
}

pub(super) fn collect(checkpoint: &Path, config: &Config) -> Result<Vec<(&'static str, Field)>> {
    let TokenizerConfig { chat_template } = read_json(&checkpoint.join("tokenizer_config.json"))?;
    let TokenizerFile { model, added_tokens } = read_json(&checkpoint.join("tokenizer.json"))?;

    let mut tokens: Vec<_> = model.vocab.into_iter().collect();
    tokens.sort_by_key(|&(_, id)| id);
    let types = tokens.iter().map(|(_, id)| match added_tokens.iter().find(|t| t.id == *id) {
        Some(added) if added.special => token_type::CONTROL.cast_signed(),
        Some(_) => token_type::USER_DEFINED.cast_signed(),
        None => token_type::NORMAL.cast_signed(),
    });
    let merges = model.merges.into_iter().map(|merge| match merge {
        Merge::Joined(merge) => merge,
        Merge::Pair(left, right) => format!("{left} {right}"),
    });

    Ok(vec![
        ("general.architecture", Field::Text("llama".to_owned())),
        ("general.file_type", Field::Integer(MOSTLY_Q8_0)),
        ("llama.block_count", Field::Integer(config.num_hidden_layers)),
        ("llama.context_length", Field::Integer(config.max_position_embeddings)),
        ("llama.embedding_length", Field::Integer(config.hidden_size)),
        ("llama.feed_forward_length", Field::Integer(config.intermediate_size)),
        ("llama.attention.head_count", Field::Integer(config.num_attention_heads.get())),
        ("llama.attention.head_count_kv", Field::Integer(config.num_key_value_heads)),
        ("llama.attention.layer_norm_rms_epsilon", Field::Float(config.rms_norm_eps)),
        ("llama.rope.dimension_count", Field::Integer(config.head_width())),
        ("llama.rope.freq_base", Field::Float(config.rope_theta)),
        ("tokenizer.ggml.model", Field::Text("gpt2".to_owned())),
        ("tokenizer.ggml.pre", Field::Text("smollm".to_owned())),
        ("tokenizer.ggml.token_type", Field::Integers(types.collect())),
        ("tokenizer.ggml.tokens", Field::Texts(tokens.into_iter().map(|(text, _)| text).collect())),
        ("tokenizer.ggml.merges", Field::Texts(merges.collect())),
        ("tokenizer.ggml.bos_token_id", Field::Integer(config.bos_token_id)),
        ("tokenizer.ggml.eos_token_id", Field::Integer(config.eos_token_id)),
        ("tokenizer.ggml.add_bos_token", Field::Flag(false)),
        ("tokenizer.chat_template", Field::Text(chat_template)),
    ])
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = std::fs::read(path).map_err(InferenceError::io(path))?;
    serde_json::from_slice(&bytes).map_err(|error| InferenceError::corrupt(path, error))
}
