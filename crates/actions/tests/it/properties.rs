//! What holds for any reply. The seed is fixed; `PROPTEST_CASES` asks for a longer run.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use senota_actions::{Ending, render_call};
use serde_json::{Map, Value, json};

use crate::corpus;
use crate::support::{parse, stream};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "<tool_call>", "</tool_call>", "<think>", "</think>", "<tool_response>", "<function=shell>",
    "</function>", "<parameter=command>", "</parameter>", "<arg_key>", "</arg_key>", "<arg_value>",
    "[TOOL_CALLS]", "[ARGS]", "<|channel|>", "analysis", "to=shell", "<|message|>", "<|end|>",
    "<|\"|>", "Action: shell\nAction Input:", "Observation:", "For example:", "clock()", "shell(",
    "command=", r#"{"name": "shell", "arguments": "#, r#"{"command": "ls"}"#, "```", "```json\n",
    "`", "> ", "\n", "\n\n", " ", "\"", "'", "“", "”", "\\", "\\u", "{", "}", "[", "]", "(", ")",
    ",", "，", ":", "//", "/*", "#", "<", "a", "7", "null", "é", "字",
];

fn markup() -> impl Strategy<Value = String> {
    let fragment = prop_oneof![9 => select(FRAGMENTS).prop_map(String::from), 1 => ".{0,3}"];
    prop::collection::vec(fragment, 0..16).prop_map(|fragments| fragments.concat())
}

/// Markup, or two real replies with some spliced in.
fn replies() -> impl Strategy<Value = String> {
    let real = select(corpus::cases().into_iter().map(|case| case.0).collect::<Vec<_>>());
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

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_split_gives_the_same_result(
        reply in replies(),
        sizes in prop::collection::vec(1..20_usize, 1..6),
        ending in select(&[Ending::Complete, Ending::CutOff][..]),
    ) {
        prop_assert_eq!(stream(&reply, &sizes, ending), stream(&reply, &[usize::MAX], ending));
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
