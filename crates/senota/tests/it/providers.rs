//! Managing providers and models.

use std::fs::File;
use std::time::{Duration, SystemTime};

use senota_testkit::{Model, Reply, Senota, assert_has, assert_lacks, say, wait_until};
use serde_json::{Value, json};

use crate::settings::{KEY, run, saved};
use crate::{done, holds, senota};

const OTHER_KEY: &str = "sk-other-0123456789";

fn header(server: &Model, name: &str) -> Option<String> {
    server.requests().pop().unwrap().headers.remove(name)
}

fn listed(senota: &Senota, command: &str, field: &str, name: &str) -> Value {
    let mut all = run(senota, &format!("{command} --json")).exits(0).lines().into_iter();
    all.find(|item| item[field] == name).unwrap()
}

fn catalogue(dollars_a_token: &str) -> Value {
    json!({"data": [{
        "id": "m", "name": "The M", "context_length": 64000,
        "pricing": {"prompt": dollars_a_token, "completion": dollars_a_token},
    }]})
}

#[test]
fn a_ready_made_name_keeps_the_protocol_that_its_address_calls_for() {
    let senota = senota([done()]);
    let chat = "protocol = \"openai-chat\"";
    for (name, table, protocol, address) in [
        ("openai", "", "openai-responses", "https://api.openai.com/v1"),
        ("openai", "base_url = \"http://h/v1\"", "openai-chat", "http://h/v1"),
        ("anthropic", "base_url = \"http://h/\"", "anthropic", "http://h/"),
        (
            "gemini",
            "base_url = \"http://h/v1beta/openai/\"",
            "openai-chat",
            "http://h/v1beta/openai/",
        ),
        ("ollama", "", "ollama", "http://127.0.0.1:11434/"),
        ("ollama", chat, "openai-chat", "http://127.0.0.1:11434/v1"),
        ("ollama", "base_url = \"http://h/v1/\"", "openai-chat", "http://h/v1/"),
        ("ollama", "base_url = \"http://h/\"", "ollama", "http://h/"),
    ] {
        senota.configure(&format!("[providers.{name}]\n{table}\n"));
        let provider = listed(&senota, "provider", "name", name);
        assert_eq!([&provider["protocol"], &provider["base_url"]], [protocol, address]);
    }
}

#[test]
fn ollama_has_an_assumed_window_and_its_cloud_is_not_local() {
    let senota = senota([done()]);
    for (model, is_local, window) in
        [("ollama/q:8b", true, json!(16384)), ("ollama/q:120b-cloud", false, Value::Null)]
    {
        let model = run(&senota, &format!("model set {model} --json")).exits(0).lines().remove(0);
        assert_eq!((&model["is_local"], &model["context_window"]), (&json!(is_local), &window));
    }
}

#[test]
fn secrets_are_piped_in_encrypted_sent_and_redacted_and_changes_apply_live() {
    let senota = senota([done()]);
    let _daemon = senota.daemon();
    let add = ["provider", "add", "work", "--base-url", &senota.model.url, "--key"];
    let headers = ["--header", "X-Auth", "--header", "X-Team: platform"];

    let input = format!("{KEY}\r\nBearer {OTHER_KEY}\n");
    senota.pipe(input.as_bytes(), &[&add[..], &headers].concat()).exits(0);
    senota.run(&["chat", "-m", "work/m", &format!("platform {OTHER_KEY}")]).exits(0);

    assert_eq!(header(&senota.model, "authorization"), Some(format!("Bearer {KEY}")));
    assert_eq!(header(&senota.model, "x-auth"), Some(format!("Bearer {OTHER_KEY}")));
    assert_has(&senota.model.heard(), "platform [senota:redacted]");
    assert!(!holds(&senota.home(), KEY) && !holds(&senota.home(), OTHER_KEY));

    for (change, team) in [("--header x-team=web", Some("web")), ("--unset headers.x-TEAM", None)] {
        run(&senota, &format!("provider set work {change}")).exits(0);
        run(&senota, "chat -m work/m hi").exits(0);
        assert_eq!(header(&senota.model, "x-team").as_deref(), team);
    }
}

#[test]
fn a_person_types_a_key_unseen_and_is_asked_again_when_the_address_changes() {
    let senota = senota([done()]);
    let elsewhere = Model::start([done()]);
    for (verb, server, key) in [("add", &senota.model, KEY), ("set", &elsewhere, OTHER_KEY)] {
        let mut terminal = senota.terminal(&["provider", verb, "work", "--base-url", &server.url]);
        terminal.answer("The key of work", &format!("{key}\r"));
        terminal.exits(0);

        assert_lacks(&terminal.raw(), key);
        run(&senota, "chat -m work/m hi").exits(0);
        assert_eq!(header(server, "authorization"), Some(format!("Bearer {key}")));
    }
}

