//! The settings file, and keeping secrets.

use senota_testkit::{Reply, Senota, assert_has, assert_lacks, call, shell};
use serde_json::json;

use crate::{done, holds, senota};

pub(crate) const KEY: &str = "sk-test-0123456789abcdef";

pub(crate) fn saved(senota: &Senota) -> String {
    senota.read("../.senota/config.toml").unwrap()
}

/// Runs a command whose arguments have no spaces.
pub(crate) fn run(senota: &Senota, line: &str) -> senota_testkit::Run {
    senota.run(&line.split(' ').collect::<Vec<_>>())
}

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
    std::fs::remove_file(senota.home().join("data/secret.key")).unwrap();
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
    let checked = senota.daemon().master.post("/models/check", json!({"model": "openrouter/a/b"}));
    assert_has(&checked.refuses(409, "api_key_missing"), "OPENROUTER_API_KEY is not set");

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
        ("api_kye = 1", "5: providers.test.api_kye is not a setting; did you mean api_key?"),
        ("[provider.b]", "5: provider is not a setting; did you mean providers?"),
        ("default_model = \"a/b\"", "5: providers.test.default_model belongs at the top"),
        ("temperature = 0", "5: providers.test.temperature belongs under [models."),
        ("protocol = \"antropic\"", "5: providers.test.protocol must be one of openai-chat"),
        (
            "[agent]\nmode = \"asks\"",
            "6: agent.mode must be one of read-only, ask, workspace; did you mean ask?",
        ),
        (
            "[providers.b]\nbase_url = \"localhost:8080\"",
            "6: providers.b.base_url must be an address",
        ),
        (
            "[models.\"a/m\"]\ncontext_window = 0",
            "6: models.\"a/m\".context_window must be above 0",
        ),
        (
            "[models.\"a/m\"]\ncontext_window = \"8k\"",
            "6: models.\"a/m\".context_window must be a whole",
        ),
        ("[models.\"a/m\"]\ncontext_window = 8k", "6: this must be a whole number written in full"),
        ("[models.a/m]", "5: put the model's name in quotes"),
        ("[models.m]\ncontext_window = 1", "5: models.m must be provider/model"),
        ("protocol = “gemini”", "5: the quotes are curly"),
        ("headers.Host = \"h\"", "5: providers.test.headers.Host is a header that Senota sets"),
        ("headers.X-A = \"a\\nb: c\"", "5: providers.test.headers.X-A must be one line"),
        ("[aliases]\ntest = \"b\"", "3: providers.test is a former name of b"),
        ("[aliases]\na = \"b\"\nb = \"a\"", "6: aliases.a must lead to another provider"),
        (&format!("api_key_env = \"{KEY}\""), "5: providers.test.api_key_env names a variable"),
        (&format!("[providers]\nopenai = \"{KEY}\""), "6: providers.openai must be a table"),
        (&format!("protocol = \"{KEY}\""), "5: providers.test.protocol must be one of"),
        (&format!("{KEY} = 1"), "5: providers.test.\"…\" is not a setting"),
        (
            &format!("headers = {{ \"Auth: a/{KEY}\" = \"\" }}"),
            "5: providers.test.headers.\"…\" is no",
        ),
        (&format!("api_key = {KEY}"), "5: "),
    ] {
        senota.configure(more);
        let run = senota.run(&["chat", "hi"]).exits(1);
        assert_has(&run.stderr, &format!("config.toml, line {cause}"));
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
    let saved = saved(&senota);
    assert!(
        saved.starts_with('\u{feff}') && !saved.replace("\r\n", "").contains('\n'),
        "{saved:?}"
    );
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

#[test]
fn values_are_read_as_people_type_them() {
    let senota = senota([done()]);
    senota.configure(
        "protocol = \"OpenAI_Chat\"\nlocal = \"No\"\n[agent]\nmode = \"Read Only\"\n\
         [budget]\nday_usd = \"$7.50\"\n[models.\"test/m\"]\ncontext_window = \" 8192\"\n\
         max_output_tokens = 100.0\n[sandbox]\nreadable = \"/opt\"\n",
    );

    let printed = run(&senota, "settings").exits(0).stdout;

    for line in [
        "providers.test.protocol = \"openai-chat\"\n",
        "providers.test.local = false\n",
        "agent.mode = \"read-only\"\n",
        "budget.day_usd = 7.5\n",
        "models.\"test/m\".context_window = 8192\n",
        "models.\"test/m\".max_output_tokens = 100\n",
        "sandbox.readable = [\"/opt\"]\n",
    ] {
        assert_has(&printed, line);
    }
}

#[test]
fn a_model_of_no_provider_is_warned_of_and_cannot_be_written() {
    let senota = senota([done()]);
    senota.configure("[models.\"tset/m\"]\ntemperature = 0\n");

    let warning = run(&senota, "chat hi").exits(0).stderr;

    assert_has(
        &warning,
        "line 5: models.\"tset/m\" names a provider that does not exist; did you mean test?",
    );
    assert_has(&run(&senota, "model default opnai/x").exits(1).stderr, "did you mean openai?");
    run(&senota, "model set tset/m --unset all").exits(0);
    assert_eq!(run(&senota, "model default").exits(0).stderr, "");
}

#[test]
fn a_change_touches_only_its_own_line_and_a_bad_one_touches_nothing() {
    let senota = senota([done()]);
    let text = "# Mine.\ndefault_model='builtin/smollm2'\n\n[budget]   # careful\n  # a day\n  day_usd   = 5 # dollars\n\n# The end.\n";
    senota.write("../.senota/config.toml", text);

    for (bad, why) in [
        ("set budget.day_usd lots", "budget.day_usd cannot be used: it must be a number"),
        ("set budget.day_ud 1", "did you mean day_usd?"),
        ("unset budget.day_ud", "did you mean day_usd?"),
        ("set default_model builtin/none", "builtin_unknown"),
        ("set providers.new.timeout_s 5", "needs a base_url"),
    ] {
        assert_has(&run(&senota, &format!("settings {bad}")).exits(1).stderr, why);
        assert_eq!(saved(&senota), text);
    }
    run(&senota, "settings set budget.day_usd 6").exits(0);

    assert_eq!(saved(&senota), text.replace("= 5", "= 6"));
    assert_eq!(run(&senota, "settings unset budget.day_usd").stdout, "budget.day_usd = 50.0\n");
}

#[test]
fn processes_that_write_at_once_lose_nothing() {
    let senota = senota([done()]);
    run(&senota, "model list").exits(0);
    let models: Vec<_> = (0..8).map(|n| format!("test/{n}")).collect();

    let writers: Vec<_> =
        models.iter().map(|model| senota.spawn(&["model", "set", model, "--group", "g"])).collect();

    for writer in writers {
        writer.wait().exits(0);
    }
    assert_eq!(saved(&senota).matches("group = \"g\"").count(), models.len());
}

#[test]
fn after_a_bad_edit_a_daemon_can_still_be_talked_to_and_says_what_is_wrong() {
    let mut senota = senota([done()]);
    senota.configure("api_key_env = \"MY_KEY\"\n");
    let daemon = senota.daemon();
    senota.set("MY_KEY", KEY);
    senota.configure("[budget\n");

    for command in ["chat hi", "daemon status", "provider list", "schedule add --in 1h later"] {
        assert_has(&run(&senota, command).exits(0).stderr, "warning[settings_invalid]");
    }

    assert_eq!(senota.model.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
    let view = daemon.master.get("/settings").is(200);
    assert_eq!(view["error"]["details"]["line"], "5");
    assert_eq!(view["settings"]["providers"]["test"]["api_key_env"], "MY_KEY");
    let change = json!({"settings": {"agent": {"max_steps": 3}}});
    daemon.master.request("PATCH", "/settings", change).refuses(409, "settings_invalid");
    run(&senota, "daemon stop").exits(0);
}

#[test]
fn no_view_shows_a_secret_and_saving_one_back_changes_nothing() {
    let senota = senota([done()]);
    senota.configure(&format!(
        "api_key = \"{KEY}\"\nheaders = {{ X-Auth = \"Bearer {KEY}2\", X-Title = \"Mine\" }}\n\
         [providers.q]\nbase_url = \"{}?key={KEY}3\"\n[models.\"test/m\"]\ntemperature = 1\n",
        senota.model.url
    ));
    let daemon = senota.daemon();
    let (api, before) = (&daemon.master, saved(&senota));

    let (view, providers) = (api.get("/settings").is(200), api.items("/providers"));

    for shown in [view.to_string(), json!(providers).to_string()] {
        assert_lacks(&shown, KEY);
        assert_lacks(&shown, "enc:");
        assert_has(&shown, "\"X-Title\":\"Mine\"");
    }
    api.request("PATCH", "/settings", json!({"settings": view["settings"]})).is(200);
    for provider in &providers[..2] {
        let path = format!("/providers/{}", crate::text(&provider["name"]));
        api.request("PATCH", &path, json!({"settings": provider["settings"]})).is(200);
    }
    let blank = json!({"settings": {"api_key": "", "headers": {"X-Auth": " "}}});
    api.request("PATCH", "/providers/test", blank).is(200);
    api.post("/providers", json!({"name": "copy", "settings": providers[1]["settings"]}))
        .refuses(422, "value_invalid");
    assert_eq!(saved(&senota), before);
}

#[test]
fn comments_stay_where_they_are_whatever_is_added_or_removed() {
    let senota = senota([done()]);
    let (a, b) =
        ("[providers.a]\nbased_on = \"ollama\"\n", "[providers.b]\nbased_on = \"ollama\"\n");
    for (before, command, after) in [
        ("# Mine.\n".to_owned(), "provider add a --based-on ollama", format!("# Mine.\n\n{a}")),
        (
            format!("# Mine.\n\n# Of a.\n{a}"),
            "model default a/m",
            format!("# Mine.\n\ndefault_model = \"a/m\"\n\n# Of a.\n{a}"),
        ),
        (format!("{a}# local = true\n\n{b}"), "provider remove b", format!("{a}# local = true\n")),
        (format!("{a}\n[models.\"a/m\"]\nimages = true\n\n{b}"), "provider remove a", b.to_owned()),
        (
            format!("{a}# Why.\nheaders = {{\n  X-Title = \"t\",\n}} # gone\nlocal = true\n"),
            "provider set a --unset headers",
            format!("{a}# Why.\nlocal = true\n"),
        ),
        (
            "# Mine.\nproviders.ollama.local = true\n".to_owned(),
            "provider set ollama --unset local",
            "# Mine.\n\n[providers.ollama]\n".to_owned(),
        ),
    ] {
        senota.write("../.senota/config.toml", before);
        run(&senota, command).exits(0);
        assert_eq!(saved(&senota).trim_start(), after, "{command}");
    }
}
