//! The settings file, and keeping secrets.

use senota_testkit::{Reply, assert_has, assert_lacks, call, shell};
use serde_json::json;

use crate::{done, holds, senota};

const KEY: &str = "sk-test-0123456789abcdef";

#[test]
fn a_key_is_encrypted_in_place_and_still_works() {
    let mut senota = senota([done()]);
    senota.configure(&format!("api_key = \"{KEY}\"  # from the console\n"));

    for _ in 0..2 {
        senota.run(&["chat", "hi"]).exits(0);
        let request = senota.model.requests().pop().unwrap();
        assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    }
    assert_has(&senota.read("../.senota/config.toml").unwrap(), "\"  # from the console\n");
    assert!(!holds(&senota.home(), KEY));

    senota.set("SENOTA_SECRET_KEY", "not the key that was generated");
    assert_has(&senota.run(&["chat", "hi"]).exits(1).stderr, "error[secret_unreadable]");
}

#[test]
fn a_key_stays_out_of_prompts_journals_and_output() {
    let echo = json!({"error": {"message": format!("Incorrect key {KEY}")}}).to_string();
    let mut senota = senota([
        call("read_file", json!({"path": ".env"})),
        shell("head -c 12 .env; sleep 0.1; tail -c +13 .env; seq 30000; cat .env; env"),
        Reply::Http(401, "", echo),
    ]);
    senota.configure("api_key_env = \"MY_KEY\"\n");
    senota.set("MY_KEY", KEY);
    senota.write(".env", format!("KEY={KEY}\n"));
    senota.write("AGENTS.md", KEY);

    let run = senota.run(&["chat", "--json", "--attach", ".env", &format!("use {KEY}")]).exits(1);

    let sent = senota.model.requests().pop().unwrap().body.to_string();
    assert_eq!(sent.matches("KEY=[senota:redacted]").count(), 4);
    for text in [&sent, &run.stdout, &run.stderr] {
        assert_lacks(text, KEY);
    }
    assert!(!holds(&senota.home(), KEY));
}

#[test]
fn a_key_in_the_environment_goes_only_to_the_provider_that_was_named() {
    let mut senota = senota([done()]);
    assert_has(
        &senota.run(&["chat", "-m", "openrouter/a/b", "hi"]).exits(1).stderr,
        "OPENROUTER_API_KEY is not set",
    );

    senota.set("OPENROUTER_API_KEY", KEY);
    senota.configure(&format!("[providers.openrouter]\nbase_url = \"{}\"\n", senota.model.url));
    senota.run(&["chat", "hi"]).exits(0);
    senota.run(&["chat", "--model", "openrouter/a/b", "hi"]).exits(0);

    let keys: Vec<_> = senota
        .model
        .requests()
        .into_iter()
        .map(|mut r| r.headers.remove("authorization"))
        .collect();
    assert_eq!(keys, [None, Some(format!("Bearer {KEY}"))]);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let senota = senota([done()]);
    for (more, cause) in [
        ("api_kye = \"x\"", "line 5: unknown field `api_kye`, expected one of"),
        (&format!("api_key_env = \"{KEY}\""), "line 5: api_key_env names a variable"),
        (&format!("[providers]\nopenai = \"{KEY}\""), "line 6: invalid type: string, expected"),
        ("protocol = \"smoke\"", "line 5: unknown variant `smoke`"),
        (&format!("api_key = {KEY}"), "line 5: "),
        ("[providers.b]\nbase_url = \"localhost:8080\"", "line 6: base_url must be an address"),
        ("[models.\"test/m\"]\ncontext_window = 0", "line 6: "),
        ("[models.m]\ncontext_window = 1", "line 5: \"m\" is not of the form provider/model"),
    ] {
        senota.configure(more);
        let run = senota.run(&["chat", "hi"]).exits(1);
        assert_has(&run.stderr, &format!("config.toml, {cause}"));
        assert_lacks(&run.stderr, KEY);
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let senota = senota([done()]);
    senota.configure(&format!("api_key = \"{KEY}\"\n[agent]\nmode = \"ask\"\n"));
    let text = senota.read("../.senota/config.toml").unwrap();
    senota.write("../.senota/config.toml", format!("\u{feff}{}", text.replace('\n', "\r\n")));

    senota.run(&["chat", "hi"]).exits(0);

    assert_eq!(senota.events("turn_started")[0]["mode"], "ask");
    assert!(!holds(&senota.home(), KEY));
}

#[test]
fn the_mark_of_a_secret_never_takes_its_place_and_a_placeholder_is_no_secret() {
    let senota = senota([
        shell("echo 'KEY=[senota:redacted]' > .env"),
        shell("echo placeholder > f"),
        done(),
    ]);
    senota.configure("api_key = \"placeholder\"\n");

    senota.run(&["chat", "go"]).exits(0);

    assert_eq!((senota.read(".env"), senota.read("f")), (None, Some("placeholder\n".into())));
}
