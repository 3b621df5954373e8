//! A person at a terminal.

use senota_testkit::{Reply, assert_has, assert_lacks, call, call_text, say, shell};
use serde_json::json;

use crate::{done, git, init_repository, senota};

const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";

#[test]
fn the_prompt_loop_keeps_one_session_and_remembers_messages() {
    let senota = senota([shell("echo hi"), say("# Done\n- **one**"), say("Second answer")]);
    let mut terminal = senota.terminal(&["chat"]);

    terminal.answer("›", "first message\r");
    terminal.expect("✓ shell echo hi · exit 0\nDone\n• one");
    terminal.answer("›", "/model test/other\r");
    terminal.answer("›", "second message\r");
    terminal.expect("Second answer");
    terminal.answer("›", CTRL_D);
    terminal.exits(0);

    let request = senota.model.requests().pop().unwrap();
    assert_eq!(request.body["model"], "other");
    assert_has(&request.body.to_string(), "first message");

    let terminal = senota.terminal(&["chat"]);
    terminal.answer("›", UP);
    terminal.expect("› second message");
}

#[test]
fn prose_streams_and_ctrl_c_returns_to_the_prompt() {
    let senota = senota([Reply::Stall("The start of a long answer".into()), done()]);
    let mut terminal = senota.terminal(&["chat"]);

    terminal.answer("›", "go\r");
    terminal.expect("The start of a long answer");
    terminal.press(CTRL_C);
    terminal.expect("Cancelled.");
    terminal.answer("›", "again\r");
    terminal.expect("All done.");
    terminal.answer("›", "/quit\r");
    terminal.exits(0);
}

#[test]
fn an_edit_shows_its_diff_and_a_denial_reaches_the_model() {
    let edit = call_text("edit_file", json!({"path": "a.txt", "old": "old", "new": "new"}));
    let dependent = call_text("shell", json!({"command": "touch after"}));
    let senota = senota([say(&(edit.clone() + &dependent)), say(&edit), done()]);
    senota.write("a.txt", "old\n");
    let mut terminal = senota.terminal(&["chat", "--mode", "ask", "go"]);

    terminal.expect("│ -old\n│ +new");
    terminal.answer("Allow?", "n\r");
    terminal.answer("why", "not on a Friday\r");
    terminal.expect("skipped");
    terminal.answer("Allow?", "y\r");
    terminal.exits(0);

    assert_has(&senota.model.requests()[1].last_message(), "not on a Friday");
    assert_eq!((senota.read("a.txt").unwrap().as_str(), senota.read("after")), ("new\n", None));
    assert_eq!(senota.run(&["rules", "list", "--json"]).stdout, "");
}

#[test]
fn rules_last_as_long_as_was_said_and_until_revoked() {
    let commit = |message: &str| shell(&format!("git commit --allow-empty -m {message}"));
    let senota = senota([commit("one"), commit("two"), done()]);
    init_repository(&senota);
    let approve = |answer: &str| {
        let mut terminal = senota.terminal(&["chat", "go"]);
        terminal.expect("shell wants to write to .git");
        terminal.answer("Allow?", answer);
        terminal.exits(0);
    };
    let unattended = |reply, flags: &[&str]| {
        senota.model.play([reply, done()]);
        senota.run(&[&["chat", "go"], flags].concat()).code.unwrap()
    };

    approve("s\r");
    assert_eq!(git(&senota, "log --format=%s"), "two\none\nfirst\n");
    assert_eq!(unattended(commit("three"), &["--continue"]), 0);
    assert_eq!(unattended(commit("four"), &[]), 3);

    senota.model.play([commit("five"), done()]);
    approve("a\r");
    assert_eq!(unattended(commit("six"), &[]), 0);
    assert_eq!(unattended(shell("git commit -m x; rm -r .git"), &[]), 3);
    assert_eq!(
        unattended(
            call("shell", json!({"command": "git commit", "access": ["git", "network"]})),
            &[]
        ),
        3
    );
    senota.write("../other/file", "");
    assert_eq!(unattended(commit("seven"), &["--workspace", "../other"]), 3);

    assert_has(&senota.run(&["rules"]).exits(0).stdout, "`git commit …`");
    let rule = senota.run(&["rules", "--json"]).lines().pop().unwrap();
    senota.run(&["rules", "revoke", rule["id"].as_str().unwrap()]).exits(0);
    assert_eq!(unattended(commit("eight"), &[]), 3);
    assert_has(&senota.run(&["rules", "revoke", "nothing"]).exits(1).stderr, "rule_not_found");
}

#[test]
fn a_turn_that_waited_asks_when_it_is_opened_in_a_terminal() {
    let senota = senota([shell("touch made"), done()]);
    senota.run(&["chat", "--mode", "ask", "go"]).exits(3);

    let terminal = senota.terminal(&["chat", "--continue"]);
    terminal.answer("Allow?", "y\r");

    terminal.expect("All done.");
    assert!(senota.read("made").is_some());
}

#[test]
fn ctrl_c_at_an_approval_cancels_the_turn() {
    let senota = senota([shell("touch made"), done()]);
    let mut terminal = senota.terminal(&["chat", "--mode", "ask", "go"]);

    terminal.answer("Allow?", CTRL_C);

    terminal.exits(130);
    assert_eq!(senota.outcomes(), ["not_started"]);
}

#[test]
fn a_question_is_answered_on_the_spot() {
    let senota = senota([call("ask_user", json!({"question": "Which colour?"})), done()]);
    let mut terminal = senota.terminal(&["chat", "go"]);

    terminal.answer("Your answer", "blue\rand, as pasted,\r蓝色");

    terminal.exits(0);
    assert!(senota.model.heard().ends_with("blue\nand, as pasted,\n蓝色"));
}

#[test]
fn no_escape_sequence_of_a_model_or_a_tool_reaches_the_terminal() {
    let attack = "\x1b]0;title\x07\u{9b}2J\u{202e}";
    let senota = senota([shell(&format!("echo '{attack}'")), say(&format!("Look {attack} here"))]);
    let terminal = senota.terminal(&["chat", "--mode", "ask", "go"]);
    terminal.answer("Allow?", "y\r");
    terminal.expect(" here");
    let uri = senota.events("call_finished")[0]["artifact"].as_str().unwrap().to_owned();

    let session = senota.session();
    let readers: [&[&str]; 3] = [
        &["session", "show", &session],
        &["session", "show", "--json", &session],
        &["artifact", &uri],
    ];
    for terminal in
        readers.map(|arguments| senota.terminal(arguments)).into_iter().chain([terminal])
    {
        senota_testkit::wait_until("it is printed", || terminal.raw().contains("202e"));
        for sequence in ["\x1b]0", "\u{9b}", "\u{202e}"] {
            assert_lacks(&terminal.raw(), sequence);
        }
    }
}

#[test]
fn with_no_model_chosen_a_person_picks_one_and_it_is_saved() {
    let senota = senota([done()]);
    let providers = format!("# mine\n[providers.test]\nbase_url = \"{}\"\n", senota.model.url);
    senota.write("../.senota/config.toml", &providers);
    let mut terminal = senota.terminal(&["chat", "hi"]);

    terminal.expect("builtin/smollm2 ");
    terminal.answer("", "\r");
    terminal.answer("name at test", "big\r");

    terminal.exits(0);
    assert_eq!(senota.model.requests()[0].body["model"], "big");
    let saved = senota.read("../.senota/config.toml").unwrap();
    assert_has(&saved, "default_model = \"test/big\"");
    assert_has(&saved, &providers);
    senota.run(&["chat", "hi"]).exits(0);
}
