//! Causal attention over one layer's cached keys and values.

use super::ops::{in_parallel, softmax};
use super::shape::Shape;

/// The keys and values of every token so far. It grows as they come, and is read where it lies.
pub(super) struct KeyValueCache {
    heads: Vec<Head>,
    head_width: usize,
    /// How many query heads share each of `heads`.
    group: usize,
}

/// One row per token in each.
#[derive(Clone, Default)]
struct Head {
    keys: Vec<f32>,
    values: Vec<f32>,
}

impl KeyValueCache {
    pub(super) fn new(shape: &Shape) -> Self {
        Self {
            heads: vec![Head::default(); shape.key_value_heads],
            head_width: shape.head_width,
            group: shape.heads / shape.key_value_heads,
        }
    }

    /// Stores a batch from `position` on, in place of all that was there or after it. That is how
    /// a history that has diverged, or a batch that was broken off, is forgotten.
    pub(super) fn write(&mut self, position: usize, keys: &[f32], values: &[f32]) {
        let (count, width) = (self.heads.len(), self.head_width);
        for head in &mut self.heads {
            head.keys.truncate(position * width);
            head.values.truncate(position * width);
        }
        let rows = keys.chunks_exact(width).zip(values.chunks_exact(width));
        for (index, (key, value)) in rows.enumerate() {
            let head = &mut self.heads[index % count];
            head.keys.extend_from_slice(key);
            head.values.extend_from_slice(value);
        }
    }

    /// What the last tokens, which have these `queries`, each draw from the tokens up to their own.
    pub(super) fn attend(&self, queries: &[f32]) -> Vec<f32> {
        let group_width = self.group * self.head_width;
        let mut output = queries.to_vec();
        // Each head gets its slice of every row, reads its queries there and writes over them.
        let mut slices: Vec<Vec<&mut [f32]>> = self.heads.iter().map(|_| Vec::new()).collect();
        for (index, slice) in output.chunks_exact_mut(group_width).enumerate() {
            slices[index % self.heads.len()].push(slice);
        }
        in_parallel(self.heads.iter().zip(slices), |(head, slices)| {
            let queries: Vec<f32> = slices.iter().flat_map(|slice| slice.iter().copied()).collect();
            let drawn = self.attend_with(head, &queries);
            for (slice, drawn) in slices.into_iter().zip(drawn.chunks_exact(group_width)) {
                slice.copy_from_slice(drawn);
            }
        });
        output
    }

    fn attend_with(&self, head: &Head, queries: &[f32]) -> Vec<f32> {
        let width = self.head_width;
        let length = head.keys.len() / width;
        let scale = (width as f32).sqrt().recip();
        let mut weights = multiply(queries, width, &head.keys, Order::ByColumns, scale);
        for (from_end, row) in weights.rchunks_exact_mut(length).enumerate() {
            let (past, future) = row.split_at_mut(length - from_end / self.group);
            softmax(past);
            future.fill(0.0);
        }
        multiply(&weights, length, &head.values, Order::ByRows, 1.0)
    }
}

/// How a matrix lies in its slice.
#[derive(Clone, Copy)]
enum Order {
    ByRows,
    ByColumns,
}

/// `scale` times the product of `left`, which has `inner` columns, and `right`, which has as many
/// rows. It runs on the calling thread; candle's product would copy both and start other threads.
#[expect(unsafe_code, reason = "gemm takes only pointers")]
fn multiply(left: &[f32], inner: usize, right: &[f32], order: Order, scale: f32) -> Vec<f32> {
    let (rows, columns) = (left.len() / inner, right.len() / inner);
    let (column_stride, row_stride) = match order {
        Order::ByRows => (1, columns.cast_signed()),
        Order::ByColumns => (inner.cast_signed(), 1),
    };
    let mut product = vec![0.0; rows * columns];
    // SAFETY: the sizes come from the slices' own lengths, rounded down, and the strides describe
    // dense matrices of those sizes, so every access is in bounds. `product` overlaps nothing.
    #[rustfmt::skip]
    unsafe {
        gemm::gemm(
            rows, columns, inner,
            product.as_mut_ptr(), 1, columns.cast_signed(), false,
            left.as_ptr(), 1, inner.cast_signed(),
            right.as_ptr(), column_stride, row_stride,
            0.0, scale,
            false, false, false,
            gemm::Parallelism::None,
        );
    };
    product
}
