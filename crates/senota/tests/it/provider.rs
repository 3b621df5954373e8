//! The Chat Completions client.

use std::time::Duration;

use senota_testkit::{Reply, assert_has, assert_lacks, shell};
use serde_json::{Value, json};

use crate::{done, senota};

fn refusal(status: u16, headers: &'static str, error: &Value) -> Reply {
    Reply::Http(status, headers, json!({"error": error}).to_string())
}

fn text(text: &str) -> String {
    Reply::chunk(json!({"content": text}), None)
}

fn finish(reason: &str) -> String {
    Reply::chunk(json!({}), Some(reason))
}

#[test]
fn only_what_the_user_configured_is_sent() {
    let senota = senota([done()]);
    let fields = |flags: &[&str]| {
        senota.run(&[&["chat", "hi"], flags].concat()).exits(0);
        let mut body = senota.model.requests().pop().unwrap().body;
        body.as_object_mut().unwrap().remove("messages");
        body
    };
    assert_eq!(
        fields(&[]),
        json!({"model": "m", "stream": true, "stream_options": {"include_usage": true}})
    );
    assert_eq!(senota.model.requests()[0].path, "/v1/chat/completions");
    assert!(!senota.model.requests()[0].headers.contains_key("authorization"));

    senota.configure(&format!(
        "[providers.openai]\nbase_url = \"{}/\"\n[models.\"openai/m\"]\nmax_output_tokens = 9\n\
         [models.\"test/m\"]\ntemperature = 0\nmax_output_tokens = 9\n",
        senota.model.url
    ));
    assert_eq!(
        fields(&["--no-stream"]),
        json!({"model": "m", "temperature": 0.0, "max_tokens": 9})
    );
    assert_eq!(
        fields(&["--no-stream", "-m", "openai/m"]),
        json!({"model": "m", "max_completion_tokens": 9, "prompt_cache_key": senota.session()})
    );
}

#[test]
fn usage_is_recorded_and_unknown_stays_null() {
    let senota = senota([shell("true"), Reply::Events(vec![text("Hi"), finish("a_new_reason")])]);
    senota.run(&["chat", "hi"]).exits(0);
    let replies = senota.events("model_replied");
    let counts = |reply: &Value| {
        ["input_tokens", "cached_tokens", "output_tokens"].map(|name| reply["usage"][name].as_u64())
    };
    assert_eq!(counts(&replies[0]), [Some(100), Some(60), Some(10)]);
    assert_eq!(counts(&replies[1]), [None; 3]);
}

#[test]
fn passing_faults_are_retried_and_nothing_of_them_is_used() {
    let in_stream = |error: Value| {
        Reply::Events(vec![text("Wrong"), json!({"error": error}).to_string(), "[DONE]".into()])
    };
    let beside_text =
        json!({"choices": [{"message": {"content": "Wrong"}, "error": {"code": 502}}]});
    for fault in [
        refusal(408, "", &json!({})),
        refusal(529, "retry-after-ms: 1", &json!({"code": null, "message": "overloaded"})),
        refusal(503, "Retry-After: Wed, 21 Oct 2015 07:28:00 GMT", &json!("loading")),
        refusal(400, "x-should-retry: true", &json!({})),
        in_stream(json!({"code": 502, "message": "upstream died"})),
        in_stream(json!({"code": "server_error"})),
        Reply::Events(vec![text("Wrong"), text("")]),
        Reply::Events(vec![text("Wrong"), "[DONE]".into()]),
        Reply::Events(vec![text("Wrong"), "{}\nevent: error".into(), finish("stop")]),
        Reply::Events(vec![text("Wrong"), json!({"object": "error"}).to_string(), finish("stop")]),
        Reply::Events(vec![text("Wrong"), "{\"choices\": [".into()]),
        Reply::Events(vec![text("Wrong"), finish("insufficient_system_resource"), "[DONE]".into()]),
        Reply::Http(200, "", beside_text.to_string()),
    ] {
        let senota = senota([fault.clone(), done()]);
        let run = senota.run(&["chat", "hi"]).exits(0);
        assert_eq!(run.stdout, "All done.\n", "{fault:?}");
        assert_has(&run.stderr, "trying again");
        let requests = senota.model.requests();
        assert_eq!(requests[0].body, requests[1].body);
    }
}

