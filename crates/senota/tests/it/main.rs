//! Senota as its users meet it: the real binary, against a scripted model.
#![expect(clippy::unwrap_used, reason = "a panic here fails a test")]

mod account;
mod actions;
mod approvals;
mod builtin;
mod compaction;
mod crashes;
mod daemon;
mod delegation;
mod evidence;
mod export;
mod filling;
mod gateway;
mod http;
mod images;
mod inbox;
mod journal;
mod kills;
mod levels;
mod patch;
mod personas;
mod probe;
mod project;
mod protocols;
mod provider;
mod providers;
mod queue;
mod routes;
mod sandbox;
mod schedules;
mod scripting;
mod sessions;
mod settings;
mod sharing;
mod spending;
mod streams;
mod terminal;
mod terminals;
mod tools;
mod undo;
mod upkeep;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use senota_testkit::{Reply, Run, Senota, call, say};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

/// What makes an [`obliging`] model write to its notes.
const NOTE: &str = "Take a note.";
/// What makes it ask.
const QUESTION: &str = "Ask me something.";

/// A machine whose model plays `script`.
fn senota(script: impl Into<Vec<Reply>>) -> Senota {
    Senota::new(env!("CARGO_BIN_EXE_senota"), script)
}

fn done() -> Reply {
    say("All done.")
}

/// Makes the call that a message asks for, and is otherwise done.
fn obliging() -> Reply {
    Reply::Computed(|request| match request.last_message() {
        heard if heard.ends_with(NOTE) => {
            call("write_file", json!({"path": "notes.md", "content": "A note.", "append": true}))
        }
        heard if heard.ends_with(QUESTION) => {
            call("ask_user", json!({"question": "Which colour?"}))
        }
        _ => done(),
    })
}

/// Repeats the last line that it was told.
fn echoing() -> Reply {
    Reply::Computed(|request| {
        say(&format!("Heard: {}", request.last_message().lines().last().unwrap()))
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Whether a file, or any file in a folder, has `words` in it.
fn holds(path: &Path, words: &str) -> bool {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().any(|entry| holds(&entry.unwrap().path(), words));
    }
    fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(words))
}

/// All that is in a folder: each path with its mode, and its content or target.
fn tree(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let file = path.symlink_metadata().unwrap();
        let content = match fs::read_link(&path) {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) => fs::read(&path).unwrap_or_default(),
        };
        all.extend(file.is_dir().then(|| tree(&path)).into_iter().flatten());
        all.insert(path, (file.mode(), content));
    }
    all
}

/// Runs a turn in a new session, or with `--continue`, whose model plays `replies` and is then done.
fn turn(senota: &Senota, flags: &[&str], replies: impl IntoIterator<Item = Reply>) -> Run {
    senota.model.play(replies.into_iter().chain([done()]).collect::<Vec<_>>());
    senota.run(&[&["chat", "go"], flags].concat()).exits(0)
}

/// The ids of the latest session's calls.
fn call_ids(senota: &Senota) -> Vec<String> {
    senota.events("call_finished").iter().map(|event| text(&event["call"]).to_owned()).collect()
}

/// Runs SQL on the database while Senota is not running, and returns the first column.
fn sql(senota: &Senota, statement: &str) -> Vec<String> {
    let url = format!("sqlite:{}", senota.home().join("data/senota.db").display());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let mut connection = SqliteConnection::connect(&url).await.unwrap();
        let rows = sqlx::query_scalar(AssertSqlSafe(statement)).fetch_all(&mut connection).await;
        connection.close().await.unwrap();
        rows.unwrap()
    })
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
