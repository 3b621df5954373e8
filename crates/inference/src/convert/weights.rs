//! A Llama checkpoint's weights, quantised a few megabytes at a time.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use candle_core::quantized::QTensor;
use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;
use safetensors::tensor::Metadata;

use super::metadata::Config;
use crate::error::{InferenceError, Result};
use crate::gguf::write::{Encoding, TensorEntry};
use crate::progress::{Reporter, Stage};

/// About how much of the checkpoint is in memory at once.
const CHUNK_BYTES: usize = 16 << 20;

/// An open safetensors file, positioned at its first tensor.
pub(super) struct Weights {
    path: PathBuf,
    file: File,
    /// In the order of the file, where they follow each other without gaps.
    tensors: Vec<Weight>,
    head_width: usize,
    size: u64,
}

struct Weight {
    entry: TensorEntry,
    dtype: DType,
    rows: usize,
    columns: usize,
    /// Whether its outputs are rotated by position, as queries and keys are.
    is_rotary: bool,
}

impl Weights {
    pub(super) fn open(path: &Path, config: &Config) -> Result<Self> {
        let io = InferenceError::io(path);
        let corrupt = |reason: &dyn std::fmt::Display| InferenceError::corrupt(path, reason);
        let mut file = File::open(path).map_err(io)?;
        let mut prefix = [0; 8];
        file.read_exact(&mut prefix).map_err(|error| corrupt(&error))?;
        let header_length = u64::from_le_bytes(prefix);
        let header = std::io::BufReader::new((&mut file).take(header_length));
        let index: Metadata = serde_json::from_reader(header).map_err(|error| corrupt(&error))?;

        let size = index.data_len() as u64;
        let file_length = file.metadata().map_err(io)?.len();
        if file_length.checked_sub(size) != header_length.checked_add(prefix.len() as u64) {
            return Err(corrupt(&"its length is not what its header says"));
        }

        let head_width = config.head_width() as usize;
        let weight = |name: &String| {
            let info = index.info(name)?;
            let (encoding, rows, columns) = match *info.shape {
                [columns] => (Encoding::F32, 1, columns),
                [rows, columns] => (Encoding::Q8_0, rows, columns),
                _ => return None,
            };
            let entry =
                TensorEntry { name: gguf_name(name)?, dimensions: info.shape.clone(), encoding };
            let dtype = info.dtype.try_into().ok()?;
            let is_rotary = name.contains("q_proj") || name.contains("k_proj");
            (columns > 0 && head_width > 0).then_some(Weight {
                entry,
                dtype,
                rows,
                columns,
                is_rotary,
            })
        };
        let unknown = |name| InferenceError::unsupported(format!("it has the tensor `{name}`"));
        let names = index.offset_keys().into_iter();
        let tensors = names.map(|name| weight(&name).ok_or_else(|| unknown(name)));
        let tensors = tensors.collect::<Result<_>>()?;
        Ok(Self { path: path.to_owned(), file, tensors, head_width, size })
    }

    pub(super) fn entries(&self) -> Vec<&TensorEntry> {
        self.tensors.iter().map(|weight| &weight.entry).collect()
    }

    /// Passes the data section of the GGUF file to `write`, piece by piece.
    pub(super) fn encode(
        mut self,
        reporter: &mut Reporter,
        write: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut chunk = Vec::new();
        let mut done = 0;
        for weight in &self.tensors {
            // Rows move only within their head, so a head's worth of rows is the unit of work.
            let row_bytes = weight.columns * weight.dtype.size_in_bytes();
            let unit_bytes = self.head_width * row_bytes;
            let mut left = weight.rows * row_bytes;
            while left > 0 {
                chunk.resize(left.min(CHUNK_BYTES.next_multiple_of(unit_bytes)), 0);
                self.file.read_exact(&mut chunk).map_err(InferenceError::io(&self.path))?;
                let units = chunk.par_chunks(unit_bytes).map(|rows| weight.encode(rows));
                for unit in units.collect::<Vec<_>>() {
                    write(&unit.map_err(|error| InferenceError::corrupt(&self.path, error))?)?;
                }
                left -= chunk.len();
                done += chunk.len() as u64;
                reporter.report(Stage::Quantising, done, Some(self.size))?;
            }
            write(&weight.entry.padding())?;
        }
        Ok(())
    }
}

impl Weight {
    fn encode(&self, bytes: &[u8]) -> candle_core::Result<Vec<u8>> {
        let shape = [bytes.len() / self.dtype.size_in_bytes() / self.columns, self.columns];
        let mut rows = Tensor::from_raw_buffer(bytes, self.dtype, &shape, &Device::Cpu)?;
        if self.is_rotary {
            // A checkpoint pairs a head's first half with its second. GGUF's Llama pairs neighbours.
            rows = rows.reshape((2, (), self.columns))?.transpose(0, 1)?.reshape(&shape)?;
        }
        Ok(QTensor::quantize(&rows, self.entry.encoding.dtype())?.data()?.into_owned())
    }
}

fn gguf_name(name: &str) -> Option<String> {
    let name = name.strip_suffix(".weight")?;
    let Some(in_layer) = name.strip_prefix("model.layers.") else {
        let name = match name {
            "model.embed_tokens" => "token_embd",
            "model.norm" => "output_norm",
            "lm_head" => "output",
            _ => return None,
        };
        return Some(format!("{name}.weight"));
    };
    let (layer, part) = in_layer.split_once('.')?;
    let part = match part {
        "input_layernorm" => "attn_norm",
        "self_attn.q_proj" => "attn_q",
        "self_attn.k_proj" => "attn_k",
        "self_attn.v_proj" => "attn_v",
        "self_attn.o_proj" => "attn_output",
        "post_attention_layernorm" => "ffn_norm",
        "mlp.gate_proj" => "ffn_gate",
        "mlp.up_proj" => "ffn_up",
        "mlp.down_proj" => "ffn_down",
        _ => return None,
    };
    Some(format!("blk.{layer}.{part}.weight"))
}
