//! The host's account of a turn, and the checking of citations.

use senota_testkit::{Reply, Request, assert_has, assert_lacks, call, say, shell};
use serde_json::{Value, json};

use crate::{done, senota, text};

pub(crate) fn last_address(request: &Request) -> String {
    let heard = request.last_message();
    let at = heard.rfind("senota://artifact/").unwrap();
    heard[at..at + 30].to_owned()
}

#[test]
fn the_account_says_what_happened_whatever_the_answer_claims() {
    let senota = senota([
        shell("echo new > kept; echo x > passing; rm old"),
        shell("rm passing; echo more >> kept"),
        shell("exit 3"),
        call("read_file", json!({"path": "absent"})),
        say("Everything passed, and nothing was deleted."),
    ]);
    senota.write("old", "old");

    let run = senota.run(&["chat", "go"]).exits(0);

    assert_eq!(run.stdout, "Everything passed, and nothing was deleted.\n");
    let shown = senota.run(&["session", "show", &senota.session()]).exits(0).stdout;
    for told in [&run.stderr, &shown] {
        assert_has(told, "Ran: shell ×2\n");
        assert_has(told, "shell exit 3 (exit 3)");
        assert_has(told, "Files: created kept, deleted old\n");
    }
    let account = senota.events("turn_accounted").remove(0);
    assert_eq!([&account["setback_count"], &account["requests"]], [2, 5]);
    assert_eq!(account["usage"]["input_tokens"], 500);
}

#[test]
fn one_account_covers_a_turn_across_its_approval_and_the_next_starts_anew() {
    let online = call("shell", json!({"command": "echo b > b", "access": ["network"]}));
    let senota = senota([shell("echo a > a"), online, done()]);
    senota.run(&["chat", "go"]).exits(3);
    assert!(senota.events("turn_accounted").is_empty());

    senota.run(&["chat", "--continue", "--yes"]).exits(0);
    let quiet = senota.run(&["chat", "--continue", "thanks"]).exits(0);

    let counts: Value =
        senota.events("turn_accounted").iter().map(|it| it["change_count"].clone()).collect();
    assert_eq!((counts, quiet.stderr.as_str()), (json!([2, 0]), ""));
}

#[test]
fn citations_that_do_not_hold_are_flagged() {
    let answer = Reply::Computed(|request| {
        let uri = last_address(request);
        say(&format!(
            "It printed \"41 passed, 2 failed.\" ({uri}) and “41 passed … in 3 s” [{uri}].\n\
             So \"43 passed\" (source: `{uri}`). {uri} says: \"0 failed\".\n\n\
             > in 3 s\n> 41 passed\n\n({uri})\n\
             I ran `make check` ({uri}). See senota://artifact/000000000000."
        ))
    });
    let senota = senota([shell("printf '41 passed,\\n  2 failed in 3 s\\n'"), answer]);

    let run = senota.run(&["chat", "test it"]).exits(0);

    let citations = senota.events("turn_accounted").remove(0)["citations"].take();
    let found: Value = citations
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["quote"], it["finding"]]))
        .collect();
    let expected = json!([
        ["41 passed, 2 failed.", "holds"],
        ["41 passed … in 3 s", "holds"],
        ["43 passed", "quote_not_found"],
        ["0 failed", "quote_not_found"],
        ["in 3 s 41 passed", "quote_not_found"],
        [null, "holds"],
        [null, "no_such_artifact"],
    ]);
    assert_eq!(found, expected);
    assert_has(&run.stderr, "! The answer quotes \"43 passed\" from senota://artifact/");
    assert_has(&run.stderr, "senota://artifact/000000000000, which does not exist");
    assert_lacks(&run.stderr, "quotes \"41 passed");
}

#[test]
fn a_ticket_has_its_account_and_a_guest_sees_only_the_citations() {
    let script =
        [call("read_file", json!({"path": "notes.md"})), say("See senota://artifact/nope.")];
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let (guest, _) = daemon.client("guest", "normal");
    for (api, requests) in [(&daemon.master, 2), (&guest, 0)] {
        senota.model.play(script.clone());
        let path = format!("{}/messages", api.session(json!({})));

        let account =
            api.post(&path, json!({"text": "Hi", "wait": true})).is(200)["account"].take();

        assert_eq!(account["requests"], requests);
        assert_eq!(text(&account["citations"][0]["finding"]), "no_such_artifact");
    }
}

#[test]
fn each_quotation_is_held_to_its_own_address_and_to_whole_numbers() {
    let answer = Reply::Computed(|request| {
        let uri = last_address(request);
        say(&format!(
            "- {uri}: \"ok 10\"\n- {uri}: \"10 failed\"\n{uri} said \"0 failed\". \"ok 1\" ([the log]({uri}))"
        ))
    });
    let senota = senota([shell("printf '\\033[32mok\\033[0m 10 failed'"), answer]);

    senota.run(&["chat", "test it"]).exits(0);

    let citations = senota.events("turn_accounted").remove(0)["citations"].take();
    let found: Vec<_> =
        citations.as_array().unwrap().iter().map(|it| text(&it["finding"])).collect();
    assert_eq!(found, ["holds", "holds", "quote_not_found", "quote_not_found"]);
}

#[test]
fn changes_that_did_not_last_are_not_in_the_account() {
    let many = shell("mkdir d; touch d/{1..300}; echo 2 > a; touch kept");
    let senota = senota([many, shell("rm -r d; echo 1 > a"), done()]);
    senota.write("a", "1\n");
    assert_has(&senota.run(&["chat", "go"]).exits(0).stderr, "Files: created kept\n");
}
