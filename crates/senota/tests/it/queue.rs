//! Messages that come twice, during a turn or before a crash, and turns that are cancelled.

use std::thread;

use senota_testkit::{
    Api, Gate, Reply, Senota, assert_has, assert_lacks, call_text, say, wait_until,
};
use serde_json::{Value, json};

use crate::{done, echoing, senota, text};

fn wait_for_requests(senota: &Senota, count: usize) {
    wait_until("the request arrives", || senota.model.requests().len() == count);
}

fn steer(api: &Api, path: &str, text: &str) -> Value {
    api.post(&format!("{path}/messages"), json!({"text": text, "when_busy": "steer"})).is(202)
}

#[test]
fn a_message_sent_again_with_its_key_is_answered_once() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let path = daemon.master.session(json!({}));
    let messages = format!("{path}/messages");
    let message = json!({"text": "pay", "idempotency_key": "k1", "wait": true});

    let tickets = thread::scope(|scope| {
        let send = || daemon.master.post(&messages, message.clone()).is(200);
        [(); 8].map(|()| scope.spawn(send)).map(|sender| sender.join().unwrap())
    });
    daemon.kill();
    let daemon = senota.daemon();
    let key = [("idempotency-key", "k1")];
    let again = |body: &[u8]| daemon.master.raw("POST", &format!("/api/v1{messages}"), &key, body);

    assert_eq!(tickets[0]["answer"], "All done.");
    assert!(tickets.iter().all(|ticket| *ticket == tickets[0]));
    assert_eq!(again(br#"{"text": "pay", "idempotency_key": "k1"}"#).is(202), tickets[0]);
    again(br#"{"text": "pay more"}"#).refuses(409, "key_reused");
    assert_eq!(senota.model.requests().len(), 1);
}

#[test]
fn messages_during_a_turn_queue_in_order_and_survive_kill_9() {
    let senota = senota([Reply::Stall(String::new()), echoing()]);
    let daemon = senota.daemon();
    let path = daemon.master.session(json!({}));
    let tickets = ["one", "two", "three"].map(|text| daemon.master.send(&path, text));
    wait_for_requests(&senota, 1);
    assert_eq!(daemon.master.get(&path).is(200)["queued"], 2);

    daemon.kill();
    let daemon = senota.daemon();

    let [one, two, three] = tickets.map(|ticket| daemon.master.finish(&ticket));
    assert_eq!(one["ending"]["status"], "interrupted");
    assert_eq!([&two["answer"], &three["answer"]], ["Heard: two", "Heard: three"]);
    let said = daemon.master.events(&path, "user_message");
    assert_eq!(
        said.iter().map(|said| text(&said["text"])).collect::<Vec<_>>(),
        ["one", "two", "three"]
    );
}

#[test]
fn a_message_steers_the_turn_before_its_next_request_or_gets_the_next_turn() {
    let (calling, answering) = (Gate::default(), Gate::default());
    let list = call_text("list_files", json!({}));
    let senota =
        senota([calling.hold(&list), answering.hold("Steered."), say("Too late to steer.")]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({}));
    let first = master.send(&path, "go");
    wait_for_requests(&senota, 1);

    let steering = steer(master, &path, "but gently");
    calling.open();
    wait_for_requests(&senota, 2);
    let late = steer(master, &path, "one more thing");
    answering.open();

    let answers = [first, steering, late].map(|ticket| master.finish(&ticket)["answer"].take());
    assert_eq!(answers, ["Steered.", "Steered.", "Too late to steer."]);
    let heard = senota.model.requests()[1].last_message();
    assert!(heard.starts_with("<tool_response>") && heard.ends_with("but gently"), "{heard}");
    assert_eq!(master.events(&path, "turn_started").len(), 2);
}

#[test]
fn steering_never_borrows_another_turns_approvals_or_mode() {
    let gate = Gate::default();
    let senota = senota([gate.hold(&call_text("list_files", json!({}))), done()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let (guest, id) = daemon.client("guest", "normal");
    let path = master.session(json!({"workspace": senota.work}));
    master.request("PUT", &format!("{path}/participants/{id}"), Value::Null).is(200);
    master
        .post(&format!("{path}/messages"), json!({"text": "go", "options": {"yes": true}}))
        .is(202);
    wait_for_requests(&senota, 1);

    steer(&guest, &path, "from the guest");
    let chat = senota.spawn(&["chat", "--continue", "--steer", "--mode", "read-only", "only look"]);
    master.until(&path, |session| session["queued"] == 2);
    gate.open();

    assert_has(&chat.wait().exits(0).stderr, "Queued behind");
    let heard = senota.model.requests()[1].last_message();
    assert_lacks(&heard, "from the guest");
    assert_lacks(&heard, "only look");
    assert_eq!(master.events(&path, "turn_started")[2]["mode"], "read-only");
}

#[test]
fn a_running_turn_or_a_queued_message_can_be_cancelled() {
    let senota = senota([Reply::Stall(String::new()), Reply::Stall(String::new()), done()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({}));
    let cancel = |body| master.post(&format!("{path}/cancel"), body);
    let tickets = ["one", "two", "three", "four"].map(|text| master.send(&path, text));
    wait_for_requests(&senota, 1);
    master.post(&format!("{path}/archive"), Value::Null).refuses(409, "session_running");

    cancel(json!({"ticket": tickets[1]["id"]})).is(204);
    cancel(json!({"ticket": tickets[0]["id"]})).is(204);
    wait_for_requests(&senota, 2);
    assert_eq!(senota.model.heard(), "three");
    senota.run(&["session", "cancel", &senota.session()]).exits(0);

    let ended = tickets.map(|ticket| master.finish(&ticket));
    assert_eq!([&ended[0]["ending"]["status"], &ended[2]["ending"]["status"]], ["cancelled"; 2]);
    assert_eq!([&ended[1]["error"]["code"], &ended[3]["error"]["code"]], ["cancelled"; 2]);
    cancel(Value::Null).refuses(409, "nothing_to_cancel");
    assert_eq!(master.ask(&path, "five")["answer"], "All done.");
}

#[test]
fn the_queue_is_bounded() {
    let senota = senota([Reply::Stall(String::new())]);
    let daemon = senota.daemon();
    let path = daemon.master.session(json!({}));
    daemon.master.send(&path, "running");
    wait_for_requests(&senota, 1);
    for _ in 0..100 {
        daemon.master.send(&path, "queued");
    }
    daemon
        .master
        .post(&format!("{path}/messages"), json!({"text": "more"}))
        .refuses(429, "queue_full");
}

#[test]
fn an_accepted_message_is_kept_even_if_its_turn_cannot_start() {
    let gate = Gate::default();
    let senota = senota([gate.hold("First.")]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let path = master.session(json!({"workspace": senota.work}));
    master.send(&path, "one");
    wait_for_requests(&senota, 1);
    let ticket = master.send(&path, "two");

    std::fs::remove_dir(&senota.work).unwrap();
    gate.open();

    assert_eq!(master.finish(&ticket)["ending"]["error"]["code"], "workspace_missing");
    assert_eq!(master.events(&path, "user_message")[1]["text"], "two");
}
