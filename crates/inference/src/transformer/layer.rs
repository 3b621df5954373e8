//! One layer of the network: attention, then a gated feed-forward step.

use super::attention::KeyValueCache;
use super::ops::{self, Matrix, RmsNorm};
use super::rope::Rotation;
use super::shape::{Architecture, Shape};
use crate::error::Result;
use crate::gguf::Gguf;

pub(super) struct Layer {
    width: usize,
    query_width: usize,
    key_width: usize,
    attention_norm: RmsNorm,
    query: Matrix,
    key: Matrix,
    value: Matrix,
    /// For each head of the queries and of the keys.
    head_norms: Option<(RmsNorm, RmsNorm)>,
    attention_output: Matrix,
    feed_forward_norm: RmsNorm,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
    cache: KeyValueCache,
}

impl Layer {
    pub(super) fn read(gguf: &Gguf, shape: &Shape, index: usize) -> Result<Self> {
        let &Shape { width, feed_forward_width, head_width, norm_epsilon, .. } = shape;
        let query_width = shape.heads * head_width;
        let key_width = shape.key_value_heads * head_width;
        let name = |part: &str| format!("blk.{index}.{part}");
        let matrix = |part, outputs, inputs| Matrix::read(gguf, &name(part), outputs, inputs);
        let norm = |part, width| RmsNorm::read(gguf, &name(part), width, norm_epsilon);
        Ok(Self {
            width,
            query_width,
            key_width,
            attention_norm: norm("attn_norm", width)?,
            query: matrix("attn_q", query_width, width)?,
            key: matrix("attn_k", key_width, width)?,
            value: matrix("attn_v", key_width, width)?,
            head_norms: match shape.architecture {
                Architecture::Llama => None,
                Architecture::Qwen3 => {
                    Some((norm("attn_q_norm", head_width)?, norm("attn_k_norm", head_width)?))
                }
            },
            attention_output: matrix("attn_output", width, query_width)?,
            feed_forward_norm: norm("ffn_norm", width)?,
            gate: matrix("ffn_gate", feed_forward_width, width)?,
            up: matrix("ffn_up", feed_forward_width, width)?,
            down: matrix("ffn_down", width, feed_forward_width)?,
            cache: KeyValueCache::new(shape),
        })
    }

    pub(super) fn matrices(&self) -> Vec<&Matrix> {
        let Self { gate, query, key, up, value, attention_output, down, .. } = self;
        vec![gate, up, down, query, key, value, attention_output]
    }

    /// Caches the keys and values of a batch, and returns the output of its last `wanted` tokens.
    pub(super) fn forward(
        &mut self,
        input: &[f32],
        rotation: &Rotation,
        wanted: usize,
    ) -> Result<Vec<f32>> {
        let unwanted = input.len() - wanted * self.width;
        let normed = self.attention_norm.apply(input);
        let mut queries = self.query.apply(&normed[unwanted..])?;
        let mut keys = self.key.apply(&normed)?;
        let values = self.value.apply(&normed)?;
        if let Some((query_norm, key_norm)) = &self.head_norms {
            (queries, keys) = (query_norm.apply(&queries), key_norm.apply(&keys));
        }
        rotation.apply(&mut queries, self.query_width);
        rotation.apply(&mut keys, self.key_width);
        self.cache.write(rotation.position, &keys, &values);
        self.cache.attend(&mut queries);
        let mut hidden = self.attention_output.apply(&queries)?;
        ops::add(&mut hidden, &input[unwanted..]);

        let normed = self.feed_forward_norm.apply(&hidden);
        let mut inner = self.up.apply(&normed)?;
        ops::gate(&mut inner, &self.gate.apply(&normed)?);
        ops::add(&mut hidden, &self.down.apply(&inner)?);
        Ok(hidden)
    }
}
