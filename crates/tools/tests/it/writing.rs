use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use senota_events::{ChangeKind, FileChange, Preview, REDACTED};
use serde_json::json;

use crate::fixture::{Fixture, assert_fails};

#[test]
fn a_new_file_is_previewed_and_gets_its_folders() {
    let fixture = Fixture::new(&[]);
    let call = fixture.prepare("write_file", &json!({"path": "a/b/c", "content": "hi\n"})).unwrap();
    let diff = "--- /dev/null\n+++ a/b/c\n@@ -0,0 +1 @@\n+hi\n";
    assert_eq!(call.prepared.preview(), Preview::Diff(diff.into()));
    assert!(!fixture.root.join("a").exists());

    let done = fixture.run(call).unwrap();
    assert_eq!((&*done.report.lead, &*done.output), ("Created a/b/c with 1 line.", ""));
    assert_eq!(
        done.report.effects.changes,
        [FileChange { path: "a/b/c".into(), kind: ChangeKind::Created }]
    );
    assert_eq!(fixture.read("a/b/c"), b"hi\n");
    assert_eq!(fs::read_dir(fixture.root.join("a/b")).unwrap().count(), 1);
}

#[test]
fn a_file_keeps_its_form() {
    let cases: [(&[u8], &str, bool, &[u8]); 10] = [
        (b"", "\u{feff}a\r\nb\n", false, b"\xef\xbb\xbfa\r\nb\n"),
        (b"", "a\r\n", true, b"a\r\n"),
        (b"\xef\xbb\xbf", "\u{feff}a\n", false, b"\xef\xbb\xbfa\n"),
        (b"\xef\xbb\xbfa\r\n", "b\nc\n", false, b"\xef\xbb\xbfb\r\nc\r\n"),
        (b"a\n", "b\r\n", false, b"b\n"),
        (b"a\n", "", false, b""),
        (b"a\r\n", "b\n", true, b"a\r\nb\r\n"),
        (b"a", "b", true, b"a\nb"),
        (b"a", "\nb", true, b"a\nb"),
        (b"\xe9\n", "b\n", true, b"\xe9\nb\n"),
    ];
    let fixture = Fixture::new(&[]);
    for (before, content, append, after) in cases {
        fixture.write("f", before);
        fixture.call("write_file", &json!({"path": "f", "content": content, "append": append}));
        assert_eq!(fixture.read("f"), after, "{content:?}");
    }
    fixture.call("write_file", &json!({"path": "new.bat", "content": "a\r\n"}));
    assert_eq!(fixture.read("new.bat"), b"a\r\n");
}

#[test]
fn mode_owner_and_links_survive() {
    let fixture = Fixture::new(&[("run.sh", "a\n")]);
    let path = fixture.root.join("run.sh");
    if rustix::process::geteuid().is_root() {
        chown(&path, Some(1234), Some(5678)).unwrap();
    }
    fs::set_permissions(&path, Permissions::from_mode(0o750)).unwrap();
    fixture.link("link", "run.sh");
    let form = || path.metadata().map(|file| (file.mode(), file.uid(), file.gid())).unwrap();
    let before = form();

    let done = fixture.call("write_file", &json!({"path": "link", "content": "b\n"}));
    assert_eq!(done.report.effects.changes[0].path, "run.sh");
    assert_eq!((form(), fixture.read("run.sh")), (before, b"b\n".to_vec()));
    assert!(fixture.root.join("link").is_symlink());
}

#[test]
fn writing_what_is_there_says_so() {
    let fixture = Fixture::new(&[("f", "a\r\n")]);
    let report = fixture.call("write_file", &json!({"path": "f", "content": "a\n"})).report;
    assert_eq!(report.lead, "Nothing changed: f already has exactly this content.");
    assert_eq!(report.effects.changes, []);
}

#[test]
fn a_file_that_changed_since_the_preview_is_left_alone() {
    let fixture = Fixture::new(&[("old", "a\n"), ("same", "b\n")]);
    for path in ["old", "same", "new"] {
        let call = fixture.prepare("write_file", &json!({"path": path, "content": "b\n"})).unwrap();
        fixture.write(path, "mine\n");
        assert_fails(fixture.run(call), "something else changed it");
        assert_eq!(fixture.read(path), b"mine\n");
    }
    assert_eq!(fs::read_dir(&fixture.root).unwrap().count(), 3);
}

#[test]
fn writes_that_would_lose_something_are_refused() {
    let fixture = Fixture::new(&[(".env", "KEY=secret\n"), ("image", "\0"), ("src/a", "")]);
    fixture.write("latin", b"n\xe9\n");
    let cases = [
        (".env", REDACTED, "stands for a secret"),
        ("copy.env", REDACTED, "stands for a secret"),
        ("latin", "n\u{fffd}\nmore\n", "stands for bytes that are not UTF-8"),
        ("image", "", "is a binary file"),
        ("src", "", "is a folder"),
        ("new/", "", "names a folder"),
    ];
    for (path, content, expected) in cases {
        fixture.fails("write_file", &json!({"path": path, "content": content}), expected);
    }
    fixture.write("doc", REDACTED);
    fixture.call("write_file", &json!({"path": "doc", "content": format!("See {REDACTED}")}));
}

#[test]
fn an_edit_of_the_files_own_name_is_pointed_to_mv() {
    let fixture = Fixture::new(&[("a.md", "text\n")]);
    let edit = |new| json!({"path": "a.md", "old": "a.md", "new": new});
    fixture.fails("edit_file", &edit("b.md"), "call shell with command \"mv a.md b.md\".");
    fixture.fails("edit_file", &edit("b; rm c"), "Call read_file");
}
