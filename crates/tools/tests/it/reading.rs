use rustix::fs::{CWD, Mode, mkfifoat};
use senota_events::Outcome;
use serde_json::json;

use crate::fixture::{Fixture, PAGE_BYTES, assert_has, numbered_lines, utf16};

#[test]
fn a_small_file_is_shown_whole_with_its_number_of_lines() {
    let (little, big) = (utf16("né\n中\n", u16::to_le_bytes), utf16("né", u16::to_be_bytes));
    let cases: [(&[u8], &str); 9] = [
        (b"a\nb\n", "f has 2 lines.\na\nb\n"),
        (b"a\nb", "f has 2 lines.\na\nb"),
        (b"a\r\n", "f has 1 line.\na\r\n"),
        (b"\n", "f has 1 line.\n\n"),
        (b"", "f is empty: it has 0 lines.\n"),
        (b"\xef\xbb\xbfa\n", "f has 1 line.\na\n"),
        (&little, "f has 2 lines.\nné\n中\n"),
        (&big, "f has 1 line.\nné"),
        (b"n\xe9\n", "f has 1 line.\nn\u{fffd}\nBytes that are not UTF-8 are shown as \u{fffd}."),
    ];
    let fixture = Fixture::new(&[]);
    for (content, expected) in cases {
        fixture.write("f", content);
        assert_eq!(fixture.seen("read_file", &json!({"path": "f"})), expected);
    }
}

#[test]
fn a_cut_page_says_what_is_left_out_and_how_to_get_it() {
    let fixture = Fixture::new(&[("log.txt", &numbered_lines(50_000))]);
    let report = fixture.call("read_file", &json!({"path": "log.txt", "start_line": 1})).report;
    assert_eq!(report.lead, "log.txt has 50000 lines. This is only lines 1 to 123.");
    assert_eq!(
        report.note,
        "log.txt has 50000 lines in all. Not shown: lines 124 to 50000. To search the whole file, call \
         grep with a pattern and path \"log.txt\". To read on, call read_file with start_line 124."
    );
    let middle = json!({"path": "log.txt", "start_line": 40_000, "max_lines": 2});
    assert_has(
        &fixture.seen("read_file", &middle),
        "\nline 40000\nline 40001\nlog.txt has 50000 lines in all. Not shown: lines 1 to 39999, and lines 40002 to 50000.",
    );
    let beyond = json!({"path": "log.txt", "start_line": 50_001});
    fixture.fails("read_file", &beyond, "log.txt has only 50000 lines");
}

#[test]
fn a_long_file_shows_its_start_and_the_lines_with_the_requests_rare_terms() {
    let content = "INFO fine\n".repeat(500) + "FATAL disk\n" + &"INFO what\n".repeat(500);
    let mut fixture = Fixture::new(&[("App2.log", &content)]);
    fixture.context.request = "Disk? What is FATAL among the INFO lines of App2.log?".into();

    let done = fixture.call("read_file", &json!({"path": "App2.log"}));

    assert_eq!(done.output, "INFO fine\n".repeat(12));
    assert_eq!(
        done.report.note,
        "App2.log has 1001 lines in all. Not shown: lines 13 to 1001. \
         Search them with grep, or pick a start_line.\nLine 501 has FATAL: FATAL disk"
    );
    fixture.context.request = "Is there a fatal one?".into();
    let seen = fixture.seen("read_file", &json!({"path": "App2.log"}));
    assert_has(&seen, "Line 501 has fatal: FATAL disk");
}

#[test]
fn pages_add_up_to_the_file() {
    let content = numbered_lines(1500);
    let fixture = Fixture::new(&[("f", &content)]);
    let mut read = String::new();
    while read.len() < content.len() {
        let arguments = json!({"path": "f", "start_line": read.lines().count() + 1});
        read += &fixture.call("read_file", &arguments).output;
    }
    assert_eq!(read, content);
}

#[test]
fn a_line_longer_than_a_page_is_cut_between_characters() {
    let fixture = Fixture::new(&[("f", &("中".repeat(100_000) + "\nend\n"))]);
    let done = fixture.call("read_file", &json!({"path": "f", "start_line": 1}));
    assert_eq!(done.output, "中".repeat(PAGE_BYTES / 3));
    assert_eq!(done.report.lead, "f has 2 lines. This is only a part of line 1.");
    assert_has(&done.report.note, "Not shown: the rest of line 1 after 999 bytes, and line 2.");
    assert_has(&done.report.note, "call shell with: sed -n 1p 'f' | cut -b 1000-1999");

    fixture.write("f", [0xe9; 900]);
    assert_eq!(fixture.call("read_file", &json!({"path": "f"})).output.chars().count(), 333);
}

#[test]
fn what_is_not_text_fails_clearly() {
    let fixture = Fixture::new(&[("image", "PNG\0\0"), ("src/a", "")]);
    mkfifoat(CWD, fixture.root.join("pipe"), Mode::RWXU).unwrap();
    let cases = [
        ("image", "image is a binary file"),
        ("src", "is a folder, not a file. Call list_files with path \"src\""),
        ("pipe", "it is a pipe"),
        ("/dev/null", "it is a device"),
        ("image/a", "a part of that path is not a folder"),
        ("senota://artifact/0123456789ab", "Call read_artifact"),
    ];
    for (path, expected) in cases {
        fixture.fails("read_file", &json!({"path": path}), expected);
    }
    fixture.fails("write_file", &json!({"path": "pipe", "content": ""}), "it is a pipe");
    fixture.fails("grep", &json!({"path": "pipe", "pattern": "a"}), "it is a pipe");
    assert_has(&fixture.seen("grep", &json!({"pattern": "a"})), "No matches");
}

#[test]
fn a_cancelled_call_does_not_pass_for_a_whole_one() {
    let fixture = Fixture::new(&[("f", "a\n")]);
    fixture.context.cancel.cancel();
    let calls = [
        ("read_file", json!({"path": "f"})),
        ("list_files", json!({})),
        ("find_files", json!({"pattern": "f"})),
        ("grep", json!({"pattern": "a"})),
        ("grep", json!({"pattern": "a", "path": "f"})),
    ];
    for (tool, arguments) in calls {
        let report = fixture.call(tool, &arguments).report;
        assert_eq!(report.outcome, Outcome::Cancelled, "{tool}");
        assert_has(&report.lead, "this result is incomplete");
    }
}
