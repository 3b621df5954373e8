use serde_json::json;

use crate::fixture::{Fixture, assert_has, numbered_lines};

const ID: &str = "0123456789ab";
const URI: &str = "senota://artifact/0123456789ab";

#[test]
fn output_is_paged_and_searched() {
    let fixture = Fixture::new(&[(ID, &(numbered_lines(5000) + "\0 f(x)\n"))]);
    let cases = [
        (json!({"uri": URI}), "To read on, give start_line 124."),
        (json!({"uri": ID, "start_line": 5000}), "only lines 5000 to 5001.\nline 5000\n"),
        (json!({"uri": URI, "pattern": "4321"}), "in that output.\n4321: line 4321\n"),
        (json!({"uri": URI, "pattern": "line"}), "Found 5000 lines"),
        (json!({"uri": URI, "pattern": "line"}), "call again with start_line 85."),
        (json!({"uri": URI, "pattern": "line", "start_line": 85}), "85 on.\n85: line 85\n"),
        (json!({"uri": URI, "pattern": "f(x)"}), "as plain text.\n5001: \0 f(x)\n"),
        (json!({"uri": URI, "pattern": "nothing"}), "No matches"),
    ];
    for (arguments, expected) in cases {
        assert_has(&fixture.seen("read_artifact", &arguments), expected);
    }
    fixture.fails("read_artifact", &json!({"uri": "notes.txt"}), "For a file, call read_file.");
    fixture.fails("read_artifact", &json!({"uri": "ba9876543210"}), "There is no artifact");
}

#[test]
fn every_part_of_a_long_line_can_be_reached() {
    let line = numbered_lines(400).replace('\n', "é");
    let fixture = Fixture::new(&[(ID, &format!("first\n{line}"))]);
    let mut read = String::new();
    while read.len() < line.len() {
        let arguments = json!({"uri": URI, "start_line": 2, "skip_bytes": read.len()});
        let done = fixture.call("read_artifact", &arguments);
        read += &done.output;
        let says_how = done.report.note.ends_with(&format!("2 and skip_bytes {}.", read.len()));
        assert_eq!(says_how, read.len() < line.len());
    }
    assert_eq!(read, line);
}

#[test]
fn a_match_is_found_anywhere_in_a_line_of_megabytes() {
    let fixture = Fixture::new(&[]);
    // The middle one lies across the point where the line is cut for searching.
    for offset in [500, (1 << 20) - 3, 2_500_000] {
        let (before, after) = ("x".repeat(offset), "x".repeat(3_000_000 - offset));
        fixture.write(ID, format!("first\n{before}needle{after}\nlast needle\n"));
        let done = fixture.call("read_artifact", &json!({"uri": URI, "pattern": "needle"}));
        let context = "x".repeat(80);
        let row = format!("2: [after {} bytes] {context}needle{context}… \n", offset - 80);
        assert_eq!(done.output, row + "3: last needle\n");
        assert_eq!(done.report.result["matching_lines"], 2);
    }
}
