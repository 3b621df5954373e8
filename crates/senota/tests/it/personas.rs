//! Personas: their settings, their own files, and the revisions of those.

use senota_testkit::{Reply, Senota, assert_has, assert_lacks, call, shell};
use serde_json::json;

use crate::{done, senota, text, with_window};

const MAIN: [&str; 5] = ["chat", "--persona", "Mia", "--no-workspace", "--continue"];
const NOTES: &str = "../.senota/personas/Mia/notes.md";

fn with_mia(script: impl Into<Vec<Reply>>) -> Senota {
    let senota = senota(script);
    senota.run(&["persona", "create", "Mia", "--system", "You speak in rhyme."]).exits(0);
    senota
}

fn talk(senota: &Senota, message: &str) -> String {
    senota.run(&[&MAIN[..], &[message]].concat()).exits(0).stderr
}

fn note(line: &str) -> Reply {
    call("write_file", json!({"path": "notes.md", "content": line, "append": true}))
}

fn tools(senota: &Senota) -> Vec<String> {
    let request = senota.model.requests().pop().unwrap();
    let lines = request.system().split("Tools:\n").nth(1).unwrap().lines();
    lines.map_while(|line| Some(line.split_once('(')?.0.to_owned())).collect()
}

#[test]
fn a_persona_has_its_own_prompt_model_and_lasting_main_session() {
    let senota = with_mia([done()]);
    talk(&senota, "first");
    senota.run(&["chat", "--persona", "mia", "--no-workspace", "aside"]).exits(0);
    senota
        .run(&["persona", "set", "MIA", "--model", "test/poet", "--system", "You speak in prose."])
        .exits(0);

    talk(&senota, "second");

    let requests = senota.model.requests();
    assert!(requests[0].system().starts_with("You are Mia. You speak in rhyme."));
    assert!(requests[2].system().starts_with("You are Mia. You speak in prose."));
    assert_eq!([&requests[0].body["model"], &requests[2].body["model"]], ["m", "poet"]);
    assert_has(&requests[2].body.to_string(), "first");
    assert_lacks(&requests[2].body.to_string(), "aside");
    assert_eq!(senota.run(&["persona", "--json"]).lines()[1]["main_session"], senota.session());
}

#[test]
fn bad_personas_are_refused_with_their_cause() {
    let senota = with_mia([done()]);
    talk(&senota, "hello");
    for (arguments, code) in [
        (&["persona", "create", "mia"][..], "persona_exists"),
        (&["persona", "create", "../x"], "name_invalid"),
        (&["persona", "create", "X", "--tools", "shell,teleport"], "tool_unknown"),
        (&["persona", "create", "X", "--model", "nobody/m"], "provider_unknown"),
        (&["chat", "--persona", "X", "hi"], "persona_not_found"),
        (&["persona", "remove", "Agent"], "persona_is_default"),
        (&["persona", "remove", "Mia"], "persona_in_use"),
    ] {
        assert_has(&senota.run(arguments).exits(1).stderr, &format!("error[{code}]"));
    }
    senota.run(&["session", "archive", &senota.session()]).exits(0);
    senota.run(&["persona", "remove", "Mia"]).exits(0);
    assert_eq!(senota.run(&["persona", "--json"]).lines().len(), 1);
}

#[test]
fn a_new_persona_touches_nothing_but_its_own_files_even_with_a_workspace_and_yes() {
    let write = |path: &str| call("write_file", json!({"path": path, "content": "x"}));
    let read = |path: &str| call("read_file", json!({"path": path}));
    let senota = with_mia([done()]);
    senota.write("secret.md", "of the project");
    senota.write("../.senota/personas/Agent/notes.md", "of another persona");
    std::os::unix::fs::symlink(
        senota.work.join("secret.md"),
        senota.home().join("personas/Mia/link.md"),
    )
    .unwrap();
    let outside = senota.work.join("secret.md").display().to_string();

    for reply in [
        shell("touch made"),
        call("grep", json!({"pattern": "project"})),
        call("think", json!({"topic": "x"})),
        read("../Agent/notes.md"),
        read("senota://persona/../../config.toml"),
        read(&outside),
        write(&outside),
        write("~/x.md"),
        write("link.md"),
        write("tools.json"),
        call("write_file", json!({"path": "big.md", "content": "x".repeat(70_000)})),
    ] {
        senota.model.play([reply.clone(), done()]);
        senota.run(&["chat", "--persona", "Mia", "--yes", "go"]).exits(0);
        assert_eq!(senota.outcomes(), ["not_started"], "{reply:?}");
    }

    assert_eq!(senota.read("secret.md").unwrap(), "of the project");
    assert_eq!(
        tools(&senota),
        [
            "read_file",
            "list_files",
            "write_file",
            "edit_file",
            "ask_user",
            "read_artifact",
            "schedule"
        ]
    );
}

