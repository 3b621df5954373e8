//! What is shown when, and what goes back to the model.

use senota_actions::{Ending, Piece, ReplyParser};

use crate::support::{TOOLS, parse, stream, tagged};

#[test]
fn prose_is_held_only_while_it_could_start_a_call() {
    for (pushed, shown) in [
        ("Hello, wor", "Hello, wor"),
        ("a <b", "a <b"),
        ("a <tool_c", "a "),
        ("a <tool_cx", "a <tool_cx"),
        ("see [1", "see [1"),
        ("set {x", "set {x"),
        (r#"so {"nam"#, "so "),
        (r#"so {"nap"#, r#"so {"nap"#),
        ("ok\nread", "ok\n"),
        ("ok\nready", "ok\nready"),
        ("```rust\nfn main", "```rust\nfn main"),
        ("```json\n{\"name\": \"Ada\"}\n```\nok", "```json\n{\"name\": \"Ada\"}\n```\nok"),
        ("`<tool_call>{", "`<tool_call>{"),
        ("a <tool_call>clock</tool_call>\nb", "a \nb"),
    ] {
        let pieces = ReplyParser::new(&TOOLS).push(pushed);
        assert_eq!(pieces, [Piece::Prose(shown.to_owned())], "{pushed}");
    }
}

#[test]
fn reasoning_streams_apart_from_prose() {
    let mut parser = ReplyParser::new(&TOOLS);
    assert_eq!(parser.push("<think>Hm</th"), [Piece::Reasoning("Hm".to_owned())]);
    assert_eq!(parser.push("ink>\n\nYes."), [Piece::Prose("Yes.".to_owned())]);
    let (pieces, reply) = parser.finish(Ending::Complete);
    assert_eq!((pieces, reply.reasoning.as_str(), reply.history.as_str()), (vec![], "Hm", "Yes."));
}

#[test]
fn the_reply_is_over_as_soon_as_a_result_is_invented() {
    let call = tagged("shell", &format!(r#"{{"command": "{}"}}"#, "x".repeat(5_000)));
    let mut parser = ReplyParser::new(&TOOLS);
    for c in format!("<think>Hm.</think><tool_response> is a tag.\n{call}\n<tool_response").chars()
    {
        parser.push(c.encode_utf8(&mut [0; 4]));
        assert!(!parser.is_over());
    }
    parser.push(">");
    assert!(parser.is_over());
    assert_eq!(parser.push("more"), []);
    assert!(parser.finish(Ending::Complete).1.calls[0].is_runnable());
}

#[test]
fn a_result_invented_in_what_may_be_a_thought_is_read_on_for_a_while() {
    let mut parser = ReplyParser::new(&TOOLS);
    parser.push(&format!("Perhaps:\n{}\n<tool_response>noon", tagged("clock", "{}")));
    assert!(!parser.is_over());
    assert_eq!(parser.push(&"tick ".repeat(2_000)), []);
    assert!(parser.is_over());
}

#[test]
fn history_is_untouched_when_nothing_was_mended() {
    let reply =
        " One.\n<tool_call>\n{\"arguments\":{},\"name\":\"clock\"}\n</tool_call>\n\nTwo. \n";
    let read = stream(reply, &[3], Ending::Complete);
    assert_eq!(read.reply.history, reply);
    assert_eq!(read.reply.prose, "One.\n\n\nTwo.");
    assert_eq!(read.prose.trim_end(), read.reply.prose);
}

#[test]
fn history_teaches_valid_calls_and_keeps_invalid_ones() {
    let invalid = r#"<function_calls><invoke name="erase"></invoke></function_calls>"#;
    let reply =
        format!("<think>x</think>\nOne.\n[TOOL_CALLS]Clock[ARGS]{{}}\n{invalid}\n<tool_result>");
    let expected = format!("One.\n{}\n{invalid}", tagged("clock", "{}"));
    assert_eq!(parse(&reply, Ending::Complete).history, expected);
}
