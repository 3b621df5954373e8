//! Files that cannot be run are refused, with the reason.

use std::ops::ControlFlow;

use candle_core::quantized::gguf_file::Value;
use senota_inference::{ChatModel, InferenceError, Source};

use crate::chat::{carry_on, greedy, turns};
use crate::tiny::{self, Tiny};

fn failure(bytes: &[u8]) -> InferenceError {
    let generated = tiny::load(bytes, None).and_then(|mut model| {
        model.generate(&greedy(&turns(&["Hi"])), &mut |_| ControlFlow::Continue(()))
    });
    generated.unwrap_err()
}

#[track_caller]
fn unsupported(bytes: &[u8], expected: &str) {
    match failure(bytes) {
        InferenceError::UnsupportedModel { reason } if reason.contains(expected) => {}
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn corrupt(bytes: &[u8], expected: &str) {
    match failure(bytes) {
        InferenceError::Corrupt { reason, .. } if reason.contains(expected) => {}
        other => panic!("{other:?}"),
    }
}

#[test]
fn other_kinds_of_model_are_unsupported() {
    for (key, text, reason) in [
        ("general.architecture", "gemma3", "`gemma3`"),
        ("tokenizer.ggml.model", "llama", "SentencePiece"),
        ("tokenizer.ggml.pre", "tekken", "`tekken`"),
        ("qwen3.rope.scaling.type", "yarn", "`yarn`"),
        ("tokenizer.chat_template", "{% if", "syntax error"),
        ("tokenizer.chat_template", "", "empty prompt"),
        ("tokenizer.chat_template", "{{ raise_exception('Roles must alternate') }}", "alternate"),
    ] {
        unsupported(&Tiny::qwen3().with_text(key, text).bytes(), reason);
    }
    unsupported(&Tiny::qwen3().without("tokenizer.chat_template").bytes(), "no chat template");
    unsupported(&Tiny::llama3().with("llama.expert_count", Value::U32(8)).bytes(), "experts");
    unsupported(&Tiny::llama3().with("split.count", Value::U16(2)).bytes(), "split");
}

#[test]
fn an_unknown_quantisation_is_unsupported() {
    const IQ4_XS: u8 = 23;
    let mut bytes = Tiny::qwen3().bytes();
    let name = b"token_embd.weight";
    let entry = bytes.windows(name.len()).position(|window| window == name).unwrap();
    // The type follows the name, the number of dimensions and the two dimensions.
    bytes[entry + name.len() + 4 + 16] = IQ4_XS;
    unsupported(&bytes, "quantisation");
}

#[test]
fn damaged_files_are_corrupt() {
    let bytes = Tiny::qwen3().bytes();
    corrupt(b"", "");
    corrupt(b"<html>Please log in</html>", "magic");
    corrupt(&bytes[..2000], "");
    corrupt(&bytes[..bytes.len() - 100], "cut short");

    let with = |key, number| Tiny::qwen3().with(key, Value::U32(number)).bytes();
    corrupt(&with("qwen3.block_count", 3), "`blk.2.attn_norm.weight` is missing");
    corrupt(&with("qwen3.attention.head_count", 0), "zero");
    corrupt(&with("qwen3.feed_forward_length", 512), "not [512, 256]");

    let mut tiny = Tiny::qwen3();
    tiny.values("output_norm")[0] = f32::NAN;
    corrupt(&tiny.bytes(), "finite");
}

#[test]
fn a_missing_file_is_not_found() {
    let folder = tempfile::tempdir().unwrap();
    let source = Source::File(folder.path().join("missing.gguf"));
    assert!(!source.is_cached(folder.path()));
    let result = ChatModel::load(&source, folder.path(), None, &mut carry_on);
    assert!(matches!(result, Err(InferenceError::NotFound { .. })));
}
