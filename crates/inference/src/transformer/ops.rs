//! The arithmetic that layers are made of.

use candle_core::quantized::QTensor;
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use crate::error::{InferenceError, Result};
use crate::gguf::Gguf;
use crate::parallel::in_parallel;

/// Quantised weights, with one row per output.
pub(super) struct Matrix {
    weights: QTensor,
    inputs: usize,
}

impl Matrix {
    pub(super) fn read(gguf: &Gguf, name: &str, outputs: usize, inputs: usize) -> Result<Self> {
        Ok(Self { weights: gguf.tensor(&format!("{name}.weight"), &[outputs, inputs])?, inputs })
    }

    /// candle reorders a matrix for the processor when it is first used, on one thread. Using them
    /// now spreads that over all cores, and keeps it out of the first reply.
    pub(super) fn prepare(matrices: &[&Self]) -> Result<()> {
        matrices.par_iter().with_max_len(1).try_for_each(|matrix| {
            // Two rows, because some kinds of matrix are not reordered for one.
            matrix.apply(&vec![0.0; 2 * matrix.inputs]).map(drop)
        })
    }

    /// Maps each row of `input` to a row of outputs.
    pub(super) fn apply(&self, input: &[f32]) -> Result<Vec<f32>> {
        let shape = (input.len() / self.inputs, self.inputs);
        let input = Tensor::from_slice(input, shape, &Device::Cpu);
        values(input.and_then(|input| input.apply_op1_no_bwd(&self.weights)))
    }

    /// The weights' own rows at `indices`.
    pub(super) fn rows(&self, indices: &[u32]) -> Result<Vec<f32>> {
        let indices = Tensor::new(indices, &Device::Cpu);
        values(indices.and_then(|indices| self.weights.embedding(&indices)))
    }
}

fn values(tensor: candle_core::Result<Tensor>) -> Result<Vec<f32>> {
    let values = tensor.and_then(|tensor| tensor.flatten_all()?.to_vec1());
    values.map_err(|error| InferenceError::unsupported(format!("its weights do not run: {error}")))
}

/// Scales rows to a root mean square of one, and then by learned weights.
pub(super) struct RmsNorm {
    weights: Vec<f32>,
    epsilon: f32,
}

impl RmsNorm {
    pub(super) fn read(gguf: &Gguf, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        Ok(Self { weights: gguf.vector(&format!("{name}.weight"), width)?, epsilon })
    }

    pub(super) fn apply(&self, input: &[f32]) -> Vec<f32> {
        let mut output = Vec::with_capacity(input.len());
        for row in input.chunks_exact(self.weights.len()) {
            let mean_square = row.iter().map(|value| value * value).sum::<f32>() / row.len() as f32;
            let scale = (mean_square + self.epsilon).sqrt().recip();
            output.extend(row.iter().zip(&self.weights).map(|(x, weight)| x * scale * weight));
        }
        output
    }
}

pub(super) fn add(sum: &mut [f32], addend: &[f32]) {
    for (sum, addend) in sum.iter_mut().zip(addend) {
        *sum += addend;
    }
}

/// Multiplies each of `values` by the `SiLU` of its gate.
pub(super) fn gate(values: &mut [f32], gates: &[f32]) {
    const CHUNK: usize = 4096;
    in_parallel(values.chunks_mut(CHUNK).zip(gates.chunks(CHUNK)), |(values, gates)| {
        for (value, gate) in values.iter_mut().zip(gates) {
            *value *= gate / (1.0 + (-gate).exp());
        }
    });
}

/// Turns `scale` times `scores` into weights that add up to one.
pub(super) fn softmax(scores: &mut [f32], scale: f32) {
    let top = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let mut sum = 0.0;
    for score in scores.iter_mut() {
        // The floor keeps negligible weights from becoming subnormal, which is slow to multiply.
        *score = ((*score - top) * scale).max(-50.0).exp();
        sum += *score;
    }
    for score in scores {
        *score /= sum;
    }
}
