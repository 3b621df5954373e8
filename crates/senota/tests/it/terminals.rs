//! Programs that go on in the background.

use std::fs::File;
use std::io::Read;
use std::net::{TcpListener, TcpStream};

use senota_testkit::{Reply, Senota, assert_has, assert_lacks, call, wait_until};
use serde_json::{Value, json};

use crate::{done, senota, text, turn};

const TIERS: [&str; 2] = ["namespaces", "landlock"];

fn terminal(arguments: Value) -> Reply {
    call("terminal", arguments)
}

fn start(command: &str, until: &str) -> Reply {
    terminal(json!({"action": "start", "command": command, "until": until}))
}

fn typing(input: &str, until: &str) -> Reply {
    terminal(json!({"action": "write", "id": 1, "input": input, "until": until}))
}

fn observations(senota: &Senota) -> Vec<String> {
    senota.events("call_finished").iter().map(|it| text(&it["observation"]).to_owned()).collect()
}

#[test]
fn a_program_is_typed_to_resized_signalled_and_stopped_in_the_sandbox() {
    for tier in TIERS {
        let senota = senota([done()]);
        senota.configure(&format!("[sandbox]\ntier = \"{tier}\"\n"));
        senota.write("../private", "hidden");
        let steps = [
            (start("PS1='ready> ' bash --norc", "ready> "), "Terminal 1 is running"),
            (typing("test -t 0 && printf '1%%\\r\\033[31m9%s\\033[0m\\n' 9%\n", "99%"), "\n99%\n"),
            (terminal(json!({"action": "resize", "rows": 11, "columns": 99})), "is running"),
            (typing("stty size\n", "11 99"), "11 99"),
            (
                typing("cat ~/private ../private; touch made; echo $((6 * 7))\n", "42"),
                "It created made.",
            ),
            (typing("sh -c 'echo $((1 + 1))nd; exec sleep 600'\n", "2nd"), "2nd"),
            (
                terminal(json!({"action": "signal", "signal": "TERM", "until": "Terminated"})),
                "Terminated",
            ),
            (
                terminal(json!({"action": "wait", "until": "never", "timeout_s": 1})),
                "has not appeared",
            ),
            (terminal(json!({"action": "read", "cursor": 0})), "11 99"),
            (start("exit 7", "never"), "Terminal 2 ended with exit status 7"),
            (terminal(json!({"action": "stop", "id": 1})), "Terminal 1 was stopped"),
            (terminal(json!({"action": "list"})), "2 ended with exit status 7: \"exit 7\""),
            (typing("more", ""), "has ended"),
        ];
        turn(&senota, &[], steps.iter().map(|(reply, _)| reply.clone()));

        for (seen, (_, expected)) in observations(&senota).iter().zip(steps) {
            assert_has(seen, expected);
            assert_lacks(seen, "hidden");
        }
        assert_eq!(senota.events("call_finished")[0]["confinement"]["tier"], tier);
        senota.run(&["undo"]).exits(0);
        assert_eq!(senota.read("made"), None);
    }
}

#[test]
fn terminals_are_bounded_and_keep_secrets_that_lie_across_two_readings() {
    let senota = senota([done()]);
    senota.configure("api_key = \"sk-half-and-half\"\n");
    let halves = start(
        "stty -echo; printf 'key: sk-half'; read; echo -and-half.; seq 400000; echo end; read",
        "key:",
    );
    let more = (0..8).map(|number| start(&format!("echo {number}up; read"), "up"));
    turn(&senota, &[], [halves, typing("\n", "end")].into_iter().chain(more));

    let seen = observations(&senota);
    assert_lacks(&seen[0].replace("printf 'key: sk-half'", ""), "sk-half");
    assert_has(&seen[1], "no longer kept");
    assert_has(&seen[9], "8 terminals are running");
}

#[test]
fn a_terminal_outlasts_its_turn_and_dies_with_its_owner() {
    for ends_by_archiving in [true, false] {
        let senota = senota([done()]);
        let daemon = senota.daemon();
        let run = turn(
            &senota,
            &[],
            [start("exec 3> held; flock 3; (setsid sleep 600 &); echo up; cat", "up")],
        );
        assert_has(&run.stderr, "Outside undo: ./");
        turn(&senota, &["--continue"], [typing("still here\n", "here")]);
        assert_has(&senota.model.heard(), "is running");
        let held = File::open(senota.work.join("held")).unwrap();
        assert!(held.try_lock().is_err());

        if ends_by_archiving {
            senota.run(&["session", "archive", &senota.session()]).exits(0);
        } else {
            daemon.kill();
        }

        wait_until("every process has let go of the lock", || held.try_lock().is_ok());
    }
}

#[test]
fn a_port_is_published_with_approval_and_typing_asks_for_what_the_terminal_has() {
    const SERVER: &str = "perl -MIO::Socket::INET -e '$| = 1; \
        $s = IO::Socket::INET->new(LocalAddr => \"127.0.0.1:PORT\", Listen => 1) or die; \
        print \"up\\n\"; while ($c = $s->accept) { print $c \"served\"; close $c }'";
    for tier in TIERS {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let command = SERVER.replace("PORT", &port.to_string());
        let senota = senota([
            terminal(json!({"action": "start", "command": command, "port": port, "until": "up"})),
            done(),
        ]);
        senota.configure(&format!("[sandbox]\ntier = \"{tier}\"\n"));
        let _daemon = senota.daemon();

        assert_has(&senota.run(&["chat", "serve"]).exits(3).stderr, "publish a port");
        senota.run(&["chat", "--continue", "--yes"]).exits(0);

        let (address, mut served) =
            (senota.events("call_finished")[0]["result"]["address"].take(), String::new());
        TcpStream::connect(text(&address)).unwrap().read_to_string(&mut served).unwrap();
        assert_eq!(served, "served");
        let online = terminal(
            json!({"action": "start", "command": "echo up; cat", "access": ["network"], "until": "up"}),
        );
        turn(&senota, &["--yes"], [online]);
        senota.model.play([typing("anything\n", "")]);
        assert_has(&senota.run(&["chat", "--continue", "type"]).exits(3).stderr, "use the network");
    }
}
