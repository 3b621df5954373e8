//! Lists of models.

use std::num::NonZeroU32;

use senota_events::Code;
use senota_models::Listed;
use senota_testkit::Protocol::{self, Anthropic, Chat, Gemini, Ollama, Responses};
use senota_testkit::say;
use serde_json::{Value, json};

use crate::Talk;

fn serving(protocol: Protocol, model: &str, pages: &[(&str, Value)]) -> Talk {
    let talk = Talk::new(protocol, model, [say("Hi")]);
    for (path, page) in pages {
        talk.server.publish(path, page.clone());
    }
    talk
}

fn listed(talk: &Talk) -> Vec<Listed> {
    talk.runtime.block_on(talk.provider.catalogue()).unwrap()
}

/// Each model's name and window, which is 0 if unknown.
fn windows(talk: &Talk) -> Value {
    let window = |model: Listed| (model.name, model.context_window.map_or(0, NonZeroU32::get));
    listed(talk).into_iter().map(window).collect()
}

#[test]
fn the_window_is_the_served_one_or_unknown() {
    let llama =
        json!({"data": [{"id": "m", "owned_by": "llamacpp", "meta": {"n_ctx_train": 9999}}]});
    let props = ("/props", json!({"default_generation_settings": {"n_ctx": 2048}}));
    let loaded = ("/api/ps", json!({"models": [{"name": "m", "context_length": 4096}]}));
    let tags = ("/api/tags", json!({"models": [{"name": "m"}, {"name": "idle"}]}));
    let models = |entry: Value| ("/v1/models", json!({"data": [entry]}));
    for (protocol, model, pages, expected) in [
        (Responses, "p/m", vec![models(json!({"id": "m"}))], json!({"m": 0})),
        (Chat, "p/m", vec![models(json!({"id": "m", "max_model_len": 512}))], json!({"m": 512})),
        (Chat, "p/m", vec![("/v1/models", llama.clone())], json!({"m": 0})),
        (Anthropic, "p/m", vec![("/v1/models", llama), props], json!({"m": 2048})),
        (Chat, "ollama/m", vec![models(json!({"id": "m"})), loaded.clone()], json!({"m": 4096})),
        (Ollama, "p/m", vec![tags, loaded], json!({"m": 4096, "idle": 0})),
    ] {
        assert_eq!(windows(&serving(protocol, model, &pages)), expected);
    }
}

#[test]
fn openrouters_prices_are_for_a_million_tokens_or_unknown() {
    let priced = json!({
        "id": "maker/m",
        "name": "Maker: M",
        "context_length": 9000,
        "architecture": {"input_modalities": ["text", "image"]},
        "top_provider": {"context_length": 8000, "max_completion_tokens": 1000},
        "pricing": {"prompt": "0.000003", "completion": "0.000015", "input_cache_read": "0.0000003"},
    });
    let router = json!({"id": "auto", "pricing": {"prompt": "-1", "completion": "-1"}});
    let models =
        listed(&serving(Chat, "p/m", &[("/v1/models", json!({"data": [priced, router]}))]));
    let expected = json!({
        "name": "maker/m",
        "display_name": "Maker: M",
        "context_window": 8000,
        "max_output_tokens": 1000,
        "images": true,
        "price": {"input": 3.0, "output": 15.0, "cached_input": 0.3},
    });
    assert_eq!((json!(models[0]), models[1].price), (expected, None));
}

#[test]
fn pages_are_followed_and_what_cannot_chat_is_left_out() {
    let model = |name, method| json!({"name": name, "inputTokenLimit": 7, "supportedGenerationMethods": [method]});
    let first = json!({"models": [model("models/a", "generateContent"), model("models/e", "embedContent")], "nextPageToken": "a&b"});
    let last = json!({"models": [model("models/b", "generateContent")], "nextPageToken": "a&b"});
    let pages = [("/v1/models", first), ("/v1/models?pageSize=1000&pageToken=a%26b", last)];
    assert_eq!(windows(&serving(Gemini, "p/m", &pages)), json!({"a": 7, "b": 7}));
}

#[test]
fn anthropics_list_lowers_the_default_cap() {
    let first = json!({"data": [{"id": "old", "lifecycle": "retired"}], "has_more": true, "last_id": "old"});
    let last = json!({"data": [{"id": "short", "max_input_tokens": 200_000, "max_tokens": 8192}]});
    let pages = [("/v1/models", first), ("/v1/models?limit=1000&after_id=old", last)];
    let mut talk = serving(Anthropic, "p/short", &pages);
    assert_eq!(windows(&talk), json!({"short": 200_000}));
    talk.step();
    assert_eq!((&talk.sent().body["max_tokens"], talk.refused.len()), (&json!(8192), 0));
}

#[test]
fn a_missing_or_odd_list_is_an_error() {
    for (pages, code) in
        [(vec![], Code::ModelNotFound), (vec![("/v1/models", json!({}))], Code::ReplyInvalid)]
    {
        let talk = serving(Chat, "p/m", &pages);
        assert_eq!(
            talk.runtime.block_on(talk.provider.catalogue()).unwrap_err().error.code(),
            code
        );
    }
}
