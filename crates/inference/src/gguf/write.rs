//! Writes the header of a GGUF file, so that its tensors can be streamed after it. candle's writer
//! wants them all in memory at once.

use candle_core::quantized::GgmlDType;

const VERSION: u32 = 3;
const ALIGNMENT: usize = 32;

/// A metadata value.
pub(crate) enum Field {
    Integer(u32),
    Float(f32),
    Flag(bool),
    Text(String),
    Integers(Vec<i32>),
    Texts(Vec<String>),
}

/// How a tensor's values are stored.
#[derive(Clone, Copy)]
pub(crate) enum Encoding {
    F32 = 0,
    Q8_0 = 8,
}

impl Encoding {
    pub(crate) fn dtype(self) -> GgmlDType {
        match self {
            Self::F32 => GgmlDType::F32,
            Self::Q8_0 => GgmlDType::Q8_0,
        }
    }
}

/// A tensor's entry in the header.
pub(crate) struct TensorEntry {
    pub(crate) name: String,
    /// Outermost first.
    pub(crate) dimensions: Vec<usize>,
    pub(crate) encoding: Encoding,
}

impl TensorEntry {
    fn size(&self) -> usize {
        let dtype = self.encoding.dtype();
        self.dimensions.iter().product::<usize>() / dtype.block_size() * dtype.type_size()
    }

    /// What must follow the tensor's data.
    pub(crate) fn padding(&self) -> Vec<u8> {
        vec![0; self.size().next_multiple_of(ALIGNMENT) - self.size()]
    }
}

/// Everything up to the first tensor's data. The tensors must follow in this order.
pub(crate) fn header(metadata: &[(&str, Field)], tensors: &[&TensorEntry]) -> Vec<u8> {
    let mut out = Header(b"GGUF".to_vec());
    out.u32(VERSION);
    out.size(tensors.len());
    out.size(metadata.len());
    for (key, field) in metadata {
        out.text(key);
        out.field(field);
    }
    let mut offset = 0;
    for tensor in tensors {
        out.text(&tensor.name);
        out.u32(u32::try_from(tensor.dimensions.len()).expect("a tensor has few dimensions"));
        tensor.dimensions.iter().rev().for_each(|&dimension| out.size(dimension));
        out.u32(tensor.encoding as u32);
        out.size(offset);
        offset += tensor.size().next_multiple_of(ALIGNMENT);
    }
    let Header(mut bytes) = out;
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
    bytes
}

struct Header(Vec<u8>);

impl Header {
    const U32: u32 = 4;
    const I32: u32 = 5;
    const F32: u32 = 6;
    const BOOL: u32 = 7;
    const STRING: u32 = 8;
    const ARRAY: u32 = 9;

    fn field(&mut self, field: &Field) {
        match field {
            Field::Integer(number) => self.tagged(Self::U32, &number.to_le_bytes()),
            Field::Float(number) => self.tagged(Self::F32, &number.to_le_bytes()),
            Field::Flag(flag) => self.tagged(Self::BOOL, &[u8::from(*flag)]),
            Field::Text(text) => {
                self.u32(Self::STRING);
                self.text(text);
            }
            Field::Integers(numbers) => {
                self.array(Self::I32, numbers.len());
                self.0.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
            }
            Field::Texts(texts) => {
                self.array(Self::STRING, texts.len());
                for text in texts {
                    self.text(text);
                }
            }
        }
    }

    fn tagged(&mut self, tag: u32, bytes: &[u8]) {
        self.u32(tag);
        self.0.extend(bytes);
    }

    fn array(&mut self, item_tag: u32, length: usize) {
        self.u32(Self::ARRAY);
        self.u32(item_tag);
        self.size(length);
    }

    fn text(&mut self, text: &str) {
        self.size(text.len());
        self.0.extend(text.as_bytes());
    }

    fn size(&mut self, size: usize) {
        self.0.extend((size as u64).to_le_bytes());
    }

    fn u32(&mut self, number: u32) {
        self.0.extend(number.to_le_bytes());
    }
}
