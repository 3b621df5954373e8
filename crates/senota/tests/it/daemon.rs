//! Starting and stopping the daemon, and the command line beside it.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use senota_testkit::{Gate, Reply, Senota, assert_has, assert_lacks, call, say, shell, wait_until};
use serde_json::json;

use crate::{done, holds, senota};

/// Stops a daemon that the binary started itself, even if the test fails.
struct Background<'a>(&'a Senota);

impl Drop for Background<'_> {
    fn drop(&mut self) {
        self.0.run(&["daemon", "stop", "--now"]);
    }
}

fn write_program(senota: &Senota, path: &str, script: &str) {
    senota.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(senota.work.join(path), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn it_starts_in_the_background_once_and_stops() {
    let senota = senota([done()]);
    let _background = Background(&senota);
    assert_has(&senota.run(&["daemon", "status"]).exits(1).stderr, "error[daemon_not_running]");

    assert_has(&senota.run(&["daemon", "start", "--background"]).exits(0).stderr, "is ready at");

    assert_has(&senota.run(&["daemon", "status"]).exits(0).stdout, "Running at http://127.0.0.1:");
    assert_has(&senota.run(&["daemon", "start"]).exits(1).stderr, "error[daemon_running]");
    // Not even a mistake in the settings keeps it from serving, or from being stopped.
    senota.configure("not toml");
    senota.run(&["session", "list"]).exits(0);
    senota.run(&["daemon", "stop"]).exits(0);
    senota.run(&["daemon", "status"]).exits(1);
    senota.run(&["daemon", "stop"]).exits(0);
}

#[test]
fn an_address_that_cannot_be_used_is_explained() {
    let mut senota = senota([done()]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    for (address, code) in [
        (taken.local_addr().unwrap().to_string(), "error[listen_failed]"),
        ("0.0.0.0:0".to_owned(), "error[listen_insecure]"),
        ("somewhere".to_owned(), "error[listen_invalid]"),
    ] {
        senota.set("SENOTA_LISTEN", address);
        assert_has(&senota.run(&["daemon", "start", "--background"]).exits(1).stderr, code);
    }
}

#[test]
fn chat_is_the_same_through_the_daemon_and_without_it() {
    let run = |with_daemon: bool| {
        let senota = senota([shell("seq 100000"), shell("touch ../outside"), done()]);
        senota.write("AGENTS.md", b"\xff");
        let daemon = with_daemon.then(|| senota.daemon());
        let run = senota.run(&["chat", "--json", "go"]).exits(0);
        let kinds: Vec<_> = run.lines().into_iter().map(|mut event| event["type"].take()).collect();
        let uri = senota.events("call_finished")[0]["artifact"].take();
        let output = senota.run(&["artifact", uri.as_str().unwrap()]).exits(0).stdout;
        assert_eq!(
            daemon.map(|daemon| daemon.master.items("/sessions").len()),
            with_daemon.then_some(1)
        );
        (kinds, run.stderr, output.len())
    };
    let alone = run(false);
    assert_has(&alone.1, "warning[input_not_text]");
    assert_eq!(alone.2, 588_895);
    assert_eq!(run(true), alone);
}

#[test]
fn commands_get_the_calling_shells_path_and_virtualenv_then_and_later() {
    let command = shell("which-env; echo \"in $VIRTUAL_ENV\"");
    let mut senota = senota([command.clone(), done(), command.clone(), done(), command, done()]);
    let (environment, daemon) = (senota.environment.clone(), senota.daemon());
    write_program(&senota, "../envs/one/bin/which-env", "echo found");
    senota.write("../envs/one/pyvenv.cfg", "");
    let venv = senota.user.join("envs/one").display().to_string();
    senota.set("PATH", format!("{venv}/bin:/usr/bin:/bin"));
    senota.set("VIRTUAL_ENV", &venv);

    senota.run(&["chat", "go"]).exits(0);
    assert_has(&senota.model.heard(), &format!("found\nin {venv}"));

    // A turn that no shell starts has what the last shell had, after a restart too.
    daemon.kill();
    senota.environment = environment;
    let daemon = senota.daemon();
    daemon.master.ask(&format!("/sessions/{}", senota.session()), "again");
    assert_has(&senota.model.heard(), &format!("found\nin {venv}"));

    senota.run(&["chat", "--continue", "from a shell without it"]).exits(0);
    assert_lacks(&senota.model.heard(), "envs/one");
}

#[test]
fn a_key_in_the_calling_shell_serves_its_turn_and_is_never_stored() {
    const KEY: &str = "sk-only-in-this-shell";
    let mut senota = senota([done()]);
    senota.configure("api_key_env = \"MY_KEY\"\n");
    let daemon = senota.daemon();
    senota.set("MY_KEY", KEY);
    senota.set("HTTPS_PROXY", "http://me:proxy-password@127.0.0.1:1");

    senota.run(&["chat", &format!("use {KEY}")]).exits(0);

    assert_eq!(senota.model.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
    assert!(!holds(&senota.home(), KEY) && !holds(&senota.home(), "proxy-password"));
    let messages = format!("/sessions/{}/messages", senota.session());
    daemon.master.post(&messages, json!({"text": "without it"})).refuses(409, "api_key_missing");
}

#[test]
fn saved_settings_apply_at_once_and_a_bad_edit_leaves_the_last_good_ones() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let path = daemon.master.session(json!({}));
    for settings in ["[models.\"test/m\"]\ntemperature = 0.5\n", "not toml"] {
        senota.configure(settings);
        daemon.master.ask(&path, "go");
        assert_eq!(senota.model.requests().pop().unwrap().body["temperature"], 0.5);
    }
    assert_has(&senota.daemon_log(), "error[settings_invalid]");
}

#[test]
fn stopping_lets_a_turn_finish_and_keeps_what_is_queued_for_the_next_start() {
    let gate = Gate::default();
    let senota = senota([gate.hold("The first answer."), say("The second answer.")]);
    senota.configure("[daemon]\nstop_grace_s = 600\n");
    let daemon = senota.daemon();
    let master = daemon.master.clone();
    let path = master.session(json!({}));
    let (first, second) = (master.send(&path, "one"), master.send(&path, "two"));
    let stream = master.stream(&format!("{path}/events"), &[]);
    wait_until("the request arrives", || !senota.model.requests().is_empty());

    daemon.terminate();
    master.until("/daemon", |daemon| daemon["stopping"] == true);
    master.raw("GET", "/ready", &[], b"").is(503);
    master
        .post(&format!("{path}/messages"), json!({"text": "three"}))
        .refuses(503, "daemon_stopping");
    gate.open();

    let frames: Vec<_> = stream.collect();
    assert_eq!(frames[frames.len() - 2]["answer"], "The first answer.");
    assert_eq!(frames[frames.len() - 1]["error"]["code"], "daemon_stopping");
    assert_eq!((daemon.wait(), senota.model.requests().len()), (Some(0), 1));
    let daemon = senota.daemon();
    assert_eq!(daemon.master.finish(&first)["answer"], "The first answer.");
    assert_eq!(daemon.master.finish(&second)["answer"], "The second answer.");
}

#[test]
fn a_turn_that_outlasts_the_grace_is_recorded_as_interrupted() {
    let senota = senota([shell("touch started; sleep 600"), done()]);
    senota.configure("[daemon]\nstop_grace_s = 0\n");
    let daemon = senota.daemon();
    let chat = senota.spawn(&["chat", "go"]);
    wait_until("the command runs", || senota.read("started").is_some());

    senota.run(&["daemon", "stop"]).exits(0);

    assert_has(&chat.wait().exits(130).stderr, "interrupted");
    assert_eq!(daemon.wait(), Some(0));
    assert_eq!(senota.outcomes(), ["cancelled"]);
    assert_eq!(senota.events("turn_finished")[0]["status"], "interrupted");
}

#[test]
fn ctrl_c_or_kill_cancels_the_daemons_turn_and_a_dead_daemon_is_reported() {
    let senota = senota([Reply::Stall(String::new())]);
    let daemon = senota.daemon();
    let chat = senota.spawn(&["chat", "go"]);
    wait_until("the request arrives", || senota.model.requests().len() == 1);
    chat.interrupt().exits(130);
    assert_eq!(senota.events("turn_finished")[0]["status"], "cancelled");

    let chat = senota.spawn(&["chat", "go"]);
    wait_until("the request arrives", || senota.model.requests().len() == 2);
    chat.terminate().exits(130);
    assert_eq!(senota.events("turn_finished")[0]["status"], "cancelled");

    let chat = senota.spawn(&["chat", "go"]);
    wait_until("the request arrives", || senota.model.requests().len() == 3);
    daemon.kill();
    assert_has(&chat.wait().exits(1).stderr, "error[daemon_unreachable]");
}

#[test]
fn install_sets_up_a_user_service_with_this_shells_settings() {
    let mut senota = senota([done()]);
    let manager = r#"echo "$*" >> "$HOME/systemctl.log"
        unit="$HOME/.config/systemd/user/senota.service"
        [ "$2" = restart ] || exit 0
        exec env -i HOME="$HOME" sh -ac ". $(sed -n 's/^EnvironmentFile=//p' "$unit")
            $(sed -n 's/^ExecStart=//p' "$unit") --background""#;
    write_program(&senota, "../bin/systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
    senota.set("PATH", format!("{}/bin:/usr/bin:/bin", senota.user.display()));
    senota.set("SENOTA_TOKEN", r#"odd-"$token"-with-\-signs"#);
    senota.set("MY_KEY", "sk-in-the-shell-only");
    senota.configure("api_key_env = \"MY_KEY\"\n");
    let _background = Background(&senota);
    let unit = || senota.read("../.config/systemd/user/senota.service");
    assert_has(&senota.run(&["daemon", "install"]).exits(1).stderr, "Failed to connect to bus");
    assert_eq!(unit(), None);

    senota.run(&["daemon", "start", "--background"]).exits(0);
    write_program(&senota, "../bin/systemctl", r#"[ "$2" != restart ]"#);
    assert_has(&senota.run(&["daemon", "install"]).exits(1).stderr, "error[daemon_failed]");
    senota.run(&["daemon", "status"]).exits(0);
    assert_eq!(unit(), None);

    write_program(&senota, "../bin/systemctl", manager);
    assert_has(&senota.run(&["daemon", "install"]).exits(0).stderr, "warning[key_not_stored]");

    senota.run(&["daemon", "status"]).exits(0);
    assert_lacks(&unit().unwrap(), "odd-");
    assert!(!holds(&senota.user, "sk-in-the-shell-only"));
    senota.run(&["daemon", "uninstall"]).exits(0);
    assert_eq!(unit(), None);
    let asked = senota.read("../systemctl.log").unwrap();
    assert_has(
        &asked,
        "--user enable senota.service\n--user restart senota.service\n--user disable --now",
    );
}

#[test]
fn scheduling_without_a_daemon_says_so_and_a_person_is_offered_one() {
    let remind = call("schedule", json!({"message": "Tea", "in": "1s"}));
    let senota = senota([remind, say("I will."), say("Your tea is ready.")]);
    let _background = Background(&senota);
    let added = senota.run(&["schedule", "add", "--in", "1h", "Later"]).exits(0);
    assert_has(&added.stderr, "warning[daemon_needed]");
    assert_has(&added.stderr, "senota daemon install");

    let terminal = senota.terminal(&["chat"]);
    terminal.answer("›", "Remind me of my tea\r");
    terminal.expect("warning[daemon_needed]");
    terminal.answer("[n]ot now", "s\r");

    // The prompt moves to the new daemon, and shows the reminder while it waits for a message.
    terminal.expect("Your tea is ready.");
    wait_until("it counts as seen", || !senota.run(&["inbox"]).stdout.contains("Your tea"));
}
