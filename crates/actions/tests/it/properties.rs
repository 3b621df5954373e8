//! What holds for any reply. The seed is fixed; `PROPTEST_CASES` asks for a longer run.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use senota_actions::{Ending, ReplyParser, Toolset, render_call, render_dependent_call};
use serde_json::{Map, Value, json};

use crate::oracle::check_any_reply;
use crate::support::{TOOLS, parse, stream};
use crate::{corpus, raw_text};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "<tool_call>", "</tool_call>", "<think>", "</think>", "<tool_response>", "<function=shell>",
    "</function>", "<parameter=command>", "</parameter>", "<arg_key>", "</arg_key>", "<arg_value>",
    "[TOOL_CALLS]", "[ARGS]", "<|channel|>", "analysis", "to=shell", "<|message|>", "<|end|>",
    "<|\"|>", "Action: shell\nAction Input:", "Observation:", "For example:", "clock()", "shell(",
    "command=", r#"{"name": "shell", "arguments": "#, r#"{"command": "ls"}"#, "```", "```json\n",
    "`", "> ", "\n", "\n\n", " ", "\"", "'", "“", "”", "\\", "\\u", "{", "}", "[", "]", "(", ")",
    ",", "，", ":", "//", "/*", "#", "<", "a", "7", "null", "é", "字",
    r#""after": [1], "#, "\n</parameter></tool_call>", "\n<parameter=cwd>\n", "<pre>",
];

fn markup() -> impl Strategy<Value = String> {
    let fragment = prop_oneof![9 => select(FRAGMENTS).prop_map(String::from), 1 => ".{0,3}"];
    prop::collection::vec(fragment, 0..16).prop_map(|fragments| fragments.concat())
}

/// Markup, or two real replies with some spliced in.
fn replies() -> impl Strategy<Value = String> {
    let real = corpus::cases().into_iter().chain(corpus::variants());
    let real = select(real.map(|case| case.0).collect::<Vec<_>>());
    let spliced = (real.clone(), real, any::<Index>(), 0..4_usize, select(FRAGMENTS));
    let spliced = spliced.prop_map(|(first, second, index, removed, fragment)| {
        let mut reply = format!("{first}\n{second}");
        let start = index.index(reply.len());
        let range = reply.floor_char_boundary(start)..reply.ceil_char_boundary(start + removed);
        reply.replace_range(range, fragment);
        reply
    });
    prop_oneof![markup(), spliced]
}

fn arguments() -> impl Strategy<Value = Value> {
    let object = |value| {
        prop::collection::vec((markup(), value), 0..3)
            .prop_map(|fields| Value::Object(Map::from_iter(fields)))
    };
    let scalar = prop_oneof![
        any::<Option<bool>>().prop_map(|it| json!(it)),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
        markup().prop_map(Value::from),
    ];
    object(
        scalar
            .prop_recursive(3, 8, 3, move |inner| {
                let list = prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from);
                prop_oneof![list, object(inner)]
            })
            .boxed(),
    )
}

/// `@` and `%` stand for two values as JSON strings, and `$1` and `$2` for the same unescaped.
const DIALECTS: &[&str] = &[
    r#"{"name": "shell", "arguments": {"command": @, "cwd": %}}"#,
    "```json\n{\"tool\": \"shell\", \"command\": @, \"cwd\": %}\n```",
    r#"[TOOL_CALLS]shell[ARGS]{"command": @, "cwd": %}"#,
    r#"<|tool_call_begin|>shell:0<|tool_call_argument_begin|>{"command": @, "cwd": %}<|tool_call_end|>"#,
    r#"<｜tool▁call▁begin｜>shell<｜tool▁sep｜>{"command": @, "cwd": %}<｜tool▁call▁end｜>"#,
    r#"<|channel|>commentary to=shell<|message|>{"command": @, "cwd": %}<|call|>"#,
    r#"<function=shell>{"command": @, "cwd": %}</function>"#,
    "Action: shell\nAction Input: {\"command\": @, \"cwd\": %}",
    "[shell(command=@, cwd=%)]",
    r#"<|tool_call>call:shell{command:<|"|>$1<|"|>,cwd:<|"|>$2<|"|>}<tool_call|>"#,
    "<function=shell>\n<parameter=command>\n$1\n</parameter>\n<parameter=cwd>\n$2\n</parameter>\n</function>",
    r#"<invoke name="shell"><parameter name="command">$1</parameter><parameter name="cwd">$2</parameter></invoke>"#,
    "<tool_call>shell<arg_key>command</arg_key><arg_value>$1</arg_value><arg_key>cwd</arg_key><arg_value>$2</arg_value></tool_call>",
    "<tool_call>{\"name\": \"shell\"}\n<parameter=command>\n$1\n</parameter>\n<parameter=cwd>\n$2\n</parameter></tool_call>",
];

