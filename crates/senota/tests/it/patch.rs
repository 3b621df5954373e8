//! Changes to many files at once.

use senota_events::REDACTED;
use senota_testkit::{Reply, Senota, assert_has, call};
use serde_json::{Value, json};

use crate::{done, senota, tree, turn};

fn patch(changes: &Value) -> Reply {
    call("patch", json!({"changes": changes}))
}

fn project() -> Senota {
    let senota = senota([done()]);
    for (path, content) in
        [("a", "one\r\ntwo\r\nthree\r\n"), ("b", "b"), ("dir/c", "c"), ("old/in/d", "d")]
    {
        senota.write(path, content);
    }
    std::os::unix::fs::symlink("b", senota.work.join("link")).unwrap();
    senota
}

#[test]
fn each_change_builds_on_those_before_and_all_are_undone_as_one() {
    let senota = project();
    let before = tree(&senota.work);
    let changes = json!([
        {"op": "edit", "path": "a", "hunks": [{"old": "one", "new": "1"}, {"old": "two\nthree", "new": "2\n3"}]},
        {"op": "replace", "path": "b", "content": "B", "sha256": "3E23E816"},
        {"op": "move", "path": "dir", "to": "new/place"},
        {"op": "edit", "path": "new/place/c", "hunks": [{"old": "c", "new": "C"}]},
        {"op": "add", "path": "dir", "content": "now a file"},
        {"op": "delete", "path": "old"},
        {"op": "delete", "path": "link"},
        {"op": "mkdir", "path": "empty/folder"},
    ]);

    turn(
        &senota,
        &["--mode", "read-only"],
        [call("patch", json!({"changes": changes, "dry_run": true}))],
    );
    assert_has(
        &senota.model.heard(),
        "3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d  b",
    );
    assert_eq!(tree(&senota.work), before);
    turn(&senota, &[], [patch(&changes)]);

    let after = tree(&senota.work).into_iter().map(|(path, (_, content))| {
        format!(
            "{}={}",
            path.strip_prefix(&senota.work).unwrap().display(),
            String::from_utf8(content).unwrap()
        )
    });
    let expected =
        "a=1\r\n2\r\n3\r\n b=B dir=now a file empty= empty/folder= new= new/place= new/place/c=C";
    assert_eq!(after.collect::<Vec<_>>().join(" "), expected);
    senota.run(&["undo"]).exits(0);
    assert_eq!(tree(&senota.work), before);
}

#[test]
fn one_change_that_cannot_be_made_stops_them_all() {
    let senota = project();
    let before = tree(&senota.work);
    for (change, why) in [
        (
            json!({"op": "replace", "path": "b", "content": "", "sha256": "00000000"}),
            "does not have that sha256",
        ),
        (json!({"op": "add", "path": "b", "content": ""}), "b exists"),
        (json!({"op": "delete", "path": "absent"}), "does not exist"),
        (
            json!({"op": "edit", "path": "b", "hunks": [{"old": "x", "new": "y"}]}),
            "old is not in b",
        ),
        (json!({"op": "move", "path": "dir", "to": "dir/in"}), "is inside dir"),
        (json!({"op": "move", "path": "b", "to": "dir/c"}), "dir/c exists"),
        (json!({"op": "add", "path": "b/under", "content": ""}), "not a folder"),
        (json!({"op": "add", "path": "../out", "content": ""}), "not inside the workspace"),
        (json!({"op": "delete", "path": "."}), "not inside the workspace"),
        (json!({"op": "add", "path": "key", "content": REDACTED}), "stands for a secret"),
        (json!({"op": "delete", "path": "b", "content": "x"}), "no op takes another's"),
        // This one fails only once the first has been made.
        (json!({"op": "add", "path": format!("z/{}", "n".repeat(300)), "content": ""}), "too long"),
    ] {
        turn(&senota, &[], [patch(&json!([{"op": "delete", "path": "a"}, change]))]);
        assert_has(&senota.model.heard(), "No file was changed");
        assert_has(&senota.model.heard(), why);
        assert_eq!(tree(&senota.work), before);
    }
}

#[test]
fn a_protected_file_inside_a_folder_asks() {
    let senota = project();
    senota.write("old/.git/config", "");
    for change in [
        json!({"op": "delete", "path": "old"}),
        json!({"op": "move", "path": "dir", "to": ".agents"}),
    ] {
        senota.model.play([patch(&json!([change]))]);
        assert_has(&senota.run(&["chat", "go"]).exits(3).stderr, "change a protected file");
    }
}

#[test]
fn a_link_that_an_earlier_change_deleted_is_not_followed() {
    let senota = project();
    std::os::unix::fs::symlink("dir", senota.work.join("way")).unwrap();
    let (delete, add) = (
        |path| json!({"op": "delete", "path": path}),
        |path| json!({"op": "add", "path": path, "content": "new"}),
    );

    turn(&senota, &[], [patch(&json!([delete("way"), add("way/c"), delete("link"), add("link")]))]);

    assert_eq!(
        ["way/c", "dir/c", "link", "b"].map(|path| senota.read(path).unwrap()),
        ["new", "c", "new", "b"]
    );
}
