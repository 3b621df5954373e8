//! What is sent, and what happens when it is refused.

use senota_events::Code;
use senota_testkit::Protocol::{self, Anthropic, Chat, Gemini, Ollama, Responses};
use senota_testkit::{Reply, assert_has, say};
use serde_json::{Value, json};

use crate::{Talk, image, tool};

/// The last request without its conversation.
fn options(talk: &Talk) -> Value {
    let mut body = talk.sent().body;
    let prompt =
        ["model", "messages", "input", "contents", "system", "instructions", "systemInstruction"];
    body.as_object_mut().unwrap().retain(|name, _| !prompt.contains(&name.as_str()));
    body
}

fn refusal(message: &str) -> Reply {
    Reply::Http(400, "", Chat.error(message).to_string())
}

#[test]
fn unconfigured_only_what_is_needed_is_sent() {
    let uncut = json!([{"id": "context-compression", "enabled": false}]);
    for (protocol, model, expected) in [
        (Chat, "p/m", json!({})),
        (Chat, "openai/m", json!({"prompt_cache_key": "session-1"})),
        (Chat, "openrouter/m", json!({"plugins": uncut, "session_id": "session-1"})),
        (Responses, "p/m", json!({"store": false})),
        (Responses, "openai/m", json!({"store": false, "prompt_cache_key": "session-1"})),
        (Anthropic, "p/m", json!({"max_tokens": 32_000})),
        (Gemini, "p/m", json!({})),
        (Ollama, "p/m", json!({"stream": false, "truncate": false, "shift": false})),
    ] {
        let mut talk =
            Talk { stream: false, system: "", ..Talk::new(protocol, model, [say("Hi")]) };
        talk.step();
        assert_eq!(options(&talk), expected, "{protocol:?} {model}");
    }
}

#[test]
fn settings_are_sent_in_each_spelling() {
    let thinking = "/generationConfig/thinkingConfig";
    for (protocol, model, effort, place, expected) in [
        (Chat, "p/m", "low", "/reasoning_effort", json!("low")),
        (Chat, "openrouter/m", "low", "/reasoning", json!({"effort": "low"})),
        (Chat, "deepseek/m", "none", "/thinking", json!({"type": "disabled"})),
        (Responses, "p/m", "low", "/reasoning", json!({"effort": "low"})),
        (Anthropic, "p/m", "low", "/output_config", json!({"effort": "low"})),
        (Anthropic, "p/m", "none", "/thinking", json!({"type": "disabled"})),
        (Anthropic, "p/m", "none", "/max_tokens", json!(16_000)),
        (
            Anthropic,
            "p/older",
            "low",
            "/thinking",
            json!({"type": "enabled", "budget_tokens": 2048}),
        ),
        (Gemini, "p/m", "low", thinking, json!({"thinkingLevel": "LOW", "includeThoughts": true})),
        (Gemini, "p/m", "none", thinking, json!({"thinkingBudget": 0})),
        (
            Gemini,
            "p/older",
            "low",
            thinking,
            json!({"thinkingBudget": 2048, "includeThoughts": true}),
        ),
        (Ollama, "p/m", "none", "/think", json!(false)),
        (Ollama, "p/m", "none", "/options", json!({"num_ctx": 64_000})),
    ] {
        let mut talk = Talk::new(protocol, model, [say("Hi")]);
        talk.settings.reasoning_effort = Some(effort.to_owned());
        talk.settings.context_window = 64_000.try_into().ok();
        talk.step();
        assert_eq!(talk.sent().body.pointer(place), Some(&expected), "{protocol:?} {model}");
    }
}

#[test]
fn what_a_model_refuses_is_left_out_for_that_model_from_then_on() {
    for protocol in Protocol::ALL {
        let mut talk = Talk::new(protocol, "p/reasoner-short-freehand-streamer", [say("Hi")]);
        (talk.stream, talk.tools) = (false, vec![tool("read")]);
        talk.schema = Some(tool("read").input_schema);
        talk.settings.temperature = Some(0.5);
        talk.settings.max_output_tokens = 50_000.try_into().ok();

        assert_eq!(talk.step().text, "Hi");
        let expected = [
            Some("temperature"),
            (protocol == Chat).then_some("max_tokens"),
            (protocol != Ollama).then_some("max_output_tokens above 8192"),
            Some("a JSON Schema"),
            Some("stream = false"),
        ];
        assert_eq!(talk.refused, expected.into_iter().flatten().collect::<Vec<_>>());
        assert_has(&options(&talk).to_string(), if protocol == Ollama { "50000" } else { "8192" });
        assert_eq!(talk.sent().tools(), ["read"]);

        talk.refused.clear();
        talk.step();
        assert!(talk.refused.is_empty());
        talk.model = "p/m".to_owned();
        talk.step();
        assert!(talk.sent().schema().is_some());
    }
}

