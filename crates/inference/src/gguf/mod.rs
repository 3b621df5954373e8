//! GGUF files: typed metadata, and tensors that stay in the mapped file.

mod mapped;
#[cfg(target_arch = "x86_64")]
mod q8_avx2;
pub(crate) mod write;

use std::io::{Cursor, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{Content, Value};
use memmap2::Mmap;

use crate::error::{InferenceError, Result};

/// An open GGUF file.
pub(crate) struct Gguf {
    path: PathBuf,
    map: Arc<Mmap>,
    content: Content,
}

impl Gguf {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let map = mapped::map(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => InferenceError::NotFound {
                name: path.display().to_string(),
                reason: "there is no such file".to_owned(),
            },
            _ => InferenceError::io(path)(error),
        })?;
        let content = Content::read(&mut Cursor::new(&map[..])).map_err(|error| {
            // candle tells this case from a damaged file only in words.
            if error.to_string().contains("unknown dtype") {
                let known = "Q2_K to Q6_K, Q4_0 to Q8_0, F16, BF16 and F32";
                return InferenceError::unsupported(format!("its quantisation is none of {known}"));
            }
            InferenceError::corrupt(path, error)
        })?;
        Ok(Self { path: path.to_owned(), map: Arc::new(map), content })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn corrupt(&self, reason: impl std::fmt::Display) -> InferenceError {
        InferenceError::corrupt(&self.path, reason)
    }

    /// The metadata under `key`, if there is any.
    pub(crate) fn get<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<Option<T>> {
        let typed = |value| {
            T::from_value(value).ok_or_else(|| self.corrupt(format!("`{key}` has the wrong type")))
        };
        self.content.metadata.get(key).map(typed).transpose()
    }

    pub(crate) fn require<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| self.corrupt(format!("`{key}` is missing")))
    }

    pub(crate) fn tensor_names(&self) -> impl Iterator<Item = &str> {
        self.content.tensor_infos.keys().map(String::as_str)
    }

    pub(crate) fn has_tensor(&self, name: &str) -> bool {
        self.content.tensor_infos.contains_key(name)
    }

    /// The tensor `name`, which must have these dimensions, outermost first.
    pub(crate) fn tensor(&self, name: &str, dimensions: &[usize]) -> Result<QTensor> {
        let wrong = |reason: &str| self.corrupt(format!("the tensor `{name}` {reason}"));
        let info = self.content.tensor_infos.get(name).ok_or_else(|| wrong("is missing"))?;
        if info.shape.dims() != dimensions {
            return Err(wrong(&format!("is {:?}, not {dimensions:?}", info.shape.dims())));
        }
        let storage = mapped::storage(&self.map, self.content.tensor_data_offset, info);
        let storage = storage.ok_or_else(|| wrong("is cut short or misplaced"))?;
        QTensor::new(storage, dimensions).map_err(|error| self.corrupt(error))
    }

    /// The values of the one-dimensional tensor `name`.
    pub(crate) fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let values = self.tensor(name, &[length])?.dequantize(&Device::Cpu);
        values.and_then(|values| values.to_vec1()).map_err(|error| self.corrupt(error))
    }
}

/// A type that metadata can be read as.
pub(crate) trait FromValue<'a>: Sized {
    fn from_value(value: &'a Value) -> Option<Self>;
}

impl FromValue<'_> for u32 {
    /// Converters differ in the integer types that they write.
    fn from_value(value: &Value) -> Option<Self> {
        match *value {
            Value::U8(number) => Some(number.into()),
            Value::U16(number) => Some(number.into()),
            Value::U32(number) => Some(number),
            Value::U64(number) => number.try_into().ok(),
            Value::I32(number) => number.try_into().ok(),
            Value::I64(number) => number.try_into().ok(),
            _ => None,
        }
    }
}

impl FromValue<'_> for usize {
    fn from_value(value: &Value) -> Option<Self> {
        u32::from_value(value)?.try_into().ok()
    }
}

impl FromValue<'_> for f32 {
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::F32(number) = *value { Some(number) } else { None }
    }
}

impl FromValue<'_> for bool {
    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Bool(flag) = *value { Some(flag) } else { None }
    }
}

impl<'a> FromValue<'a> for &'a str {
    fn from_value(value: &'a Value) -> Option<Self> {
        if let Value::String(text) = value { Some(text) } else { None }
    }
}

impl<'a, T: FromValue<'a>> FromValue<'a> for Vec<T> {
    fn from_value(value: &'a Value) -> Option<Self> {
        let Value::Array(items) = value else { return None };
        items.iter().map(T::from_value).collect()
    }
}