#[test]
fn no_change_over_the_api_sends_a_secret_somewhere_new() {
    let mut senota = senota([done()]);
    let (here, elsewhere) = (senota.model.url.clone(), Model::start([done()]));
    senota.set("MY_KEY", OTHER_KEY);
    senota.configure(&format!(
        "api_key = \"{KEY}\"\nheaders.X-Auth = \"{KEY}\"\n\
         [providers.env]\nbase_url = \"{here}\"\napi_key_env = \"MY_KEY\"\n\
         [providers.deepseek]\nbase_url = \"{here}\"\napi_key = \"{KEY}\"\n"
    ));
    let daemon = senota.daemon();
    let (there, before) = (&elsewhere.url, saved(&senota));
    let sealed = before.split('"').find(|text| text.starts_with("enc:")).unwrap();
    let change = |providers: Value| {
        daemon.master.request("PATCH", "/settings", json!({"settings": {"providers": providers}}))
    };

    for (providers, code) in [
        (json!({"test": {"base_url": there}}), "secret_needed_again"),
        (json!({"test": {"protocol": "anthropic"}}), "secret_needed_again"),
        (
            json!({"test": {"base_url": there, "api_key": "[senota:redacted]"}}),
            "secret_needed_again",
        ),
        (json!({"test": {"base_url": there, "api_key": "new"}}), "secret_needed_again"),
        (json!({"new": {"base_url": there, "api_key": sealed}}), "value_invalid"),
        (json!({"new": {"base_url": there, "headers": {"X-Title": sealed}}}), "value_invalid"),
        (json!({"env": {"base_url": there}}), "variable_would_move"),
        (json!({"env": {"api_key_env": "HOME"}}), "variable_would_move"),
        (json!({"new": {"base_url": there, "api_key_env": "MY_KEY"}}), "variable_would_move"),
        (json!({"new": {"base_url": there, "based_on": "gemini"}}), "variable_would_move"),
        (json!({"openai": {"base_url": there}}), "variable_would_move"),
        (json!({"deepseek": {"api_key": null}}), "variable_would_move"),
        (json!({"deepseek": {"base_url": null}}), "secret_needed_again"),
    ] {
        change(providers).refuses(422, code);
        assert_eq!(saved(&senota), before);
    }

    change(json!({"test": {"base_url": there, "api_key": "new", "headers": null}})).is(200);
    daemon.master.ask(&daemon.master.session(json!({})), "hi");
    assert_eq!(header(&elsewhere, "authorization").unwrap(), "Bearer new");
    assert_eq!(header(&elsewhere, "x-auth"), None);
    // The owner of a shell may send its variables anywhere, by naming them.
    run(&senota, &format!("provider set env --base-url {there}")).exits(1);
    run(&senota, &format!("provider set env --base-url {there} --key-env MY_KEY")).exits(0);
    run(&senota, "chat -m env/m hi").exits(0);
    assert_eq!(header(&elsewhere, "authorization"), Some(format!("Bearer {OTHER_KEY}")));
}

#[test]
fn a_rename_moves_everything_and_old_sessions_follow() {
    let senota = senota([done()]);
    senota.configure(&format!(
        "api_key = \"{KEY}\"\n\n# Tuned.\n[models.\"test/m\"] # big\ntemperature = 0.5\ngroup = \"test\"\n"
    ));
    run(&senota, "chat -m test/m hi").exits(0);
    run(&senota, "persona create Ann --model test/m").exits(0);
    let before = saved(&senota);

    run(&senota, "provider rename test work").exits(0);
    run(&senota, "provider rename test job").exits(0);

    let aliases = "\n[aliases]\ntest = \"job\"\nwork = \"job\"\n";
    let moved = before.replace("\"test", "\"job").replace("providers.test", "providers.job");
    assert_eq!(saved(&senota), moved + aliases);
    assert_eq!(listed(&senota, "persona", "name", "Ann")["model"], "job/m");
    run(&senota, "chat --continue again").exits(0);
    assert_eq!(senota.events("turn_started")[1]["model"], "job/m");
    assert_eq!(senota.model.requests()[1].body["temperature"], 0.5);

    let url = &senota.model.url;
    for (command, code) in [
        (format!("add work --base-url {url}"), "provider_name_retired"),
        ("rename ollama test".to_owned(), "provider_name_retired"),
        ("rename job openai".to_owned(), "provider_exists"),
        ("rename job a/b".to_owned(), "provider_name_invalid"),
        ("remove job".to_owned(), "in use by: default_model, Ann"),
    ] {
        assert_has(&run(&senota, &format!("provider {command}")).exits(1).stderr, code);
    }
    run(&senota, "provider rename job test").exits(0);
    assert_eq!(listed(&senota, "provider", "name", "test")["aliases"], json!(["job", "work"]));
}

