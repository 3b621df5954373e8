//! Schedules: every due instant ends as ran, failed or missed, once, whatever dies meanwhile.

use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use senota_testkit::{Api, Reply, assert_has, assert_lacks, call, say, shell, wait_until};
use serde_json::{Value, json};

use crate::inbox::only_item;
use crate::{NOTE, QUESTION, done, echoing, obliging, senota, sql, text};

/// Schedules a message in the session at `path`, and returns the schedule's path.
fn schedule(api: &Api, path: &str, mut request: Value) -> String {
    request["session"] = path["/sessions/".len()..].into();
    format!("/schedules/{}", text(&api.post("/schedules", request).is(201)["id"]))
}

/// A schedule's firings, oldest first, once `condition` holds of them.
fn firings_when(api: &Api, schedule: &str, condition: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    let mut firings = Vec::new();
    wait_until("it has fired", || {
        firings = api.items(&format!("{schedule}/firings"));
        firings.reverse();
        condition(&firings)
    });
    firings
}

fn settled(firings: &[Value]) -> bool {
    !firings.is_empty() && firings.iter().all(|firing| firing["outcome"] != "pending")
}

fn time(value: &Value) -> Timestamp {
    text(value).parse().unwrap()
}

#[test]
fn the_tool_schedules_a_reminder_that_comes_once_across_kill_9() {
    let at = Timestamp::now() + SignedDuration::from_secs(2);
    let remind = call("schedule", json!({"message": "Tea", "at": at}));
    let senota = senota([remind.clone(), remind, say("I will."), say("Your tea is ready.")]);
    let warned = senota.run(&["chat", "Remind me"]).exits(0).stderr;
    assert_has(&warned, "warning[daemon_needed]");
    senota.daemon().kill();
    wait_until("it is overdue", || Timestamp::now() > at + SignedDuration::from_secs(1));

    let daemon = senota.daemon();

    let [made] = &daemon.master.items("/schedules?all=true")[..] else {
        panic!("it was made twice")
    };
    let firings =
        firings_when(&daemon.master, &format!("/schedules/{}", text(&made["id"])), settled);
    assert_eq!((firings.len(), &firings[0]["outcome"]), (1, &json!("ran")));
    assert_has(&senota.model.heard(), "is due now");
    assert!(senota.model.heard().ends_with(": Tea"));
    assert_eq!(senota.model.requests().len(), 4);
    assert_has(&senota.run(&["inbox"]).exits(0).stdout, "Your tea is ready.");
    senota.run(&["inbox", "seen"]).exits(0);
    assert_eq!(senota.run(&["inbox"]).exits(0).stdout, "");
}

#[test]
fn the_tool_lists_pauses_and_cancels_only_its_own_sessions_schedules() {
    let cron =
        json!({"message": "Stand-up", "cron": "0 9 * * MON-FRI", "time_zone": "asia/shanghai"});
    let senota = senota([call("schedule", cron), done()]);
    senota.run(&["chat", "go"]).exits(0);
    let made = senota.run(&["schedule", "list", "--json"]).lines().remove(0);
    assert!(text(&made["next_at"]).ends_with("T01:00:00Z"), "{made}");
    let act = |action: &str, flags: &[&str]| {
        senota.model.play([call("schedule", json!({"action": action, "id": made["id"]})), done()]);
        senota.run(&[&["chat", "go"], flags].concat()).exits(0);
        senota.model.heard()
    };

    assert_has(&act("list", &["-c"]), "cron \"0 9 * * MON-FRI\" in Asia/Shanghai");
    assert_has(&act("pause", &["-c"]), "It is now paused");
    assert_has(&act("cancel", &["-c", "--mode", "read-only"]), "read-only");
    assert_has(&act("cancel", &[]), "There is no schedule");
    senota.run(&["schedule", "resume", text(&made["id"])]).exits(0);
    assert_has(
        &senota.run(&["schedule", "cancel", text(&made["id"])]).exits(0).stdout,
        "cancelled",
    );
    assert_has(
        &senota.run(&["schedule", "resume", text(&made["id"])]).exits(1).stderr,
        "schedule_ended",
    );
}

#[test]
fn a_time_that_cannot_be_kept_is_refused_with_its_cause() {
    let senota = senota([done()]);
    for (flags, code) in [
        (&["--at", "2020-01-01T00:00:00Z"][..], "time_past"),
        (&["--at", "1/2/2030 9:00"], "time_invalid"),
        (&["--in", "10"], "delay_invalid"),
        (&["--cron", "every day"], "cron_invalid"),
        (&["--cron", "0 0 30 2 *"], "cron_invalid"),
        (&["--in", "1h", "--tz", "Mars/Olympus"], "time_zone_unknown"),
    ] {
        let run = senota.run(&[&["schedule", "add", "Tea"], flags].concat()).exits(1);
        assert_has(&run.stderr, &format!("error[{code}]"));
    }
    assert_eq!(senota.run(&["schedule", "list", "--all", "--json"]).stdout, "");
}

