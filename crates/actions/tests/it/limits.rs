//! The stated limits, and replies built to be slow.

use senota_actions::limits::{MAX_CALL_BYTES, MAX_CALLS, MAX_DEPTH};
use senota_actions::{Call, Ending};

use crate::support::{parse, stream, tagged};

fn message(call: &Call) -> &str {
    &call.problems[0].message
}

#[test]
fn nesting_is_limited() {
    let nested = |depth: usize| {
        let arguments = format!(r#"{{"a": {}{}}}"#, "[".repeat(depth - 2), "]".repeat(depth - 2));
        parse(&tagged("echo", &arguments), Ending::Complete).calls
    };
    assert!(nested(MAX_DEPTH)[0].is_runnable());
    for depth in [MAX_DEPTH + 1, 50_000] {
        assert_eq!(message(&nested(depth)[0]), "the call is nested more than 64 levels deep");
    }
}

#[test]
fn a_call_is_limited_in_size() {
    let sized = |bytes: usize| {
        let call = |text: &str| tagged("echo", &format!(r#"{{"a": "{text}"}}"#));
        let reply = call(&"x".repeat(bytes - call("").len())) + &tagged("clock", "{}");
        stream(&reply, &[4096], Ending::Complete).reply.calls
    };
    assert_eq!(sized(MAX_CALL_BYTES).iter().filter(|call| call.is_runnable()).count(), 2);
    let [refused] = &sized(MAX_CALL_BYTES + 1)[..] else { panic!("reading should stop") };
    assert_eq!(refused.name, "echo");
    assert!(message(refused).contains("over 1048576 bytes"));
}

#[test]
fn calls_are_limited_in_number() {
    for call in [tagged("clock", "{}"), "clock()\n".to_owned()] {
        let calls = parse(&call.repeat(MAX_CALLS * 2), Ending::Complete).calls;
        let (refused, allowed) = calls.split_last().unwrap();
        assert_eq!(allowed.iter().filter(|call| call.is_runnable()).count(), MAX_CALLS);
        assert!(message(refused).contains("may hold 64 calls"));
    }
}

#[test]
fn long_runs_of_markup_run_nothing_and_split_alike() {
    for start in ["", "a ", r#"<tool_call>{"name": "shell", "arguments": {"command": ""#] {
        for unit in ["\"", "{", "[", "```\n", "<tool_call>", r#"{"name": "#, "<function=a>"] {
            let reply = format!("{start}{}", unit.repeat(4_000 / unit.len()));
            let whole = parse(&reply, Ending::Complete);
            assert!(!whole.calls.iter().any(Call::is_runnable), "{start}{unit}");
            assert_eq!(stream(&reply, &[7], Ending::Complete).reply, whole, "{start}{unit}");
        }
    }
}
