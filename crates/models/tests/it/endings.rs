//! Every way in which a reply ends, well or badly.

use std::time::Duration;

use senota_config::Endpoint;
use senota_events::{Code, Usd};
use senota_models::Retries;
use senota_testkit::Protocol::{self, Anthropic, Chat, Gemini, Ollama, Responses};
use senota_testkit::{Reply, assert_has, say};
use serde_json::{Value, json};

use crate::{Talk, endpoint, events};

/// The error's code, and the wait before a retry if there is to be one.
fn failure(protocol: Protocol, reply: Reply) -> (Code, Option<Duration>) {
    let failure = Talk::new(protocol, "p/m", [reply]).attempt().unwrap_err();
    (failure.error.code(), Retries::default().wait_after(&failure))
}

fn usage(usage: &Value) -> Reply {
    events(&[
        json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage}),
    ])
}

#[test]
fn each_finish_value_has_its_meaning() {
    let (whole, cut_off) = (Ok(false), Ok(true));
    let mut cases = vec![
        (Responses, "reasoning_deadline_exceeded", cut_off),
        (Anthropic, "stop_sequence", whole),
        (Anthropic, "a_new_reason", whole),
        (Anthropic, "pause_turn", cut_off),
        (Anthropic, "model_context_window_exceeded", Err(Code::ContextOverflow)),
        (Anthropic, "schema_enforcement_failed", Err(Code::StreamBroken)),
        (Gemini, "RECITATION", Err(Code::ReplyFiltered)),
        (Gemini, "MALFORMED_FUNCTION_CALL", Err(Code::StreamBroken)),
        (Gemini, "MISSING_THOUGHT_SIGNATURE", Err(Code::RequestRejected)),
        (Gemini, "A_NEW_REASON", whole),
    ];
    cases.extend(Protocol::ALL.map(|protocol| (protocol, "length", cut_off)));
    cases.extend(
        [Chat, Responses, Anthropic, Gemini]
            .map(|p| (p, "content_filter", Err(Code::ReplyFiltered))),
    );
    for ((protocol, finish, expected), stream) in cases.iter().flat_map(|c| [(c, true), (c, false)])
    {
        let talk = Talk::new(*protocol, "p/m", [Reply::Text("So".into(), finish)]);
        let ending = Talk { stream, ..talk }.ask().map(|heard| heard.completion.cut_off);
        assert_eq!(&ending.map_err(|error| error.code()), expected, "{protocol:?} {finish}");
    }
}

#[test]
fn a_reply_without_its_last_mark_is_a_failure() {
    for (protocol, start) in [
        (
            Responses,
            json!({"type": "response.output_text.delta", "delta": "So", "status": "in_progress"}),
        ),
        (Anthropic, json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}})),
        (Gemini, json!({"candidates": [{"content": {"parts": [{"text": "So"}]}}]})),
        (Ollama, json!({"message": {"content": "So"}, "done": false})),
    ] {
        assert_eq!(
            failure(protocol, Reply::Http(200, "", start.to_string())).0,
            Code::ReplyInvalid
        );
        assert_eq!(failure(protocol, events(&[start])).0, Code::StreamBroken);
    }
}

#[test]
fn an_error_under_200_is_named() {
    let failed = |code| json!({"type": "response.failed", "response": {"error": {"code": code}}});
    let anthropic = |kind| json!({"type": "error", "error": {"type": kind, "message": "No"}});
    for (protocol, event, code) in [
        (Responses, failed("server_error"), Code::ProviderOverloaded),
        (Responses, failed("invalid_prompt"), Code::RequestRejected),
        (Responses, failed("context_length_exceeded"), Code::ContextOverflow),
        (Responses, json!({"type": "error", "code": "rate_limit_exceeded"}), Code::RateLimited),
        (
            Responses,
            json!({"type": "error", "error": {"type": "insufficient_quota"}}),
            Code::OutOfCredit,
        ),
        (Anthropic, anthropic("overloaded_error"), Code::ProviderOverloaded),
        (Anthropic, anthropic("billing_error"), Code::OutOfCredit),
        (Gemini, json!({"error": {"code": 503}}), Code::ProviderOverloaded),
        (Gemini, json!({"promptFeedback": {"blockReason": "OTHER"}}), Code::ReplyFiltered),
        (Ollama, json!({"error": "the runner stopped"}), Code::ProviderOverloaded),
    ] {
        assert_eq!(failure(protocol, events(std::slice::from_ref(&event))).0, code, "{event}");
    }
    let bare = format!("{{}}\n\n{:#}", json!({"error": {"code": 429, "message": "Slow: down"}}));
    assert_eq!(failure(Gemini, Reply::Events(vec![bare])).0, Code::RateLimited);
}

