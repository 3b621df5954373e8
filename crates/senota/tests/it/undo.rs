//! Undoing and redoing a turn.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use senota_testkit::{Senota, assert_has, call, shell};
use serde_json::json;

use crate::{done, git, init_repository, senota, tree, turn};

fn write(path: &str, content: &str) -> senota_testkit::Reply {
    call("write_file", json!({"path": path, "content": content}))
}

fn files(senota: &Senota, names: &[&str]) -> Vec<String> {
    names.iter().map(|name| senota.read(name).unwrap_or("-".into()).trim().to_owned()).collect()
}

#[test]
fn all_that_a_turn_did_is_undone_and_redone_exactly() {
    let senota = senota([done()]);
    init_repository(&senota);
    for (path, content) in [
        (".gitignore", ".env\n"),
        (".env", "KEY=1"),
        ("dir/deep/a", "a"),
        ("run", "\0\u{1}"),
        ("kind", "f"),
        ("was/b", "b"),
    ] {
        senota.write(path, content);
    }
    fs::create_dir(senota.work.join("empty")).unwrap();
    fs::set_permissions(senota.work.join(".env"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("dir", senota.work.join("link")).unwrap();
    git(&senota, "add run");
    let before = tree(&senota.work);
    let havoc = "rm .env kind link; rmdir empty; mv dir moved; chmod +x run; mkdir -p kind/in; echo x > kind/in/x; \
                 rm -r was; ln -s /etc was; echo more >> tracked.txt; printf n > $'odd\\xff\\nname'; chmod 500 moved";
    turn(&senota, &[], [write("tracked.txt", "two\n"), shell(havoc), write("new/file", "n")]);
    let after = tree(&senota.work);
    assert_eq!(senota.outcomes(), ["succeeded"; 3]);

    for _ in 0..2 {
        assert_has(&senota.run(&["undo"]).exits(0).stdout, "created .env");
        assert_eq!(tree(&senota.work), before);
        senota.run(&["undo", "--redo"]).exits(0);
        assert_eq!(tree(&senota.work), after);
    }
    assert_has(&senota.run(&["undo", "--redo"]).exits(1).stderr, "nothing_to_redo");
    senota.run(&["undo"]).exits(0);
    turn(&senota, &["--continue"], []);
    assert_has(&senota.model.heard(), "The user undid an earlier turn's changes");
    senota.run(&["verify"]).exits(0);
}

#[test]
fn undo_goes_back_turn_by_turn_across_sessions_and_approvals() {
    let senota = senota([done()]);
    let _daemon = senota.daemon();
    turn(&senota, &[], [write("a", "1")]);
    senota.model.play([write("a", "2"), write(".mcp.json", "{}"), done()]);
    senota.run(&["chat", "second"]).exits(3);
    senota.run(&["chat", "--continue", "--yes"]).exits(0);
    turn(&senota, &[], [shell("cat a")]);
    assert_eq!(senota.run(&["undo", "--list", "--json"]).lines()[0]["message"], "second");

    for (flags, expected) in [
        (&[][..], ["1", "-"]),
        (&[], ["-", "-"]),
        (&["--redo"], ["1", "-"]),
        (&["--redo"], ["2", "{}"]),
    ] {
        senota.run(&[&["undo"], flags].concat()).exits(0);
        assert_eq!(files(&senota, &["a", ".mcp.json"]), expected);
    }
}

#[test]
fn a_file_that_the_user_has_edited_since_is_refused() {
    let senota = senota([done()]);
    let names = ["edited", "other", "gone", "made/mine", "made/its"];
    for name in &names[..3] {
        senota.write(name, "old");
    }
    turn(
        &senota,
        &[],
        [shell("echo new | tee edited other; rm gone; mkdir made; echo new > made/its")],
    );
    for name in ["edited", "gone", "made/mine"] {
        senota.write(name, "mine");
    }

    let run = senota.run(&["undo"]).exits(1);

    assert_has(&run.stderr, "copy of something: edited, gone\n");
    assert_eq!(files(&senota, &names), ["mine", "old", "mine", "mine", "-"]);
    let advice: Vec<_> = run
        .stderr
        .rsplit("`senota ")
        .next()
        .unwrap()
        .split('`')
        .next()
        .unwrap()
        .split(' ')
        .collect();
    senota.run(&advice).exits(0);
    assert_eq!(files(&senota, &names), ["old", "old", "old", "mine", "-"]);
    senota.run(&["undo", "--redo"]).exits(0);
    assert_eq!(files(&senota, &names), ["mine", "new", "mine", "mine", "new"]);
}

#[test]
fn an_edit_between_two_calls_of_a_turn_is_not_lost_either() {
    let senota = senota([write("a", "1\n"), write(".mcp.json", ""), shell("echo 2 >> a"), done()]);
    senota.run(&["chat", "go"]).exits(3);
    senota.write("a", "1\nmine\n");
    senota.run(&["chat", "--continue", "--yes"]).exits(0);

    senota.run(&["undo"]).exits(1);

    assert_eq!(senota.read("a").unwrap(), "1\nmine\n2\n");
}

#[test]
fn undo_follows_no_link_that_has_taken_a_folders_place() {
    let senota = senota([done()]);
    senota.write("dir/a", "old");
    senota.write("../elsewhere/b", "");
    turn(&senota, &[], [shell("rm dir/a")]);
    fs::remove_dir(senota.work.join("dir")).unwrap();
    symlink("../elsewhere", senota.work.join("dir")).unwrap();

    assert_has(&senota.run(&["undo"]).exits(1).stderr, "dir/a");

    assert_eq!(senota.read("../elsewhere/a"), None);
}

#[test]
fn the_account_says_what_is_outside_undo_and_that_is_left_alone() {
    let senota = senota([done()]);
    for (path, content) in [
        (".gitignore", "build/\n*.log"),
        ("build/out", "1"),
        ("build/only", "copy"),
        ("src/a", "a"),
    ] {
        senota.write(path, content);
    }
    senota.write("huge", vec![b'x'; 17 << 20]);
    senota.write("long.log", vec![b'x'; 2 << 20]);
    let command =
        "sleep 0.1; echo 2 | tee build/out huge; rm long.log; echo src >> .gitignore; rm src/a";
    let run = turn(&senota, &[], [shell(command), shell("mv build/only only")]);

    assert_has(&run.stderr, "Outside undo: build/, huge, long.log, only");
    assert_has(&senota.run(&["undo"]).exits(0).stderr, "Outside undo: build/, huge");
    assert_eq!(files(&senota, &["build/out", "huge", "only", "src/a"]), ["2", "2", "copy", "a"]);
}

fn force(senota: &Senota, flags: &[&str]) {
    let last = senota.run(&["undo", "--list", "--json"]).lines().remove(0);
    let (session, turn) = (crate::text(&last["session"]), last["turn"].to_string());
    senota
        .run(&[&["undo", "--force", "--session", session, "--turn", &turn], flags].concat())
        .exits(0);
}

#[test]
fn what_may_be_the_only_copy_of_something_goes_only_by_force() {
    let senota = senota([done()]);
    for (path, content) in [(".gitignore", "*.log"), ("grown", "small"), ("moved", "m")] {
        senota.write(path, content);
    }
    senota.write("long.log", vec![b'x'; 2 << 20]);
    turn(
        &senota,
        &[],
        [
            shell("cksum < long.log > packed; mv moved there; truncate -s 17M grown"),
            shell("rm long.log"),
        ],
    );

    assert_has(&senota.run(&["undo"]).exits(1).stderr, "copy of something: grown, packed\n");
    senota.run(&["undo", "--force"]).exits(2);
    force(&senota, &[]);

    assert_eq!(files(&senota, &["grown", "packed", "moved", "there"]), ["small", "-", "m", "-"]);
}

#[test]
fn what_a_forced_redo_replaces_can_be_had_again() {
    let senota = senota([done()]);
    turn(&senota, &[], [write("a", "its")]);
    senota.run(&["undo"]).exits(0);
    senota.write("a", "mine");
    senota.run(&["undo", "--redo"]).exits(1);
    force(&senota, &["--redo"]);

    senota.run(&["undo"]).exits(0);

    assert_eq!(senota.read("a").unwrap(), "mine");
}

#[test]
fn undo_passes_over_no_turn_and_counts_a_forked_one_once() {
    let senota = senota([done()]);
    turn(&senota, &[], [write("a", "1")]);
    turn(&senota, &["--continue"], [write("a", "2")]);
    senota.run(&["session", "fork", &senota.session()]).exits(0);
    turn(&senota, &[], [shell("truncate -s 17M huge")]);
    turn(&senota, &[], [write("a", "3")]);
    senota.run(&["session", "archive", &senota.session()]).exits(0);

    for expected in ["2", "2", "1", "-"] {
        senota.run(&["undo"]).exits(0);
        assert_eq!(files(&senota, &["a"]), [expected]);
    }
    senota.run(&["undo"]).exits(1);
}

/// So many files are watched and not walked, from the second look on.
#[test]
fn no_change_is_missed_in_a_large_workspace() {
    let senota = senota([done()]);
    for number in 0..1200 {
        senota.write(format!("d{}/f{number}", number % 40), "same size");
    }
    senota.write("node_modules/kept", "");
    let before = tree(&senota.work);
    let sly = [
        ("touch first", "first"),
        ("cp -p d1/f1 /tmp/was; printf 'SAME SIZE' > d1/f1; touch -r /tmp/was d1/f1", "d1/f1"),
        ("ln d2/f2 node_modules/l; echo x >> node_modules/l; rm node_modules/l", "d2/f2"),
        ("mv d3 d4/inner", "d4/inner/f3"),
        ("echo x > d4/inner/f43", "d4/inner/f43"),
        ("mkdir -p a/b/c; echo x > a/b/c/d", "a/b/c/d"),
        ("echo y > a/b/c/d", "a/b/c/d"),
        ("rm -r d5; mkdir d5; echo x > d5/f5", "d5/f5"),
        ("echo y > d5/f5", "d5/f5"),
        (
            "exec 3> d6/f6 4> d7/f7; for i in $(seq 10000); do echo >&3; echo >&4; done; echo x > d8/f8",
            "d8/f8",
        ),
    ];
    turn(&senota, &[], sly.map(|(command, _)| shell(command)));

    for (result, (command, path)) in senota.events("call_finished").iter().zip(sly) {
        assert!(
            result["changes"].to_string().contains(&format!("\"{path}\"")),
            "{command}: {result}"
        );
    }
    senota.run(&["undo"]).exits(0);
    assert_eq!(tree(&senota.work), before);
    // Another process starts from the saved copies, which the user has outdated.
    senota.write("d9/f9", "mine, too");
    let before = tree(&senota.work);
    turn(&senota, &[], [shell("rm -r d*")]);
    assert_eq!(senota.events("turn_accounted")[0]["change_count"], 1200);
    senota.run(&["undo"]).exits(0);
    assert_eq!(tree(&senota.work), before);
}
