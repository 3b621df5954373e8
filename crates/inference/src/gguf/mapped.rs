//! Tensor storage that is a view of a mapped file.
//!
//! candle would copy every weight twice to load it, and on most processors keeps a third copy in
//! the order that its kernels want. With a view, that last copy is the only one in memory.

use std::fs::File;
use std::io;
use std::marker::PhantomData;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use candle_core::quantized::gguf_file::TensorInfo;
use candle_core::quantized::k_quants::{self, GgmlType};
use candle_core::quantized::{GgmlDType, QStorage, QuantizedType};
use candle_core::{CpuStorage, Result};
use half::{bf16, f16};
use memmap2::Mmap;

#[expect(unsafe_code, reason = "there is no safe way to map a file")]
pub(super) fn map(path: &Path) -> io::Result<Mmap> {
    let file = File::open(path)?;
    if file.metadata()?.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    // SAFETY: the file must not change while it is mapped. This crate and the hub's tools only ever
    // replace a model by renaming, and the same is asked of a file that the user names.
    unsafe { Mmap::map(&file) }
}

/// The storage of a tensor, unless it lies outside the file, is misaligned or is of a type that is
/// never used for weights.
pub(super) fn storage(map: &Arc<Mmap>, data_offset: u64, info: &TensorInfo) -> Option<QStorage> {
    let start = usize::try_from(data_offset.checked_add(info.offset)?).ok()?;
    let values = info.shape.dims().iter().try_fold(1, |product, &n| n.checked_mul(product))?;
    let view = match info.ggml_dtype {
        GgmlDType::F32 => Blocks::<f32>::view,
        GgmlDType::F16 => Blocks::<f16>::view,
        GgmlDType::BF16 => Blocks::<bf16>::view,
        GgmlDType::Q4_0 => Blocks::<k_quants::BlockQ4_0>::view,
        GgmlDType::Q4_1 => Blocks::<k_quants::BlockQ4_1>::view,
        GgmlDType::Q5_0 => Blocks::<k_quants::BlockQ5_0>::view,
        GgmlDType::Q5_1 => Blocks::<k_quants::BlockQ5_1>::view,
        GgmlDType::Q8_0 => Blocks::<k_quants::BlockQ8_0>::view,
        GgmlDType::Q2K => Blocks::<k_quants::BlockQ2K>::view,
        GgmlDType::Q3K => Blocks::<k_quants::BlockQ3K>::view,
        GgmlDType::Q4K => Blocks::<k_quants::BlockQ4K>::view,
        GgmlDType::Q5K => Blocks::<k_quants::BlockQ5K>::view,
        GgmlDType::Q6K => Blocks::<k_quants::BlockQ6K>::view,
        GgmlDType::Q8_1 | GgmlDType::Q8K => return None,
    };
    view(map, start, values)
}

/// A run of quantised blocks. `bytes` lies within `map` and is aligned for `T`.
struct Blocks<T> {
    map: Arc<Mmap>,
    bytes: Range<usize>,
    block: PhantomData<T>,
}

impl<T: GgmlType + 'static> Blocks<T> {
    fn view(map: &Arc<Mmap>, start: usize, values: usize) -> Option<QStorage> {
        let length = (values / T::BLCK_SIZE).checked_mul(size_of::<T>())?;
        let bytes = start..start.checked_add(length)?;
        let is_aligned = map.get(bytes.clone())?.as_ptr().cast::<T>().is_aligned();
        let blocks = Self { map: Arc::clone(map), bytes, block: PhantomData };
        is_aligned.then(|| QStorage::Cpu(Box::new(blocks)))
    }

    #[expect(unsafe_code, reason = "candle's block types have no safe cast from bytes")]
    fn blocks(&self) -> &[T] {
        let bytes = &self.map[self.bytes.clone()];
        // SAFETY: `view` checked the alignment, and the length stays within `bytes`. Each type that
        // `storage` names is a float or a `repr(C)` struct of numbers, so any bits are valid.
        unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len() / size_of::<T>()) }
    }
}

impl<T: GgmlType + 'static> QuantizedType for Blocks<T> {
    fn dtype(&self) -> GgmlDType {
        T::DTYPE
    }

    fn matmul_t(&self, mkn: (usize, usize, usize), lhs: &[f32], dst: &mut [f32]) -> Result<()> {
        #[cfg(target_arch = "x86_64")]
        if T::DTYPE == GgmlDType::Q8_0
            && super::q8_avx2::try_multiply(lhs, mkn.1, &self.map[self.bytes.clone()], dst)
        {
            return Ok(());
        }
        k_quants::matmul(mkn, lhs, self.blocks(), dst)
    }

    fn matmul_t_f16(&self, mkn: (usize, usize, usize), lhs: &[f16], dst: &mut [f16]) -> Result<()> {
        k_quants::matmul_f16(mkn, lhs, self.blocks(), dst)
    }

    fn embedding(&self, ids: &[u32], _rows: usize, width: usize) -> Result<CpuStorage> {
        let mut values = vec![0.0; ids.len() * width];
        for (&id, output) in ids.iter().zip(values.chunks_exact_mut(width)) {
            let Some(row) = self.blocks().chunks_exact(width / T::BLCK_SIZE).nth(id as usize)
            else {
                candle_core::bail!("the token {id} has no embedding")
            };
            T::to_float(row, output);
        }
        Ok(CpuStorage::F32(values))
    }

    fn dequantize(&self, count: usize) -> Result<CpuStorage> {
        let mut values = vec![0.0; count];
        T::to_float(self.blocks(), &mut values);
        Ok(CpuStorage::F32(values))
    }

    fn storage_size_in_bytes(&self) -> usize {
        self.bytes.len()
    }

    fn size(&self) -> usize {
        self.bytes.len()
    }

    fn as_ptr(&self) -> *const u8 {
        self.blocks().as_ptr().cast()
    }

    fn block_size(&self) -> usize {
        T::BLCK_SIZE
    }

    fn from_float(&mut self, _: &[f32]) {
        unreachable!("candle quantises only into storage that it has made itself")
    }

    fn from_float_imatrix(&mut self, values: &[f32], _: &[f32], _: usize) {
        self.from_float(values);
    }
}
