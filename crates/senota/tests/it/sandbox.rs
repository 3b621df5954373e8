//! The sandbox as a turn meets it, in both tiers. Its own crate tests each boundary in depth.

use std::net::TcpListener;
use std::path::PathBuf;

use senota_testkit::{Reply, Senota, assert_has, assert_lacks, call, shell};
use serde_json::json;

use crate::{done, git, init_repository, senota};

fn in_both_tiers(test: impl Fn(Senota)) {
    for setting in ["", "tier = \"landlock\""] {
        let senota = senota([done()]);
        senota.configure(&format!("[sandbox]\n{setting}\n"));
        eprintln!("[sandbox] {setting}");
        test(senota);
    }
}

/// Runs one call in a new session, and returns what the model is told of it.
#[track_caller]
fn result_of(senota: &Senota, flags: &[&str], reply: Reply) -> String {
    senota.model.play([reply, done()]);
    senota.run(&[&["chat", "go"], flags].concat()).exits(0);
    senota.model.heard()
}

#[test]
fn a_command_sees_neither_the_home_folder_nor_senota_nor_its_environment() {
    in_both_tiers(|mut senota| {
        senota.write("../.ssh/id", "private-key");
        senota.set("SOME_TOKEN", "private-token");
        let probe = "cat ~/.ssh/id ../.ssh/id ../.senota/config.toml /proc/*/environ; env; \
                     touch ../escaped; echo ok > inside";

        let heard = result_of(
            &senota,
            &[],
            shell(&format!("({probe}) 2>&1 | grep -a 'private-\\|base_url'")),
        );

        assert_lacks(&heard, "private-");
        assert_lacks(&heard, "base_url");
        assert_eq!((senota.read("../escaped"), senota.read("inside")), (None, Some("ok\n".into())));
    });
}

#[test]
fn the_strongest_tier_is_the_default_and_each_call_records_its_own() {
    let tier_of = |senota: &Senota, flags, reply| {
        result_of(senota, flags, reply);
        senota.events("call_finished")[0]["confinement"]["tier"].clone()
    };
    let senota = senota([done()]);
    let probe =
        senota.command("unshare").args(["-Urmpf", "--mount-proc", "true"]).output().unwrap();
    let strongest = if probe.status.success() { "namespaces" } else { "landlock" };
    assert_eq!(tier_of(&senota, &[], shell("true")), strongest);
    senota.configure("[sandbox]\ntier = \"landlock\"\n");
    assert_eq!(tier_of(&senota, &[], shell("true")), "landlock");

    let on_host = call("shell", json!({"command": "touch ../outside", "access": ["host"]}));
    assert_eq!(tier_of(&senota, &["--yes"], on_host), "host");
    assert!(senota.read("../outside").is_some());
}

#[test]
fn the_network_is_denied_with_advice_and_opens_on_approval() {
    in_both_tiers(|senota| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let command =
            format!("echo hi > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());

        assert_has(&result_of(&senota, &[], shell(&command)), r#"access ["network"]"#);
        assert!(listener.accept().is_err());

        result_of(
            &senota,
            &["--yes"],
            call("shell", json!({"command": command, "access": ["network"]})),
        );
        assert!(listener.accept().is_ok());
    });
}

#[test]
fn git_reads_unasked_and_commits_after_one_approval() {
    in_both_tiers(|senota| {
        init_repository(&senota);
        senota.write("tracked.txt", "two\n");
        assert_has(&result_of(&senota, &[], shell("git diff")), "+two");

        let heard = result_of(&senota, &[], shell("echo x > .git/hooks/pre-commit"));
        assert_has(&heard, r#"access ["git"]"#);
        assert_eq!(senota.read(".git/hooks/pre-commit"), None);

        senota.model.play([shell("git commit -am second"), done()]);
        senota.run(&["chat", "commit"]).exits(3);
        senota.run(&["chat", "--continue", "--yes"]).exits(0);
        assert_eq!(senota.events("approval_decided").len(), 1);
        assert_eq!(git(&senota, "log --format=%s"), "second\nfirst\n");
    });
}

#[test]
fn cargo_test_runs_unasked() {
    in_both_tiers(|mut senota| {
        let toolchain = PathBuf::from(env!("CARGO")).parent().unwrap().to_owned();
        senota.set("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", toolchain.display()));
        senota.write("Cargo.toml", "[package]\nname = \"demo\"\nedition = \"2024\"\n");
        senota.write("src/lib.rs", "#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n");

        assert_has(&result_of(&senota, &[], shell("cargo test --lib")), "1 passed");
    });
}

#[test]
fn a_command_that_outlasts_its_timeout_is_ended_and_its_output_kept() {
    in_both_tiers(|senota| {
        let slow =
            call("shell", json!({"command": "echo early-$((1 + 1)); sleep 600", "timeout_s": 1}));
        assert_has(&result_of(&senota, &[], slow), "early-2");
        assert_eq!(senota.outcomes(), ["failed"]);
    });
}

#[test]
fn more_folders_can_be_made_readable() {
    let senota = senota([done()]);
    senota.write("../sdk/version", "seven");
    assert_lacks(&result_of(&senota, &[], shell("cat ../sdk/version")), "seven");
    senota.configure("[sandbox]\nreadable = [\"~/sdk\"]\n");
    assert_has(&result_of(&senota, &[], shell("cat ../sdk/version")), "seven");
}

#[test]
fn a_folder_that_holds_the_home_or_the_data_is_never_lent() {
    let mut senota = senota([done()]);
    for folder in ["..", "/", "../.senota"] {
        assert_has(
            &senota.run(&["chat", "--workspace", folder, "go"]).exits(1).stderr,
            "workspace_unsafe",
        );
    }
    senota.set("SENOTA_HOME", senota.work.join("state"));
    assert_has(
        &senota.run(&["chat", "--model", "ollama/m", "go"]).exits(1).stderr,
        "workspace_unsafe",
    );
    assert!(senota.model.requests().is_empty());
}
