//! A persona that thinks alone or hands a task over, within bounds.

use senota_testkit::{Reply, Request, Senota, assert_has, assert_lacks, call, say, wait_until};
use serde_json::json;

use crate::{done, senota};

fn delegate(persona: &str, task: &str) -> Reply {
    call("delegate", json!({"persona": persona, "task": task}))
}

fn with_pair(script: impl Into<Vec<Reply>>) -> Senota {
    let senota = senota(script);
    senota.run(&["persona", "create", "Bea", "--model", "test/other"]).exits(0);
    senota.run(&["persona", "pair", "Agent", "Bea"]).exits(0);
    senota
}

/// Two personas that would hand each task back for ever, each time in new words.
fn tireless(request: &Request) -> Reply {
    let partner = if request.system().starts_with("You are Bea") { "Agent" } else { "Bea" };
    if request.last_message().contains("Error:") {
        return say("I give up.");
    }
    delegate(partner, &format!("Your turn, after {} messages", request.messages().len()))
}

#[test]
fn a_persona_thinks_in_a_session_of_its_own() {
    let senota =
        senota([call("think", json!({"topic": "Is it wise?"})), say("It is wise."), done()]);

    assert_eq!(senota.run(&["chat", "A private matter"]).exits(0).stdout, "All done.\n");

    let thinking = senota.model.requests()[1].body.to_string();
    assert_has(&thinking, "Is it wise?");
    for absent in ["A private matter", "shell(", "ask_user(", "schedule("] {
        assert_lacks(&thinking, absent);
    }
    assert_has(&senota.model.heard(), "You concluded:\nIt is wise.");
    let sessions = senota.run(&["session", "list", "--json"]).lines();
    assert_eq!(
        (&sessions[1]["participants"], &sessions[1]["parent"]),
        (&json!(["persona:Agent"]), &sessions[0]["id"])
    );
    assert_has(
        &senota.run(&["chat", "--no-workspace", "-c", "hi"]).exits(1).stderr,
        "nothing_to_continue",
    );
}

#[test]
fn a_task_goes_only_to_a_partner_and_a_second_call_goes_on_with_it() {
    let senota = with_pair([
        delegate("Bea", "Add 2 and 2"),
        say("4"),
        delegate("Bea", "Double it"),
        say("8"),
        done(),
    ]);

    senota.run(&["chat", "go"]).exits(0);

    let requests = senota.model.requests();
    assert_eq!(requests[1].body["model"], "other");
    assert_eq!(requests[1].last_message(), "<message from=\"Agent\">\nAdd 2 and 2\n</message>");
    assert!(requests[3].messages().starts_with(requests[1].messages()));
    assert_has(&requests[4].last_message(), "Bea answered:\n8");

    senota.model.play([delegate("Agent", "Run this for me"), done()]);
    senota.run(&["chat", "--persona", "Bea", "go"]).exits(0);
    assert_has(&senota.model.heard(), "no tool named");
}

#[test]
fn two_personas_cannot_talk_for_ever() {
    let senota = with_pair([Reply::Computed(tireless)]);
    senota.run(&["persona", "pair", "Bea", "Agent"]).exits(0);
    let requests_with = |settings: &str| {
        senota.configure(&format!("[delegation]\n{settings}"));
        senota.model.play([Reply::Computed(tireless)]);
        assert_eq!(senota.run(&["chat", "go"]).exits(0).stdout, "I give up.\n");
        senota.model.requests().len()
    };

    // Each round is one request to hand over and one or two to give up.
    assert_eq!(requests_with("max_depth = 1\nmax_rounds = 3"), 3 * 3 + 2);
    assert_eq!(requests_with("max_depth = 50\nmax_rounds = 3"), 3 + 2 + 3 * 2);
    // Each request uses 110 tokens, and only those of the helpers count.
    assert_eq!(requests_with("max_depth = 1\nmax_rounds = 50\nmax_tokens = 300"), 3 + 3);
    assert!(requests_with("") < 40);
}

#[test]
fn cancelling_a_turn_cancels_what_it_handed_over() {
    let senota = with_pair([delegate("Bea", "Take your time"), Reply::Stall(String::new())]);
    let daemon = senota.daemon();
    let chat = senota.spawn(&["chat", "go"]);
    wait_until("Bea is asked", || senota.model.requests().len() == 2);

    chat.interrupt().exits(130);

    let is_cancelled = |session: &serde_json::Value| session["status"] == "cancelled";
    daemon
        .master
        .until("/sessions", |page| page["items"].as_array().unwrap().iter().all(is_cancelled));
}

#[test]
fn a_helper_is_held_to_the_mode_of_the_session_that_it_works_for() {
    let note = call("write_file", json!({"path": "notes.md", "content": "x"}));
    let senota = with_pair([delegate("Bea", "Note this"), note, done()]);

    senota.run(&["chat", "--mode", "ask", "--yes", "go"]).exits(0);

    assert_has(&senota.model.heard(), "waits in the user's inbox");
    assert_eq!(
        crate::inbox::only_item(&senota).0["request"]["crossings"],
        json!(["persona_write"])
    );
}

#[test]
fn an_approval_neither_parts_a_conversation_nor_renews_its_bounds() {
    let senota = with_pair([
        delegate("Bea", "one"),
        say("1"),
        delegate("Bea", "two"),
        say("2"),
        delegate("Bea", "three"),
        done(),
    ]);
    senota.configure("[delegation]\nmax_rounds = 2\n");
    let mut terminal = senota.terminal(&["chat", "--mode", "ask", "go"]);
    for task in ["one", "two", "three"] {
        terminal.expect(&format!("\"task\": \"{task}\""));
        terminal.answer("Allow?", "y\r");
    }
    terminal.exits(0);

    let requests = senota.model.requests();
    assert!(requests[3].messages().starts_with(requests[1].messages()));
    assert_has(&senota.model.heard(), "Nothing was handed over");
}