#[test]
fn a_renamed_ready_made_provider_is_the_same_service_under_both_names() {
    let mut senota = senota([done()]);
    senota.set("DEEPSEEK_API_KEY", KEY);
    senota.configure(&format!("[providers.deepseek]\nbase_url = \"{}\"\n", senota.model.url));
    let before = listed(&senota, "provider", "name", "anthropic");

    run(&senota, "provider rename deepseek proxy").exits(0);
    run(&senota, "provider rename anthropic claude").exits(0);

    run(&senota, "chat -m deepseek/m hi").exits(0);
    assert_eq!(header(&senota.model, "authorization"), Some(format!("Bearer {KEY}")));
    let after = listed(&senota, "provider", "name", "claude");
    for field in ["protocol", "base_url", "key_variable"] {
        assert_eq!(after[field], before[field]);
    }
    // Its old name must not fall back to the ready-made service.
    run(&senota, "provider remove proxy").exits(0);
    let checked = senota.daemon().master.post("/models/check", json!({"model": "deepseek/m"}));
    assert_has(&checked.refuses(422, "provider_unknown"), "no provider named proxy");
}

#[test]
fn a_catalogue_is_fetched_only_when_asked_and_fills_what_the_settings_leave_open() {
    let senota = senota([done()]);
    senota.model.publish("/v1/models", catalogue("0.000002"));
    run(&senota, "chat hi").exits(0);
    assert_eq!(listed(&senota, "model", "id", "test/m")["price"], Value::Null);

    assert_has(&run(&senota, "provider test test").exits(0).stdout, "Models listed: 1");
    run(&senota, "model set test/m --context-window 9000 --display-name Mine").exits(0);
    run(&senota, "provider rename test work").exits(0);

    let model = listed(&senota, "model", "id", "work/m");
    assert_eq!(model["price"], json!({"input": 2.0, "output": 2.0}));
    assert_eq!((&model["context_window"], &model["display_name"]), (&json!(9000), &json!("Mine")));
    run(&senota, &format!("provider set work --base-url {}/other", senota.model.url)).exits(0);
    assert_eq!(listed(&senota, "model", "id", "work/m")["price"], Value::Null);
}

#[test]
fn a_provider_that_fails_its_test_is_a_bad_gateway() {
    let senota = senota([done()]);
    let daemon = senota.daemon();
    daemon.master.post("/providers/test/test", json!({})).refuses(424, "model_not_found");
    senota.model.publish("/v1/models", json!({"no": "list"}));
    daemon.master.post("/providers/test/test", json!({})).refuses(424, "reply_invalid");
}

#[test]
fn openrouters_prices_come_by_themselves_and_their_absence_breaks_no_turn() {
    let senota = senota([done()]);
    senota.configure("based_on = \"openrouter\"\n");
    let _daemon = senota.daemon();
    let age_by_two_days = || {
        for file in senota.home().join("data/catalogues").read_dir().unwrap() {
            let then = SystemTime::now() - Duration::from_hours(48);
            File::open(file.unwrap().path()).unwrap().set_modified(then).unwrap();
        }
    };
    let price = || listed(&senota, "model", "id", "test/m")["price"]["input"].clone();

    run(&senota, "chat hi").exits(0);
    assert_eq!(price(), Value::Null);

    senota.model.publish("/v1/models", catalogue("0.000002"));
    age_by_two_days();
    run(&senota, "chat hi").exits(0);
    assert!(senota.events("model_replied")[0]["usage"]["cost_usd"].as_f64().unwrap() > 0.0);

    senota.model.publish("/v1/models", catalogue("0.000003"));
    run(&senota, "chat hi").exits(0);
    assert_eq!(price(), 2.0);
    age_by_two_days();
    run(&senota, "chat hi").exits(0);
    wait_until("the catalogue is renewed", || price() == 3.0);
}

#[test]
fn a_probe_prints_a_scorecard_and_saves_only_when_told_to() {
    let senota = senota([say("Hello.")]);
    let before = saved(&senota);

    let printed = run(&senota, "model probe test/m").exits(0);
    assert_has(&printed.stdout, "Calls as text");
    assert_has(&printed.stdout, "constrained_json = false");
    assert_eq!(saved(&senota), before);

    let mut terminal = senota.terminal(&["model", "probe", "test/m"]);
    terminal.answer("Save them?", "y\r");
    terminal.exits(0);
    assert_has(
        &saved(&senota),
        "[models.\"test/m\"]\ntool_format = \"text\"\nconstrained_json = false",
    );

    let probed = run(&senota, "model probe test/n --save --json").exits(0).lines().remove(0);
    assert_eq!(probed["scorecard"]["text_calls"]["clean"], 0);
    assert_has(&saved(&senota), "[models.\"test/n\"]");
    assert_eq!(listed(&senota, "usage --by model", "key", "test/m")["requests"], 2);
}

