//! Sessions and their journals.

use std::collections::HashSet;

use senota_agent::Transcript;
use senota_events::{Body, Event};
use senota_testkit::{Reply, assert_has, assert_lacks, say, shell};

use crate::{done, senota, sql, with_window};

#[test]
fn each_request_extends_the_last_and_can_be_rebuilt_from_the_journal() {
    let refusal = Reply::Http(400, "", "{}".into());
    let senota = senota([shell("echo one"), done(), refusal, say(""), shell("echo two"), done()]);
    senota.run(&["chat", "first"]).exits(0);
    senota.write("AGENTS.md", "Be brief.");
    senota.run(&["chat", "--continue", "second"]).exits(1);
    senota.run(&["chat", "--continue", "third"]).exits(0);

    let requests = senota.model.requests();
    assert_eq!(requests.len(), 6);
    for pair in requests.windows(2) {
        assert!(pair[1].messages().starts_with(pair[0].messages()));
    }
    let (mut transcript, mut requests) = (Transcript::default(), requests.iter());
    for line in senota.run(&["session", "show", &senota.session(), "--json"]).lines() {
        let event: Event = serde_json::from_value(line).unwrap();
        transcript.apply(&event.body);
        if let Body::ModelRequested { .. } = event.body {
            let prompt = transcript.conversation().spell(&senota_config::ModelSettings::default());
            let texts = prompt.messages.iter().map(|message| message.text.as_str());
            let rebuilt: Vec<_> = std::iter::once(&*prompt.system).chain(texts).collect();
            let sent =
                requests.next().unwrap().messages().iter().map(|m| m["content"].as_str().unwrap());
            assert_eq!(rebuilt, sent.collect::<Vec<_>>());
        }
    }
    assert!(requests.next().is_none());
}

#[test]
fn continue_takes_this_workspaces_latest_and_session_takes_any() {
    let senota = senota([done()]);
    senota.write("../other/file", "");
    assert_has(&senota.run(&["chat", "--continue", "hi"]).exits(1).stderr, "nothing_to_continue");
    senota.run(&["chat", "older here"]).exits(0);
    senota.run(&["chat", "newer here"]).exits(0);
    senota.run(&["chat", "--workspace", "../other", "elsewhere"]).exits(0);
    let elsewhere = senota.session();
    let last_request = || senota.model.requests().pop().unwrap().body.to_string();

    senota.run(&["chat", "--continue", "more"]).exits(0);
    assert_has(&last_request(), "newer here");
    assert_lacks(&last_request(), "older here");

    senota.model.play([shell("touch made"), done()]);
    senota.run(&["chat", "--session", &elsewhere[..6].to_uppercase(), "more"]).exits(0);
    assert_has(&last_request(), "elsewhere");
    assert!(senota.read("../other/made").is_some());
    senota.run(&["chat", "--session", &elsewhere, "--workspace", ".", "more"]).exits(2);
    assert_has(&senota.run(&["chat", "--session", "u", "hi"]).exits(1).stderr, "session_not_found");
}

#[test]
fn a_session_never_moves_to_another_model_by_itself() {
    let senota = senota([Reply::Http(402, "", "{}".into()), done()]);
    senota.run(&["chat", "--model", "test/vendor/private", "hi"]).exits(1);
    senota.run(&["chat", "--continue", "Go on"]).exits(0);
    assert_eq!(senota.model.requests()[1].body["model"], "vendor/private");
}

