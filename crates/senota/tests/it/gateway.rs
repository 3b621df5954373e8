//! `/v1`, as a client of Chat Completions uses it.

use senota_testkit::{
    Api, Reply, Response, Senota, assert_has, assert_lacks, call, call_text, native_call, say,
    wait_until,
};
use serde_json::{Value, json};

use crate::{done, senota, text};

fn tools() -> Value {
    let tool = |name: &str, field: &str| {
        let properties = json!({field: {"type": "string", "description": "Spelled in full."}, "days": {"type": "integer"}});
        let parameters = json!({"type": "object", "properties": properties, "required": [field]});
        json!({"type": "function", "function": {"name": name, "parameters": parameters}})
    };
    json!([tool("weather", "city"), tool("shell", "command")])
}

/// Asks about the weather with both tools, and with `more` in place of any field.
fn complete(api: &Api, more: &Value) -> Response {
    let mut body = json!({"model": "test/m", "messages": [{"role": "user", "content": "Weather?"}], "tools": tools()});
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    api.raw("POST", "/v1/chat/completions", &[], body.to_string().as_bytes())
}

fn message(api: &Api, more: &Value) -> Value {
    complete(api, more).is(200)["choices"][0]["message"].take()
}

fn calls(message: &Value) -> Value {
    let read = |call: &Value| {
        let arguments: Value = serde_json::from_str(text(&call["function"]["arguments"])).unwrap();
        json!([call["function"]["name"], arguments])
    };
    message["tool_calls"].as_array().into_iter().flatten().map(read).collect()
}

/// The `data:` lines of a stream, and the text that they add up to.
fn streamed(api: &Api) -> (Vec<Value>, String) {
    let body =
        complete(api, &json!({"stream": true, "stream_options": {"include_usage": true}})).is(200);
    let lines = text(&body).lines().filter_map(|line| line.strip_prefix("data: "));
    let chunks: Vec<Value> =
        lines.map(|it| serde_json::from_str(it).unwrap_or(json!(it))).collect();
    let words =
        chunks.iter().filter_map(|it| it["choices"][0]["delta"]["content"].as_str()).collect();
    (chunks, words)
}

fn oslo() -> Reply {
    call("weather", json!({"city": "Oslo"}))
}

/// Gets a call, answers it, and gets the answer to that.
fn tool_loop(senota: &Senota) {
    let daemon = senota.daemon();
    let first = message(&daemon.master, &json!({}));
    assert_eq!(calls(&first), json!([["weather", {"city": "Oslo"}]]));
    let result =
        json!({"role": "tool", "tool_call_id": first["tool_calls"][0]["id"], "content": "Snow."});
    let messages = json!([{"role": "user", "content": "Weather?"}, first, result]);

    assert_eq!(message(&daemon.master, &json!({"messages": messages}))["content"], "All done.");

    let [first, second] = &senota.model.requests()[..] else { panic!("two requests") };
    assert!(second.extends(first));
    assert_has(&second.last_message(), "Snow.");
}

#[test]
fn a_call_written_as_text_comes_back_as_a_tool_call_and_nothing_is_run() {
    let senota = senota([say(
        "On it. <tool_call>{'name': 'Shell', 'arguments': {'command': 'touch ran', 'days': '2',}}",
    )]);
    let daemon = senota.daemon();

    let reply =
        complete(&daemon.master, &json!({"temperature": 0.5, "max_tokens": 50, "seed": 1})).is(200);

    let choice = &reply["choices"][0];
    assert_eq!(calls(&choice["message"]), json!([["shell", {"command": "touch ran", "days": 2}]]));
    assert_eq!(
        (text(&choice["message"]["content"]), text(&choice["finish_reason"])),
        ("On it.", "tool_calls")
    );
    assert_eq!(reply["usage"]["total_tokens"], 110);
    let [request] = &senota.model.requests()[..] else { panic!("one request") };
    assert_has(request.system(), "city: Spelled in full.");
    assert_eq!(
        (&request.body["temperature"], &request.body["max_tokens"]),
        (&json!(0.5), &json!(50))
    );
    assert!(senota.read("ran").is_none() && daemon.master.items("/sessions").is_empty());
}

