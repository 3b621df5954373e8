//! The network: tokens in, logits out.
//!
//! Activations are plain `f32` slices with one row per token. candle multiplies them with the
//! quantised weights, which is where the time goes.

#![expect(clippy::cast_precision_loss, reason = "widths and positions are far below 2^24")]

mod attention;
mod layer;
mod ops;
mod rope;
mod shape;

use std::ops::ControlFlow;
use std::path::PathBuf;

use self::layer::Layer;
use self::ops::{Matrix, RmsNorm};
use self::rope::Rope;
pub(crate) use self::shape::Shape;
use crate::error::{InferenceError, Result};
use crate::gguf::Gguf;
use crate::progress::{Reporter, Stage};

/// How many tokens share one pass over the weights.
const BATCH: usize = 64;

/// A decoder-only transformer, and the tokens that it has read.
pub(crate) struct Transformer {
    path: PathBuf,
    embedding: Matrix,
    rope: Rope,
    layers: Vec<Layer>,
    output_norm: RmsNorm,
    output: Matrix,
    /// The tokens whose keys and values every layer holds.
    tokens: Vec<u32>,
}

impl Transformer {
    pub(crate) fn load(gguf: &Gguf, shape: &Shape, reporter: &mut Reporter) -> Result<Self> {
        let vocabulary = |name| Matrix::read(gguf, name, shape.vocabulary, shape.width);
        // Small models use their embedding for the output too.
        let output = if gguf.has_tensor("output.weight") { "output" } else { "token_embd" };
        let transformer = Self {
            path: gguf.path().to_owned(),
            embedding: vocabulary("token_embd")?,
            layers: (0..shape.layers)
                .map(|i| Layer::read(gguf, shape, i))
                .collect::<Result<_>>()?,
            rope: Rope::read(gguf, shape)?,
            output_norm: RmsNorm::read(gguf, "output_norm", shape.width, shape.norm_epsilon)?,
            output: vocabulary(output)?,
            tokens: Vec::new(),
        };

        let total = Some(shape.layers as u64 + 1);
        let mut groups: Vec<_> = transformer.layers.iter().map(Layer::matrices).collect();
        groups.push(vec![&transformer.output]);
        for (done, matrices) in (1..).zip(groups) {
            Matrix::prepare(&matrices)?;
            reporter.report(Stage::Loading, done, total)?;
        }
        Ok(transformer)
    }

    /// Forgets everything after the longest prefix that it shares with `tokens`, and returns the
    /// length of that.
    pub(crate) fn keep_prefix(&mut self, tokens: &[u32]) -> usize {
        let shared = self.tokens.iter().zip(tokens).take_while(|(old, new)| old == new).count();
        self.tokens.truncate(shared);
        shared
    }

    /// Reads at least one more token, and returns the logits of the one that follows. `progress`
    /// is told how many have been read; if it breaks, there are no logits.
    pub(crate) fn read(
        &mut self,
        tokens: &[u32],
        progress: &mut dyn FnMut(usize) -> ControlFlow<()>,
    ) -> Result<Option<Vec<f32>>> {
        let mut last = Vec::new();
        for (index, batch) in tokens.chunks(BATCH).enumerate() {
            let mut hidden = self.embedding.rows(batch)?;
            let rotation = self.rope.at(self.tokens.len(), batch.len());
            let depth = self.layers.len();
            for (passed, layer) in self.layers.iter_mut().enumerate() {
                if progress(index * BATCH + batch.len() * passed / depth).is_break() {
                    return Ok(None);
                }
                // The last layer's output is used only to predict, and only from the last token.
                let wanted = if passed + 1 == depth { 1 } else { batch.len() };
                hidden = layer.forward(&hidden, &rotation, wanted)?;
            }
            self.tokens.extend_from_slice(batch);
            last = hidden;
        }
        if progress(tokens.len()).is_break() {
            return Ok(None);
        }

        let logits = self.output.apply(&self.output_norm.apply(&last))?;
        if !logits.iter().all(|logit| logit.is_finite()) {
            return Err(InferenceError::corrupt(&self.path, "its weights give no finite result"));
        }
        Ok(Some(logits))
    }

    /// Reads one token, and returns the logits of the one that follows.
    pub(crate) fn step(&mut self, token: u32) -> Result<Vec<f32>> {
        let logits = self.read(&[token], &mut |_| ControlFlow::Continue(()))?;
        Ok(logits.expect("nothing breaks off the reading"))
    }
}
