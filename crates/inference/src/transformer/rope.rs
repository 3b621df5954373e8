//! Rotary position embedding: a position turns each pair of values in a head by its own angle.

use super::shape::{Architecture, Shape};
use crate::error::Result;
use crate::gguf::Gguf;

pub(super) struct Rope {
    architecture: Architecture,
    /// For each pair, the angle between neighbouring positions.
    frequencies: Vec<f32>,
}

impl Rope {
    pub(super) fn read(gguf: &Gguf, shape: &Shape) -> Result<Self> {
        let pairs = shape.head_width / 2;
        // Llama 3 reaches its long context by slowing down the low frequencies.
        let slowdowns = if gguf.has_tensor("rope_freqs.weight") {
            gguf.vector("rope_freqs.weight", pairs)?
        } else {
            vec![1.0; pairs]
        };
        let frequencies = slowdowns.iter().enumerate().map(|(pair, slowdown)| {
            shape.rope_base.powf(-(pair as f32) / pairs as f32) / slowdown / shape.rope_scale
        });
        Ok(Self { architecture: shape.architecture, frequencies: frequencies.collect() })
    }

    /// The rotation of `count` tokens, the first of which is at `position`.
    pub(super) fn at(&self, position: usize, count: usize) -> Rotation {
        let turns = (position..position + count).map(|position| {
            self.frequencies.iter().map(|step| (position as f32 * step).sin_cos()).collect()
        });
        Rotation { architecture: self.architecture, position, turns: turns.collect() }
    }
}

/// Where a batch of tokens stands in the conversation.
pub(super) struct Rotation {
    architecture: Architecture,
    /// The position of the first token.
    pub(super) position: usize,
    /// For each token and pair, the sine and cosine of its angle.
    turns: Vec<Vec<(f32, f32)>>,
}

impl Rotation {
    /// Rotates every head in `rows`, which are the last rows of the batch and `width` wide.
    pub(super) fn apply(&self, rows: &mut [f32], width: usize) {
        for (row, turns) in rows.rchunks_exact_mut(width).zip(self.turns.iter().rev()) {
            for head in row.chunks_exact_mut(2 * turns.len()) {
                for (pair, (sin, cos)) in turns.iter().enumerate() {
                    let (x, y) = match self.architecture {
                        Architecture::Llama => (2 * pair, 2 * pair + 1),
                        Architecture::Qwen3 => (pair, pair + turns.len()),
                    };
                    (head[x], head[y]) =
                        (head[x] * cos - head[y] * sin, head[x] * sin + head[y] * cos);
                }
            }
        }
    }
}
