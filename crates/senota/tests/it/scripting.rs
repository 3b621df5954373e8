//! `senota chat` in scripts and pipes.

use senota_testkit::{assert_has, say, shell};

use crate::{done, senota};

#[test]
fn json_prints_the_journal() {
    let senota = senota([shell("true"), done()]);

    let events = senota.run(&["chat", "--json", "go"]).exits(0).lines();

    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    assert_eq!(
        kinds.join(" "),
        "session_started prompt_set user_message turn_started model_requested model_replied \
         call_started call_finished model_requested model_replied turn_accounted turn_finished"
    );
    assert!(events.iter().zip(1..).all(|(event, seq)| event["seq"] == seq));
    assert_eq!(events[11]["answer"], "All done.");
    let session = events[0]["session"].as_str().unwrap();
    assert_eq!(senota.run(&["session", "show", session, "--json"]).lines(), events);
}

#[test]
fn the_answer_is_printed_as_the_model_wrote_it() {
    let answer = "# Title\n\n**bold** and `code`\n\tindented";
    let run = senota([say(answer)]).run(&["chat", "hi"]).exits(0);
    assert_eq!((run.stdout, run.stderr), (format!("{answer}\n"), String::new()));
}

#[test]
fn the_message_can_come_from_a_pipe_with_attachments() {
    let senota = senota([done()]);
    senota.write("notes.txt", "the notes");

    senota.pipe("第一行\nsecond line\n".as_bytes(), &["chat", "--attach", "notes.txt"]).exits(0);

    let expected = "<user_file path=\"notes.txt\">\nthe notes\n</user_file>\n\n第一行\nsecond line";
    assert_eq!(senota.model.heard(), expected);
}

#[test]
fn bad_input_is_refused_before_any_request_or_session() {
    let senota = senota([done()]);
    senota.write("archive.bin", b"\x89ZIP\0");
    for (input, arguments, status, error) in [
        (&b" \n"[..], &["chat"][..], 2, "message_missing"),
        (&vec![b'a'; 5 << 20], &["chat"], 1, "message_too_large"),
        (b"", &["chat", "--attach", "archive.bin", "hi"], 1, "input_not_text"),
        (b"", &["chat", "--attach", "absent", "hi"], 1, "input_unreadable"),
        (b"", &["chat", "--workspace", "absent", "hi"], 1, "workspace_missing"),
        (b"", &["chat", "--model", "smollm2", "hi"], 2, "model_name_invalid"),
        (b"", &["chat", "--model", "nobody/m", "hi"], 1, "provider_unknown"),
        (b"", &["chat", "--model", "builtin/nothing", "hi"], 1, "builtin_unknown"),
        (b"", &["chat", "--mode", "wild", "hi"], 2, "read-only, ask, workspace"),
    ] {
        let run = senota.pipe(input, arguments).exits(status);
        assert_has(&run.stderr, error);
        assert_eq!(run.stdout, "");
    }
    assert!(senota.model.requests().is_empty());
    assert_eq!(senota.run(&["session", "list", "--json"]).stdout, "");
}

#[test]
fn with_no_model_chosen_a_script_gets_commands_to_run() {
    let senota = senota([done()]);
    std::fs::remove_dir_all(senota.home()).unwrap();
    let run = senota.run(&["chat", "hi"]).exits(2);
    assert_has(&run.stderr, "error[model_not_chosen]");
    assert_has(&run.stderr, "senota chat --model builtin/smollm2 \"Hello\"");
}

#[test]
fn errors_speak_the_users_language() {
    let mut senota = senota([done()]);
    let error =
        |senota: &senota_testkit::Senota| senota.run(&["session", "show", "x"]).exits(1).stderr;
    assert_eq!(
        error(&senota),
        "error[session_not_found]: There is no session x.\n  hint: `senota session list` shows their ids.\n"
    );
    senota.set("LANG", "zh_CN.UTF-8");
    assert_eq!(
        error(&senota),
        "错误[session_not_found]: 没有会话 x。\n  提示: `senota session list` 会列出会话 ID。\n"
    );
}

#[test]
fn input_beside_a_message_is_attached_on_request_and_never_dropped_in_silence() {
    let senota = senota([done()]);
    let run = senota.pipe(b"the diff", &["chat", "review"]).exits(0);
    assert_has(&run.stderr, "warning[input_ignored]");

    assert_eq!(senota.pipe(b"the diff", &["chat", "--attach", "-", "review"]).exits(0).stderr, "");
    assert_has(&senota.model.heard(), "the diff");
}
