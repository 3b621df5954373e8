//! Artifacts, and what `verify` finds.

use std::fs;

use senota_testkit::{Reply, Senota, assert_has, assert_lacks, call, shell};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{call_ids, done, holds, senota, sql, text, turn};

fn record(senota: &Senota, id: &str) -> Value {
    senota.run(&["artifact", id, "--json"]).exits(0).lines().remove(0)
}

fn digest(content: &str) -> Value {
    json!({"bytes": content.len(), "sha256": hex::encode(Sha256::digest(content))})
}

#[test]
fn an_artifact_has_all_that_is_known_of_its_call() {
    let senota = senota([done()]);
    senota.write("a.txt", "one\ntwo\nthree\n");
    let command = "sed -i s/two/2/ a.txt; echo edited; exit 3";
    let read = call("read_file", json!({"path": "a.txt", "start_line": 2}));
    turn(&senota, &["--mode", "ask", "--yes"], [shell(command), read, call("nothing", json!({}))]);

    let ids = call_ids(&senota);
    let (ran, diff) = (
        record(&senota, &ids[0]),
        "--- a.txt\n+++ a.txt\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n",
    );
    let (input, output) = (digest(&json!({"command": command}).to_string()), digest("edited\n"));
    for (field, expected) in [
        ("input", json!({"command": command})),
        ("summary", json!("exit 3")),
        (
            "evidence",
            json!([{"kind": "command", "command": command, "exit_code": 3, "folder": senota.work}]),
        ),
        ("changes", json!([{"path": "a.txt", "kind": "modified"}])),
        ("diff", json!(diff)),
        (
            "approval",
            json!({"crossings": ["command"], "decision": "once", "by": "turn", "client": null}),
        ),
        (
            "receipt",
            json!({"input": input, "output": output, "diff": digest(diff), "dropped_bytes": 0}),
        ),
    ] {
        assert_eq!(ran[field], expected, "{field}");
    }
    assert_eq!(ran["confinement"]["git_writable"], false);
    assert_eq!(senota.run(&["artifact", &ids[0], "--diff"]).stdout, diff);
    assert_eq!(
        record(&senota, &ids[1])["evidence"],
        json!([{"kind": "file", "path": "a.txt", "lines": [2, 3]}])
    );
    assert_eq!(record(&senota, &ids[2])["outcome"], "not_started");
}

#[test]
fn secrets_are_gone_before_anything_is_hashed_and_ignored_files_stay_out_of_diffs() {
    let senota = senota([done()]);
    senota.configure("api_key = \"sk-half-and-half\"\n");
    senota.write(".env", "PASSWORD=hunter-two\n");
    let split = "printf sk-half; sleep 0.1; printf -- -and-half; printf %s-%s sk-half and-half > key; echo >> .env";
    turn(&senota, &[], [shell(split)]);

    let ran = record(&senota, &call_ids(&senota)[0]);
    assert_eq!(ran["receipt"]["output"], digest("[senota:redacted]"));
    assert_has(text(&ran["diff"]), "+[senota:redacted]");
    let export = senota.run(&["session", "export", &senota.session()]).exits(0).stdout;
    assert_lacks(&export, "sk-half-and-half");
    assert_lacks(&export, "hunter-two");
    assert!(!holds(&senota.home().join("data/senota.db"), "sk-half-and-half"));
}

#[test]
fn output_is_stored_once_and_up_to_its_cap() {
    let senota = senota([done()]);
    senota.configure("[evidence]\nmax_output_mb = 1\n");
    turn(
        &senota,
        &[],
        [shell("seq 50000"), shell("seq 1 50000"), shell("head -c 3000000 /dev/zero | tr -c x y")],
    );

    assert_has(&senota.model.heard(), "The first 1 MB are in");
    assert_eq!(fs::read_dir(senota.home().join("data/artifacts")).unwrap().count(), 2);
    let receipt = record(&senota, &call_ids(&senota)[2])["receipt"].take();
    assert_eq!(
        (&receipt["output"]["bytes"], &receipt["dropped_bytes"]),
        (&json!(1 << 20), &json!(3_000_000 - (1 << 20)))
    );
}

