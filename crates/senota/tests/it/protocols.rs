//! Every protocol through the real binary, against a strict mock of its service.

use std::fmt::Write;

use senota_testkit::{
    Protocol, Reply, Request, Senota, assert_has, assert_lacks, native_call, say, shell,
};
use serde_json::json;

use crate::{done, senota};

const NATIVE: &str = "tool_format = \"native\"";

/// A machine with a provider named after each protocol, whose model `name` has `settings`.
fn with_every_protocol(name: &str, settings: &str, script: impl Into<Vec<Reply>>) -> Senota {
    let senota = senota(script);
    let mut tables = String::new();
    for protocol in Protocol::ALL.map(Protocol::name) {
        let url = &senota.model.url;
        writeln!(tables, "[providers.my-{protocol}]\nprotocol = {protocol:?}\nbase_url = {url:?}")
            .unwrap();
        writeln!(tables, "[models.\"my-{protocol}/{name}\"]\n{settings}").unwrap();
    }
    senota.configure(&tables);
    senota
}

fn model(protocol: Protocol, name: &str) -> String {
    format!("my-{}/{name}", protocol.name())
}

fn echo_natively() -> Reply {
    native_call("shell", json!({"command": "echo $((6 * 7))"})).after_thinking("A sum.")
}

#[test]
fn tools_run_in_either_format_and_each_request_extends_the_one_before() {
    let in_text = shell("echo $((6 * 7))").after_thinking("A sum.");
    for (settings, call) in [("", in_text), (NATIVE, echo_natively())] {
        for protocol in Protocol::ALL {
            let answer = say("It is 42.").after_thinking("Easy.");
            let script = [call.clone(), answer.clone(), call.clone(), answer];
            let (senota, model) =
                (with_every_protocol("m", settings, script), model(protocol, "m"));

            let first = senota.run(&["chat", "-m", &model, "Six sevens?"]).exits(0);
            let again = senota.run(&["chat", "--continue", "--no-stream", "-m", &model, "Again"]);

            assert_eq!([first.stdout, again.exits(0).stdout], ["It is 42.\n"; 2]);
            assert_has(&senota.model.heard(), "42");
            let requests = senota.model.requests();
            assert_eq!((requests.len(), requests[0].protocol()), (4, protocol));
            assert_eq!(requests[0].tools().contains(&"shell"), settings == NATIVE);
            assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])), "{protocol:?}");
            let reply = &senota.events("model_replied")[0];
            assert_eq!(
                (&reply["reasoning"], &reply["usage"]["input_tokens"]),
                (&json!("A sum."), &json!(100))
            );
        }
    }
}

#[test]
fn signed_reasoning_goes_back_from_the_journal() {
    for protocol in [Protocol::Responses, Protocol::Anthropic, Protocol::Gemini] {
        let senota = with_every_protocol("m", NATIVE, [echo_natively(), done()]);
        senota.run(&["chat", "-m", &model(protocol, "m"), "Go"]).exits(0);
        senota.run(&["chat", "--continue", "-m", &model(protocol, "m"), "More"]).exits(0);

        // The mock has checked whatever signature it got.
        let sent = senota.model.requests().pop().unwrap().body.to_string();
        assert_has(&sent, if protocol == Protocol::Gemini { "thoughtSignature" } else { "A sum." });
        assert_lacks(&sent, "skip_thought_signature_validator");
        assert!(senota.events("model_failed").is_empty());
    }
}

#[test]
fn one_session_goes_through_every_provider_and_back() {
    let senota = with_every_protocol("deepseek", NATIVE, [done()]);
    senota.run(&["chat", "Hello"]).exits(0);
    // A proxy for DeepSeek has to say once that it wants reasoning with every turn.
    let mut refusals = Vec::new();
    for protocol in Protocol::ALL.into_iter().cycle().take(10) {
        senota.model.play([Reply::Computed(|request| {
            if request.last_message().contains("42") { done() } else { echo_natively() }
        })]);
        senota.run(&["chat", "--continue", "-m", &model(protocol, "deepseek"), "Go"]).exits(0);
        let requests = senota.model.requests();
        assert_has(&senota.model.heard(), "42");
        refusals.extend(requests.iter().filter(|r| r.fault().is_some()).map(Request::protocol));
    }
    assert_eq!(refusals, [Protocol::Chat; 2]);

    senota.model.play([done()]);
    senota.run(&["chat", "--continue", "-m", "test/m", "And in text?"]).exits(0);
    assert_eq!(senota.outcomes(), ["succeeded"; 10]);
}

#[test]
fn an_error_under_200_is_retried_and_a_lack_of_money_is_not() {
    for protocol in Protocol::ALL {
        let overloaded = json!({"type": "error", "error": {"type": "overloaded_error"}});
        let unpaid = json!({"error": {"type": "insufficient_quota", "message": "Pay first"}});
        let script =
            [Reply::Events(vec![overloaded.to_string()]), Reply::Http(429, "", unpaid.to_string())];
        let senota = with_every_protocol("m", "", script);

        let run = senota.run(&["chat", "-m", &model(protocol, "m"), "Go"]).exits(1);

        assert_has(&run.stderr, "trying again");
        assert_has(&run.stderr, "error[out_of_credit]");
        assert_eq!(senota.model.requests().len(), 2);
    }
}

#[test]
fn a_rejected_parameter_is_shown_once_and_left_out() {
    for protocol in Protocol::ALL {
        let script = [done(), shell("true"), done()];
        let senota = with_every_protocol("reasoner", "temperature = 0.5", script);

        let run = senota.run(&["chat", "-m", &model(protocol, "reasoner"), "Go"]).exits(0);

        assert_has(&run.stderr, "does not take temperature");
        let failures = senota.events("model_failed");
        assert_eq!(
            (failures.len(), &failures[0]["error"]["code"]),
            (1, &json!("parameter_rejected"))
        );
        assert_eq!(senota.outcomes(), ["succeeded"]);
    }
}
