//! Usage and cost, the caps on them, and the queue for a local model.

use senota_testkit::{Gate, Reply, Senota, assert_has, call, shell, wait_until};
use serde_json::{Value, json};

use crate::{done, echoing, senota};

/// The scripted model reports 100 tokens in, 60 of them cached, and 10 out: $1.00 at this price.
/// A request reserves a little more than that, for its 10 tokens out.
const PRICED: &str = "local = false\n[models.\"test/m\"]\nmax_output_tokens = 10\n\
    price = { input = 10, cached_input = 5, output = 99930 }\n";

fn usage(senota: &Senota, by: &str) -> Vec<Value> {
    senota.run(&["usage", "--by", by, "--json"]).exits(0).lines()
}

fn counting() -> Reply {
    Reply::Computed(|request| shell(&format!("echo {}", request.messages().len())))
}

#[test]
fn cost_is_summed_for_each_request_turn_session_and_persona() {
    let senota = senota([shell("true"), done()]);
    senota.configure(PRICED);
    senota.run(&["chat", "one"]).exits(0);
    senota.run(&["chat", "--continue", "two"]).exits(0);
    senota.run(&["chat", "three"]).exits(0);

    assert_eq!(senota.events("model_replied")[0]["usage"]["cost_usd"], 1.0);
    for (by, costs) in [
        ("request", json!([1.0, 1.0, 1.0, 1.0])),
        ("turn", json!([1.0, 1.0, 2.0])),
        ("session", json!([1.0, 3.0])),
        ("persona", json!([4.0])),
    ] {
        assert_eq!(
            usage(&senota, by).iter().map(|it| it["cost_usd"].clone()).collect::<Value>(),
            costs
        );
    }
    assert_eq!(usage(&senota, "day")[0]["cached_tokens"], 240);
}

#[test]
fn what_is_unknown_is_left_unknown() {
    let silent = Reply::Events(vec![Reply::chunk(json!({"content": "Hi."}), Some("stop"))]);
    let senota = senota([silent, done()]);
    senota.run(&["chat", "one"]).exits(0);
    senota.run(&["chat", "two"]).exits(0);

    let day = usage(&senota, "day").remove(0);
    let sums =
        ["input_tokens", "unknown_tokens", "cost_usd", "unknown_cost"].map(|it| day[it].clone());
    assert_eq!(sums, [json!(100), json!(1), Value::Null, json!(2)]);
}

#[test]
fn a_turn_stops_before_the_request_that_could_pass_its_cap() {
    let senota = senota([counting()]);
    senota.configure(&format!("{PRICED}[budget]\nturn_usd = 3.5\n"));

    let run = senota.run(&["chat", "go"]).exits(1);

    assert_has(&run.stderr, "turn_cap_reached");
    assert_has(&run.stderr, "turn_usd");
    assert_eq!(senota.model.requests().len(), 3);
    senota.model.play([done()]);
    senota.run(&["chat", "--continue", "go on"]).exits(0);
}

#[test]
fn a_turns_cap_holds_across_approvals_and_processes() {
    let senota = senota([counting()]);
    senota.configure(&format!("{PRICED}[budget]\nturn_usd = 2.5\n"));

    senota.run(&["chat", "--mode", "ask", "go"]).exits(3);
    senota.run(&["inbox", "approve", "1"]).exits(3);
    let rest = senota.run(&["chat", "--continue", "--yes"]).exits(1);

    assert_has(&rest.stderr, "turn_cap_reached");
    assert_eq!(senota.model.requests().len(), 2);
}

#[test]
fn what_a_turn_hands_over_counts_against_its_cap() {
    let senota = senota([call("think", json!({"topic": "it"})), done()]);
    senota.configure(&format!("{PRICED}[budget]\nturn_usd = 2.5\n"));

    assert_has(&senota.run(&["chat", "go"]).exits(1).stderr, "turn_cap_reached");

    assert_eq!((usage(&senota, "turn").len(), usage(&senota, "session").len()), (1, 2));
}

#[test]
fn the_days_cap_counts_running_requests_and_stops_schedules_and_the_gateway() {
    let gate = Gate::default();
    let senota = senota([gate.hold("Slowly does it.")]);
    senota.configure(&format!("{PRICED}[budget]\nday_usd = 2.5\n"));
    let daemon = senota.daemon();
    let master = &daemon.master;

    let sent: Vec<_> = (0..2).map(|_| master.send(&master.session(json!({})), "go")).collect();
    wait_until("both are under way", || senota.model.requests().len() == 2);
    let third = master.ask(&master.session(json!({})), "go");
    gate.open();

    assert_eq!(third["ending"]["error"]["code"], "day_cap_reached");
    assert!(sent.iter().all(|ticket| master.finish(ticket)["ending"]["status"] == "answered"));
    master.post("/schedules", json!({"message": "m", "in": "1s"})).is(201);
    let inbox = master.until("/inbox", |inbox| inbox["items"][0]["kind"] == "schedule_failed");
    assert_has(&inbox.to_string(), "day_cap_reached");
    let asked = json!({"messages": [{"role": "user", "content": "Hi."}]}).to_string();
    master
        .raw("POST", "/v1/chat/completions", &[], asked.as_bytes())
        .refuses(402, "day_cap_reached");
    assert_eq!(senota.model.requests().len(), 2);
}

#[test]
fn a_refused_request_costs_nothing_and_one_lost_in_a_crash_keeps_its_reservation() {
    let busy = Reply::Http(503, "retry-after: 0", "{}".into());
    let senota = senota([busy.clone(), busy, Reply::Stall("Let me".into())]);
    senota.configure(&format!("{PRICED}[budget]\nday_usd = 1.5\n"));
    let running = senota.spawn(&["chat", "go"]);
    wait_until("the third try is under way", || senota.model.requests().len() == 3);
    running.kill();

    assert_has(&senota.run(&["chat", "again"]).exits(1).stderr, "day_cap_reached");
}

#[test]
fn an_unpriced_model_is_capped_in_tokens_and_by_the_day_only_if_remote() {
    let senota = senota([done()]);
    senota.configure("[budget]\nday_tokens = 1\n");
    senota.run(&["chat", "go"]).exits(0);
    senota.configure("local = false\n[budget]\nday_tokens = 1\n");
    assert_has(&senota.run(&["chat", "go"]).exits(1).stderr, "day_tokens");
    senota.configure("[budget]\nturn_tokens = 1\n");
    assert_has(&senota.run(&["chat", "go"]).exits(1).stderr, "turn_tokens");
}

#[test]
fn a_person_goes_before_the_schedules_that_wait_for_a_model() {
    let gate = Gate::default();
    let senota = senota([gate.hold("Slowly does it."), echoing()]);
    senota.configure("max_concurrent = 1\n");
    let daemon = senota.daemon();
    let master = &daemon.master;
    let is_running = |path: &str| master.until(path, |session| session["status"] == "running");
    let path = master.session(json!({}));
    let first = master.send(&path, "first");
    wait_until("the model is busy", || senota.model.requests().len() == 1);

    // A turn that waits for the model has journalled its start.
    let path = master.session(json!({}));
    let session = path.trim_start_matches("/sessions/");
    master
        .post("/schedules", json!({"message": "scheduled", "in": "1s", "session": session}))
        .is(201);
    is_running(&path);
    let path = master.session(json!({}));
    master.send(&path, "typed");
    is_running(&path);
    gate.open();

    master.finish(&first);
    wait_until("all have been asked", || senota.model.requests().len() == 3);
    assert_eq!(senota.model.requests()[1].last_message(), "typed");
}