#[test]
fn master_changes_a_tool_set_and_it_holds_in_a_session_that_is_open() {
    let write = |path: &str| call("write_file", json!({"path": path, "content": "x"}));
    let senota = with_mia([
        done(),
        call("read_file", json!({"path": "a"})),
        write("a"),
        write("senota://persona/a.md"),
        done(),
    ]);
    senota.write("a", "in the project");
    let _daemon = senota.daemon();
    senota.run(&["chat", "--persona", "Mia", "hello"]).exits(0);

    senota.run(&["persona", "set", "Mia", "--tools", "Read_File, grep"]).exits(0);
    senota.run(&["chat", "--continue", "go"]).exits(0);

    assert_eq!(senota.outcomes(), ["succeeded", "not_started", "succeeded"]);
    assert_eq!(senota.read("../.senota/personas/Mia/a.md").unwrap(), "x");
    assert!(
        tools(&senota).contains(&"grep".into()) && !tools(&senota).contains(&"schedule".into())
    );
}

#[test]
fn what_it_writes_is_remembered_and_each_edit_can_be_seen_and_reverted() {
    let senota = with_mia([note("Likes tea"), note("Lives on Mars"), note("Has a cat"), done()]);
    senota.write(NOTES, "# Notes\n");
    talk(&senota, "Remember these");
    let session = senota.session();
    senota.run(&["chat", "--persona", "Mia", "What do you know?"]).exits(0);
    assert_has(&senota.model.heard(), "# Notes\nLikes tea\nLives on Mars\nHas a cat");

    let history = senota.run(&["persona", "history", "Mia", "--json"]).exits(0).lines();
    let authors: Vec<_> = history.iter().map(|revision| revision["author"].as_str()).collect();
    assert_eq!(authors, [Some("persona:Mia"), Some("persona:Mia"), Some("persona:Mia"), None]);
    assert_eq!(history[1]["session"], session);
    assert!(text(&history[1]["diff"]).ends_with(" Likes tea\n+Lives on Mars\n"));

    let revert = |revision: &serde_json::Value| {
        senota.run(&["persona", "revert", "Mia", &revision["id"].to_string()])
    };
    assert_has(&revert(&history[1]).exits(0).stdout, "-Lives on Mars");
    assert_eq!(senota.read(NOTES).unwrap(), "# Notes\nLikes tea\nHas a cat");
    talk(&senota, "And now?");
    assert_has(&senota.model.heard(), "Your own files have changed:");
    assert_lacks(&senota.model.heard(), "Mars");
    assert_has(&revert(&history[1]).exits(1).stderr, "error[revision_superseded]");
}

#[test]
fn its_files_enter_the_prompt_within_a_budget_however_they_were_saved() {
    let senota = with_mia([done()]);
    with_window(&senota, 20_000);
    let utf16: Vec<u8> =
        "\u{feff}喜欢绿茶\r\nand jazz".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = "../.senota/personas/Mia";
    senota.write(format!("{folder}/My 笔记.MD"), utf16);
    senota.write(format!("{folder}/diary.md"), "a long day\n".repeat(10_000));
    senota.write(format!("{folder}/latin.md"), b"caf\xe9");
    senota.write(format!("{folder}/other.txt"), "not Markdown");

    let warnings = talk(&senota, "hello");

    let heard = senota.model.heard();
    assert_has(&heard, "喜欢绿茶\nand jazz");
    assert_has(&heard, "[Cut off. The rest is in senota://persona/diary.md");
    assert_lacks(&heard, "not Markdown");
    assert!(heard.len() < 16_000);
    assert_has(&warnings, "warning[persona_file_cut]");
    assert_has(&warnings, "latin.md is not UTF-8");
    talk(&senota, "again");
    assert_eq!(senota.model.heard(), "again");
}