#[test]
fn lasting_faults_are_named_and_not_retried() {
    for (fault, code) in [
        (refusal(401, "", &json!({"message": "bad key"})), "unauthorized"),
        (refusal(402, "", &json!({"code": 402})), "out_of_credit"),
        (refusal(429, "", &json!({"type": "insufficient_quota"})), "out_of_credit"),
        (refusal(429, "", &json!({"code": "project_spend_limit_exceeded"})), "out_of_credit"),
        (refusal(429, "Retry-After: 3600", &json!({})), "retry_too_late"),
        (refusal(500, "x-should-retry: false", &json!({})), "provider_overloaded"),
        (refusal(404, "", &json!("model 'm' not found")), "model_not_found"),
        (refusal(400, "", &json!({"type": "exceed_context_size_error"})), "context_overflow"),
        (refusal(400, "", &json!({"message": "temperature is not supported"})), "request_rejected"),
        (Reply::Events(vec![json!({"error": {"code": 402}}).to_string()]), "out_of_credit"),
        (Reply::Events(vec![text("So"), finish("content_filter")]), "reply_filtered"),
        (Reply::Http(200, "", "<html>".into()), "reply_invalid"),
        (Reply::Http(200, "", "{\"choices\": []}".into()), "reply_invalid"),
    ] {
        let senota = senota([fault, done()]);
        let run = senota.run(&["chat", "hi"]).exits(1);
        assert_has(&run.stderr, &format!("error[{code}]"));
        assert_lacks(&run.stderr, "{$");
        assert_eq!((run.stdout.as_str(), senota.model.requests().len()), ("", 1), "{code}");
    }
}

#[test]
fn retry_after_is_obeyed_and_shown() {
    let senota = senota([refusal(429, "Retry-After: 1", &json!({"message": "slow down"})), done()]);

    let run = senota.run(&["chat", "hi"]).exits(0);

    assert_has(&run.stderr, "HTTP 429: slow down (trying again in 1 s)");
    let requests = senota.model.requests();
    assert!(requests[1].arrived - requests[0].arrived >= Duration::from_secs(1));
}

#[test]
fn retries_are_bounded() {
    let senota = senota([refusal(500, "Retry-After: 0", &json!({}))]);
    assert_has(&senota.run(&["chat", "hi"]).exits(1).stderr, "error[provider_overloaded]");
    assert_eq!(senota.model.requests().len(), 6);
}

#[test]
fn a_silent_server_times_out() {
    let senota = senota([Reply::Stall("Wrong".into()), done()]);
    senota.configure("timeout_s = 1\n");
    assert_has(&senota.run(&["chat", "hi"]).exits(0).stderr, "stayed silent");
}

#[test]
fn a_server_that_is_down_is_named() {
    let senota = senota([done()]);
    // Bound but not listening, so that no other test's server can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    senota.configure(&format!("[providers.down]\nbase_url = \"http://{address}/v1\"\n"));
    let run = senota.run(&["chat", "--model", "down/m", "hi"]).exits(1);
    assert_has(
        &run.stderr,
        &format!("error[provider_unreachable]: Cannot reach down at http://{address}/v1"),
    );
}

#[test]
fn reasoning_is_kept_apart_and_its_opaque_part_goes_back_to_its_own_model() {
    let detail = |n| json!({"type": "reasoning.encrypted", "data": n});
    let thought = |n| {
        Reply::chunk(
            json!({"content": null, "reasoning": "hmm ", "reasoning_details": [detail(n)]}),
            None,
        )
    };
    let senota =
        senota([Reply::Events(vec![thought(1), thought(2), text("Yes"), finish("stop")]), done()]);
    assert_eq!(senota.run(&["chat", "hi"]).exits(0).stdout, "Yes\n");
    assert_eq!(senota.events("model_replied")[0]["reasoning"], "hmm hmm ");

    senota.run(&["chat", "--continue", "again"]).exits(0);
    senota.run(&["chat", "--continue", "--model", "test/other", "again"]).exits(0);

    let requests = senota.model.requests();
    let turn =
        json!({"role": "assistant", "content": "Yes", "reasoning_details": [detail(1), detail(2)]});
    assert!(requests[1].messages().contains(&turn));
    assert_lacks(&requests[2].body.to_string(), "reasoning_details");
}

#[test]
fn a_call_that_the_server_lifted_out_still_runs_unless_it_is_cut() {
    let piece =
        |function| Reply::chunk(json!({"tool_calls": [{"index": 0, "function": function}]}), None);
    let start = piece(json!({"name": "shell", "arguments": "{\"command\": \"touch"}));
    let rest = piece(json!({"arguments": " made\"}"}));
    for (reason, is_made) in [("tool_calls", true), ("length", false)] {
        let senota =
            senota([Reply::Events(vec![start.clone(), rest.clone(), finish(reason)]), done()]);
        senota.run(&["chat", "go"]).exits(0);
        assert_eq!(senota.read("made").is_some(), is_made);
    }
}
