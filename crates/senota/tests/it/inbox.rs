//! Whatever needs a person: it waits, survives a restart, and can be settled from any client.

use senota_testkit::{Api, Gate, Senota, assert_has, call, call_text, say, shell, wait_until};
use serde_json::{Value, json};

use crate::{QUESTION, done, obliging, senota, text};

fn write_outside(name: &str) -> String {
    call_text("write_file", json!({"path": format!("../{name}"), "content": "new\n"}))
}

/// The inbox's one item, and its number.
pub(crate) fn only_item(senota: &Senota) -> (Value, String) {
    let mut items = senota.run(&["inbox", "--json"]).exits(0).lines();
    assert_eq!(items.len(), 1, "{items:?}");
    let id = items[0]["id"].to_string();
    (items.remove(0), id)
}

fn decide(api: &Api, decision: Value) -> senota_testkit::Response {
    let item = api.items("/inbox").remove(0);
    let (session, call) = (text(&item["session"]), text(&item["request"]["call"]));
    api.post(&format!("/sessions/{session}/approvals/{call}"), decision)
}

#[test]
fn an_approval_survives_kill_9_and_another_client_decides_it() {
    let senota = senota([say(&write_outside("outside")), done()]);
    let daemon = senota.daemon();
    senota.run(&["chat", "go"]).exits(3);
    daemon.kill();
    let daemon = senota.daemon();
    let (admin, id) = daemon.client("web", "admin");
    let (item, number) = only_item(&senota);
    assert_has(&senota.run(&["inbox", "show", &number]).exits(0).stdout, "│ +new");
    let approval =
        format!("/sessions/{}/approvals/{}", senota.session(), text(&item["request"]["call"]));

    let ended = admin.post(&approval, json!({"decision": "once", "wait": true})).is(200);

    assert_eq!(
        (&ended["answer"], senota.read("../outside")),
        (&json!("All done."), Some("new\n".into()))
    );
    assert_eq!(senota.model.requests().len(), 2);
    assert_eq!(senota.events("approval_decided")[0]["client"], id);
    assert!(admin.items("/inbox").is_empty());
    admin.post(&approval, json!({"decision": "deny"})).refuses(409, "approval_not_found");
}

#[test]
fn an_approval_holds_only_for_the_diff_that_was_shown() {
    let senota = senota([say(&write_outside("outside")), done()]);
    senota.run(&["chat", "go"]).exits(3);
    senota.write("../outside", "written meanwhile\n");

    let run = senota.run(&["inbox", "approve", &only_item(&senota).1]).exits(3);

    assert_has(&run.stderr, "-written meanwhile");
    assert_eq!(senota.read("../outside").unwrap(), "written meanwhile\n");
    assert_eq!(
        senota.run(&["inbox", "approve", &only_item(&senota).1]).exits(0).stdout,
        "All done.\n"
    );
}

