//! `gc`, `backup`, and a disk that fills up.

use std::fs;

use senota_testkit::{Gate, assert_has, call, shell, wait_until};
use serde_json::{Value, json};

use crate::{call_ids, done, holds, senota, sql, turn};

#[test]
fn gc_prunes_by_age_or_size_and_all_still_verifies() {
    let senota = senota([done()]);
    senota.write("a", "the old text");
    turn(&senota, &[], [shell("seq 50000"), shell("seq 60000"), shell("rm a; seq 70000")]);
    let ids = call_ids(&senota);
    let gc = |flags: &[&str]| {
        senota.run(&[&["gc", "--json"], flags].concat()).exits(0).lines().remove(0)
    };
    let kept =
        || ids.iter().map(|id| senota.run(&["artifact", id]).code == Some(0)).collect::<Vec<_>>();

    assert_eq!(gc(&[])["bytes"], 0);
    assert_eq!(gc(&["--max-size", "0", "--dry-run"])["outputs"], 4);
    assert_eq!(kept(), [true, true, true]);
    sql(&senota, "UPDATE contents SET used_at = used_at - 40 * 86400000000 WHERE bytes = 288894");
    assert_eq!(gc(&[]), json!({"outputs": 1, "snapshots": 0, "bytes": 288_894}));
    gc(&["--max-size", "500 kB"]);
    assert_eq!(kept(), [false, false, true]);
    gc(&["--older-than", "0s"]);

    assert_has(&senota.run(&["verify"]).exits(0).stdout, "pruned: 3");
    assert_has(&senota.run(&["artifact", &ids[0]]).exits(1).stderr, "artifact_pruned");
    assert_has(&senota.run(&["undo"]).exits(1).stderr, "snapshot_missing");
    assert!(!holds(&senota.home(), "\n49000\n") && !holds(&senota.home(), "the old text"));
    senota.run(&["session", "export", &senota.session(), "-o", "../f"]).exits(0);
    assert_has(&senota.run(&["verify", "../f"]).exits(0).stdout, "pruned: 3");
    turn(
        &senota,
        &["--continue"],
        [call("read_artifact", json!({"uri": ids[0]})), shell("seq 50000")],
    );
    assert_has(&senota.model.requests()[1].last_message(), "was pruned");
    assert_eq!(kept(), [true, false, false]);
    for wrong in [
        ["--max-size", "500"],
        ["--older-than", "30"],
        ["--older-than", "1M"],
        ["--older-than", "1 day ago"],
    ] {
        assert_has(&senota.run(&[&["gc"], &wrong[..]].concat()).exits(1).stderr, "value_invalid");
    }
}

#[test]
fn a_backup_of_a_busy_daemon_is_a_home_that_works() {
    let (mut senota, gate) = (senota([done()]), Gate::default());
    senota.write("a", "first");
    senota.write("../.senota/personas/Agent/notes.md", "A note.");
    let daemon = senota.daemon();
    turn(&senota, &[], [shell("echo second > a; seq 50000")]);
    senota.model.play([gate.hold("Still thinking.")]);
    daemon.master.send(&daemon.master.session(json!({})), "accepted");
    wait_until("the turn runs", || !senota.model.requests().is_empty());

    senota.run(&["backup", "../copy"]).exits(0);

    assert_has(&senota.run(&["backup", "../copy"]).exits(1).stderr, "not empty");
    assert_has(&senota.run(&["backup", "../.senota/data/copy"]).exits(1).stderr, "inside");
    daemon.kill();
    fs::remove_dir_all(senota.home()).unwrap();
    senota.set("SENOTA_HOME", senota.user.join("copy"));
    assert_has(&senota.run(&["verify"]).exits(0).stdout, "Sessions: 2");
    assert_has(&senota.run(&["session", "search", "accepted"]).stdout, "accepted");
    assert_eq!(senota.read("../copy/personas/Agent/notes.md").unwrap(), "A note.");
    senota.run(&["undo"]).exits(0);
    assert_eq!(senota.read("a").unwrap(), "first");
    turn(&senota, &["--continue"], []);
}

#[test]
fn erasing_a_session_removes_its_snapshots() {
    let senota = senota([done()]);
    senota.write(".env", "a private value");
    turn(&senota, &[], [shell("rm .env")]);
    assert!(holds(&senota.home(), "a private value"));

    let (id, daemon) = (senota.session(), senota.daemon());
    daemon.master.request("DELETE", &format!("/sessions/{id}?confirm={id}"), Value::Null).is(204);

    assert!(!holds(&senota.home(), "a private value"));
}

/// The disk is a small file system in a namespace of the script's own.
#[test]
fn a_full_disk_gives_a_clear_error_and_loses_nothing() {
    let flood = shell("head -c 9000000 /dev/urandom");
    let senota = senota([shell("seq 50000"), done(), flood, done()]);
    let script = r#"
        mkdir ../disk && mount -t tmpfs -o size=6m none ../disk && cp -r ../.senota ../disk/home || exit
        export SENOTA_HOME=$HOME/disk/home
        step() { name=$1; shift; "$0" "$@" > "../$name" 2>&1; echo "exit $?" >> "../$name"; }
        step first chat first
        step flood chat --continue flood
        for left in 0 20 40 60 80 100 140; do
            head -c ${left}k /dev/zero > ../disk/spare; cat /dev/zero > ../disk/ballast; rm ../disk/spare
            step "full$left" chat --continue "with $left left"
            rm ../disk/ballast
        done
        step verify verify
        step after chat --continue after
        step search session search first"#;
    let mut unshare = senota.command("unshare");
    let ran =
        unshare.args(["-rm", "sh", "-c", script, env!("CARGO_BIN_EXE_senota")]).output().unwrap();
    let said = |name: &str| senota.read(format!("../{name}")).unwrap_or_else(|| panic!("{ran:?}"));

    assert_has(&said("flood"), "warning[output_not_stored]");
    assert_has(&said("full0"), "exit 1");
    for left in [0, 20, 40, 60, 80, 100, 140] {
        let said = said(&format!("full{left}"));
        assert!(said.ends_with("exit 0\n") || said.contains("error[disk_full]"), "{said}");
    }
    for name in ["first", "flood", "verify", "after", "search"] {
        assert_has(&said(name), "exit 0");
    }
    assert_has(&said("verify"), "artifacts: 2");
    assert_has(&said("search"), "first");
}
