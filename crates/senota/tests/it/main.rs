//! Senota as its users meet it: the real binary, against a scripted model.
#![expect(clippy::unwrap_used, reason = "a panic here fails a test")]

mod actions;
mod approvals;
mod builtin;
mod crashes;
mod journal;
mod project;
mod provider;
mod sandbox;
mod scripting;
mod settings;
mod terminal;
mod tools;

use senota_testkit::{Reply, Senota, say};

/// A machine whose model plays `script`.
fn senota(script: impl Into<Vec<Reply>>) -> Senota {
    Senota::new(env!("CARGO_BIN_EXE_senota"), script)
}

fn done() -> Reply {
    say("All done.")
}

/// Sets the test model's context window.
fn with_window(senota: &Senota, tokens: u32) {
    senota.configure(&format!("[models.\"test/m\"]\ncontext_window = {tokens}\n"));
}

/// Makes the workspace a git repository with one commit.
fn init_repository(senota: &Senota) {
    senota.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    senota.write("tracked.txt", "one\n");
    for arguments in ["init -q", "add .", "commit -qm first"] {
        git(senota, arguments);
    }
}

fn git(senota: &Senota, arguments: &str) -> String {
    let output = senota.command("git").args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
