//! The network's arithmetic and its cache. With random weights, any slip changes the reply.

use candle_core::quantized::GgmlDType;
use candle_core::quantized::gguf_file::Value;
use senota_inference::{Finish, InferenceError, Output, Request};

use crate::chat::{greedy, reply, reply_until, turns};
use crate::tiny::{self, Tiny};

/// Longer than two batches, so that the later ones are masked at an offset.
fn question() -> String {
    "The quick brown fox jumps over the lazy dog. ".repeat(3) + "Why?"
}

/// `expected` is what llama.cpp writes for the same file and prompt, with a 32-bit cache.
#[track_caller]
fn check(tiny: &Tiny, expected: &str) {
    let text = reply(&mut tiny.load(), &greedy(&turns(&[&question()]))).text();
    assert_eq!(text, expected);
}

#[test]
fn qwen3_agrees_with_llama_cpp() {
    check(&Tiny::qwen3(), "sZRdRdRdsEEEEEEEEEEEEEOp");
}

#[test]
fn llama3_agrees_with_llama_cpp() {
    check(&Tiny::llama3(), "kIFFmHaOmlhcAxVGaOmKVtzc");
}

#[test]
fn linear_rope_scaling_agrees_with_llama_cpp() {
    let mut tiny = Tiny::llama3()
        .with_text("llama.rope.scaling.type", "linear")
        .with("llama.rope.scaling.factor", Value::F32(4.0));
    tiny.tensors.remove("rope_freqs.weight");
    check(&tiny, "msssssvqDsAqJtEEEEEEEEEE");
}

#[test]
fn every_weight_type_runs() {
    use GgmlDType::{BF16, F16, Q2K, Q3K, Q4_0, Q4_1, Q4K, Q5_0, Q5_1, Q5K, Q6K, Q8_0};
    let mut tiny = Tiny::llama3().scripted(&["Ċ", "o", "k", "<|eot_id|>"]);
    for dtype in [F16, BF16, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2K, Q3K, Q4K, Q5K, Q6K] {
        tiny.dtype = dtype;
        assert_eq!(reply(&mut tiny.load(), &greedy(&turns(&["Hi"]))).text(), "ok", "{dtype:?}");
    }
}

#[test]
fn the_cache_never_changes_a_reply() {
    for tiny in [Tiny::qwen3(), Tiny::llama3()] {
        let mut model = tiny.load();
        let question = question();
        let first = reply(&mut model, &greedy(&turns(&[&question])));
        assert_eq!(first.generated.cached_tokens, 0);

        let mut cached_tokens = |texts: &[&str]| {
            let messages = turns(texts);
            let cached = reply(&mut model, &greedy(&messages));
            assert_eq!(cached.text(), reply(&mut tiny.load(), &greedy(&messages)).text());
            cached.generated.cached_tokens
        };
        let prompt = first.generated.input_tokens;
        assert_eq!(cached_tokens(&[&question]), prompt - 1);
        // The last token of a reply that was cut off has been written, but never read.
        assert_eq!(cached_tokens(&[&question, &first.text(), &question]), prompt + 23);
        assert_eq!(cached_tokens(&[&question, "?", "And then?"]), prompt);
        assert!((10..30).contains(&cached_tokens(&["The quick end"])));
    }
}

#[test]
fn stopping_within_a_batch_keeps_the_batches_before_it() {
    let tiny = Tiny::qwen3();
    let messages = turns(&[&question()]);
    let mut model = tiny.load();
    let stopped = reply_until(
        &mut model,
        &greedy(&messages),
        |output| matches!(output, Output::Progress(progress) if progress.done > 70),
    );
    assert_eq!((stopped.generated.finish, stopped.generated.output_tokens), (Finish::Stopped, 0));

    let resumed = reply(&mut model, &greedy(&messages));
    assert_eq!(resumed.generated.cached_tokens, 64);
    assert_eq!(resumed.text(), reply(&mut tiny.load(), &greedy(&messages)).text());
}

#[test]
fn the_window_bounds_prompt_and_reply() {
    let bytes = Tiny::qwen3().bytes();
    assert_eq!(tiny::load(&bytes, None).unwrap().context_window(), 1024);
    assert_eq!(tiny::load(&bytes, Some(5000)).unwrap().context_window(), 1024);

    let mut model = tiny::load(&bytes, Some(30)).unwrap();
    let short = turns(&["Hi"]);
    let full = reply(&mut model, &Request { max_output_tokens: None, ..greedy(&short) }).generated;
    assert_eq!((full.finish, full.input_tokens + full.output_tokens), (Finish::Length, 30));

    let result = model.generate(&greedy(&turns(&["Hello there"])), &mut |_| unreachable!());
    assert!(matches!(result, Err(InferenceError::ContextOverflow { tokens: 30, window: 30 })));
}