#[test]
fn a_large_output_is_questioned_as_json() {
    let senota = senota([done()]);
    let items: Vec<_> =
        (0..20_000).map(|id| json!({"id": id, "tags": [format!("t{}", id % 5000)]})).collect();
    senota.write("big.json", json!({"items": items}).to_string());
    let question = Reply::Computed(|request| {
        let heard = request.last_message();
        let uri = &heard[heard.find("senota://artifact/").unwrap()..][..30];
        let wanted = json!([{"field": "tags", "op": "contains", "value": "t77"}]);
        call(
            "read_artifact",
            json!({"uri": uri, "path": "items", "select": ["id"], "where": wanted}),
        )
    });
    turn(&senota, &[], [shell("cat big.json"), question]);

    assert_has(&senota.model.requests()[1].last_message(), "‹20000 items in all›");
    assert_has(&senota.model.heard(), "of which 4 match");
    assert_has(&senota.model.heard(), "15077: {\"id\":15077}");
    assert_eq!(fs::read_dir(senota.home().join("data/indexes")).unwrap().count(), 1);
}

/// A store with one small and one large output, and their calls.
fn stocked() -> (Senota, Vec<String>) {
    let senota = senota([done()]);
    turn(&senota, &[], [shell("echo small | tee made"), shell("seq 50000")]);
    turn(&senota, &["--continue"], []);
    let ids = call_ids(&senota);
    assert_has(&senota.run(&["verify"]).exits(0).stdout, "artifacts: 2");
    (senota, ids)
}

#[test]
fn verify_names_the_first_thing_that_is_wrong() {
    let (senota, ids) = stocked();
    let (file, last) = (
        senota.home().join("data/senota.db"),
        senota.events("turn_finished")[1]["seq"].to_string(),
    );
    let sound = fs::read(&file).unwrap();
    let swap = "UPDATE events SET seq = seq - 100 WHERE seq IN (4, 5); UPDATE events SET seq = -91 - seq WHERE seq < 0";
    let small = "WHERE content = CAST('small' || char(10) AS BLOB)";
    let forged = "UPDATE events SET payload = replace(payload, 'go', 'no') WHERE seq = 3";
    for (damage, found) in [
        (forged, "error[event_altered]: Event 3 ".to_owned()),
        (
            "UPDATE events SET at = at + 1 WHERE seq IN (4, 9)",
            "error[event_altered]: Event 4 ".into(),
        ),
        ("UPDATE events SET kind = 'x' WHERE seq = 2", "error[event_altered]: Event 2 ".into()),
        (
            "UPDATE events SET payload_hash = x'00' WHERE seq = 2",
            "error[event_altered]: Event 2 ".into(),
        ),
        ("DELETE FROM events WHERE seq = 6", "error[event_missing]: Event 6 ".into()),
        (swap, "error[event_reordered]: Event 4 ".into()),
        (
            &format!("DELETE FROM events WHERE seq = {last}"),
            format!("events from {last} on are gone"),
        ),
        ("DELETE FROM events", "events from 1 on are gone".into()),
        (
            "DELETE FROM events WHERE seq > 9; UPDATE seals SET seq = 9",
            "error[signature_invalid]".into(),
        ),
        ("DELETE FROM seals", "error[signature_invalid]".into()),
        (
            &format!("UPDATE contents SET content = x'00' {small}"),
            format!("{} was altered", ids[0]),
        ),
        (&format!("DELETE FROM contents {small}"), format!("{} is missing", ids[0])),
        (
            &format!("UPDATE contents SET content = NULL, tombstone = zeroblob(64) {small}"),
            format!("{} is missing", ids[0]),
        ),
    ] {
        sql(&senota, damage);
        assert_has(&senota.run(&["verify"]).exits(1).stderr, &found);
        fs::write(&file, &sound).unwrap();
    }
    senota.run(&["verify"]).exits(0);
}

