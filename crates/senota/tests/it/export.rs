//! A session as one file.

use std::fs;

use senota_testkit::{Reply, Senota, assert_has, assert_lacks, call, say, shell};
use serde_json::json;

use crate::{call_ids, done, senota, text, turn};

fn export(senota: &Senota, name: &str) -> String {
    let path = senota.user.join(name).display().to_string();
    senota.run(&["session", "export", &senota.session(), "--output", &path]).exits(0);
    path
}

#[test]
fn an_export_verifies_and_goes_on_on_another_machine() {
    let (here, mut there) = (senota([done()]), senota([done()]));
    turn(&here, &[], [shell("seq 50000 | tee made"), shell("echo small")]);
    let (file, id, calls) = (export(&here, "one.senota"), here.session(), call_ids(&here));
    let key = here.run(&["verify", "--json"]).lines()[0]["key"].take();

    let home = there.environment.remove(std::ffi::OsStr::new("HOME")).unwrap();
    assert_has(&there.run(&["verify", &file, "--key", text(&key)]).exits(0).stdout, "artifacts: 2");
    assert_has(
        &there.run(&["verify", &file, "--key", &"0".repeat(64)]).exits(1).stderr,
        "signer_unexpected",
    );
    there.set("HOME", home);
    there.run(&["verify", &file]).exits(0);
    assert!(!there.home().join("data").exists());

    let _daemon = there.daemon();
    assert_eq!(there.run(&["session", "import", &file]).exits(0).stdout.trim(), id);
    assert_has(&there.run(&["session", "import", &file]).exits(1).stderr, "session_exists");
    let listed = there.run(&["session", "list", "--json"]).lines().remove(0);
    assert_eq!((&listed["title"], &listed["workspace"]), (&json!("go"), &json!(null)));
    assert!(there.run(&["artifact", &calls[0]]).stdout.ends_with("\n50000\n"));
    assert_has(&there.run(&["undo", "--session", &id]).exits(1).stderr, "nothing_to_undo");
    turn(&there, &["--session", &id], [call("read_artifact", json!({"uri": calls[1]}))]);
    assert_has(&there.model.heard(), "small");
    assert_eq!(there.events("signer_changed")[0]["previous"], key);
    there.run(&["verify"]).exits(0);
    there.run(&["verify", &export(&there, "again")]).exits(0);
}

#[test]
fn an_imported_session_brings_no_approval_with_it() {
    let (here, there) = (senota([shell("touch made")]), senota([done()]));
    here.run(&["chat", "--mode", "ask", "go"]).exits(3);
    let id =
        there.run(&["session", "import", &export(&here, "f"), "--workspace", "."]).exits(0).stdout;

    assert_eq!(there.run(&["inbox", "--json"]).stdout, "");
    turn(&there, &["--session", id.trim(), "--yes"], []);

    assert_eq!((there.read("made"), here.read("made")), (None, None));
    assert_eq!(there.outcomes(), ["not_started"]);
}

#[test]
fn no_byte_of_an_export_can_change_unnoticed() {
    let senota = senota([done()]);
    turn(&senota, &[], [shell("echo kept | tee made")]);
    let path = std::path::PathBuf::from(export(&senota, "one.senota"));
    let sound = fs::read(&path).unwrap();
    let fault = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        senota_store::verify_file(&path, None).faults.pop().map(|fault| fault.to_string())
    };

    assert_eq!(fault(&sound), None);
    // The second turns a letter's case, which hexadecimal alone would not mind.
    for (at, bit) in (0..sound.len()).flat_map(|at| [(at, 1), (at, 0x20)]) {
        let mut bytes = sound.clone();
        bytes[at] ^= bit;
        assert!(fault(&bytes).is_some(), "byte {at}");
    }
    let whole = String::from_utf8(sound).unwrap();
    let lines: Vec<_> = whole.split_inclusive('\n').collect();
    for (damaged, found) in [
        ([&lines[..3], &lines[4..]].concat().concat(), "Event 3 of session"),
        ([&lines[..3], &[lines[4], lines[3]], &lines[5..]].concat().concat(), "out of its place"),
        (lines[..5].concat(), "ends unsigned after event 4"),
        (whole.replace("\nkept\n", "\nlost\n"), "The artifact senota://artifact/"),
        (whole.clone() + " ", "follows the signature"),
    ] {
        assert_has(&fault(damaged.as_bytes()).unwrap(), found);
    }
    for command in [&["verify"][..], &["session", "import"]] {
        let run = senota.run(&[command, &[path.to_str().unwrap()]].concat()).exits(1);
        assert_has(&run.stderr, "export_damaged");
    }
}

#[test]
fn text_stays_text_in_the_formats_for_reading() {
    let senota = senota([done()]);
    let answer = Reply::Computed(|request| {
        let heard = request.last_message();
        let uri = &heard[heard.find("senota://artifact/").unwrap()..][..30];
        say(&format!(
            "**Bold** \"absent\" ({uri}) <script>a</script> ![x](http://h/x) [y](javascript:z)"
        ))
    });
    turn(&senota, &[], [shell("printf '</pre><img src=x>\\n```\\n\\033[2J' | tee made"), answer]);
    let read = |name| fs::read_to_string(export(&senota, name)).unwrap();

    let page = read("one.HTML");
    for part in [
        "<strong>Bold</strong>",
        "&lt;/pre&gt;&lt;img",
        "does not have those words",
        "created made",
    ] {
        assert_has(&page, part);
    }
    assert_has(&page, &format!("href=\"#{}\"", call_ids(&senota)[0]));
    for part in ["<script", "<img", "javascript:z\""] {
        assert_lacks(&page, part);
    }
    let markdown = read("one.md");
    for part in [
        "````text\n</pre><img src=x>\n```\n\u{fffd}[2J\n````",
        "> ```text\n> **Bold**",
        "Files: created made",
    ] {
        assert_has(&markdown, part);
    }
    assert_eq!(
        read("one.jsonl"),
        senota.run(&["session", "show", &senota.session(), "--json"]).stdout
    );
    assert_has(&senota.run(&["verify", "../one.jsonl"]).exits(1).stderr, "not_an_export");
}
