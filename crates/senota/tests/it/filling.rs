//! Asking for a call's arguments alone: to repair it, or once the calls that it waits for have run.

use senota_testkit::{
    Gate, Reply, assert_has, assert_lacks, call, call_text, native_call, say, wait_until,
};
use serde_json::{Value, json};

use crate::{done, senota, text};

fn arguments(object: &Value) -> Reply {
    say(&object.to_string())
}

fn after(tool: &str, positions: &[u32]) -> String {
    format!("<tool_call>{}</tool_call>", json!({"name": tool, "after": positions}))
}

#[test]
fn an_invalid_call_is_repaired_on_a_side_branch_under_its_schema() {
    let broken = call("write_file", json!({"path": "a.txt", "append": "perhaps"}));
    let senota = senota([broken, arguments(&json!({"path": "a.txt", "content": "new"})), done()]);

    senota.run(&["chat", "go"]).exits(0);

    assert_eq!(senota.read("a.txt").as_deref(), Some("new"));
    let [first, repair, last] = &senota.model.requests()[..] else { panic!("three requests") };
    assert_has(&repair.last_message(), "- append: ");
    assert_has(&repair.last_message(), "content");
    assert!(repair.schema().unwrap()["properties"]["content"].is_object());
    assert!(repair.extends(first) && last.extends(first) && last.schema().is_none());
    assert_lacks(&last.body.to_string(), "perhaps");
    assert_has(&last.body.to_string(), r#"\"content\": \"new\""#);
    assert_eq!(senota.events("arguments_filled")[0]["call"]["mends"], json!(["filled"]));
}

#[test]
fn repairs_are_asked_for_together_and_a_valid_call_costs_none() {
    static GATE: std::sync::LazyLock<Gate> = std::sync::LazyLock::new(Gate::default);
    let calls =
        [json!({"path": "one"}), json!({"path": "ok", "content": "ok"}), json!({"path": "two"})];
    let calls = calls.map(|arguments| call_text("write_file", arguments)).concat();
    let filling = Reply::Computed(|request| match request.last_message() {
        asked if asked.contains("call number 1") => GATE.hold(r#"{"path": "one", "content": "1"}"#),
        asked if asked.contains("call number 3") => GATE.hold(r#"{"path": "two", "content": "2"}"#),
        _ => done(),
    });
    let senota = senota([say(&calls), filling]);

    let running = senota.spawn(&["chat", "go"]);
    wait_until("both repairs are under way", || senota.model.requests().len() == 3);
    GATE.open();
    running.wait().exits(0);

    assert_eq!(["one", "ok", "two"].map(|name| senota.read(name).unwrap()), ["1", "ok", "2"]);
    assert_eq!(senota.model.requests().len(), 4);
}

#[test]
fn a_repair_that_fails_leaves_the_model_to_plan_again() {
    let refused = Reply::Http(400, "", json!({"error": {"message": "no"}}).to_string());
    for failure in
        [say("I would rather not."), call("shell", json!({"command": "touch ran"})), refused]
    {
        let senota = senota([call("write_file", json!({"path": "a.txt"})), failure, done()]);

        senota.run(&["chat", "go"]).exits(0);

        assert_eq!(senota.outcomes(), ["not_started"]);
        assert_has(&senota.model.heard(), "Error: the call did not run.\n- content");
        assert_eq!((senota.read("a.txt"), senota.read("ran")), (None, None));
    }
}

#[test]
fn a_dependent_call_gets_its_arguments_once_the_results_are_in() {
    let plan = call_text("read_file", json!({"path": "pin"})) + &after("write_file", &[1]);
    let copying = Reply::Computed(|request| {
        let pin = if request.last_message().contains("4711") { "4711" } else { "unknown" };
        arguments(&json!({"path": "copy", "content": pin}))
    });
    let senota = senota([say(&plan), copying, done()]);
    senota.write("pin", "4711");

    senota.run(&["chat", "go"]).exits(0);

    assert_eq!(senota.read("copy").as_deref(), Some("4711"));
    assert_eq!(senota.outcomes(), ["succeeded", "succeeded"]);
}

#[test]
fn what_depends_on_a_failed_call_is_skipped_with_the_reason() {
    let draft = json!({"name": "shell", "after": [1], "arguments": {"command": "touch ran"}});
    let plan = call_text("shell", json!({"command": "false"}))
        + &format!("<tool_call>{draft}</tool_call>")
        + &after("write_file", &[2]);
    let senota = senota([say(&plan), done()]);

    senota.run(&["chat", "go"]).exits(0);

    assert_eq!(senota.outcomes(), ["failed", "not_started", "not_started"]);
    assert_has(&senota.model.heard(), "depends on call 1 (shell), which failed");
    assert_has(&senota.model.heard(), "depends on call 2 (shell), which did not run");
    assert_eq!((senota.model.requests().len(), senota.read("ran")), (2, None));
}

#[test]
fn an_approval_is_for_the_filled_arguments_and_keeps_them_across_processes() {
    let plan = call_text("list_files", json!({})) + &after("write_file", &[1]);
    let senota =
        senota([say(&plan), arguments(&json!({"path": "a.txt", "content": "new"})), done()]);

    assert_has(&senota.run(&["chat", "--mode", "ask", "go"]).exits(3).stderr, "+new");
    senota.run(&["inbox", "approve", "1"]).exits(0);

    assert_eq!(senota.read("a.txt").as_deref(), Some("new"));
    assert_eq!(senota.model.requests().len(), 3);
}

#[test]
fn a_crash_during_repairs_leaves_each_request_and_call_with_an_outcome() {
    let calls = call_text("write_file", json!({})) + &call_text("shell", json!({}));
    let senota = senota([say(&calls), Reply::Stall("{".into())]);
    let running = senota.spawn(&["chat", "go"]);
    wait_until("both repairs are under way", || senota.model.requests().len() == 3);
    running.kill();

    senota.model.play([done()]);
    senota.run(&["chat", "--continue", "again"]).exits(0);

    let failed = senota.events("model_failed");
    assert_eq!(
        failed.iter().map(|it| text(&it["outcome"])).collect::<Vec<_>>(),
        ["unknown_outcome"; 2]
    );
    assert_eq!(senota.outcomes(), ["not_started"; 2]);
}

#[test]
fn a_native_call_takes_the_same_way() {
    let broken = native_call("write_file", json!({"path": "a.txt"}));
    let senota = senota([broken, arguments(&json!({"path": "a.txt", "content": "new"})), done()]);
    senota.configure("[models.\"test/m\"]\ntool_format = \"native\"\n");

    senota.run(&["chat", "go"]).exits(0);

    assert_eq!(senota.read("a.txt").as_deref(), Some("new"));
    assert_has(&senota.model.heard(), "Created a.txt");
}

#[test]
fn long_text_needs_no_escaping() {
    let content = "print(\"a\\tb\")\nif x < 3 and '}' in y:\n    pass";
    let written = format!(
        "<tool_call>{}\n<parameter=content>\n{content}\n</parameter></tool_call>",
        json!({"name": "write_file", "arguments": {"path": "a.py"}})
    );
    let senota = senota([say(&written), done()]);

    senota.run(&["chat", "go"]).exits(0);

    assert_eq!(senota.read("a.py").as_deref(), Some(content));
    assert_has(senota.model.requests()[0].system(), "<parameter=NAME>");
}
