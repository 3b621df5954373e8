//! A network's architecture and sizes.

use super::attention::LANES;
use crate::error::{InferenceError, Result};
use crate::gguf::Gguf;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Architecture {
    Llama,
    /// Llama with normalised queries and keys, and another pairing in its rotary embedding.
    Qwen3,
}

pub(crate) struct Shape {
    pub(crate) context_length: usize,
    pub(super) architecture: Architecture,
    pub(super) vocabulary: usize,
    pub(super) layers: usize,
    pub(super) width: usize,
    pub(super) feed_forward_width: usize,
    pub(super) heads: usize,
    /// Each of these is shared by a group of neighbouring query heads.
    pub(super) key_value_heads: usize,
    pub(super) head_width: usize,
    pub(super) norm_epsilon: f32,
    pub(super) rope_base: f32,
    /// Positions are divided by this.
    pub(super) rope_scale: f32,
}

impl Shape {
    /// Refuses every variant that would run, but give wrong results.
    pub(crate) fn read(gguf: &Gguf) -> Result<Self> {
        let unsupported = |reason: &str| Err(InferenceError::unsupported(reason));
        if gguf.get::<usize>("split.count")?.is_some_and(|count| count > 1) {
            return unsupported("it is split into several files");
        }
        let name: &str = gguf.require("general.architecture")?;
        let architecture = match name {
            "llama" => Architecture::Llama,
            "qwen3" => Architecture::Qwen3,
            _ => return unsupported(&format!("its architecture is `{name}`, not llama or qwen3")),
        };
        let key = |key: &str| format!("{name}.{key}");
        let size = |name: &str, default: Option<usize>| {
            let size = gguf.get(&key(name))?.or(default).filter(|&size| size > 0);
            size.ok_or_else(|| gguf.corrupt(format!("`{}` is missing or zero", key(name))))
        };

        if gguf.get::<usize>(&key("expert_count"))?.is_some_and(|count| count > 0) {
            return unsupported("it is a mixture of experts");
        }
        if gguf.tensor_names().any(|name| name.rsplit('.').next() == Some("bias")) {
            return unsupported("its layers have biases");
        }
        let rope_scale = match gguf.get(&key("rope.scaling.type"))?.unwrap_or("linear") {
            "none" => None,
            "linear" => gguf.get(&key("rope.scaling.factor"))?.filter(|&factor| factor > 0.0),
            other => return unsupported(&format!("it stretches its context with `{other}`")),
        };

        let width = size("embedding_length", None)?;
        let heads = size("attention.head_count", None)?;
        let key_value_heads = size("attention.head_count_kv", Some(heads))?;
        let head_width = size("attention.key_length", Some(width / heads))?;
        if !heads.is_multiple_of(key_value_heads) {
            return Err(gguf.corrupt("the sizes of its attention heads do not fit together"));
        }
        if !head_width.is_multiple_of(LANES) {
            return unsupported(&format!("the width of its heads is not a multiple of {LANES}"));
        }
        if size("rope.dimension_count", Some(head_width))? != head_width {
            return unsupported("it rotates only a part of each attention head");
        }
        Ok(Self {
            context_length: size("context_length", None)?,
            architecture,
            vocabulary: gguf.require::<Vec<&str>>("tokenizer.ggml.tokens")?.len(),
            layers: size("block_count", None)?,
            width,
            feed_forward_width: size("feed_forward_length", None)?,
            heads,
            key_value_heads,
            head_width,
            norm_epsilon: gguf.require(&key("attention.layer_norm_rms_epsilon"))?,
            rope_base: gguf.get(&key("rope.freq_base"))?.unwrap_or(10_000.0),
            rope_scale: rope_scale.unwrap_or(1.0),
        })
    }
}
