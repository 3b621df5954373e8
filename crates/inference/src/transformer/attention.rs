//! Causal attention over one layer's cached keys and values.
//!
//! A general matrix product sums in an order that depends on the sizes, and quantisation turns that
//! rounding into different words. Here every sum runs in one fixed order, so a token's result is the
//! same to the bit however the prompt was batched or cached.

use std::array;

use super::ops::softmax;
use super::shape::Shape;
use crate::parallel::in_parallel;

/// How many sums advance side by side, in vector registers.
pub(super) const LANES: usize = 16;
/// How many queries share one pass over the keys and values.
const TILE: usize = 4;

type Lanes = [f32; LANES];

/// The keys and values of every token so far. It grows as they come, and is read where it lies.
pub(super) struct KeyValueCache {
    heads: Vec<Head>,
    head_width: usize,
    /// How many query heads share each of `heads`.
    group: usize,
    tokens: usize,
}

#[derive(Clone)]
struct Head {
    /// For each run of `LANES` tokens, one entry per dimension.
    keys: Vec<Lanes>,
    /// For each run of `LANES` dimensions, one entry per token.
    values: Vec<Vec<Lanes>>,
}

/// One head's query for one token, which its result replaces.
struct Query<'a> {
    vector: &'a mut [f32],
    /// How many tokens it may see: those up to its own.
    visible: usize,
}

impl KeyValueCache {
    pub(super) fn new(shape: &Shape) -> Self {
        let head = Head { keys: Vec::new(), values: vec![Vec::new(); shape.head_width / LANES] };
        Self {
            heads: vec![head; shape.key_value_heads],
            head_width: shape.head_width,
            group: shape.heads / shape.key_value_heads,
            tokens: 0,
        }
    }

    /// Stores a batch from `position` on, in place of all that was there or after it. That is how
    /// a history that has diverged, or a batch that was broken off, is forgotten.
    pub(super) fn write(&mut self, position: usize, keys: &[f32], values: &[f32]) {
        let (count, width) = (self.heads.len(), self.head_width);
        let rows = keys.chunks_exact(width).zip(values.chunks_exact(width));
        self.tokens = position + rows.len() / count;
        for (index, (key, value)) in rows.enumerate() {
            self.heads[index % count].write(position + index / count, key, value);
        }
    }

    /// Replaces the `queries` of the last tokens with what each draws from the tokens up to it.
    pub(super) fn attend(&self, queries: &mut [f32]) {
        let mut by_head: Vec<Vec<Query>> = self.heads.iter().map(|_| Vec::new()).collect();
        let rows = queries.rchunks_exact_mut(self.heads.len() * self.group * self.head_width);
        for (from_end, row) in rows.enumerate() {
            for (index, vector) in row.chunks_exact_mut(self.head_width).enumerate() {
                by_head[index / self.group].push(Query { vector, visible: self.tokens - from_end });
            }
        }
        in_parallel(self.heads.iter().zip(by_head), |(head, mut queries)| {
            let (tiles, rest) = queries.as_chunks_mut::<TILE>();
            for tile in tiles {
                head.attend(tile);
            }
            for query in rest {
                head.attend(array::from_mut(query));
            }
        });
    }
}

impl Head {
    /// Makes the token at `position` the last.
    fn write(&mut self, position: usize, key: &[f32], value: &[f32]) {
        let run = position / LANES * key.len();
        self.keys.resize(run + key.len(), [0.0; LANES]);
        for (lanes, &number) in self.keys[run..].iter_mut().zip(key) {
            lanes[position % LANES] = number;
        }
        for (values, &lanes) in self.values.iter_mut().zip(value.as_chunks().0) {
            values.truncate(position);
            values.push(lanes);
        }
    }

    fn attend<const N: usize>(&self, queries: &mut [Query; N]) {
        let width = self.values.len() * LANES;
        let visible = queries.iter().map(|query| query.visible).max().unwrap_or_default();

        let runs = visible.div_ceil(LANES);
        let mut scores: [Vec<f32>; N] = array::from_fn(|_| Vec::with_capacity(runs * LANES));
        for keys in self.keys.chunks_exact(width).take(runs) {
            let sums = weighted_sums(queries.each_ref().map(|query| &*query.vector), keys);
            scores.iter_mut().zip(&sums).for_each(|(scores, sums)| scores.extend(sums));
        }
        for (scores, query) in scores.iter_mut().zip(&*queries) {
            let (past, future) = scores.split_at_mut(query.visible);
            softmax(past, (width as f32).sqrt().recip());
            future.fill(0.0);
        }
        for (run, values) in self.values.iter().enumerate() {
            let sums = weighted_sums(scores.each_ref().map(Vec::as_slice), &values[..visible]);
            for (query, sums) in queries.iter_mut().zip(sums) {
                query.vector.as_chunks_mut().0[run] = sums;
            }
        }
    }
}

/// For each list of `weights`, the sum of `entries` weighted by it. The closure is compiled once for
/// each vector extension, and the best that this processor has is run.
fn weighted_sums<const N: usize>(weights: [&[f32]; N], entries: &[Lanes]) -> [Lanes; N] {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let weights = weights.map(|weights| &weights[..entries.len()]);
            let mut sums = [[0.0; LANES]; N];
            for (index, entry) in entries.iter().enumerate() {
                for (sums, weights) in sums.iter_mut().zip(weights) {
                    *sums = array::from_fn(|lane| sums[lane] + weights[index] * entry[lane]);
                }
            }
            sums
        },
    )
}
