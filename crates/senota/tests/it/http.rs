//! What every request must pass, and how a bad one is refused.

use std::io::{Read, Write};
use std::net::TcpStream;

use senota_testkit::{assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, senota};

#[test]
fn host_and_origin_are_checked_before_anything_else() {
    let mut senota = senota([done()]);
    senota.set("SENOTA_ALLOWED_HOSTS", "Senota.example.com, other.example.com");
    senota.set("SENOTA_ALLOWED_ORIGINS", "https://app.example.com/");
    let daemon = senota.daemon();
    let (master, nobody) = (&daemon.master, daemon.master.with_token(None));
    let (events, own) =
        (master.session(json!({})) + "/events", format!("http://{}", master.address));

    for (header, code) in [
        (("host", "evil.example.com"), "host_rejected"),
        (("host", "127.0.0.1.example.com"), "host_rejected"),
        (("host", "evil.example.com@localhost"), "host_rejected"),
        (("origin", "http://evil.example.com"), "origin_rejected"),
        (("origin", "http://127.0.0.1:1"), "origin_rejected"),
        (("origin", "null"), "origin_rejected"),
    ] {
        for api in [master, &nobody] {
            for path in ["/health", "/api/v1/me", "/nothing"] {
                api.raw("GET", path, &[header], b"").refuses(403, code);
            }
            assert_eq!(api.socket(&events, &[header]).err(), Some(403));
        }
    }
    for header in [
        ("host", "localhost:9"),
        ("host", "[::1]"),
        ("host", "senota.example.com"),
        ("origin", &own),
    ] {
        master.raw("GET", "/api/v1/me", &[header], b"").is(200);
        nobody.raw("GET", "/ready", &[header], b"").is(200);
        nobody.raw("GET", "/api/v1/me", &[header], b"").refuses(401, "token_missing");
    }
    assert_eq!(nobody.socket(&events, &[]).err(), Some(401));
    master.with_token(Some("0123456789abcdef")).get("/me").refuses(401, "token_rejected");

    let preflight =
        nobody.raw("OPTIONS", "/api/v1/me", &[("origin", "https://app.example.com")], b"");
    assert_eq!(preflight.headers["access-control-allow-origin"], "https://app.example.com");
    preflight.is(204);
}

