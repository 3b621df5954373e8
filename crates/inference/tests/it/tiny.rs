//! Tiny models with seeded random weights, written as GGUF files.

use std::collections::BTreeMap;
use std::io::Cursor;

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use senota_inference::{ChatModel, InferenceError, Request, Source};

use crate::chat::carry_on;

const WIDTH: usize = 256;
const CONTROL: [&str; 7] = [
    "<|im_start|>",
    "<|im_end|>",
    "<|begin_of_text|>",
    "<|start_header_id|>",
    "<|end_header_id|>",
    "<|eot_id|>",
    // Some converters mark these tags as control tokens.
    "<tool_call>",
];
const USER_DEFINED: [&str; 3] = ["<think>", "</think>", "</tool_call>"];
const MERGES: [&str; 7] = ["1 2", "12 3", "123 4", "' S", "( a", ": Ċ", "Ġ a"];

/// Uses what Qwen3's own template uses: a namespace, a reversed slice and Python's string methods.
const QWEN3_TEMPLATE: &str = r"
{%- set state = namespace(question=-1) %}
{%- for message in messages[::-1] %}
    {%- if state.question < 0 and message.role == 'user' and message.content is string
        and not message.content.startswith('<tool_response>') %}
        {%- set state.question = (messages|length - 1) - loop.index0 %}
    {%- endif %}
{%- endfor %}
{%- for message in messages %}
    {%- set text = message.content %}
    {%- if loop.index0 < state.question and message.role == 'assistant' and '</think>' in text %}
        {%- set text = text.split('</think>')[-1].lstrip('\n') %}
    {%- endif %}
    {%- if tools or message.tool_calls %}{{ tools | tojson }}{% endif %}
    {{- '<|im_start|>' + message.role + '\n' + text + '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\n' }}
    {%- if enable_thinking is defined and enable_thinking is false %}<think></think>{% endif %}
{%- endif %}";

const LLAMA3_TEMPLATE: &str = r"
{{- bos_token }}
{%- if tools is not none %}{{ raise_exception('no tools here') }}{% endif %}
{%- for message in messages if not 'tool_calls' in message %}
    {{- '<|start_header_id|>' + message['role'] + '<|end_header_id|>\n\n' }}
    {{- message['content'] | trim + '<|eot_id|>' }}
{%- endfor %}
{{- '<|start_header_id|>assistant<|end_header_id|>\n\n' }}";

pub(crate) struct Tiny {
    pub(crate) tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
    /// The type of the matrices.
    pub(crate) dtype: GgmlDType,
    metadata: BTreeMap<String, Value>,
    seed: u64,
}

impl Tiny {
    /// Its heads are together narrower than the model, as Qwen3 allows.
    pub(crate) fn qwen3() -> Self {
        let mut tiny = Self::new("qwen3", 32)
            .with_text("tokenizer.ggml.pre", "qwen2")
            .with_text("tokenizer.chat_template", QWEN3_TEMPLATE)
            .with("tokenizer.ggml.eos_token_id", Value::U32(id("<|im_end|>")));
        for layer in 0..2 {
            tiny.norm(&format!("blk.{layer}.attn_q_norm"), 32);
            tiny.norm(&format!("blk.{layer}.attn_k_norm"), 32);
        }
        tiny
    }

    pub(crate) fn llama3() -> Self {
        let mut tiny = Self::new("llama", 64)
            .with_text("tokenizer.ggml.pre", "llama-bpe")
            .with_text("tokenizer.chat_template", LLAMA3_TEMPLATE)
            .with("tokenizer.ggml.eos_token_id", Value::U32(id("<|im_end|>")));
        let slowdowns = (0..32).map(|pair| if pair < 4 { 1.0 } else { 8.0 }).collect();
        tiny.tensors.insert("rope_freqs.weight".to_owned(), (vec![32], slowdowns));
        tiny
    }

