//! Modes and approvals when nobody is at a terminal.

use senota_testkit::{Reply, assert_has, assert_lacks, call, shell};
use serde_json::json;

use crate::{done, senota};

fn write(path: &str) -> Reply {
    call("write_file", json!({"path": path, "content": "new\n"}))
}

fn shell_with(access: &str) -> Reply {
    call("shell", json!({"command": "echo new > made", "access": [access]}))
}

#[test]
fn each_mode_runs_refuses_or_asks() {
    let read = |path| call("read_file", json!({"path": path}));
    let crossing = ["refuses", "asks", "asks"];
    let cases = [
        (read("inside"), ["runs", "runs", "runs"]),
        (write("made"), ["refuses", "asks", "runs"]),
        (shell("touch made"), ["refuses", "asks", "runs"]),
        (read("../outside"), crossing),
        (write("../outside"), crossing),
        (write("link"), crossing),
        (write(".git/config"), crossing),
        (write(".mcp.json"), crossing),
        (write(".senota/context/PROJECT.md"), crossing),
        (write(".agents/skills/x/SKILL.md"), crossing),
        (shell_with("network"), crossing),
        (shell_with("git"), crossing),
        (shell_with("host"), crossing),
    ];
    for (reply, expected) in cases {
        let verdicts = ["read-only", "ask", "workspace"].map(|mode| {
            let senota = senota([reply.clone(), done()]);
            senota.write("inside", "x");
            senota.write("../outside", "untouched");
            std::os::unix::fs::symlink("../outside", senota.work.join("link")).unwrap();
            let code = senota.run(&["chat", "--mode", mode, "go"]).code;
            assert_eq!(senota.read("../outside").unwrap(), "untouched");
            match (code, senota.events("call_started").len()) {
                (Some(0), 1) => "runs",
                (Some(0), 0) if senota.model.heard().contains("read-only") => "refuses",
                (Some(3), 0) => "asks",
                _ => "something else",
            }
        });
        assert_eq!(verdicts, expected, "{reply:?}");
    }
}

#[test]
fn yes_does_not_lift_read_only_mode() {
    let senota = senota([write("made"), done()]);
    senota.run(&["chat", "--mode", "read-only", "--yes", "go"]).exits(0);
    assert_eq!(senota.read("made"), None);
}

#[test]
fn a_waiting_turn_is_resumed_without_asking_the_model_again() {
    let senota = senota([write("../outside"), done()]);

    let run = senota.run(&["chat", "go"]).exits(3);
    assert_eq!(run.stdout, "");
    assert_has(&run.stderr, "write outside the workspace");
    assert_has(&run.stderr, "+new");
    let session = senota.session();
    assert_has(&run.stderr, &format!("senota chat --session {session} --yes"));
    senota.run(&["chat", "--session", &session]).exits(3);

    assert_eq!(
        senota.run(&["chat", "--session", &session, "--yes"]).exits(0).stdout,
        "All done.\n"
    );
    assert_eq!(senota.read("../outside").unwrap(), "new\n");
    assert_eq!(senota.model.requests().len(), 2);
    assert_eq!(senota.events("approval_decided")[0]["by"], "turn");
}

#[test]
fn a_new_message_overtakes_a_waiting_call() {
    let senota = senota([write("../outside"), done()]);
    senota.run(&["chat", "go"]).exits(3);

    senota.run(&["chat", "--continue", "--yes", "do something else"]).exits(0);

    assert_eq!(senota.read("../outside"), None);
    assert_eq!(senota.outcomes(), ["not_started"]);
    assert_has(&senota.model.heard(), "did not run");
}

#[test]
fn yes_ends_with_its_run() {
    let senota = senota([write("../one"), done(), write("../two")]);
    senota.run(&["chat", "--yes", "go"]).exits(0);
    senota.run(&["chat", "--continue", "again"]).exits(3);
    assert_eq!(senota.read("../two"), None);
}

#[test]
fn no_approval_opens_senotas_data_to_a_file_tool() {
    let senota = senota([call("read_file", json!({"path": "~/.senota/config.toml"})), done()]);
    senota.run(&["chat", "--yes", "go"]).exits(0);
    assert_lacks(&senota.model.heard(), "base_url");
}
