//! Products with `Q8_0` matrices on AVX2.
//!
//! candle's fast kernel needs VNNI instructions and rows in multiples of 256. Its fallback, which
//! this replaces, decodes every weight again for each token.

use std::arch::x86_64::{
    __m256, __m256i, _mm_set1_epi16, _mm256_abs_epi8, _mm256_cvtepi32_ps, _mm256_cvtph_ps,
    _mm256_fmadd_ps, _mm256_madd_epi16, _mm256_maddubs_epi16, _mm256_mul_ps, _mm256_set1_epi16,
    _mm256_set1_ps, _mm256_setzero_ps, _mm256_sign_epi8,
};

use crate::parallel::in_parallel;

/// How many values share a scale.
const BLOCK: usize = 32;
/// How many tokens share one decoding of a weight.
const TILE: usize = 4;
/// How many rows of weights a thread takes at a time.
const ROWS_PER_JOB: usize = 32;

/// A 16-bit float scale, then the values.
type WeightBlock = [u8; 2 + BLOCK];

struct InputBlock {
    values: [i8; BLOCK],
    scale: f32,
}

/// Multiplies each row of `input`, which is `width` wide, with each row of `weights`. Returns
/// `false`, having done nothing, on a processor without AVX2.
#[expect(unsafe_code, reason = "vector instructions are chosen at run time")]
pub(super) fn try_multiply(input: &[f32], width: usize, weights: &[u8], out: &mut [f32]) -> bool {
    let is_available = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c");
    if is_available {
        // SAFETY: the processor has the three features that the function is compiled for.
        unsafe { multiply(input, width / BLOCK, weights.as_chunks().0, out) };
    }
    is_available
}

#[target_feature(enable = "avx2,fma,f16c")]
fn multiply(input: &[f32], blocks: usize, weights: &[WeightBlock], output: &mut [f32]) {
    let input: Vec<_> = input.as_chunks().0.iter().map(|values| quantise(values)).collect();
    let tokens: Vec<_> = input.chunks_exact(blocks).collect();

    // A job is some rows of weights, and the part of each token's output that they give.
    let jobs = weights.chunks(ROWS_PER_JOB * blocks).map(|rows| (rows, Vec::new()));
    let mut jobs: Vec<(_, Vec<&mut [f32]>)> = jobs.collect();
    for row in output.chunks_exact_mut(weights.len() / blocks) {
        for ((_, outputs), part) in jobs.iter_mut().zip(row.chunks_mut(ROWS_PER_JOB)) {
            outputs.push(part);
        }
    }
    in_parallel(jobs.into_iter(), |(rows, mut outputs)| {
        let (tiles, rest) = tokens.as_chunks::<TILE>();
        let (tile_outputs, rest_outputs) = outputs.as_chunks_mut();
        for (&tile, outputs) in tiles.iter().zip(tile_outputs) {
            multiply_tile(tile, rows, outputs);
        }
        for (&token, output) in rest.iter().zip(rest_outputs) {
            multiply_tile([token], rows, std::array::from_mut(output));
        }
    });
}

#[target_feature(enable = "avx2,fma,f16c")]
fn multiply_tile<const N: usize>(
    tokens: [&[InputBlock]; N],
    rows: &[WeightBlock],
    outputs: &mut [&mut [f32]; N],
) {
    let blocks = tokens[0].len();
    assert!(tokens.iter().all(|token| token.len() == blocks), "spares the loop its bounds checks");
    for (column, row) in rows.chunks_exact(blocks).enumerate() {
        let mut sums = [_mm256_setzero_ps(); N];
        for (index, &[low, high, values @ ..]) in row.iter().enumerate() {
            let scale = _mm256_cvtph_ps(_mm_set1_epi16(i16::from_le_bytes([low, high])));
            let weights: __m256i = pulp::cast(values);
            for (sum, token) in sums.iter_mut().zip(tokens) {
                let input = &token[index];
                // The instruction wants one side unsigned, so the weights' signs change sides.
                let signed = _mm256_sign_epi8(pulp::cast(input.values), weights);
                let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(weights), signed);
                let fours = _mm256_cvtepi32_ps(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
                let scale = _mm256_mul_ps(scale, _mm256_set1_ps(input.scale));
                *sum = _mm256_fmadd_ps(fours, scale, *sum);
            }
        }
        for (output, sum) in outputs.iter_mut().zip(sums) {
            output[column] = pulp::cast::<__m256, [f32; 8]>(sum).iter().sum();
        }
    }
}

#[target_feature(enable = "avx2,fma,f16c")]
#[expect(clippy::cast_possible_truncation, reason = "the values are scaled to fit")]
fn quantise(values: &[f32; BLOCK]) -> InputBlock {
    // Unlike `f32::max`, this order keeps a NaN, so that damaged weights are noticed.
    let largest = values.iter().map(|value| value.abs().to_bits()).max().unwrap_or_default();
    let scale = f32::from_bits(largest) / 127.0;
    let inverse = if scale.is_normal() { scale.recip() } else { 0.0 };
    InputBlock { values: values.map(|value| (value * inverse).round_ties_even() as i8), scale }
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::{GgmlDType, QTensor};
    use candle_core::{Device, Tensor};

    #[test]
    fn agrees_with_exact_arithmetic_on_ragged_sizes() -> candle_core::Result<()> {
        let (tokens, width, rows) = (7, 96, 37);
        let input = Tensor::rand(-1_f32, 1.0, (tokens, width), &Device::Cpu)?;
        let weights = Tensor::rand(-1_f32, 1.0, (rows, width), &Device::Cpu)?;
        let weights = QTensor::quantize(&weights, GgmlDType::Q8_0)?;
        let expected = input.matmul(&weights.dequantize(&Device::Cpu)?.t()?)?;

        let mut output = vec![0.0; tokens * rows];
        let input = input.flatten_all()?.to_vec1()?;
        let ran = super::try_multiply(&input, width, &weights.data()?, &mut output);
        assert_eq!(ran, is_x86_feature_detected!("avx2"));
        for (actual, expected) in output.iter().zip(expected.flatten_all()?.to_vec1::<f32>()?) {
            assert!(!ran || (actual - expected).abs() < 0.15, "{actual} is not {expected}");
        }
        Ok(())
    }
}
