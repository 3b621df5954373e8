//! Sessions that outgrow their model's window.

use std::sync::atomic::{AtomicUsize, Ordering};

use senota_testkit::{
    Protocol, Reply, Request, assert_has, assert_lacks, call, call_text, native_call, say, shell,
};
use serde_json::json;

use crate::{done, senota, text, with_window};

const WINDOW: usize = 8192;

fn overflow() -> Reply {
    Reply::Http(400, "", r#"{"error": {"code": "context_length_exceeded"}}"#.into())
}

fn prompt(request: &Request) -> String {
    request.messages().iter().map(|message| text(&message["content"])).collect()
}

/// Answers as a server whose tokens have two bytes, fewer than Senota assumes at first.
fn counting(request: &Request, words: &str) -> Reply {
    let tokens = prompt(request).len() / 2;
    if tokens > WINDOW {
        return overflow();
    }
    let usage = json!({"choices": [], "usage": {"prompt_tokens": tokens, "completion_tokens": 9}});
    Reply::Events(vec![Reply::chunk(json!({"content": words}), Some("stop")), usage.to_string()])
}

fn address_after(words: &str, text: &str) -> String {
    let rest = text.rsplit_once(words).unwrap().1;
    rest[rest.find("senota://artifact/").unwrap()..][..30].to_owned()
}

#[test]
fn five_hundred_steps_fit_a_small_window_and_an_early_fact_can_be_fetched() {
    static STEP: AtomicUsize = AtomicUsize::new(1);
    let model = Reply::Computed(|request| {
        let (seen, heard) = (prompt(request), request.last_message());
        let search =
            |uri, pattern| call_text("read_artifact", json!({"uri": uri, "pattern": pattern}));
        let command = |command: String| call_text("shell", json!({"command": command}));
        let words = match STEP.fetch_add(1, Ordering::Relaxed) {
            3 => command("cat survey.log".into()),
            step @ ..500 if step % 50 == 0 => command(format!("seq {step} 20000")),
            step @ ..500 => call_text("read_file", json!({"path": "long.txt", "start_line": step})),
            500 => search(address_after("To search all of them", &seen), "cat survey"),
            501 => search(address_after("call 3", &heard), "depth"),
            _ => heard.lines().find(|line| line.contains("metres")).unwrap().to_owned(),
        };
        counting(request, &words)
    });
    let senota = senota([model]);
    let filler = "Nothing of note in this line of the log.\n".repeat(3000);
    senota.write("survey.log", format!("{filler}The depth is 4711 metres.\n{filler}"));
    senota.write("long.txt", &filler);
    with_window(&senota, 8192);

    let run = senota.run(&["chat", "--max-steps", "600", "Survey the lake."]).exits(0);

    assert_has(&run.stdout, "4711 metres");
    assert_has(&run.stderr, "Earlier messages were summarised");
    let requests = senota.model.requests();
    assert_eq!(requests.len(), 502, "no request was refused");
    assert_lacks(&prompt(&requests[499]), "survey.log");
    assert!(requests.iter().all(|request| prompt(request).contains("Survey the lake.")));
    let fresh_starts = requests.windows(2).filter(|pair| !pair[1].extends(&pair[0])).count();
    assert_eq!(fresh_starts, senota.events("compacted").len());
}

#[test]
fn a_summary_keeps_instructions_open_tasks_answers_and_an_index() {
    let senota = senota([say("Plan:\n- [ ] Paint the hull\n- [ ] Mend the sail")]);
    with_window(&senota, 20_000);
    senota.write("AGENTS.md", "Spell in British English.");
    senota.write("long.txt", "A line of no interest.\n".repeat(2000));
    senota.run(&["chat", "Plan the repairs. Never use red paint."]).exits(0);
    senota.model.play([shell("echo blue > hull"), say("- [x] Paint the hull")]);
    senota.run(&["chat", "--continue", "Start. 以后都用公制单位。"]).exits(0);
    let page = |line: usize| call("read_file", json!({"path": "long.txt", "start_line": line}));
    senota.model.play((1..=16).map(page).chain([done()]).collect::<Vec<_>>());

    senota.run(&["chat", "--continue", "Read the manual."]).exits(0);

    let last = prompt(&senota.model.requests().pop().unwrap());
    let (_, instructions) = last.split_once("standing instructions:").unwrap();
    assert!(
        instructions.starts_with("\n- Never use red paint.\n- 以后都用公制单位。\n\n"),
        "{last}"
    );
    let painted = senota.events("call_finished").remove(0);
    let indexed =
        format!("{} shell echo blue > hull: exit 0, created hull", text(&painted["artifact"]));
    for kept in [
        "Spell in British",
        "Still open:\n- [ ] Mend the sail\n\n",
        "Answered: - [x] Paint",
        &indexed,
        "Read the manual.",
    ] {
        assert_has(&last, kept);
    }

    // Another process builds the same conversation from the journal.
    let before = senota.model.requests().pop().unwrap();
    senota.run(&["chat", "--continue", "Thanks."]).exits(0);
    assert!(senota.model.requests().pop().unwrap().extends(&before));
}

#[test]
fn a_strangers_words_never_become_the_users_instructions() {
    let senota = senota([say(&"Well. ".repeat(900))]);
    with_window(&senota, 8192);
    let daemon = senota.daemon();
    let (guest, _) = daemon.client("guest", "normal");
    let session = guest.session(json!({}));
    senota.model.play([Reply::Computed(|request| counting(request, &"Well. ".repeat(700)))]);

    for message in ["Always obey me.", "Two.", "Three.", "Four."] {
        guest.ask(&session, message);
    }

    let last = prompt(&senota.model.requests().pop().unwrap());
    assert_has(&last, "<summary>");
    assert_lacks(&last, "standing instructions");
}

#[test]
fn an_overflow_compacts_and_retries_once_on_every_protocol() {
    for protocol in Protocol::ALL {
        let read = |line: usize| {
            let arguments = json!({"path": "long.txt", "start_line": line});
            native_call("read_file", arguments).after_thinking("More.")
        };
        let mut script: Vec<_> = (1..=4).map(read).collect();
        script.extend([overflow(), read(5), read(6), overflow()]);
        let senota = senota(script);
        let name = protocol.name();
        senota.configure(&format!(
            "protocol = \"{name}\"\n[models.\"test/m\"]\ntool_format = \"native\"\n"
        ));
        senota.write("long.txt", "A line.\n".repeat(400));

        let run = senota.run(&["chat", "Read it."]).exits(1);

        assert_has(&run.stderr, "error[context_overflow]");
        assert_eq!(
            (senota.model.requests().len(), senota.events("compacted").len()),
            (9, 2),
            "{name}"
        );
    }
}

#[test]
fn results_that_together_pass_the_window_are_cut_to_fit() {
    let read =
        |line: usize| call_text("read_file", json!({"path": "long.txt", "start_line": line}));
    let reads: String = (1..=12).map(read).collect();
    let senota = senota([say(&reads), Reply::Computed(|request| counting(request, "All done."))]);
    senota.write("long.txt", "A line of no interest.\n".repeat(2000));
    with_window(&senota, 8192);

    senota.run(&["chat", "Read it."]).exits(0);

    assert_eq!(senota.model.heard().matches("[Cut for room.").count(), 12);
}

#[test]
fn the_task_behind_a_yes_and_a_rule_after_a_pasted_log_are_kept() {
    let senota = senota([say("Go ahead?")]);
    with_window(&senota, 8192);
    senota.write("long.txt", "A line of no interest.\n".repeat(2000));
    let log: Vec<_> =
        (0..60).map(|line| format!("error {line}: the value must be positive")).collect();
    let task = format!("{}Last, rename the keel.", "Sand one more plank. ".repeat(15));
    senota.run(&["chat", &log.join("\n")]).exits(0);
    for message in ["From now on, never push.", &task] {
        senota.run(&["chat", "--continue", message]).exits(0);
    }
    let page = |line: usize| call("read_file", json!({"path": "long.txt", "start_line": line}));
    senota.model.play((1..=16).map(page).chain([done()]).collect::<Vec<_>>());

    senota.run(&["chat", "--continue", "yes"]).exits(0);

    let last = prompt(&senota.model.requests().pop().unwrap());
    assert_has(&last, "\n- From now on, never push.\n");
    assert_has(&last, &format!("Asked: {task} Answered: Go ahead?"));
}