#[test]
fn a_lasting_refusal_is_named_and_not_retried() {
    let daily =
        json!([{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}, {"retryDelay": "9s"}]);
    let overflow = "The input token count (9) exceeds the maximum number of tokens allowed (8).";
    for (protocol, status, error, code) in [
        (
            Anthropic,
            429,
            json!({"details": {"error_code": "enforced_spend_limit_reached"}}),
            Code::OutOfCredit,
        ),
        (Anthropic, 400, json!({"message": "Your credit balance is too low"}), Code::OutOfCredit),
        (Anthropic, 400, json!({"message": "prompt is too long: 9 > 8"}), Code::ContextOverflow),
        (Anthropic, 413, json!({"type": "request_too_large"}), Code::RequestRejected),
        (Gemini, 429, json!({"details": daily}), Code::OutOfCredit),
        (Gemini, 429, json!({"details": [{"retryDelay": "600s"}]}), Code::RetryTooLate),
        (Gemini, 400, json!({"details": [{"reason": "API_KEY_INVALID"}]}), Code::Unauthorized),
        (Gemini, 400, json!({"message": overflow}), Code::ContextOverflow),
        (Ollama, 400, json!("the input length exceeds the context length"), Code::ContextOverflow),
        (
            Chat,
            403,
            json!({"message": "It requires moderation and was flagged"}),
            Code::ReplyFiltered,
        ),
        (Chat, 503, json!({"availability": {"retryable": false}}), Code::ProviderOverloaded),
    ] {
        let reply = Reply::Http(status, "", json!({"error": error}).to_string());
        assert_eq!(failure(protocol, reply), (code, None), "{error}");
    }
}

#[test]
fn only_a_local_server_that_drops_a_used_connection_is_asked_again_unseen() {
    for is_local in [true, false] {
        let mut talk = Talk::new(Chat, "p/m", [say("One"), Reply::HangUp, say("Two")]);
        talk.connect(Endpoint { is_local, ..endpoint(Chat, "p", &talk.server.url) });
        talk.step();
        assert_eq!(talk.ask().err().map(|e| e.code()), (!is_local).then_some(Code::StreamBroken));
    }
}

#[test]
fn geminis_delay_is_obeyed() {
    let body =
        json!({"error": {"code": 429, "details": [{}, {"retryDelay": "12.5s"}]}}).to_string();
    let wait = Some(Duration::from_millis(12_500));
    assert_eq!(failure(Gemini, Reply::Http(429, "", body)), (Code::RateLimited, wait));
}

#[test]
fn a_router_passes_on_what_it_was_told() {
    let raw = Anthropic.error("The real reason").to_string();
    let body = json!({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}});
    let error = Talk::new(Chat, "p/m", [Reply::Http(400, "", body.to_string())]).ask().unwrap_err();
    assert_has(&error.to_string(), "Provider returned error: The real reason");
}

#[test]
fn gemini_is_asked_for_the_rest_but_not_for_ever() {
    for stream in [true, false] {
        let unfinished = Reply::Text("One ".into(), "CONTINUATION");
        let mut talk =
            Talk { stream, ..Talk::new(Gemini, "p/m", [unfinished.clone(), say("two")]) };
        let heard = talk.ask().unwrap();
        assert_eq!((&*heard.text, heard.completion.cut_off), ("One two", false));
        assert_eq!(heard.completion.usage.output_tokens, Some(20));
        assert_eq!(talk.sent().body["continuationToken"], "One ");

        for (cap, requests) in [(0, 5), (15, 2)] {
            talk.settings.max_output_tokens = cap.try_into().ok();
            talk.server.play([unfinished.clone()]);
            assert!(talk.ask().unwrap().completion.cut_off);
            assert_eq!(talk.server.requests().len(), requests);
        }
    }
}

#[test]
fn a_response_that_skips_events_loses_and_repeats_nothing() {
    let message =
        |text| json!({"type": "message", "content": [{"type": "output_text", "text": text}]});
    let done = json!({"type": "response.output_item.done", "item": message("One")});
    let delta = json!({"type": "response.output_text.delta", "delta": "One"});
    let end = json!({"type": "response.completed", "response": {"output": [message("One"), message("Two")]}});
    for stream in [vec![end.clone()], vec![done, end.clone()], vec![delta, end]] {
        assert_eq!(Talk::new(Responses, "p/m", [events(&stream)]).step().text, "One\n\nTwo");
    }
}

#[test]
fn only_openrouter_is_believed_about_cost() {
    let own_key =
        json!({"cost": 0.25, "is_byok": true, "cost_details": {"upstream_inference_cost": 1}});
    for (model, counts, dollars) in [
        ("openrouter/m", json!({"cost": 0.25}), Some(0.25)),
        ("openrouter/m", own_key, Some(1.25)),
        ("openrouter/m", json!({"cost": -1}), None),
        ("p/m", json!({"cost": 0.25}), None),
    ] {
        let cost = Talk::new(Chat, model, [usage(&counts)]).step().completion.usage.cost_usd;
        assert_eq!(cost, dollars.map(|dollars| Usd::try_from(dollars).unwrap()));
    }
}

#[test]
fn only_a_count_pinned_at_a_window_shows_truncation() {
    for (words, counted, is_cut) in [
        (9000, 4096, true),
        (9000, 4095, true),
        (9000, 1, false),
        (9000, 3000, false),
        (4000, 4096, false),
    ] {
        let mut talk = Talk::new(Chat, "p/m", [usage(&json!({"prompt_tokens": counted}))]);
        talk.messages[0].text = "word ".repeat(words);
        let code = talk.ask().err().map(|error| error.code());
        assert_eq!(code, is_cut.then_some(Code::ContextTruncated), "{counted} of {words}");
    }
}