    fn new(architecture: &str, head_width: usize) -> Self {
        let texts =
            |texts: Vec<String>| Value::Array(texts.into_iter().map(Value::String).collect());
        let types = vocabulary().into_iter().map(|token| match token.as_str() {
            token if CONTROL.contains(&token) => Value::I32(3),
            token if USER_DEFINED.contains(&token) => Value::I32(4),
            _ => Value::I32(1),
        });
        let key = |key: &str| format!("{architecture}.{key}");
        let (tensors, metadata) = Default::default();
        let mut tiny = Self { tensors, dtype: GgmlDType::F32, metadata, seed: 1 }
            .with_text("general.architecture", architecture)
            .with(&key("attention.layer_norm_rms_epsilon"), Value::F32(1e-6))
            .with(&key("rope.freq_base"), Value::F32(5000.0))
            .with_text("tokenizer.ggml.model", "gpt2")
            .with("tokenizer.ggml.tokens", texts(vocabulary()))
            .with("tokenizer.ggml.token_type", Value::Array(types.collect()))
            .with("tokenizer.ggml.merges", texts(MERGES.map(str::to_owned).into()))
            .with("tokenizer.ggml.bos_token_id", Value::U32(id("<|begin_of_text|>")));
        for (name, size) in [
            ("block_count", 2),
            ("context_length", 1024),
            ("embedding_length", WIDTH),
            ("feed_forward_length", WIDTH),
            ("attention.head_count", 4),
            ("attention.head_count_kv", 2),
            ("attention.key_length", head_width),
            ("attention.value_length", head_width),
        ] {
            tiny = tiny.with(&key(name), Value::U32(size.try_into().unwrap()));
        }

        for layer in 0..2 {
            for (name, outputs, inputs) in [
                ("attn_q", 4 * head_width, WIDTH),
                ("attn_k", 2 * head_width, WIDTH),
                ("attn_v", 2 * head_width, WIDTH),
                ("attn_output", WIDTH, 4 * head_width),
                ("ffn_gate", WIDTH, WIDTH),
                ("ffn_up", WIDTH, WIDTH),
                ("ffn_down", WIDTH, WIDTH),
            ] {
                tiny.matrix(&format!("blk.{layer}.{name}"), outputs, inputs);
            }
            tiny.norm(&format!("blk.{layer}.attn_norm"), WIDTH);
            tiny.norm(&format!("blk.{layer}.ffn_norm"), WIDTH);
        }
        tiny.norm("output_norm", WIDTH);
        tiny.matrix("token_embd", vocabulary().len(), WIDTH);
        tiny.matrix("output", vocabulary().len(), WIDTH);
        // It writes only letters, so that its replies can be read and compared.
        for (row, token) in tiny.values("output").chunks_mut(WIDTH).zip(vocabulary()) {
            if !token.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                row.fill(0.0);
            }
        }
        tiny
    }

    pub(crate) fn with(mut self, key: &str, value: Value) -> Self {
        self.metadata.insert(key.to_owned(), value);
        self
    }

    pub(crate) fn with_text(self, key: &str, text: &str) -> Self {
        self.with(key, Value::String(text.to_owned()))
    }

    pub(crate) fn without(mut self, key: &str) -> Self {
        self.metadata.remove(key);
        self
    }

    /// Makes each token of `script` follow the one before it, whatever else the prompt says.
    pub(crate) fn scripted(mut self, script: &[&str]) -> Self {
        for layer in 0..2 {
            self.values(&format!("blk.{layer}.attn_output")).fill(0.0);
            self.values(&format!("blk.{layer}.ffn_down")).fill(0.0);
        }
        let embedding = self.values("token_embd").to_vec();
        let row = |token| id(token) as usize * WIDTH..(id(token) as usize + 1) * WIDTH;
        let output = self.values("output");
        output.fill(0.0);
        for pair in script.windows(2) {
            for (sum, value) in output[row(pair[1])].iter_mut().zip(&embedding[row(pair[0])]) {
                *sum += value;
            }
        }
        self
    }

    pub(crate) fn values(&mut self, name: &str) -> &mut [f32] {
        &mut self.tensors.get_mut(&format!("{name}.weight")).unwrap().1
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let quantise = |(shape, values): &(Vec<usize>, Vec<f32>)| {
            let tensor = Tensor::from_slice(values, shape.as_slice(), &Device::Cpu).unwrap();
            let dtype = if shape.len() == 1 { GgmlDType::F32 } else { self.dtype };
            QTensor::quantize(&tensor, dtype).unwrap()
        };
        let quantised: Vec<_> = self.tensors.values().map(quantise).collect();
        let tensors: Vec<_> = self.tensors.keys().map(String::as_str).zip(&quantised).collect();
        let metadata: Vec<_> = self.metadata.iter().map(|(k, value)| (k.as_str(), value)).collect();
        let mut file = Cursor::new(Vec::new());
        gguf_file::write(&mut file, &metadata, &tensors).unwrap();
        file.into_inner()
    }

    pub(crate) fn load(&self) -> ChatModel {
        load(&self.bytes(), None).unwrap()
    }

    fn matrix(&mut self, name: &str, outputs: usize, inputs: usize) {
        let values = (0..outputs * inputs).map(|_| 0.15 * self.random()).collect();
        self.tensors.insert(format!("{name}.weight"), (vec![outputs, inputs], values));
    }

    fn norm(&mut self, name: &str, width: usize) {
        let values = (0..width).map(|_| 1.0 + 0.5 * self.random()).collect();
        self.tensors.insert(format!("{name}.weight"), (vec![width], values));
    }

    /// Between -1 and 1, from a generator that no dependency's update can change.
    fn random(&mut self) -> f32 {
        self.seed = self.seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let [high, low, ..] = self.seed.to_be_bytes();
        f32::from(i16::from_be_bytes([high, low])) / 32768.0
    }
}

pub(crate) fn load(bytes: &[u8], window: Option<usize>) -> Result<ChatModel, InferenceError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tiny.gguf");
    std::fs::write(&path, bytes).unwrap();
    ChatModel::load(&Source::parse(path.to_str().unwrap())?, folder.path(), window, &mut carry_on)
}

/// The prompt's tokens, in the byte-level alphabet, where `Ġ` is a space and `Ċ` a line feed.
pub(crate) fn spelled(model: &ChatModel, request: &Request<'_>) -> Vec<String> {
    let vocabulary = vocabulary();
    let tokens = model.prompt_tokens(request).unwrap();
    tokens.into_iter().map(|token| vocabulary[token as usize].clone()).collect()
}

/// Every byte, the merges, a word that no merge leads to, and the special tokens.
fn vocabulary() -> Vec<String> {
    let bytes = ('!'..='~').chain('¡'..='¬').chain('®'..='Ń').map(String::from);
    let merged = MERGES.iter().map(|merge| merge.replace(' ', ""));
    let whole = ["_word"].into_iter().chain(CONTROL).chain(USER_DEFINED).map(str::to_owned);
    bytes.chain(merged).chain(whole).collect()
}

fn id(token: &str) -> u32 {
    vocabulary().iter().position(|known| known == token).unwrap().try_into().unwrap()
}
