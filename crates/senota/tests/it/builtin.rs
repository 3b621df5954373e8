//! A real built-in model, the smallest.

use senota_testkit::{Senota, assert_has};
use serde_json::json;

use crate::{done, senota};

/// The download goes to the developer's own hub cache, through their proxy, and only once.
fn with_hub() -> Senota {
    let mut senota = senota([done()]);
    let home = std::env::home_dir().unwrap();
    senota.set("HF_HOME", home.join(".cache/huggingface"));
    for (name, value) in std::env::vars() {
        let is_for_hub = matches!(name.as_str(), "HF_HOME" | "HF_HUB_CACHE" | "HF_ENDPOINT");
        if is_for_hub || name.starts_with("SSL_CERT_") || name.to_lowercase().ends_with("_proxy") {
            senota.set(&name, value);
        }
    }
    senota
}

#[test]
fn a_builtin_model_answers_from_a_home_with_no_settings() {
    let senota = with_hub();
    std::fs::remove_dir_all(senota.home()).unwrap();

    let question = "What is the capital of France?";
    let run =
        senota.run(&["chat", "--no-workspace", "-m", "builtin/smollm2-135m", question]).exits(0);

    assert_has(&run.stdout, "Paris");
    assert_has(&run.stderr, "Quantising the model");
    assert!(senota.home().join("models/smollm2-135m-q8_0.gguf").is_file());
    assert!(senota.events("model_replied")[0]["usage"]["input_tokens"].as_u64().unwrap() > 50);
}

#[test]
fn a_pulled_model_is_probed_as_text_only_and_held_to_schemas() {
    const MODEL: &str = "builtin/smollm2-135m";
    let senota = with_hub();
    let pulled = senota.daemon().master.post("/models/pull", json!({"model": MODEL})).is(200);
    assert!(std::path::Path::new(crate::text(&pulled["path"])).is_file());
    assert_has(
        &senota.run(&["model", "pull", MODEL]).exits(0).stdout,
        crate::text(&pulled["path"]),
    );

    senota.configure(&format!("[models.\"{MODEL}\"]\ncontext_window = 256\n"));
    let probed = senota.run(&["model", "probe", MODEL, "--json"]).exits(0).lines().remove(0);

    assert_eq!(
        probed["scorecard"]["recommended"],
        json!({"tool_format": "text", "constrained_json": true, "context_window": 256, "images": false})
    );
}

#[test]
fn a_file_that_is_no_model_is_named() {
    let senota = senota([done()]);
    senota.write("fake.gguf", "not a model");
    for (model, error) in
        [("builtin/./fake.gguf", "builtin_unusable"), ("builtin/./no.gguf", "builtin_not_found")]
    {
        assert_has(&senota.run(&["chat", "--model", model, "hi"]).exits(1).stderr, error);
        assert_has(&senota.run(&["model", "pull", model]).exits(1).stderr, error);
    }
}