#[test]
fn a_message_that_does_not_fit_leaves_the_session_usable() {
    let overflow = Reply::Http(400, "", r#"{"error": {"code": "context_length_exceeded"}}"#.into());
    let senota = senota([done(), overflow, done()]);
    senota.write("big", "bulk ".repeat(50_000));
    senota.run(&["chat", "first"]).exits(0);

    // Refused by the server, and then by Senota itself, once it knows the window.
    for _ in 0..2 {
        let run = senota.run(&["chat", "--continue", "--attach", "big", "see"]).exits(1);
        assert_has(&run.stderr, "error[context_overflow]");
        with_window(&senota, 32_000);
    }
    senota.run(&["chat", "--continue", "never mind"]).exits(0);

    let requests = senota.model.requests();
    assert_eq!(requests.len(), 3);
    assert_eq!(requests[2].messages().len(), requests[0].messages().len() + 2);
    assert_eq!(senota.model.heard(), "never mind");
}

#[test]
fn sessions_are_listed_and_shown() {
    let senota = senota([shell("echo hi > made"), done()]);
    assert_has(&senota.run(&["session", "list"]).exits(0).stderr, "no sessions");
    senota.run(&["chat", "Make a file\nplease"]).exits(0);
    let id = senota.session();

    let list = senota.run(&["session", "list"]).exits(0).stdout;
    let row = list.lines().nth(1).unwrap();
    assert!(
        row.starts_with(&id) && row.contains("answered") && row.ends_with("Make a file"),
        "{list}"
    );

    let shown = senota.run(&["session", "show", &id]).exits(0).stdout;
    for part in [
        "› Make a file\n  please\n✓ shell echo hi > made",
        "created made",
        "senota://artifact/",
        "\nAll done.\n",
    ] {
        assert_has(&shown, part);
    }
}

#[test]
fn every_attempt_is_in_the_ledger_with_its_outcome() {
    let senota = senota([Reply::Http(500, "Retry-After: 0", "{}".into()), shell("false"), done()]);
    senota.run(&["chat", "go"]).exits(0);
    let ledger = sql(&senota, "SELECT kind || ' ' || outcome FROM attempts ORDER BY started_at");
    assert_eq!(ledger, ["model failed", "model succeeded", "call failed", "model succeeded"]);
}

#[test]
fn an_altered_or_missing_event_breaks_the_chain() {
    for damage in [
        "UPDATE events SET payload = replace(payload, 'pay 10', 'pay 99') WHERE seq = 3",
        "UPDATE events SET at = at + 1 WHERE seq = 3",
        "DELETE FROM events WHERE seq = 3",
    ] {
        let senota = senota([done()]);
        senota.run(&["chat", "pay 10"]).exits(0);
        sql(&senota, damage);
        let run = senota.run(&["chat", "--continue", "go on"]).exits(1);
        assert_has(&run.stderr, "error[journal_damaged]: Event 3 ");
    }
}

/// The fixture was written by the first release, and is never written again.
#[test]
fn data_of_format_1_opens_whole() {
    let senota = senota([done()]);
    senota.write("../.senota/data/senota.db", "");
    sql(&senota, include_str!("../fixtures/format-1.sql"));

    let sessions = senota.run(&["session", "list", "--json"]).exits(0).lines();
    let ids: Vec<_> = sessions.iter().map(|session| session["id"].as_str().unwrap()).collect();
    let events = senota.run(&["session", "show", ids[1], "--json"]).exits(0).lines();
    let kinds: HashSet<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(kinds.len(), 14, "{kinds:?}");
    let uri = events.iter().find_map(|event| event["artifact"].as_str()).unwrap();
    assert_eq!(senota.run(&["artifact", uri]).exits(0).stdout, "kept\n");
    assert_has(&senota.run(&["rules"]).exits(0).stdout, "echo kept");

    assert_eq!(senota.run(&["session", "search", "你好", "--json"]).lines()[0]["session"], ids[0]);
    assert_eq!(sessions[1]["participants"], serde_json::json!(["persona:Agent", "client:master"]));

    let used = senota.run(&["usage", "--by", "persona", "--json"]).exits(0).lines().remove(0);
    assert_eq!((&used["key"], &used["input_tokens"]), (&"Agent".into(), &3872.into()));

    assert_has(&senota.run(&["verify"]).exits(0).stdout, "Sessions: 2");
    assert_eq!(
        senota.run(&["artifact", uri, "--json"]).lines()[0]["receipt"]["output"]["bytes"],
        5
    );

    senota.run(&["chat", "--session", ids[0], "again"]).exits(0);
    assert_has(&senota.model.requests()[0].body.to_string(), "Remember 你好");
}

#[test]
fn data_from_a_newer_senota_is_left_alone() {
    let senota = senota([done()]);
    senota.run(&["chat", "hi"]).exits(0);
    sql(&senota, "PRAGMA user_version = 999");
    assert_has(&senota.run(&["chat", "hi"]).exits(1).stderr, "error[store_too_new]");
    assert_eq!(sql(&senota, "SELECT id FROM sessions").len(), 1);
}

#[test]
fn many_processes_can_share_a_new_home() {
    let senota = senota([done()]);
    let runs: Vec<_> = (0..8).map(|_| senota.spawn(&["chat", "hi"])).collect();
    for run in runs {
        run.wait().exits(0);
    }
    assert_eq!(senota.run(&["session", "list", "--json"]).lines().len(), 8);
}
