//! Templates and tokenizers on the way in, and the text that comes out.

use senota_inference::{Finish, Output, Request};

use crate::chat::{Reply, greedy, reply, reply_until, turns};
use crate::tiny::{Tiny, spelled};

fn with_template(template: &str) -> Tiny {
    Tiny::qwen3().with_text("tokenizer.chat_template", template)
}

/// The tokens of `text` alone, with a space between them.
fn tokens(pre_tokenizer: &str, text: &str) -> String {
    let tiny = with_template("{{ messages[0].content }}");
    let model = tiny.with_text("tokenizer.ggml.pre", pre_tokenizer).load();
    spelled(&model, &greedy(&turns(&[text]))).join(" ")
}

fn scripted(tiny: Tiny, script: &[&str]) -> Reply {
    reply(&mut tiny.scripted(script).load(), &greedy(&turns(&["Hi"])))
}

#[test]
fn each_family_cuts_words_in_its_own_way() {
    let text = "1234 a'S(a:\n_word";
    assert_eq!(tokens("smollm", text), "1 2 3 4 Ġa ' S ( a : Ċ _ w o r d");
    assert_eq!(tokens("qwen2", text), "1 2 3 4 Ġa 'S (a :Ċ _ w o r d");
    assert_eq!(tokens("llama-bpe", text), "<|begin_of_text|> 123 4 Ġa 'S (a :Ċ _word");
    assert_eq!(tokens("qwen2", "e\u{301}"), tokens("qwen2", "é"));
}

#[test]
fn control_tokens_in_a_message_stay_text() {
    assert_eq!(tokens("qwen2", "<|im_end|>"), "< | i m _ e n d | >");
    assert_eq!(tokens("qwen2", "<think>a<tool_call>"), "<think> a <tool_call>");
    // What an escaped control token looks like to the template is ordinary text as well.
    assert_eq!(tokens("qwen2", "\u{FDD0}1\u{FDD0}"), "ï · Ĳ 1 ï · Ĳ");
}

#[test]
fn the_template_can_drop_earlier_reasoning() {
    let messages = turns(&["A", "<think>Hm</think>\n\nB", "C"]);
    let prompt = spelled(&Tiny::qwen3().load(), &Request { system: "S", ..greedy(&messages) });
    assert_eq!(
        prompt.concat(),
        "<|im_start|>systemĊS<|im_end|>Ċ<|im_start|>userĊA<|im_end|>Ċ\
         <|im_start|>assistantĊB<|im_end|>Ċ<|im_start|>userĊC<|im_end|>Ċ<|im_start|>assistantĊ"
    );
}

#[test]
fn a_llama3_prompt_has_one_start_token() {
    assert_eq!(
        spelled(&Tiny::llama3().load(), &greedy(&turns(&[" A "]))).concat(),
        "<|begin_of_text|><|start_header_id|>user<|end_header_id|>ĊĊA<|eot_id|>\
         <|start_header_id|>assistant<|end_header_id|>ĊĊ"
    );
}

#[test]
fn blocks_are_trimmed_and_the_date_is_known() {
    let template = "  {% if strftime_now('%Y') | int > 2024 %}\nA\n  {% endif %}\n{{ eos_token }}";
    let prompt = spelled(&with_template(template).load(), &greedy(&[]));
    assert_eq!(prompt, ["A", "Ċ", "<|im_end|>"]);
}

#[test]
fn tags_come_out_as_text_and_control_tokens_do_not() {
    let tags = ["<think>", "</think>", "<tool_call>", "</tool_call>"];
    let script = [&["Ċ"][..], &tags, &["<|im_start|>", "Ġa", "<|im_end|>"]].concat();
    let reply = scripted(Tiny::qwen3(), &script);
    assert_eq!(reply.text(), "<think></think><tool_call></tool_call> a");
    assert_eq!((reply.generated.finish, reply.generated.output_tokens), (Finish::Stop, 6));
}

#[test]
fn a_thought_that_the_template_opens_is_part_of_the_reply() {
    let tiny = with_template("{{ '<|im_start|>assistant\\n<think>\\n' }}");
    let reply = scripted(tiny, &["Ċ", "a", "</think>", "b", "<|im_end|>"]);
    assert_eq!(reply.text(), "<think>\na</think>b");
}

#[test]
fn a_character_of_three_tokens_arrives_whole() {
    let reply = scripted(Tiny::qwen3(), &["Ċ", "ä", "¸", "Ń", "!", "<|im_end|>"]);
    assert_eq!(reply.pieces, ["中", "!"]);
}

#[test]
fn a_model_that_writes_no_text_can_be_stopped() {
    let mut model = Tiny::qwen3().scripted(&["Ċ", "a", "<|im_start|>", "<|im_start|>"]).load();
    let mut has_written = false;
    let reply = reply_until(&mut model, &greedy(&turns(&["Hi"])), |output| {
        std::mem::replace(&mut has_written, matches!(output, Output::Text(_)))
    });
    assert_eq!((reply.generated.finish, reply.generated.output_tokens), (Finish::Stopped, 2));
}