#[test]
fn one_changed_byte_anywhere_in_an_event_is_caught() {
    let (senota, _) = stocked();
    let file = senota.home().join("data/senota.db");
    let (sound, mut random) = (fs::read(&file).unwrap(), fastrand::Rng::with_seed(5));
    for (seq, length) in
        (1..).zip(sql(&senota, "SELECT '' || length(payload) FROM events ORDER BY seq"))
    {
        let at = random.usize(1..=length.parse().unwrap());
        let flipped = format!("char(unicode(substr(payload, {at}, 1)) + 1)");
        let payload =
            format!("substr(payload, 1, {at} - 1) || {flipped} || substr(payload, {at} + 1)");
        sql(&senota, &format!("UPDATE events SET payload = {payload} WHERE seq = {seq}"));
        assert_has(&senota.run(&["verify"]).exits(1).stderr, &format!("Event {seq} "));
        fs::write(&file, &sound).unwrap();
    }
}

#[test]
fn an_altered_output_is_refused_on_every_read() {
    let (senota, ids) = stocked();
    let file =
        fs::read_dir(senota.home().join("data/artifacts")).unwrap().next().unwrap().unwrap().path();
    let mut bytes = fs::read(&file).unwrap();
    bytes[200_000] ^= 1;
    fs::write(&file, bytes).unwrap();

    for command in
        [&["verify"][..], &["artifact", &ids[1]], &["session", "export", &senota.session()]]
    {
        let run = senota.run(command).exits(1);
        assert_has(&run.stderr, &format!("{} was altered", ids[1]));
        assert_eq!(run.stdout, "");
    }
    turn(&senota, &["--continue"], [call("read_artifact", json!({"uri": ids[1]}))]);
    assert_has(&senota.model.heard(), "was altered");
    fs::remove_file(file).unwrap();
    let page = senota.run(&["session", "export", &senota.session(), "--format", "html"]).exits(0);
    assert_has(&page.stdout, "is missing");
    senota.run(&["gc", "--max-size", "0"]).exits(0);
    assert_has(&senota.run(&["verify"]).exits(1).stderr, "artifact_missing");
}

#[test]
fn a_journal_that_was_cut_off_is_never_signed_again_unremarked() {
    let (senota, _) = stocked();
    let (id, end) = (senota.session(), senota.events("turn_finished")[0]["seq"].to_string());
    sql(&senota, &format!("DELETE FROM events WHERE seq > {end}"));

    assert_has(&senota.run(&["chat", "--continue", "on"]).exits(1).stderr, "journal_cut_off");

    let fork = senota.run(&["session", "fork", &id]).exits(0).stdout;
    let found = senota.run(&["verify", "--session", fork.trim(), "--json"]).exits(0).lines();
    assert_eq!(found[0]["adopted"], json!([fork.trim()]));
    let daemon = senota.daemon();
    daemon.master.request("DELETE", &format!("/sessions/{id}?confirm={id}"), Value::Null).is(204);
    senota.run(&["verify"]).exits(0);
}

#[test]
fn a_session_goes_on_after_its_key_is_lost_and_says_so() {
    let (senota, _) = stocked();
    let key = senota.run(&["verify", "--json"]).lines()[0]["key"].take();
    senota.run(&["gc", "--max-size", "0"]).exits(0);
    fs::remove_file(senota.home().join("data/signing.key")).unwrap();
    assert_has(&senota.run(&["verify"]).exits(1).stderr, "signer_unexpected");

    turn(&senota, &["--continue"], []);

    assert_eq!(senota.events("signer_changed")[0]["previous"], key);
    assert_has(&senota.run(&["verify"]).exits(0).stdout, "Begun under another key");
}
