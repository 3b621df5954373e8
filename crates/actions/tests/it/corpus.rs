//! The replies in `data/malformed.jsonl` and `data/variants.txt`.

use senota_actions::Ending;
use serde_json::{Value, json};

use crate::support::{check, outline, parse, text};

pub(crate) fn cases() -> Vec<(String, Vec<Value>)> {
    let case = |line| {
        let row: Value = serde_json::from_str(line).expect("each line is JSON");
        let expected = match row["expect"]["calls"].as_array() {
            Some(calls) => {
                calls.iter().map(|it| json!({text(&it["name"]): it["arguments"]})).collect()
            }
            None => vec![json!("refused")],
        };
        (text(&row["output"]).to_owned(), expected)
    };
    include_str!("../data/malformed.jsonl").lines().map(case).collect()
}

/// Each is a line of `=== kind expected`, and then the reply.
pub(crate) fn variants() -> Vec<(String, Vec<Value>)> {
    let variant = |block: &str| {
        let (header, reply) = block.split_once('\n').expect("a reply under each header");
        let (_kind, expected) = header.split_once(' ').expect("a kind and a list");
        let reply = reply.strip_suffix('\n').unwrap_or(reply);
        (reply.to_owned(), serde_json::from_str(expected).expect("the list is JSON"))
    };
    include_str!("../data/variants.txt").split("=== ").skip(1).map(variant).collect()
}

#[test]
fn every_variant_is_read_as_labelled() {
    for (reply, expected) in variants() {
        check(&reply, &expected);
    }
}

#[test]
fn every_reply_is_read_as_labelled() {
    let cases = cases();
    assert_eq!(cases.len(), 82);
    for (reply, expected) in cases {
        check(&reply, &expected);
    }
}

#[test]
fn no_prefix_runs_a_different_call() {
    // Until its `</think>` arrives, a draft with no `<think>` before it is a call like any other.
    let is_decidable = |reply: &str| reply.contains("<think>") || !reply.contains("</think>");
    for (reply, expected) in cases().into_iter().filter(|(reply, _)| is_decidable(reply)) {
        // A finished reply that stops after a quoted call means to run it.
        let endings: &[_] = if expected.is_empty() {
            &[Ending::CutOff]
        } else {
            &[Ending::CutOff, Ending::Complete]
        };
        for (end, _) in reply.char_indices() {
            for &ending in endings {
                for call in parse(&reply[..end], ending).calls.iter().filter(|it| it.is_runnable())
                {
                    assert!(expected.contains(&outline(call)), "{ending:?}: {}", &reply[..end]);
                }
            }
        }
    }
}