#[test]
fn a_pattern_keeps_to_its_zone_across_a_change_of_clocks() {
    let senota = senota([done()]);
    let next = |cron: &str| {
        let run = senota.run(&[
            "schedule",
            "add",
            "m",
            "--json",
            "--tz",
            "America/New_York",
            "--cron",
            cron,
        ]);
        run.exits(0).lines()[0]["next_at"].take()
    };
    // The second Sunday of March has no 2:30, and the first of November has 1:30 twice.
    assert!(text(&next("30 2 * 3 SUN#2")).ends_with("T07:00:00Z"));
    assert!(text(&next("0 30 1 * 11 SUN#1 2099")).ends_with("T05:30:00Z"));
}

#[test]
fn after_downtime_a_pattern_fires_once_late_and_its_earlier_instants_are_missed() {
    let senota = senota([done()]);
    let id = senota.run(&["schedule", "add", "New year", "--cron", "0 0 1 1 *"]).exits(0).stdout;
    let year = i64::from(Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).year());
    let first = format!("unixepoch('{}-01-01')", year - 3);
    sql(
        &senota,
        &format!(
            "UPDATE schedules SET next_at = {first} * 1000000; UPDATE Jobs SET run_at = {first}"
        ),
    );

    let daemon = senota.daemon();

    let path = format!("/schedules/{}", id.trim());
    let [missed, ran] = &firings_when(&daemon.master, &path, settled)[..] else { panic!() };
    assert_eq!(
        (&missed["count"], &missed["reason"]["code"]),
        (&json!(3), &json!("missed_downtime"))
    );
    assert_eq!((&ran["outcome"], &ran["late"]), (&json!("ran"), &json!(true)));
    assert_eq!(ran["due_at"], format!("{year}-01-01T00:00:00Z"));
    assert_eq!(
        daemon.master.get(&path).is(200)["next_at"],
        format!("{}-01-01T00:00:00Z", year + 1)
    );
    assert_has(&senota.model.heard(), "late");
    assert_has(&senota.run(&["schedule", "history", id.trim()]).stdout, "ran, late");
    let (item, number) = only_item(&senota);
    assert_eq!(item["kind"], "schedule_missed");
    senota.run(&["inbox", "dismiss", &number]).exits(0);
    assert_eq!((senota.model.requests().len(), daemon.master.items("/inbox").len()), (1, 0));
}

