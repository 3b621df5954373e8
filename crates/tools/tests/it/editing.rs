use serde_json::json;

use crate::fixture::{Fixture, numbered_lines, utf16};

#[test]
fn only_the_passage_changes() {
    let wide = |text| utf16(text, u16::to_be_bytes);
    let (wide_before, wide_after) = (wide("a\r\né\r\n"), wide("a\r\n中\r\n😀\r\n"));
    let cases: [(&[u8], &str, &str, &[u8]); 12] = [
        (b"a\nb", "b", "c", b"a\nc"),
        (b"a\nb\n", "a\n", "", b"b\n"),
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", b"A\r\nB\nC\r\n"),
        (b"a\r\nb\nc\r\nd\n", "b", "b\nx", b"a\r\nb\nx\nc\r\nd\n"),
        (b"a\r\nb\nc\r\nd\n", "a\n", "", b"b\nc\r\nd\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nb\nc\n", "b\nc\nz\n", b"b\nc\r\nz\r\nd\n"),
        (b"a\rb\r\r\nc\r\n", "c", "d", b"a\rb\r\r\nd\r\n"),
        (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
        (b"caf\xe9\nn=1\n\xff", "n=1", "n=2", b"caf\xe9\nn=2\n\xff"),
        (&wide_before, "é", "中\n😀", &wide_after),
    ];
    let fixture = Fixture::new(&[]);
    for (before, old, new, after) in cases {
        fixture.write("f", before);
        fixture.call("edit_file", &json!({"path": "f", "old": old, "new": new}));
        assert_eq!(fixture.read("f"), after, "{old:?} to {new:?}");
    }
}

#[test]
fn several_copies_need_all() {
    let fixture = Fixture::new(&[("f", "a a\nb\na\n"), ("g", "x\nx\nx\n")]);
    let mut arguments = json!({"path": "f", "old": "a", "new": "aa"});
    fixture.fails("edit_file", &arguments, "old occurs 3 times in f, at lines 1 and 3.");
    let overlapping = json!({"path": "g", "old": "x\nx\n", "new": "y\n"});
    fixture.fails("edit_file", &overlapping, "at lines 1 and 2.");

    arguments["all"] = true.into();
    assert_eq!(
        fixture.seen("edit_file", &arguments),
        "Changed f in 3 places, at lines 1 and 3.\n\
         --- f\n+++ f\n@@ -1,3 +1,3 @@\n-a a\n+aa aa\n b\n-a\n+aa\n"
    );
}

#[test]
fn a_miss_shows_the_closest_text() {
    let code =
        "fn total(items: &[u32]) -> u32 {\n\titems.iter().sum()\n}\nport = 8080\ndebug = true\n";
    let fixture = Fixture::new(&[("f", &(numbered_lines(1000) + code))]);
    let cases = [
        ("port=8080", "x", "line 1004. It differs only in spaces or letter case."),
        ("port = 8000", "x", "line 1004. Copy old exactly from it:\nport = 8080"),
        ("debug = false", "debug = true", "It already has the new text:\ndebug = true"),
        (
            "fn total(items: &[u64]) -> u64 {\n    items.iter().sum()\n",
            "x",
            "lines 1001 to 1002. Copy old exactly from it:\nfn total(items: &[u32]) -> u32 {\n\titems",
        ),
        ("nothing of the kind", "x", "Nothing changed: old is not in f. Call read_file"),
        ("q", "x", "Call read_file"),
        ("port", "port", "Nothing changed: old and new are the same."),
        ("", "x", "old is empty"),
    ];
    for (old, new, expected) in cases {
        fixture.fails("edit_file", &json!({"path": "f", "old": old, "new": new}), expected);
    }
}