#[test]
fn results_go_back_to_the_model_in_a_request_that_extends_the_last() {
    for window in [8192, 100_000] {
        let senota = senota([oslo(), done()]);
        crate::with_window(&senota, window);
        tool_loop(&senota);
    }
}

#[test]
fn signed_reasoning_survives_a_client_that_cannot_carry_it() {
    let thinking = native_call("weather", json!({"city": "Oslo"})).after_thinking("A cold place.");
    let senota = senota([thinking, done()]);
    senota.configure("protocol = \"anthropic\"\n[models.\"test/m\"]\ntool_format = \"native\"\n");

    tool_loop(&senota);

    assert_has(&senota.model.requests()[1].body.to_string(), "A cold place.");
}

#[test]
fn an_invalid_call_is_repaired_and_one_that_cannot_be_is_an_error() {
    let broken = call("weather", json!({"days": "many"}));
    let senota = senota([broken.clone(), say(r#"{"city": "Oslo"}"#)]);
    let daemon = senota.daemon();
    let repaired = complete(&daemon.master, &json!({})).is(200);
    assert_eq!(calls(&repaired["choices"][0]["message"]), json!([["weather", {"city": "Oslo"}]]));
    assert_eq!(repaired["usage"]["prompt_tokens"], 200);

    let half_valid =
        call_text("weather", json!({"city": "Oslo"})) + &call_text("nothing", json!({}));
    for (reply, requests) in [(broken, 6), (say(&half_valid), 3)] {
        for stream in [false, true] {
            senota.model.play([reply.clone()]);
            complete(&daemon.master, &json!({"stream": stream})).refuses(502, "invalid_action");
            assert_eq!(senota.model.requests().len(), requests);
        }
    }
}

#[test]
fn a_stream_has_the_words_as_they_come_and_then_whole_calls() {
    let senota =
        senota([say(&format!("Let me look. {}", call_text("weather", json!({"city": "Oslo"}))))]);
    let daemon = senota.daemon();

    let (chunks, words) = streamed(&daemon.master);

    assert_eq!(words.trim_end(), "Let me look.");
    let [.., call, end, usage, last] = &chunks[..] else { panic!("{chunks:?}") };
    assert_eq!(calls(&call["choices"][0]["delta"]), json!([["weather", {"city": "Oslo"}]]));
    assert_eq!(end["choices"][0]["finish_reason"], "tool_calls");
    assert_eq!((&usage["usage"]["total_tokens"], text(last)), (&json!(110), "[DONE]"));
}

#[test]
fn a_stream_that_breaks_after_its_first_words_ends_in_an_error() {
    let cut =
        Reply::Events(vec![Reply::chunk(json!({"content": "It will be sunny. ".repeat(9)}), None)]);
    let senota = senota([cut, done()]);
    let daemon = senota.daemon();

    let (chunks, words) = streamed(&daemon.master);

    assert_eq!(chunks.last().unwrap()["error"]["code"], "stream_broken");
    assert_lacks(&words, "All done.");
}

#[test]
fn tool_choice_is_honoured() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let (city, expected) = (say(r#"{"city": "Oslo"}"#), json!([["weather", {"city": "Oslo"}]]));
    let named = json!({"type": "function", "function": {"name": "weather"}});
    let other = call("shell", json!({"command": "ls"}));
    let two =
        say(&["Oslo", "Rome"].map(|city| call_text("weather", json!({"city": city}))).concat());
    for (more, script) in [
        (json!({"tool_choice": named}), vec![city.clone()]),
        (json!({"tool_choice": named}), vec![other, oslo()]),
        (json!({"tool_choice": "required"}), vec![done(), oslo()]),
        (
            json!({"tool_choice": "required"}),
            vec![done(), done(), say(r#"{"tool": "weather"}"#), city],
        ),
        (json!({"parallel_tool_calls": false}), vec![two]),
    ] {
        senota.model.play(script.clone());
        assert_eq!(calls(&message(&daemon.master, &more)), expected, "{more}");
        assert_eq!(senota.model.requests().len(), script.len());
    }

    senota.model.play([oslo()]);
    assert_eq!(calls(&message(&daemon.master, &json!({"tool_choice": "none"}))), json!([]));
    assert_lacks(&senota.model.requests()[0].body.to_string(), "weather");
    senota.model.play([done()]);
    complete(&daemon.master, &json!({"tool_choice": "required"})).refuses(502, "invalid_action");
}

#[test]
fn without_tools_text_is_passed_on_as_it_is_up_to_a_stop() {
    let senota = senota([say(" <tool_call>mine</tool_call> END more")]);
    let daemon = senota.daemon();

    let said = message(&daemon.master, &json!({"tools": null, "stop": ["END"]}));

    assert_eq!(said["content"], " <tool_call>mine</tool_call> ");
}

#[test]
fn a_small_model_that_rules_out_the_only_tool_answers_in_words() {
    let thought = "<think>Needed: a joke. weather gets a forecast. That is something else.</think>";
    let torn = say(&(thought.to_owned() + &call_text("weather", json!({"city": "Oslo"}))));
    let senota = senota([torn.clone(), done()]);
    crate::with_window(&senota, 8192);
    let daemon = senota.daemon();

    let said = message(&daemon.master, &json!({"tools": [tools()[0]]}));

    assert_eq!((calls(&said), text(&said["content"])), (json!([]), "All done."));
    assert_lacks(&senota.model.requests()[1].body.to_string(), "weather");
    senota.model.play([torn]);
    assert_eq!(calls(&message(&daemon.master, &json!({}))), json!([["weather", {"city": "Oslo"}]]));
}

#[test]
fn a_stop_ends_prose_but_no_thought_or_call() {
    let [first, second] = ["a; b", "c"].map(|it| call_text("shell", json!({"command": it})));
    let senota = senota([say(&format!("<think>x; y</think>{first}Done; and {second}"))]);
    let daemon = senota.daemon();

    let said = message(&daemon.master, &json!({"stop": ";"}));

    assert_eq!(
        (calls(&said), text(&said["content"])),
        (json!([["shell", {"command": "a; b"}]]), "Done")
    );
}

#[test]
fn a_valid_answer_that_looks_like_a_call_is_passed_on_unchanged() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    for answer in [r#"{"answer": {"x": 1}}"#, r#"{"name": "f", "arguments": {"x": 1}}"#] {
        senota.model.play([say(answer)]);
        let asked = json!({"tools": null, "response_format": {"type": "json_object"}});
        assert_eq!(message(&daemon.master, &asked)["content"], answer);
    }
}

#[test]
fn earlier_calls_reach_the_model_whole_and_in_order_but_without_secrets() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    let secret = daemon.master.token.as_deref().unwrap();
    let earlier = |arguments: String| json!({"id": "0", "function": {"name": "shell", "arguments": arguments}});
    let made = [earlier(json!({"command": secret}).to_string()), earlier("{\"half".into())];
    let result = |text| json!({"role": "tool", "tool_call_id": "0", "content": text});
    let messages = json!([{"role": "assistant", "tool_calls": made}, result("one"), result("two")]);

    message(&daemon.master, &json!({"messages": messages}));

    let request = senota.model.requests().remove(0);
    assert_lacks(&request.body.to_string(), secret);
    assert_has(&request.body.to_string(), "half");
    assert_has(&request.last_message(), "one\n</tool_response>\n\n<tool_response>\ntwo");
}

#[test]
fn an_answer_meets_its_response_format() {
    let senota = senota([say("Cold."), say("```json\n{'city': 'Oslo'}\n```")]);
    let daemon = senota.daemon();
    let schema = &tools()[0]["function"]["parameters"];
    let format = json!({"type": "json_schema", "json_schema": {"name": "place", "schema": schema}});

    let said = message(&daemon.master, &json!({"tools": null, "response_format": format}));

    assert_eq!(said["content"], r#"{"city":"Oslo"}"#);
    assert!(senota.model.requests()[0].schema().is_some());
}

#[test]
fn a_request_that_cannot_be_served_is_refused_before_any_is_sent() {
    let mut senota = senota([done()]);
    senota.set("OPENAI_API_KEY", "not-for-this-client");
    let daemon = senota.daemon();
    let function = |parameters| json!([{"function": {"name": "f", "parameters": parameters}}]);
    let picture = json!([{"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}]);
    let doubling = |at: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", at + 1)});
        (at.to_string(), if at < 30 { json!({"anyOf": [next, next]}) } else { json!({}) })
    };
    let doubling: serde_json::Map<_, _> = (0..=30).map(doubling).collect();
    for (more, status, words) in [
        (json!({"tools": function(json!({"$defs": doubling}))}), 400, "references expand"),
        (json!({"metadata": vec![0; 250_001]}), 413, "250000 JSON values"),
        (json!({"model": "openai/any"}), 404, "not one of the configured"),
        (json!({"model": "builtin/smollm2"}), 404, "not one of the configured"),
        (json!({"messages": []}), 400, "messages"),
        (json!({"messages": [{"role": "wizard"}]}), 400, "messages[0].role"),
        (json!({"messages": [{"role": "tool", "content": "x"}]}), 400, "follows no call"),
        (json!({"messages": [{"role": "user", "content": picture}]}), 400, "data: URL"),
        (json!({"tools": function(json!({"type": "thing"}))}), 400, "schema"),
        (json!({"tool_choice": {"function": {"name": "absent"}}}), 400, "tool_choice"),
        (json!({"n": 2}), 400, "one choice"),
    ] {
        assert_has(text(&complete(&daemon.master, &more).is(status)["error"]["message"]), words);
    }
    assert!(senota.model.requests().is_empty());
}

#[test]
fn it_needs_an_operator_or_the_gateway_scope() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    for (token, status) in [
        (json!({"name": "plugin"}), 403),
        (json!({"name": "reader", "level": "admin", "scopes": ["read"]}), 403),
        (json!({"name": "editor", "scopes": ["gateway"]}), 200),
        (json!({"name": "web", "level": "admin"}), 200),
    ] {
        let (api, _) = daemon.client_with(token);
        complete(&api, &json!({})).is(status);
        let listed = api.raw("GET", "/v1/models", &[], b"").is(status);
        assert_eq!(listed["data"][0]["id"] == "test/m", status == 200);
    }
    let (editor, _) = daemon.client_with(json!({"name": "other", "scopes": ["gateway"]}));
    complete(&editor, &json!({"model": "test/unlisted"})).refuses(404, "model_not_offered");
    complete(&daemon.master, &json!({"model": "test/unlisted"})).is(200);
    complete(&daemon.master.with_token(None), &json!({})).refuses(401, "token_missing");
}

#[test]
fn a_client_that_hangs_up_ends_the_request() {
    use std::io::Write;
    let senota = senota([Reply::Stall("Thinking".into())]);
    let daemon = senota.daemon();
    let Api { address, token, .. } = &daemon.master;
    let body = json!({"messages": [{"role": "user", "content": "Hi."}]}).to_string();
    let (token, length) = (token.as_deref().unwrap(), body.len());
    let mut client = std::net::TcpStream::connect(address).unwrap();
    write!(client, "POST /v1/chat/completions HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n{body}").unwrap();
    wait_until("the model is asked", || senota.model.requests().len() == 1);

    drop(client);

    wait_until("the request is settled", || {
        crate::sql(&senota, "SELECT coalesce(outcome, '') FROM attempts") == ["cancelled"]
    });
}
