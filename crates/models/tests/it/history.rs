//! Calls, images and reasoning, on the way in and on the way back.

use senota_events::{Message, OpaqueReasoning, Role, ToolOutput, ToolUse};
use senota_testkit::{Protocol, Reply, assert_has, assert_lacks, native_call, say};
use serde_json::{Value, json};

use crate::{Talk, events, every_way, image, tool};

fn thoughtful_calls() -> Reply {
    let first = say("I will look.").and_call("read", json!({"path": "好.txt"}));
    first.and_call("read", json!({})).after_thinking("Two files, then.")
}

#[test]
fn a_reply_is_the_same_in_every_protocol_and_each_request_extends_the_last() {
    for (protocol, stream) in every_way() {
        let script = [thoughtful_calls(), say("Done.").after_thinking("Easy."), thoughtful_calls()];
        let mut talk =
            Talk { stream, tools: vec![tool("read")], ..Talk::new(protocol, "p/m", script) };
        talk.messages[0].images.push(image());

        let heard = talk.step();
        assert_eq!((&*heard.reasoning, &*heard.text), ("Two files, then.", "I will look."));
        let calls: Vec<_> =
            heard.completion.calls.iter().map(|c| (&*c.name, &*c.arguments)).collect();
        assert_eq!(calls, [("read", r#"{"path":"好.txt"}"#), ("read", "{}")], "{protocol:?}");
        let usage = heard.completion.usage;
        assert_eq!((usage.input_tokens, usage.output_tokens), (Some(100), Some(10)));
        assert_eq!(usage.cached_tokens, (protocol != Protocol::Ollama).then_some(60));
        assert_eq!(usage.cache_write_tokens, (protocol == Protocol::Anthropic).then_some(15));

        for _ in 0..3 {
            talk.step();
        }
        assert!(talk.server.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
        assert_eq!((talk.sent().images(), talk.server.heard()), (1, "ok\n\nok".to_owned()));
        let sent = talk.sent().body.to_string();
        let returned = if protocol == Protocol::Gemini { "thoughtSignature" } else { "Two files" };
        assert_has(&sent, returned);
        assert_lacks(&sent, "skip_thought_signature_validator");
        assert_eq!(sent.contains(r#""phase":"commentary""#), protocol == Protocol::Responses);
        assert_eq!(talk.refused, [""; 0], "{protocol:?}");
    }
}

#[test]
fn any_service_goes_on_from_any_other_and_gets_none_of_its_reasoning() {
    for (from, to) in Protocol::ALL.into_iter().flat_map(|a| Protocol::ALL.map(|b| (a, b))) {
        let mut talk =
            Talk { tools: vec![tool("read")], ..Talk::new(from, "p/m", [thoughtful_calls()]) };
        talk.step();
        // Even under the same name, since a provider's protocol can be changed.
        talk.switch(to, if from == to { "p/other" } else { "p/m" });
        talk.step();
        assert_lacks(&talk.sent().body.to_string(), "Two files");
        talk.switch(from, "p/m");
        talk.step();
        assert_eq!(talk.refused, [""; 0], "{from:?} to {to:?}");
    }
}

#[test]
fn forbidden_names_and_ids_are_respelled_apart_and_spelled_back() {
    let long = "x".repeat(70);
    let names = ["a.b", "a_b", "a/b", "读", "9", "", &format!("{long}1"), &format!("{long}2")];
    let call_each = Reply::Computed(|request| {
        request.tools().iter().fold(say(""), |reply, name| reply.and_call(name, json!({})))
    });
    for protocol in Protocol::ALL {
        let mut talk = Talk::new(protocol, "p/m", [call_each.clone()]);
        talk.tools = names.map(tool).into();
        let (mut reply, mut answer) =
            (Message::new(Role::Assistant, ""), Message::new(Role::User, "And?"));
        for id in names.map(str::to_owned) {
            let name = "no such tool!".to_owned();
            reply.calls.push(ToolUse {
                id: id.clone(),
                name: name.clone(),
                arguments: Value::Null,
            });
            answer.results.push(ToolOutput { id, name, text: String::new() });
        }
        talk.messages.extend([reply, answer]);

        let calls = talk.step().completion.calls;
        assert_eq!(calls.iter().map(|call| &*call.name).collect::<Vec<_>>(), names);

        // Not even a tool that has the very name that another was given.
        let first = talk.sent();
        talk.step();
        assert!(talk.sent().extends(&first));
        talk.tools.push(tool(first.tools()[0]));
        let calls = talk.step().completion.calls;
        assert_eq!((&*calls[0].name, &*calls[names.len()].name), ("a.b", first.tools()[0]));
    }
}

#[test]
fn signed_reasoning_survives_a_mend_and_an_early_stop() {
    let ways = [Protocol::Responses, Protocol::Anthropic, Protocol::Chat];
    for protocol in ways {
        let script = [say("A call, and then an invented result").after_thinking("Hmm, so.")];
        let mut talk = Talk { stop_at: Some("then"), ..Talk::new(protocol, "p/maker/m", script) };
        assert_lacks(&talk.step().text, "invented");
        talk.messages[1].text = "好, a mended call".to_owned();
        talk.step();
        let sent = talk.sent().body.to_string();
        assert!(sent.contains("Hmm, so.") && sent.contains("好, a mended call"), "{sent}");
        assert!(talk.refused.is_empty());
    }
}

#[test]
fn no_call_comes_from_a_reply_that_was_not_heard_out() {
    for (protocol, stream) in every_way() {
        let talk = Talk::new(protocol, "p/m", [thoughtful_calls()]);
        let heard = Talk { stream, stop_at: Some("I"), ..talk }.ask().unwrap();
        assert_eq!(heard.completion.calls, []);
    }
}

#[test]
fn thinking_between_calls_goes_back_between_them() {
    let thinking = |n| json!({"type": "redacted_thinking", "data": n});
    let call = |id| json!({"type": "tool_use", "id": id, "name": "read", "input": {}});
    let text = |text| json!({"type": "text", "text": text});
    let content =
        json!([thinking("1"), text("One"), call("a"), thinking("2"), text("Two"), call("b")]);
    let mut with_tail = content.clone();
    with_tail.as_array_mut().unwrap().push(thinking("leads to nothing"));
    let whole = json!({"content": with_tail, "stop_reason": "tool_use"}).to_string();
    let mut talk =
        Talk::new(Protocol::Anthropic, "p/m", [Reply::Http(200, "", whole), say("Done.")]);
    talk.tools.push(tool("read"));
    talk.step();
    talk.step();
    assert_eq!(talk.sent().messages()[1]["content"], content);
}

#[test]
fn reasoning_that_is_refused_is_left_out_but_later_reasoning_is_not() {
    let script = ["Old.", "", "New."].map(|thought| say("Yes").after_thinking(thought));
    let mut talk = Talk::new(Protocol::Anthropic, "p/m", script);
    talk.step();
    talk.system = "Another prefix.";
    talk.step();
    talk.step();
    assert_eq!(talk.refused, ["earlier reasoning"]);
    let sent = talk.sent().body.to_string();
    assert!(sent.contains("New.") && !sent.contains("Old."), "{sent}");
}

#[test]
fn deepseek_gets_reasoning_content_even_for_the_turns_of_others() {
    for (model, refusals) in [("deepseek/deepseek-flash", 0), ("proxy/deepseek-flash", 1)] {
        let mut talk = Talk::new(Protocol::Gemini, "p/m", [thoughtful_calls()]);
        talk.tools.push(tool("read"));
        talk.step();
        talk.switch(Protocol::Chat, model);
        talk.step();
        talk.step();
        let sent = talk.sent();
        let thoughts: Vec<_> =
            sent.messages().iter().filter_map(|m| m.get("reasoning_content")).collect();
        assert_eq!(thoughts, ["", "Two files, then."]);
        assert_eq!(talk.refused.len(), refusals);
    }
}

#[test]
fn reasoning_details_that_were_stored_in_fragments_go_back_whole() {
    let mut talk =
        Talk::new(Protocol::Chat, "p/maker/m", [say("Yes").after_thinking("Let me see")]);
    let whole = talk.step().completion.opaque.unwrap().data;
    let fragment = |text: &str, signature: &Value| {
        let mut fragment = whole[0].clone();
        (fragment["text"], fragment["signature"]) = (text.into(), signature.clone());
        fragment
    };
    let (signed, unsigned) = (&whole[0]["signature"], &Value::Null);
    let data =
        json!([fragment("Let ", unsigned), fragment("me see", signed), fragment("Cut", unsigned)]);
    talk.messages[1].opaque = Some(OpaqueReasoning { model: talk.model.clone(), data });
    talk.step();
    assert_eq!(talk.sent().messages()[2]["reasoning_details"], whole);
}

#[test]
fn cache_marks_are_where_this_request_and_the_last_one_end() {
    let many = (0..30).fold(say(""), |reply, _| reply.and_call("read", json!({})));
    for (protocol, model, marks) in [
        (Protocol::Anthropic, "p/m", 3),
        (Protocol::Chat, "openrouter/anthropic/m", 3),
        (Protocol::Chat, "openrouter/qwen/m", 3),
        (Protocol::Chat, "openrouter/openai/m", 0),
        (Protocol::Chat, "p/anthropic/m", 0),
    ] {
        let mut talk =
            Talk { tools: vec![tool("read")], ..Talk::new(protocol, model, [many.clone()]) };
        for _ in 0..4 {
            talk.step();
        }
        let [.., before, last] = &talk.server.requests()[..] else { panic!() };
        assert_eq!(last.body.to_string().matches("cache_control").count(), marks, "{model}");
        for end in [before.messages().len(), last.messages().len()] {
            assert_eq!(last.messages()[end - 1].to_string().contains("cache_control"), marks > 0);
        }
        assert!(last.extends(before));
    }
}

#[test]
fn calls_are_told_apart_however_a_server_numbers_them() {
    let chunk = |call: Value| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
    let finish = json!({"choices": [{"finish_reason": "tool_calls"}]});
    for (index, ids) in
        [(json!(0), [json!("a"), json!("b")]), (Value::Null, [Value::Null, Value::Null])]
    {
        let call = |id: &Value| {
            let start =
                json!({"index": index, "id": id, "function": {"name": "read", "arguments": "{"}});
            [chunk(start), chunk(json!({"index": index, "function": {"arguments": "}"}}))]
        };
        let stream: Vec<_> = ids.iter().flat_map(call).chain([finish.clone()]).collect();
        let calls = Talk::new(Protocol::Chat, "p/m", [events(&stream)]).step().completion.calls;
        assert_eq!(calls.iter().map(|call| &*call.arguments).collect::<Vec<_>>(), ["{}", "{}"]);
    }
}

#[test]
fn the_mock_refuses_what_a_careless_client_would_send() {
    let changes: [(Protocol, &str, Value, &str); 9] = [
        (Protocol::Anthropic, "/system/0/text", json!("Other"), "signature"),
        (Protocol::Anthropic, "/messages/1/content/0/thinking", json!("Other"), "signature"),
        (
            Protocol::Anthropic,
            "/messages/1/content/0",
            json!({"type": "text", "text": "Hi"}),
            "Expected `thinking`",
        ),
        (Protocol::Anthropic, "/messages/2/content/0/tool_use_id", json!("other"), "its result"),
        (Protocol::Responses, "/input/1/encrypted_content", json!("half"), "verified"),
        (Protocol::Responses, "/tools/0/strict", json!(true), "Invalid schema"),
        (Protocol::Gemini, "/contents/1/parts/0/thoughtSignature", json!("x"), "Corrupted"),
        (Protocol::Chat, "/tools/0/function/name", json!("a.b"), "invalid"),
        (Protocol::Ollama, "/messages/1/content", json!(" "), "empty"),
    ];
    for (protocol, place, value, fault) in changes {
        let script = [native_call("read", json!({})).after_thinking("Hmm.")];
        let mut talk = Talk { tools: vec![tool("read")], ..Talk::new(protocol, "p/m", script) };
        talk.step();
        talk.step();
        let mut request = talk.sent();
        *request.body.pointer_mut(place).unwrap() = value;
        assert_has(&request.fault().unwrap_or_default(), fault);
    }
}
