//! Ctrl-C and `kill -9`.

use std::fs::File;

use senota_testkit::{Reply, Running, Senota, assert_has, call_text, say, wait_until};
use serde_json::json;

use crate::{done, senota};

/// Starts a turn whose first call holds a lock from a detached process, and waits until its early
/// output is on disk.
fn start_long_call(senota: &Senota) -> Running {
    let command = "echo ran >> count; exec 3> held; flock 3; (setsid sleep 600 &); \
                   echo early-$((40 + 2)); sleep 600";
    let calls = [json!({"command": command}), json!({"command": "touch second"})];
    senota.model.play([say(&calls.map(|call| call_text("shell", call)).concat()), done()]);
    let running = senota.spawn(&["chat", "the first message"]);
    wait_until("the output is spooled", || {
        let spools = std::fs::read_dir(senota.home().join("data/spool")).into_iter().flatten();
        spools
            .flatten()
            .any(|spool| std::fs::read(spool.path()).is_ok_and(|bytes| bytes == b"early-42\n"))
    });
    running
}

fn wait_until_the_tree_is_dead(senota: &Senota) {
    let held = File::open(senota.work.join("held")).unwrap();
    wait_until("every process has let go of the lock", || held.try_lock().is_ok());
}

#[test]
fn after_kill_9_the_next_turn_reports_the_unknown_outcome_and_repeats_nothing() {
    let senota = senota([done()]);
    start_long_call(&senota).kill();
    wait_until_the_tree_is_dead(&senota);
    assert_has(&senota.run(&["session", "list"]).stdout, "interrupted");

    let run = senota.run(&["chat", "--continue", "go on"]).exits(0);

    for told in [&run.stderr, &senota.model.heard()] {
        assert_has(&told.to_lowercase(), "unknown outcome");
        assert_has(told, "early-42");
    }
    assert_has(&run.stderr, "shell echo ran >> count");
    assert_has(&senota.model.requests()[1].body.to_string(), "the first message");
    assert_eq!(senota.outcomes(), ["unknown_outcome", "not_started"]);
    assert_eq!((senota.read("count").unwrap().as_str(), senota.read("second")), ("ran\n", None));
    let uri = senota.events("call_finished")[0]["artifact"].as_str().unwrap().to_owned();
    assert_eq!(senota.run(&["artifact", &uri]).stdout, "early-42\n");
}

#[test]
fn ctrl_c_ends_a_command_and_leaves_a_session_that_goes_on() {
    let senota = senota([done()]);

    let run = start_long_call(&senota).interrupt().exits(130);

    wait_until_the_tree_is_dead(&senota);
    assert_eq!(run.stdout, "");
    assert_eq!(senota.outcomes(), ["cancelled", "not_started"]);
    assert_eq!(senota.events("turn_finished")[0]["status"], "cancelled");
    senota.run(&["chat", "--continue", "go on"]).exits(0);
    assert_has(&senota.model.heard(), "early-42");
}

#[test]
fn ctrl_c_ends_a_request_or_the_wait_for_a_retry() {
    for reply in
        [Reply::Stall("Thinking".into()), Reply::Http(429, "Retry-After: 100", "{}".into())]
    {
        let senota = senota([reply, done()]);
        let running = senota.spawn(&["chat", "go"]);
        wait_until("the request arrives", || !senota.model.requests().is_empty());

        running.interrupt().exits(130);

        assert_eq!(senota.model.requests().len(), 1);
        senota.run(&["chat", "--continue", "go on"]).exits(0);
    }
}

#[test]
fn a_session_has_one_runner_whose_lease_dies_with_it() {
    let senota = senota([Reply::Stall(String::new()), done()]);
    let running = senota.spawn(&["chat", "kept"]);
    wait_until("the request arrives", || !senota.model.requests().is_empty());

    assert_has(
        &senota.run(&["chat", "--continue", "me too"]).exits(1).stderr,
        "error[session_busy]",
    );
    assert_has(&senota.run(&["session", "list"]).stdout, "running");
    running.kill();

    senota.run(&["chat", "--continue", "go on"]).exits(0);
    assert_eq!(senota.events("model_failed")[0]["outcome"], "unknown_outcome");
    assert_has(&senota.model.requests()[1].body.to_string(), "kept");
}