#[test]
fn a_denial_outlasts_the_wait_for_the_next_approval_and_a_laxer_mode() {
    let calls =
        ["a", "b", "a"].map(|name| call_text("write_file", json!({"path": name, "content": "x"})));
    let senota = senota([say(&calls.concat()), done()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    senota.run(&["chat", "--mode", "ask", "go"]).exits(3);

    senota.run(&["inbox", "deny", &only_item(&senota).1, "not that one"]).exits(3);
    master
        .request("PATCH", &format!("/sessions/{}", senota.session()), json!({"mode": "workspace"}))
        .is(200);
    decide(master, json!({"decision": "deny", "wait": true})).is(200);

    assert_eq!(senota.outcomes(), ["not_started"; 3]);
    assert_has(&senota.model.heard(), "They said: not that one");
}

#[test]
fn a_prompt_at_a_terminal_gives_way_to_another_clients_decision() {
    let senota = senota([say(&write_outside("outside")), done()]);
    let daemon = senota.daemon();
    let mut terminal = senota.terminal(&["chat", "go"]);
    terminal.expect("Allow?");

    decide(&daemon.master, json!({"decision": "once"})).is(202);

    terminal.expect("Another client has decided.");
    terminal.expect("All done.");
    terminal.exits(0);
}

#[test]
fn a_message_that_was_queued_earlier_waits_behind_an_approval_until_that_is_dismissed() {
    let gate = Gate::default();
    let senota = senota([gate.hold(&write_outside("outside")), done()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({"workspace": senota.work}));
    let (first, second) = (master.send(&path, "one"), master.send(&path, "two"));
    gate.open();
    master.finish(&first);
    assert_eq!(master.get(&path).is(200)["queued"], 1);

    senota.run(&["inbox", "dismiss", &only_item(&senota).1]).exits(0);

    assert_eq!(master.finish(&second)["answer"], "All done.");
    assert_eq!(master.events(&path, "turn_finished")[1]["status"], "cancelled");
    assert_eq!(senota.read("../outside"), None);
}

#[test]
fn the_steps_of_a_turn_are_counted_across_its_approvals() {
    let senota = senota([say(&write_outside("one")), say(&write_outside("two")), done()]);
    let daemon = senota.daemon();
    senota.run(&["chat", "--max-steps", "2", "go"]).exits(3);
    let [_, ended] =
        [(); 2].map(|()| decide(&daemon.master, json!({"decision": "once", "wait": true})).is(200));
    assert_eq!(ended["ending"]["error"]["code"], "step_limit");
}

#[test]
fn a_question_survives_a_restart_and_the_next_message_answers_it() {
    let senota = senota([obliging()]);
    let daemon = senota.daemon();
    daemon.master.ask(&daemon.master.session(json!({})), QUESTION);
    daemon.kill();
    let (item, id) = only_item(&senota);
    assert_eq!((&item["kind"], &item["question"]), (&json!("question"), &json!("Which colour?")));
    assert_has(&senota.run(&["inbox"]).exits(0).stdout, "question  Which colour?");
    assert_has(
        &senota.run(&["inbox", "retry", &id]).exits(1).stderr,
        "with one of: answer, dismiss",
    );

    senota.run(&["inbox", "answer", &id, "blue"]).exits(0);

    assert!(senota.model.heard().ends_with("blue"));
    assert_has(&senota.run(&["inbox"]).exits(0).stderr, "Nothing needs you.");
}

#[test]
fn an_unknown_outcome_is_listed_and_retrying_asks_the_model_and_not_the_host() {
    for restarts in [false, true] {
        let check = call("read_file", json!({"path": "count"}));
        let senota = senota([shell("echo ran >> count; sleep 600"), check, done()]);
        let daemon = senota.daemon();
        daemon.master.send(&daemon.master.session(json!({"workspace": senota.work})), "go");
        wait_until("the command runs", || {
            senota.read("count").is_some_and(|count| !count.is_empty())
        });
        daemon.kill();
        let daemon = restarts.then(|| senota.daemon());
        wait_until("it is listed", || !senota.run(&["inbox", "--json"]).stdout.is_empty());
        let (item, id) = only_item(&senota);
        assert_eq!(
            (&item["kind"], &item["call"]["tool"]),
            (&json!("unknown_outcome"), &json!("shell"))
        );

        let run = senota.run(&["inbox", "retry", &id]).exits(0);

        assert_has(&run.stderr, "warning[unknown_outcome]");
        assert_has(
            &senota.model.requests()[1].last_message(),
            "Check what your interrupted call of shell did",
        );
        assert_eq!(senota.read("count").unwrap(), "ran\n");
        assert_eq!(senota.run(&["inbox", "--json"]).stdout, "");
        drop(daemon);
    }
}

#[test]
fn neither_a_guest_nor_an_old_ticket_drops_the_approval_that_waits() {
    let senota = senota([say(&write_outside("one")), done(), say(&write_outside("two")), done()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let (guest, id) = daemon.client("guest", "normal");
    let path = master.session(json!({"workspace": senota.work}));
    master.request("PUT", &format!("{path}/participants/{id}"), Value::Null).is(200);
    let old = guest.ask(&path, "first");
    decide(master, json!({"decision": "once", "wait": true})).is(200);
    master.ask(&path, "second");

    guest
        .post(&format!("{path}/cancel"), json!({"ticket": old["id"]}))
        .refuses(409, "nothing_to_cancel");
    let chatter = guest.send(&path, "lol");
    assert_has(
        &senota.run(&["inbox", "answer", &only_item(&senota).1, "yes"]).exits(1).stderr,
        "approve, deny",
    );

    decide(master, json!({"decision": "once"})).is(202);
    master.finish(&chatter);
    assert!(senota.read("../two").is_some());
}

#[test]
fn a_script_whose_message_is_stuck_behind_an_approval_is_told_and_does_not_hang() {
    let gate = Gate::default();
    let senota = senota([gate.hold(&write_outside("outside")), done()]);
    let daemon = senota.daemon();
    let path = daemon.master.session(json!({"workspace": senota.work}));
    daemon.master.send(&path, "one");
    let chat = senota.spawn(&["chat", "--continue", "two"]);
    wait_until("both are in", || {
        !senota.model.requests().is_empty() && daemon.master.get(&path).body["queued"] == 1
    });

    gate.open();

    assert_has(&chat.wait().exits(3).stderr, "Your message stays queued");
    senota.run(&["inbox", "approve", &only_item(&senota).1]).exits(0);
    wait_until("it is answered", || senota.model.heard() == "two");
}

#[test]
fn a_scheduled_turn_that_the_operator_overtakes_leaves_its_approval_in_the_inbox() {
    let senota = senota([crate::obliging()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({"mode": "ask"}));
    let session = path.trim_start_matches("/sessions/");
    master
        .post("/schedules", json!({"message": crate::NOTE, "in": "1s", "session": session}))
        .is(201);
    master.until("/inbox", |inbox| inbox["items"][0]["kind"] == "approval");

    master.ask(&path, "Something else.");

    assert_eq!(master.items("/inbox")[0]["kind"], "lapsed_approval");
}