#[test]
fn a_refusal_is_laid_to_the_parameter_that_it_names_first() {
    let range =
        "maxOutputTokens value of 70000 but the range is from 1 (inclusive) to 65537 (exclusive)";
    for (protocol, message, blamed) in [
        (Chat, "Extra inputs: stream_options, in {'temperature': 1}", Some("stream_options")),
        (Chat, "Your organization must be verified to stream this model", Some("stream")),
        (
            Chat,
            "Invalid max_tokens value, the valid range is [1, 8192]",
            Some("max_output_tokens above 8192"),
        ),
        (Chat, "max_tokens must be at least 80000", None),
        (Chat, "Unknown field prompt_cache_key", None),
        (Chat, "This model does not support tools. See the docs for information.", None),
        (Gemini, range, Some("max_output_tokens above 65536")),
        (
            Anthropic,
            "system.0.cache_control: Extra inputs are not permitted",
            Some("cache_control"),
        ),
        (
            Anthropic,
            "anthropic-version: \"2026-10-21\" is not a valid version",
            Some("anthropic-version"),
        ),
    ] {
        let mut talk = Talk::new(protocol, "p/m", [refusal(message), say("Hi")]);
        talk.settings.temperature = (protocol == Chat).then_some(1.0);
        talk.settings.max_output_tokens = 70_000.try_into().ok();
        talk.schema = Some(tool("read").input_schema);
        let code = talk.ask().err().map(|error| error.code());
        assert_eq!(talk.refused, Vec::from_iter(blamed), "{message}");
        assert_eq!(code, blamed.is_none().then_some(Code::RequestRejected));
    }
}

#[test]
fn a_server_that_refuses_everything_is_given_up_on_with_the_cap_still_set() {
    let message = "unsupported: temperature, stream_options, 'stream', max_tokens, format, effort";
    let mut talk = Talk::new(Chat, "p/m", [refusal(message)]);
    (talk.system, talk.schema) = ("Answer in JSON.", Some(tool("read").input_schema));
    talk.settings.temperature = Some(1.0);
    talk.settings.max_output_tokens = 99.try_into().ok();
    talk.settings.reasoning_effort = Some("low".to_owned());
    assert_eq!(talk.ask().unwrap_err().code(), Code::RequestRejected);
    assert_eq!(options(&talk), json!({"max_completion_tokens": 99}));
}

#[test]
fn one_refused_schema_does_not_rule_out_the_next() {
    let mut talk =
        Talk::new(Chat, "p/m", [refusal("Invalid schema for response_format"), say("{}")]);
    talk.schema = Some(tool("read").input_schema);
    talk.step();
    assert_eq!(talk.sent().schema(), None);
    talk.schema = Some(json!({"properties": {"n": {"type": "number"}}}));
    talk.step();
    assert!(talk.sent().schema().is_some());
}

#[test]
fn a_model_that_takes_no_images_is_named() {
    for protocol in Protocol::ALL {
        let mut talk = Talk::new(protocol, "p/blind", [say("Hi")]);
        talk.messages[0].images.push(image());
        let error = talk.ask().unwrap_err();
        assert_eq!(
            (error.code(), error.detail("model")),
            (Code::ImagesUnsupported, Some("p/blind"))
        );
    }
}

#[test]
fn what_was_blamed_in_vain_is_sent_again() {
    let bad_image = refusal("kimi-thinking: invalid image data");
    let mut talk = Talk::new(Chat, "p/m", [bad_image.clone(), bad_image, say("Hi")]);
    talk.settings.reasoning_effort = Some("high".to_owned());
    talk.ask().unwrap_err();
    talk.step();
    assert_eq!(talk.sent().body["reasoning_effort"], "high");
}

#[test]
fn calls_with_one_index_and_no_ids_stay_apart_and_keep_their_signatures() {
    let signed = json!({"google": {"thought_signature": "signed"}});
    let piece = |path: &str, extra: &Value| {
        let function = json!({"name": "read", "arguments": json!({"path": path}).to_string()});
        let call = json!({"index": 0, "function": function, "extra_content": extra});
        Reply::chunk(json!({"tool_calls": [call]}), None)
    };
    let end = Reply::chunk(json!({}), Some("tool_calls"));
    let reply = Reply::Events(vec![piece("a", &signed), piece("b", &Value::Null), end]);
    let mut talk = Talk { tools: vec![tool("read")], ..Talk::new(Chat, "p/m", [reply, say("Hi")]) };

    assert_eq!(talk.step().completion.calls.len(), 2);
    talk.step();

    let calls = &talk.sent().body["messages"][2]["tool_calls"];
    assert_eq!([&calls[0]["extra_content"], &calls[1]["extra_content"]], [&signed, &Value::Null]);
}