#[test]
fn a_malformed_request_is_told_what_is_wrong_with_it() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let messages = format!("/api/v1{}/messages", master.session(json!({})));
    let nested =
        format!(r#"{{"text": "a", "options": {}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));

    for (body, cause) in [
        (&br#"{"text": "cut"#[..], "the body must be a JSON object: EOF"),
        (b"[]", "the body must be a JSON object"),
        (b"{\"text\": \"\xff\"}", "the body must be a JSON object"),
        (b"", "missing field `text`"),
        (br#"{"text": 1}"#, "text: invalid type: integer `1`, expected a string"),
        (br#"{"txet": "a"}"#, "unknown field `txet`, expected one of"),
        (br#"{"text": "a", "options": {"max_steps": 0}}"#, "options.max_steps: invalid value"),
        (nested.as_bytes(), "options"),
    ] {
        assert_has(
            &master.raw("POST", &messages, &[], body).refuses(400, "request_invalid"),
            cause,
        );
    }
    for (path, cause) in [("/sessions?limit=many", "limit"), ("/search", "query")] {
        assert_has(&master.get(path).refuses(400, "request_invalid"), cause);
    }
    for body in [&br#"{"text": " "}"#[..], br#"{"text": "a", "id": "other"}"#] {
        master.raw("POST", &messages, &[], body).refuses(422, "value_invalid");
    }
    master.get("/sessions?cursor=x").refuses(422, "value_invalid");
    master.post("/sessions", json!({"workspace": "work"})).refuses(422, "value_invalid");
    master.get("/nothing").refuses(404, "route_not_found");
    master.request("PUT", "/sessions", Value::Null).refuses(405, "method_not_allowed");
    assert!(senota.model.requests().is_empty());

    master
        .raw(
            "POST",
            &messages,
            &[],
            "\u{feff}{\"text\": \"Notepad\", \"options\": {\"max_steps\": 5.0}}\r\n".as_bytes(),
        )
        .is(202);
}

#[test]
fn an_oversized_request_is_refused_without_being_kept() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let master = &daemon.master;
    let messages = master.session(json!({})) + "/messages";

    master.post(&messages, json!({"text": "a".repeat(5 << 20)})).refuses(413, "message_too_large");
    let refusal = master.raw("POST", "/api/v1/sessions", &[], &vec![b' '; 20 << 20]);
    assert_has(&refusal.refuses(413, "request_too_large"), "512 kB");
    master
        .get(&format!("/search?query={}", "a".repeat(21 << 10)))
        .refuses(413, "request_too_large");
    master.get(&format!("/search?query={}", "%E4%BD%A0".repeat(6_000))).is(200);

    // The refusal comes before any of a body that says its length, and within one that does not.
    let chunk = format!("{:x}\r\n{}\r\n", 1 << 20, " ".repeat(1 << 20));
    for (header, body) in
        [("content-length: 99999999999", ""), ("transfer-encoding: chunked", &chunk)]
    {
        let mut connection = TcpStream::connect(&master.address).unwrap();
        let token = master.token.as_ref().unwrap();
        let head = format!(
            "POST /api/v1/sessions HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}"
        );
        write!(connection, "{head}\r\n{header}\r\n\r\n{body}").unwrap();
        let mut status = [0; 12];
        connection.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 413");
    }
}

#[test]
fn a_token_that_asks_too_fast_is_refused_and_master_is_not() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let ((greedy, _), (other, _)) =
        (daemon.client("greedy", "normal"), daemon.client("other", "normal"));

    let (allowed, refusal) = (0..100_000)
        .map(|count| (count, greedy.get("/me")))
        .find(|(_, got)| got.status != 200)
        .unwrap();

    assert!(allowed >= 100);
    assert_eq!(refusal.headers["retry-after"], "1");
    assert_eq!(refusal.body["error"]["retryable"], true);
    refusal.refuses(429, "too_many_requests");
    other.get("/me").is(200);
    assert!((0..1000).all(|_| daemon.master.get("/me").status == 200));
}

#[test]
fn a_token_is_never_stored_or_sent_to_a_model() {
    const TOKEN: &str = "a-token-of-my-own-choosing";
    let mut senota = senota([done()]);
    senota.set("SENOTA_TOKEN", TOKEN);
    let daemon = senota.daemon();

    senota.run(&["chat", &format!("my token is {TOKEN}")]).exits(0);
    senota.run(&["schedule", "add", "--in", "1h", TOKEN]).exits(0);
    let other = daemon.client("plugin", "normal").0.token.unwrap();
    let message =
        json!({"text": other, "attachments": [{"path": TOKEN, "text": ""}], "wait": true});
    daemon.master.post(&format!("{}/messages", daemon.master.session(json!({}))), message).is(200);

    assert_lacks(&senota.model.requests()[0].body.to_string(), TOKEN);
    assert!(!crate::holds(&senota.home(), TOKEN) && !crate::holds(&senota.home(), &other));
    senota.set("SENOTA_TOKEN", "");
    senota.run(&["daemon", "status"]).exits(0);
    senota.set("SENOTA_TOKEN", "another-token-of-some-length");
    assert_has(&senota.run(&["session", "list"]).exits(1).stderr, "error[token_rejected]");
    daemon.kill();
    senota.set("SENOTA_TOKEN", "short");
    assert_has(&senota.run(&["daemon", "start"]).exits(1).stderr, "error[master_token_invalid]");
}

#[test]
fn the_description_in_the_docs_is_the_one_that_is_served() {
    const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");
    let senota = senota([done()]);
    let served = format!("{:#}\n", senota.daemon().master.get("/openapi.json").is(200));
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(PATH, &served).unwrap();
    }
    assert!(
        std::fs::read_to_string(PATH).unwrap() == served,
        "run the tests with UPDATE_OPENAPI=1"
    );
}

#[test]
fn an_array_is_not_taken_for_an_object() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let messages = format!("{}/messages", daemon.master.session(json!({})));
    for (method, path, body) in [
        ("PATCH", "/providers/test", json!({"settings": [null, null]})),
        ("POST", &messages, json!({"text": "go", "options": [true]})),
        ("POST", &messages, json!({"text": "go", "attachments": [["name", "text"]]})),
    ] {
        daemon.master.request(method, path, body).refuses(400, "request_invalid");
    }
}
