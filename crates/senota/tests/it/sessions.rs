//! Renaming, forking, regenerating, searching, archiving and erasing sessions.

use senota_testkit::{Senota, assert_has, assert_lacks, call, say, shell};
use serde_json::{Value, json};

use crate::{done, echoing, holds, senota, sql, text};

fn last_request(senota: &Senota) -> String {
    senota.model.requests().pop().unwrap().body.to_string()
}

fn listed(senota: &Senota, flags: &[&str]) -> Vec<Value> {
    senota.run(&[&["session", "list", "--json"], flags].concat()).exits(0).lines()
}

#[test]
fn a_fork_at_any_event_goes_on_with_whole_calls_and_leaves_its_origin_alone() {
    let senota = senota([shell("echo once >> ran"), say("First answer"), say("Second answer")]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({"workspace": senota.work}));
    master.ask(&path, "First question");
    master.ask(&path, "Second question");
    let events = master.items(&format!("{path}/events"));
    senota.model.play([done()]);

    for (event, seq) in events.iter().zip(1..) {
        let fork = master.post(&format!("{path}/fork"), json!({"at": seq})).is(201);
        let fork = format!("/sessions/{}", text(&fork["id"]));
        assert_eq!(master.ask(&fork, "And then?")["answer"], "All done.", "{event}");

        let (sent, kept) = (last_request(&senota), json!(events[..seq]).to_string());
        for words in ["First question", "Second question"] {
            assert_eq!(sent.contains(words), kept.contains(words), "{words} at {event}");
        }
        assert_eq!(sent.contains("echo once"), sent.contains("It created ran"), "{event}");
        assert_lacks(&sent, "Unknown outcome");
    }
    assert_eq!(master.items(&format!("{path}/events")), events);
    assert_eq!(senota.read("ran").unwrap(), "once\n");
    master.post(&format!("{path}/fork"), json!({"at": 999})).refuses(404, "event_not_found");
}

#[test]
fn regenerating_replaces_the_answer_and_repeats_no_call() {
    let senota =
        senota([shell("echo once >> ran"), say("Poor answer"), say("Better answer"), done()]);
    senota.run(&["chat", "go"]).exits(0);
    let id = senota.session();

    assert_eq!(senota.run(&["session", "regenerate", &id]).exits(0).stdout, "Better answer\n");

    let requests = senota.model.requests();
    assert_eq!(requests[2].messages(), requests[1].messages());
    senota.run(&["chat", "--continue", "thanks"]).exits(0);
    assert_has(&last_request(&senota), "Better answer");
    assert_lacks(&last_request(&senota), "Poor answer");
    assert_eq!(senota.read("ran").unwrap(), "once\n");
    assert_has(
        &senota.run(&["session", "show", &id]).stdout,
        "cached\nThe last answer was set aside.\n#16 · Agent\nBetter answer",
    );

    // At the message, a fork has the whole turn done again.
    let message = senota.events("user_message")[0]["seq"].to_string();
    let fork = senota.run(&["session", "fork", &id, "--at", &message]).exits(0).stdout;
    senota.run(&["session", "regenerate", fork.trim()]).exits(0);
    assert_eq!(senota.model.requests().pop().unwrap().messages(), requests[0].messages());
    let empty = senota.run(&["session", "fork", &id, "--at", "1"]).exits(0).stdout;
    assert_has(
        &senota.run(&["session", "regenerate", empty.trim()]).exits(1).stderr,
        "nothing_to_regenerate",
    );
}

#[test]
fn search_finds_words_phrases_and_chinese_in_what_was_said() {
    let senota = senota([shell("echo zeppelin"), say("我们明天去北京开会。The Café is closed.")]);
    senota.run(&["chat", "Planning the quarterly meetings, ＡＢＣ１２３"]).exits(0);
    let id = senota.session();
    senota.run(&["session", "rename", &id, "Travel plans"]).exits(0);
    senota.run(&["session", "archive", &id]).exits(0);
    let hits =
        |query: &str| senota.run(&["session", "search", "--json", "--", query]).exits(0).lines();

    for query in
        ["meeting", "QUARTERLY planning", "\"quarterly meetings\"", "abc123", "cafe", "travel"]
    {
        assert_eq!(hits(query).len(), 1, "{query}");
    }
    for query in ["北京", "京", "去北京开会", "明天，开会", "“北京” closed"] {
        assert_has(text(&hits(query)[0]["excerpt"]), "北京");
    }
    for query in
        ["京北", "\"meetings quarterly\"", "zeppelin", "cafe OR nothing", "\"", "NEAR(*) -x:y", ""]
    {
        assert_eq!(hits(query).len(), 0, "{query}");
    }
    let hit = &hits("cafe")[0];
    assert_eq!(
        (&hit["session"], &hit["title"], &hit["archived"]),
        (&json!(id), &json!("Travel plans"), &json!(true))
    );
}

