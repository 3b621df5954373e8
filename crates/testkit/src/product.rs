//! The real binary, with a scratch home, a workspace and a cleared environment.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::{Model, Pty, Reply};

/// One user's machine. Its default model is [`Senota::model`].
pub struct Senota {
    /// The scripted model.
    pub model: Model,
    /// The user's home folder, which holds `.senota` and the workspace.
    pub user: PathBuf,
    /// The workspace, and the current folder of every run.
    pub work: PathBuf,
    /// The whole environment of every run.
    pub environment: BTreeMap<OsString, OsString>,
    pub(crate) binary: PathBuf,
    _scratch: TempDir,
}

/// A run that has not been waited for.
pub struct Running(Child);

/// A finished run.
#[derive(Debug)]
pub struct Run {
    /// Its exit status, or `None` if it was killed.
    pub code: Option<i32>,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

impl Senota {
    /// Sets up a machine whose model plays `script`.
    pub fn new(binary: &str, script: impl Into<Vec<Reply>>) -> Self {
        let scratch = tempfile::Builder::new().prefix("senota-test-").tempdir().unwrap();
        let user = scratch.path().canonicalize().unwrap();
        let work = user.join("work");
        fs::create_dir(&work).unwrap();
        let environment = BTreeMap::from([
            ("HOME".into(), user.clone().into()),
            ("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()),
            ("LANG".into(), "C.UTF-8".into()),
            ("TZ".into(), "UTC".into()),
            ("SENOTA_LISTEN".into(), "127.0.0.1:0".into()),
        ]);
        let model = Model::start(script.into());
        let senota =
            Self { model, user, work, environment, binary: binary.into(), _scratch: scratch };
        senota.configure("");
        senota
    }

    /// Writes the settings file, ending in the test provider's table and then `more`.
    pub fn configure(&self, more: &str) {
        let url = &self.model.url;
        let base =
            format!("default_model = \"test/m\"\n\n[providers.test]\nbase_url = \"{url}\"\n");
        self.write("../.senota/config.toml", base + more);
    }

    /// Senota's folder.
    pub fn home(&self) -> PathBuf {
        self.user.join(".senota")
    }

    /// Sets an environment variable for later runs.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.environment.insert(name.into(), value.into());
    }

    /// Writes a file, relative to the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.work.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Reads a file, relative to the workspace.
    pub fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        fs::read_to_string(self.work.join(path)).ok()
    }

    /// A command for any program, in the workspace and with the machine's environment.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.work).env_clear().envs(&self.environment);
        command
    }

    /// Starts the binary, with pipes for all three streams.
    pub fn spawn(&self, arguments: &[&str]) -> Running {
        let mut command = self.command(&self.binary);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Running(command.spawn().unwrap())
    }

    /// Runs the binary with empty input.
    pub fn run(&self, arguments: &[&str]) -> Run {
        self.spawn(arguments).wait()
    }

    /// Runs the binary with `input` on its standard input.
    pub fn pipe(&self, input: &[u8], arguments: &[&str]) -> Run {
        let running = self.spawn(arguments);
        // It may rightly stop reading early.
        let _ = running.0.stdin.as_ref().unwrap().write_all(input);
        running.wait()
    }

    /// Starts the binary on a terminal.
    pub fn terminal(&self, arguments: &[&str]) -> Pty {
        Pty::start(self, arguments)
    }

    /// The latest session's id.
    pub fn session(&self) -> String {
        let sessions = self.run(&["session", "list", "--json"]).exits(0).lines();
        sessions[0]["id"].as_str().unwrap().to_owned()
    }

    /// The latest session's events of one type.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let mut events = self.run(&["session", "show", &self.session(), "--json"]).exits(0).lines();
        events.retain(|event| event["type"] == kind);
        events
    }

    /// The outcomes of the latest session's calls.
    pub fn outcomes(&self) -> Vec<String> {
        let outcome = |event: &Value| event["outcome"].as_str().unwrap().to_owned();
        self.events("call_finished").iter().map(outcome).collect()
    }
}

impl Running {
    /// Sends it what Ctrl-C sends, and waits.
    pub fn interrupt(self) -> Run {
        kill_process(Pid::from_child(&self.0), Signal::INT).unwrap();
        self.wait()
    }

    /// Sends it what `kill` sends, and waits.
    pub fn terminate(self) -> Run {
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
        self.wait()
    }

    /// `kill -9`.
    pub fn kill(mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }

    /// Closes its input and waits for its end.
    pub fn wait(self) -> Run {
        let output = self.0.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    /// Asserts its exit status.
    #[track_caller]
    #[expect(clippy::return_self_not_must_use, reason = "the assertion is the point")]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Its standard output, as one JSON value a line.
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
