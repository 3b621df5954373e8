//! Following a session by server-sent events and on a `WebSocket`.

use std::thread;

use senota_testkit::{Gate, Reply, say};
use serde_json::{Value, json};

use crate::{NOTE, done, obliging, senota, text};

/// The events of a stream, up to the one with this `seq`.
fn events_through(frames: impl Iterator<Item = Value>, last: usize) -> Vec<Value> {
    let mut events = Vec::new();
    for event in frames.filter(|frame| frame["seq"].is_u64()) {
        events.push(event);
        if events[events.len() - 1]["seq"] == last {
            break;
        }
    }
    events
}

#[test]
fn a_stream_resumes_from_any_seq_with_no_gap_and_no_repeat() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({}));
    master.ask(&path, "one");
    let stored = master.items(&format!("{path}/events?limit=2")).len();
    let mut streams: Vec<(usize, Box<dyn Iterator<Item = Value>>)> = Vec::new();
    for after in 0..=stored {
        let (events, seq) = (format!("{path}/events?after={after}"), after.to_string());
        streams.push((after, Box::new(master.stream(&events, &[]))));
        streams.push((after, Box::new(master.socket(&events, &[]).unwrap())));
        let reconnected =
            master.stream(&format!("{path}/events?after=1"), &[("last-event-id", &seq)]);
        streams.push((after, Box::new(reconnected)));
    }

    master.ask(&path, "two");

    let all = master.items(&format!("{path}/events"));
    for (after, stream) in streams {
        assert_eq!(events_through(stream, all.len()), all[after..]);
    }
}

#[test]
fn a_client_that_keeps_reconnecting_to_a_busy_session_misses_nothing() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({}));
    let mut seen = Vec::new();

    thread::scope(|scope| {
        scope.spawn(|| {
            for number in 0..40 {
                master.send(&path, "more");
                master.request("PATCH", &path, json!({"title": number.to_string()})).is(200);
            }
            master.ask(&path, "more");
            master.post(&format!("{path}/archive"), Value::Null).is(200);
        });
        let is_over =
            |seen: &[Value]| seen.last().is_some_and(|last| last["type"] == "session_archived");
        for count in (1..8).cycle() {
            let stream = master.stream(&format!("{path}/events?after={}", seen.len()), &[]);
            for event in stream.filter(|frame| frame["seq"].is_u64()).take(count) {
                seen.push(event);
                if is_over(&seen) {
                    return;
                }
            }
        }
    });

    assert_eq!(seen, master.items(&format!("{path}/events")));
}

#[test]
fn a_client_that_joins_midway_gets_the_reply_so_far() {
    let gate = Gate::default();
    let senota = senota([gate.hold("你好, this is sent. This is held back")]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({}));
    let events = format!("{path}/events");
    let read_half = || {
        let (mut prose, mut pieces) = (String::new(), 0);
        for piece in master.stream(&events, &[]).filter(|frame| frame["type"] == "prose") {
            assert_eq!(piece["offset"], prose.len());
            (prose, pieces) = (prose + text(&piece["text"]), pieces + 1);
            if prose.starts_with("你好, this is sent. Th") {
                break;
            }
        }
        pieces
    };
    let ticket = master.send(&path, "go");

    read_half();
    assert_eq!(read_half(), 1);

    gate.open();
    master.finish(&ticket);
}

#[test]
fn a_subscriber_that_never_reads_holds_up_no_turn_and_then_misses_nothing() {
    let chunk = Reply::chunk(json!({"content": "word ".repeat(60_000)}), Some("stop"));
    let senota = senota([Reply::Events(vec![chunk, "[DONE]".into()])]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({}));
    let events = format!("{path}/events");
    let (stream, socket) = (master.stream(&events, &[]), master.socket(&events, &[]).unwrap());

    // Several times what a connection's buffers and the daemon's recent events can hold.
    master.ask(&path, "go");
    for _ in 0..20 {
        master.post(&format!("{path}/regenerate"), json!({"wait": true})).is(200);
    }

    let all = master.items(&events);
    assert!(events_through(stream, all.len()) == all);
    assert!(events_through(socket, all.len()) == all);
}

#[test]
fn any_operation_can_be_sent_on_the_socket_at_the_tokens_level() {
    let senota = senota([obliging()]);
    let daemon = senota.daemon();
    let (plugin, _) = daemon.client("plugin", "normal");
    let events = plugin.session(json!({})) + "/events";
    let ask = |api: &senota_testkit::Api, command: Value| {
        let mut socket = api.socket(&events, &[]).unwrap();
        socket.send(&command);
        socket.find(|frame| frame["type"] == "reply").unwrap()
    };

    let sent = ask(
        &plugin,
        json!({"id": "a", "operation": "SendMessage", "input": {"text": NOTE, "wait": true}}),
    );
    assert_eq!(
        (&sent["id"], &sent["result"]["ending"]["status"]),
        (&json!("a"), &json!("awaiting_approval"))
    );

    let call = daemon.master.items("/inbox")[0]["request"]["call"].clone();
    let decide = json!({"operation": "DecideApproval", "input": {"call": call, "decision": "once", "wait": true}});
    assert_eq!(ask(&plugin, decide.clone())["error"]["code"], "level_too_low");
    assert_eq!(ask(&daemon.master, decide)["result"]["answer"], "All done.");
    assert_eq!(ask(&plugin, json!({"operation": "Nothing"}))["error"]["code"], "route_not_found");
    assert_eq!(ask(&plugin, json!("no object"))["error"]["code"], "request_invalid");
}

#[test]
fn a_person_can_watch_what_another_client_says() {
    let senota = senota([say("The reply.")]);
    let daemon = senota.daemon();
    let (plugin, _) = daemon.client("plugin", "normal");
    let path = plugin.session(json!({}));
    let terminal = senota.terminal(&["session", "watch", &path["/sessions/".len()..]]);
    terminal.expect("with Agent");

    plugin.ask(&path, "From elsewhere");

    terminal.expect("› From elsewhere");
    terminal.expect("The reply.");
}