#[test]
fn lists_and_searches_come_in_pages_with_nothing_missed_or_doubled() {
    let senota = senota([echoing()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    for number in 0..7 {
        master.ask(&master.session(json!({})), &format!("needle {number}"));
    }
    assert_eq!(master.items("/sessions?limit=2"), master.items("/sessions"));
    let hits = master.items("/search?query=needle&limit=3");
    assert_eq!((hits.len(), text(&hits[0]["excerpt"])), (14, "Heard: needle 6"));
    assert_eq!(listed(&senota, &["--limit", "3"]).len(), 3);

    // More than the index takes in at once.
    let path = master.session(json!({}));
    senota.model.play([done()]);
    for _ in 0..3 {
        master.ask(&path, &("haystack ".repeat(20_000) + "thimble"));
    }
    assert_eq!(master.items("/search?query=thimble").len(), 3);
}

#[test]
fn an_archived_session_takes_no_messages_until_it_is_restored() {
    let senota = senota([done()]);
    senota.run(&["chat", "go"]).exits(0);
    let id = senota.session();

    senota.run(&["session", "archive", &id]).exits(0);

    assert_eq!((listed(&senota, &[]).len(), listed(&senota, &["--archived"]).len()), (0, 1));
    let refusal = senota.run(&["chat", "--session", &id, "more"]).exits(1).stderr;
    assert_has(&refusal, &format!("senota session restore {id}"));
    senota.run(&["schedule", "add", "m", "--in", "1h", "--session", &id]).exits(1);
    assert_has(&senota.run(&["session", "show", &id]).exits(0).stdout, "All done.");
    senota.run(&["session", "restore", &id]).exits(0);
    senota.run(&["chat", "--continue", "more"]).exits(0);
}

#[test]
fn idle_sessions_are_archived_but_for_main_ones_and_those_with_a_schedule() {
    let senota = senota([done()]);
    for message in ["scheduled", "idle", "recent"] {
        senota.run(&["chat", message]).exits(0);
    }
    let scheduled = listed(&senota, &[])[2]["id"].take();
    senota.run(&["schedule", "add", "m", "--in", "1y", "--session", text(&scheduled)]).exits(0);
    senota.run(&["chat", "--persona", "Agent", "--no-workspace", "--continue", "main"]).exits(0);
    sql(
        &senota,
        "UPDATE sessions SET updated_at = updated_at - iif(title = 'recent', 29, 31) * 86400000000",
    );

    for (settings, archived) in
        [("", &["idle"][..]), ("[daemon]\narchive_after_days = 7\n", &["recent", "idle"])]
    {
        senota.configure(settings);
        let daemon = senota.daemon();
        daemon
            .master
            .until("/sessions?archived=true", |page| page["items"][archived.len() - 1].is_object());
        senota.run(&["daemon", "stop"]).exits(0);
        assert_eq!(
            listed(&senota, &["--archived"])
                .iter()
                .map(|one| text(&one["title"]))
                .collect::<Vec<_>>(),
            archived
        );
    }
}

#[test]
fn erasing_needs_its_confirmation_and_leaves_no_trace() {
    let think = call("think", json!({"topic": "xylophone"}));
    let senota =
        senota([shell("yes xylophone | head -n 20000"), think, say("Of the xylophone"), done()]);
    let daemon = senota.daemon();
    senota.run(&["chat", "The xylophone is secret"]).exits(0);
    let id = senota.session();
    senota.run(&["schedule", "add", "xylophone", "--in", "1h", "--session", &id]).exits(0);
    senota.run(&["chat", "Another session"]).exits(0);
    assert_eq!(daemon.master.items("/search?query=xylophone").len(), 3);
    let stream = daemon.master.stream(&format!("/sessions/{id}/events"), &[]);

    assert_has(
        &senota.pipe(id.as_bytes(), &["session", "erase", &id]).exits(1).stderr,
        "erase_unconfirmed",
    );
    for (typed, status) in [("y", 1), (id.as_str(), 0)] {
        assert!(holds(&senota.home(), "xylophon"));
        let mut terminal = senota.terminal(&["session", "erase", &id[..6]]);
        terminal.answer("to confirm", &format!("{typed}\r"));
        terminal.exits(status);
    }

    assert!(!holds(&senota.home(), "xylophon"));
    assert_eq!(stream.last().unwrap()["error"]["code"], "session_not_found");
    assert_eq!(
        (listed(&senota, &[]).len(), daemon.master.items("/search?query=another").len()),
        (1, 1)
    );
}

#[test]
fn a_fork_keeps_its_artifacts_when_its_origin_is_erased() {
    let senota = senota([shell("seq 30000"), done()]);
    let daemon = senota.daemon();
    senota.run(&["chat", "go"]).exits(0);
    let (origin, uri) = (senota.session(), senota.events("call_finished")[0]["artifact"].take());
    let fork = senota.run(&["session", "fork", &origin]).exits(0).stdout;
    let erase = |id: &str| {
        daemon
            .master
            .request("DELETE", &format!("/sessions/{id}?confirm={id}"), Value::Null)
            .is(204)
    };
    let read = || {
        senota
            .model
            .play([call("read_artifact", json!({"uri": uri, "pattern": "^15000$"})), done()]);
        senota.run(&["chat", "--session", fork.trim(), "look"]).exits(0);
        assert_has(&senota.model.heard(), "15000: 15000");
    };

    read();
    erase(&origin);
    read();
    erase(fork.trim());

    assert_eq!(std::fs::read_dir(senota.home().join("data/artifacts")).unwrap().count(), 0);
}