/// Text with punctuation of every kind, but none of the tags that end an unescaped value.
const CODE: &str = r#"a[ab "'`{}(),:<>\\\n]{0,10}"#;

fn prefixes(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().map(|(end, _)| &text[..end])
}

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_reply_splits_alike_and_reads_back_from_its_history(
        reply in replies(),
        sizes in prop::collection::vec(1..20_usize, 1..6),
        ending in select(&[Ending::Complete, Ending::CutOff][..]),
    ) {
        check_any_reply(&reply, &sizes, ending);
    }

    #[test]
    fn pieces_add_up_to_the_reply(reply in prop_oneof![replies(), any::<String>()]) {
        let reply = reply.replace("</think>", "");
        let read = stream(&reply, &[5], Ending::Complete);
        prop_assert_eq!(read.prose.trim(), read.reply.prose);
        prop_assert_eq!(read.reasoning.trim(), read.reply.reasoning);
    }

    #[test]
    fn a_rendered_call_reads_back_unchanged(arguments in arguments()) {
        let written = render_call("echo", &arguments);
        let reply = parse(&written, Ending::CutOff);
        prop_assert_eq!(reply.history, written);
        prop_assert_eq!(reply.calls.len(), 1);
        let call = &reply.calls[0];
        prop_assert_eq!(&call.arguments, &arguments);
        prop_assert!(call.is_runnable() && call.mends.is_empty());
    }
}

proptest! {
    // Each case reads every prefix of its text.
    #![proptest_config(ProptestConfig { cases: config().cases / 4, ..config() })]

    #[test]
    fn no_prefix_in_any_dialect_runs_other_arguments(
        dialect in select(DIALECTS),
        command in CODE,
        cwd in CODE,
    ) {
        let written = (dialect.replace('@', &json!(command).to_string()))
            .replace('%', &json!(cwd).to_string())
            .replace("$1", &command)
            .replace("$2", &cwd);
        let arguments = json!({"command": command, "cwd": cwd});
        prop_assert_eq!(&parse(&written, Ending::Complete).calls[0].arguments, &arguments);
        for prefix in prefixes(&written) {
            for call in parse(prefix, Ending::Complete).calls {
                prop_assert!(!call.is_runnable() || call.arguments == arguments, "{}", prefix);
            }
        }
    }

    #[test]
    fn no_prefix_of_arguments_alone_runs(command in markup()) {
        let arguments = json!({"command": command, "cwd": "a"});
        let written = arguments.to_string();
        for read in [Toolset::read_arguments, Toolset::read_filling] {
            prop_assert_eq!(&read(&TOOLS, "shell", &written, Ending::Complete).arguments, &arguments);
            for prefix in prefixes(&written) {
                prop_assert!(!read(&TOOLS, "shell", prefix, Ending::Complete).is_runnable());
            }
        }
    }

    #[test]
    fn no_prefix_of_a_dependent_call_runs(command in markup()) {
        let dependent = render_dependent_call("shell", &json!({"command": command}), &[0]);
        for prefix in prefixes(&dependent) {
            let reply = render_call("clock", &json!({})) + prefix;
            let calls = parse(&reply, Ending::Complete).calls;
            prop_assert!(calls[1..].iter().all(|call| !call.is_runnable()));
        }
    }

    #[test]
    fn raw_text_is_exact_or_refused_and_never_runs_cut_short(content in markup()) {
        // Text that ends its call, and then invents a result or starts another call, cannot be told
        // from a model that does so.
        let written = raw_text::written(&content);
        let mut parser = ReplyParser::new(&TOOLS);
        parser.push(&written);
        prop_assume!(!parser.is_over());
        let calls = parse(&written, Ending::Complete).calls;
        if let [call] = &calls[..] && call.is_runnable() {
            prop_assert_eq!(raw_text::written(call.arguments["content"].as_str().unwrap()), written.clone());
        }
        for prefix in prefixes(&written) {
            let calls = parse(prefix, Ending::CutOff).calls;
            prop_assert!(calls.len() > 1 || calls.iter().all(|call| !call.is_runnable()));
        }
    }

    #[test]
    fn no_prefix_of_a_call_runs_other_arguments(command in markup(), cwd in markup()) {
        let arguments = json!({"command": command, "timeout_s": 120, "cwd": cwd});
        let written = render_call("shell", &arguments);
        for (end, _) in written.char_indices() {
            let cut_off = parse(&written[..end], Ending::CutOff).calls;
            prop_assert!(cut_off.iter().all(|call| !call.is_runnable()));
            for call in parse(&written[..end], Ending::Complete).calls {
                prop_assert!(!call.is_runnable() || call.arguments == arguments);
            }
        }
    }
}