#[test]
fn every_instant_of_a_pattern_is_accounted_for_while_its_turn_overruns() {
    let senota = senota([Reply::Stall(String::new()), done()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({}));
    let every_second = schedule(master, &path, json!({"message": "Tick", "cron": "* * * * * *"}));

    let overlaps = |firing: &Value| firing["reason"]["code"] == "missed_overlap";
    firings_when(master, &every_second, |firings| firings.iter().any(overlaps));
    master.post(&format!("{path}/cancel"), Value::Null).is(204);
    firings_when(master, &every_second, |firings| {
        firings.iter().any(|one| one["outcome"] == "ran")
    });
    master.post(&format!("{every_second}/pause"), Value::Null).is(200);

    let firings = firings_when(master, &every_second, settled);
    for pair in firings.windows(2) {
        assert_eq!(
            time(&pair[0]["last_due_at"]) + SignedDuration::from_secs(1),
            time(&pair[1]["due_at"])
        );
    }
    assert!(
        firings
            .iter()
            .any(|one| one["outcome"] == "failed" && one["reason"]["code"] == "cancelled")
    );
}

#[test]
fn a_failed_or_missed_firing_lands_in_the_inbox_and_can_be_retried() {
    let senota = senota([Reply::Http(402, "", "{}".into()), echoing()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({}));
    let failing = schedule(master, &path, json!({"message": "Report", "at": Timestamp::now()}));
    assert_eq!(firings_when(master, &failing, settled)[0]["reason"]["code"], "out_of_credit");
    let (item, id) = only_item(&senota);
    assert_eq!(item["kind"], "schedule_failed");
    assert!(senota.run(&["inbox", "retry", &id]).exits(0).stdout.ends_with("Report\n"));
    assert_eq!(firings_when(master, &failing, settled)[1]["outcome"], "ran");

    let missing = schedule(master, &path, json!({"message": "Archived", "in": "1h"}));
    master.post(&format!("{path}/archive"), Value::Null).is(200);
    daemon.kill();
    // Its job is lost too, which the daemon must notice.
    sql(&senota, "UPDATE schedules SET next_at = 1000000 WHERE state = 'active'; DELETE FROM Jobs");
    let daemon = senota.daemon();
    assert_eq!(
        firings_when(&daemon.master, &missing, settled)[0]["reason"]["code"],
        "session_archived"
    );
    let id = only_item(&senota).1;
    assert_has(&senota.run(&["inbox", "retry", &id]).exits(1).stderr, "error[session_archived]");
    senota.run(&["session", "restore", &path["/sessions/".len()..]]).exits(0);
    assert!(senota.run(&["inbox", "retry", &id]).exits(0).stdout.ends_with("Archived\n"));
}

#[test]
fn an_interrupted_scheduled_turn_resumes_without_repeating_its_message_or_its_call() {
    for is_killed in [true, false] {
        let senota = senota([shell("echo ran >> count; sleep 600"), done()]);
        let daemon = senota.daemon();
        let path = daemon.master.session(json!({"workspace": senota.work}));
        let job =
            schedule(&daemon.master, &path, json!({"message": "Work", "at": Timestamp::now()}));
        wait_until("the command runs", || {
            senota.read("count").is_some_and(|count| !count.is_empty())
        });
        if !is_killed {
            senota.run(&["daemon", "stop", "--now"]).exits(0);
        }
        daemon.kill();

        let daemon = senota.daemon();

        let firings = firings_when(&daemon.master, &job, settled);
        assert_eq!((firings.len(), &firings[0]["outcome"]), (1, &json!("ran")));
        assert_eq!(senota.outcomes(), [if is_killed { "unknown_outcome" } else { "cancelled" }]);
        assert_eq!(
            (senota.events("user_message").len(), senota.read("count").unwrap().as_str()),
            (1, "ran\n")
        );
    }
}

#[test]
fn a_schedule_waits_a_while_for_an_approval_and_then_leaves_it_in_the_inbox() {
    let senota = senota([obliging()]);
    let daemon = senota.daemon();
    let path = daemon.master.session(json!({"mode": "ask"}));
    daemon.master.ask(&path, NOTE);
    let reminder =
        schedule(&daemon.master, &path, json!({"message": "Tea", "at": Timestamp::now()}));
    daemon.master.until(&path, |session| session["queued"] == 1);
    assert_eq!(only_item(&senota).0["kind"], "approval");
    daemon.kill();
    sql(&senota, "UPDATE inbox SET at = at - 600 * 1000000");

    let daemon = senota.daemon();

    assert_eq!(firings_when(&daemon.master, &reminder, settled)[0]["outcome"], "ran");
    let (item, id) = only_item(&senota);
    assert_eq!(item["kind"], "lapsed_approval");
    senota.run(&["inbox", "retry", &id]);
    assert_has(&senota.model.heard(), "Make it again");
}

#[test]
fn a_scheduled_turn_cannot_loop_by_scheduling_itself() {
    let again = |message, delay| call("schedule", json!({"message": message, "in": delay}));
    let senota = senota([again("tea", "5m"), again("Other", "1s"), done()]);
    let daemon = senota.daemon();
    let path = daemon.master.session(json!({}));
    let first = schedule(&daemon.master, &path, json!({"message": "Tea", "at": Timestamp::now()}));

    firings_when(&daemon.master, &first, settled);

    assert_eq!(senota.outcomes(), ["not_started"; 2]);
    assert!(daemon.master.items("/schedules").is_empty());
}

#[test]
fn two_hundred_schedules_under_repeated_kill_9_each_fire_exactly_once() {
    let senota = senota([echoing()]);
    let mut daemon = senota.daemon();
    let sessions: Vec<_> = (0..20).map(|_| daemon.master.session(json!({}))).collect();
    for number in 0..200 {
        let request = json!({"message": format!("job {number}"), "in": "1h"});
        schedule(&daemon.master, &sessions[number % sessions.len()], request);
    }
    daemon.kill();
    // From here they are due over four seconds, however long it took to make them.
    let due = "UPDATE schedules SET next_at = (unixepoch() + rowid % 5) * 1000000;
               UPDATE Jobs SET run_at = (SELECT next_at / 1000000 FROM schedules WHERE id = idempotency_key)";
    sql(&senota, due);

    let (mut random, mut kills) = (fastrand::Rng::with_seed(3), 0);
    loop {
        daemon = senota.daemon();
        // Longer as it goes on, so that the slowest machine gets somewhere.
        thread::sleep(Duration::from_millis(random.u64(0..60 + 5 * kills)));
        let load = daemon.master.get("/daemon").is(200);
        if ["schedules", "queued", "running"].iter().all(|count| load[count] == 0) {
            break;
        }
        daemon.kill();
        kills += 1;
    }

    let master = &daemon.master;
    for schedule in master.items("/schedules?all=true") {
        let firings = master.items(&format!("/schedules/{}/firings", text(&schedule["id"])));
        assert_eq!((firings.len(), &firings[0]["outcome"]), (1, &json!("ran")), "{firings:?}");
    }
    for (kind, field) in [("user_message", "text"), ("model_replied", "prose")] {
        let events: Vec<_> = sessions.iter().flat_map(|path| master.events(path, kind)).collect();
        let distinct: BTreeSet<_> = events.iter().map(|event| text(&event[field])).collect();
        assert_eq!((events.len(), distinct.len()), (200, 200), "{kind}");
    }
    assert!(kills > 0);
    assert_lacks(&senota.daemon_log(), "error");
}

#[test]
fn a_firing_that_stops_for_approval_ends_as_the_rest_of_its_turn_does() {
    for (rest, outcome) in
        [("answers", "ran"), ("fails", "failed"), ("is killed", "ran"), ("is dismissed", "failed")]
    {
        let note = call("write_file", json!({"path": "notes.md", "content": "x"}));
        let next = match rest {
            "fails" => Reply::Http(402, "", "{}".into()),
            "is killed" => Reply::Stall(String::new()),
            _ => done(),
        };
        let senota = senota([note, next, done()]);
        let mut daemon = senota.daemon();
        let path = daemon.master.session(json!({"mode": "ask"}));
        let job =
            schedule(&daemon.master, &path, json!({"message": "Note", "at": Timestamp::now()}));
        let item =
            daemon.master.until("/inbox", |page| page["items"][0].is_object())["items"][0].take();
        assert_eq!(firings_when(&daemon.master, &job, |_| true)[0]["outcome"], "pending");

        if rest == "is dismissed" {
            daemon.master.post(&format!("/inbox/{}/dismiss", item["id"]), Value::Null).is(204);
        } else {
            let approval = format!("{path}/approvals/{}", text(&item["request"]["call"]));
            daemon.master.post(&approval, json!({"decision": "once"})).is(202);
        }
        if rest == "is killed" {
            wait_until("the request arrives", || senota.model.requests().len() == 2);
            daemon.kill();
            daemon = senota.daemon();
        }

        assert_eq!(firings_when(&daemon.master, &job, settled)[0]["outcome"], outcome, "{rest}");
        assert_eq!(
            daemon.master.items("/deliveries").len(),
            usize::from(outcome == "ran"),
            "{rest}"
        );
        assert_eq!(daemon.master.items("/inbox").len(), usize::from(rest == "fails"), "{rest}");
    }
}

#[test]
fn a_firing_takes_no_question_away_and_is_not_its_answer() {
    let senota = senota([obliging()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    master.post("/personas", json!({"name": "Bob"})).is(201);
    let path = master.session(json!({}));
    master.request("PUT", &format!("{path}/participants/Bob"), Value::Null).is(200);
    master.ask(&path, QUESTION);

    let job =
        schedule(master, &path, json!({"message": "Tea", "to": "Bob", "at": Timestamp::now()}));
    firings_when(master, &job, settled);

    assert_eq!(only_item(&senota).0["persona"], "Agent");
    master.ask(&path, "blue");
    assert!(senota.model.requests().pop().unwrap().system().starts_with("You are Senota"));
    assert_has(&senota.model.heard(), "The user has not answered yet.");
    assert!(master.items("/inbox").is_empty());
}

#[test]
fn instants_that_were_overdue_at_a_pause_are_recorded_as_missed() {
    let senota = senota([done()]);
    let id = senota.run(&["schedule", "add", "Tick", "--cron", "* * * * *"]).exits(0).stdout;
    sql(&senota, "UPDATE schedules SET next_at = next_at - 10 * 60000000");

    senota.run(&["schedule", "pause", id.trim()]).exits(0);

    let missed = senota.run(&["schedule", "history", id.trim(), "--json"]).lines().remove(0);
    assert_eq!(missed["reason"]["code"], "missed_withdrawn");
    assert!((10..=11).contains(&missed["count"].as_u64().unwrap()));
    assert_eq!(senota.run(&["inbox", "--json"]).stdout, "");
}