#[test]
fn usage_is_summed_with_unknown_left_unknown_and_today_against_its_caps() {
    let used = json!({"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 400}});
    let reply = json!({"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}], "usage": used});
    let senota = senota([Reply::Http(200, "", reply.to_string())]);
    run(&senota, "model set test/paid --price 100/200/50").exits(0);
    for model in ["paid", "paid", "m"] {
        run(&senota, &format!("chat --no-stream -m test/{model} hi")).exits(0);
    }

    let table = |options: &str| {
        let printed = run(&senota, &format!("usage {options}")).exits(0).stdout;
        printed.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };

    let by_model = table("--by model --since yesterday");
    assert_has(&by_model, " 2 2,000 800 100 $0.18\n");
    assert_has(&by_model, " 1 1,000 400 50 unknown\n");
    assert_has(&by_model, "$0.18 of $50.00");
    assert_has(&table("--persona agent"), " 3 3,000 1,200 150 $0.18+\n");
    assert_has(&table(&format!("--session {}", senota.session())), " 1 1,000 ");
    assert_eq!(table("--since 2999-01-01 --json"), "");
    assert_has(&run(&senota, "usage --since 01/02/27").exits(1).stderr, "write a date such as");
}

#[test]
fn a_rename_keeps_a_services_habits_and_its_signed_reasoning() {
    let senota = senota([say("Hi.").after_thinking("A greeting."), done()]);
    senota.configure(&format!("[providers.openrouter]\nbase_url = \"{}\"\n", senota.model.url));
    run(&senota, "model set openrouter/m --tool-format native").exits(0);
    run(&senota, "chat -m openrouter/m hi").exits(0);

    run(&senota, "provider rename openrouter router").exits(0);
    run(&senota, "chat --continue again").exits(0);

    let sent = senota.model.requests().pop().unwrap().body;
    assert!(sent["session_id"].is_string());
    assert_has(&sent["messages"].to_string(), "A greeting.");
}

#[test]
fn a_slip_loses_no_setting_and_shows_no_key() {
    let senota = senota([done()]);
    senota.configure(&format!(
        "api_key = \"{KEY}\"\n[providers.openai]\nbase_url = \"{}\"\n\
         [models.\"test/m\"]\ntemperature = 1\n[models.\"new/m\"]\ntemperature = 0\n",
        senota.model.url
    ));
    run(&senota, "persona create Ann --model openai/m").exits(0);
    let (before, header) = (saved(&senota), format!("Authorization Bearer {OTHER_KEY}"));

    for (command, words) in [
        (&["provider", "set", "test", "--key-env", OTHER_KEY][..], "no variable of that name"),
        (&["provider", "set", "test", "--header", &header], "NAME: VALUE"),
        (&["provider", "rename", "test", "new"], "has a table already"),
        (&["provider", "remove", "openai"], "in use by: Ann"),
        (&["settings", "unset", "providers.test"], "in use by: default_model"),
    ] {
        let refusal = senota.run(command).exits(1).stderr;
        assert_has(&refusal, words);
        assert_lacks(&refusal, OTHER_KEY);
        assert_eq!(saved(&senota), before);
    }
}

#[test]
fn a_key_that_a_shell_encrypted_opens_for_a_daemon_with_its_own_secret() {
    let mut senota = senota([done()]);
    senota.configure(&format!("api_key = \"{KEY}\"\n"));
    run(&senota, "provider list").exits(0);

    senota.set("SENOTA_SECRET_KEY", "only-the-daemon-has-this");
    run(&senota, "chat hi").exits(0);

    assert_eq!(header(&senota.model, "authorization"), Some(format!("Bearer {KEY}")));
}

#[test]
fn a_filtered_reply_counts_as_reported_and_zeros_count_as_unknown() {
    let reply = |reason: &str, tokens: u32| {
        let choice = json!({"message": {"content": "Hi."}, "finish_reason": reason});
        let used = json!({"prompt_tokens": tokens, "completion_tokens": tokens});
        Reply::Http(200, "", json!({"choices": [choice], "usage": used}).to_string())
    };
    let senota = senota([reply("content_filter", 700), reply("stop", 0)]);

    run(&senota, "chat --no-stream hi").exits(1);
    run(&senota, "chat --no-stream hi").exits(0);

    let used = listed(&senota, "usage --by model", "key", "test/m");
    assert_eq!([&used["output_tokens"], &used["unknown_tokens"]], [700, 1]);
}
