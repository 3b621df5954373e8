//! The real daemon, on a port of its own choosing.

use std::fs::{self, File};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::{Api, Senota, wait_until};

/// A running daemon. It is killed when this is dropped.
pub struct Daemon {
    /// Its API, with the master token.
    pub master: Api,
    child: Child,
}

impl Senota {
    /// Starts the daemon and waits until it is ready. Its log is `daemon.log` in the user's folder.
    pub fn daemon(&self) -> Daemon {
        let log = File::options().create(true).append(true).open(self.user.join("daemon.log"));
        let mut command = self.command(&self.binary);
        command.args(["daemon", "start"]).stdin(Stdio::null()).stdout(Stdio::null());
        let mut child = command.stderr(log.unwrap()).spawn().unwrap();
        let mut record = Value::Null;
        wait_until("the daemon listens", || {
            assert!(child.try_wait().unwrap().is_none(), "{}", self.daemon_log());
            let text = fs::read(self.home().join("data/daemon.json")).unwrap_or_default();
            record = serde_json::from_slice(&text).unwrap_or_default();
            record["pid"] == child.id()
        });
        let token = match self.environment.get(std::ffi::OsStr::new("SENOTA_TOKEN")) {
            Some(token) => token.to_str().unwrap().to_owned(),
            None => fs::read_to_string(self.home().join("data/token")).unwrap(),
        };
        Daemon { master: Api::new(record["address"].as_str().unwrap(), Some(token.trim())), child }
    }

    /// All that its daemons have logged.
    pub fn daemon_log(&self) -> String {
        fs::read_to_string(self.user.join("daemon.log")).unwrap_or_default()
    }
}

impl Daemon {
    /// A client with a new token of this level, and how sessions know it.
    pub fn client(&self, name: &str, level: &str) -> (Api, String) {
        self.client_with(json!({"name": name, "level": level}))
    }

    /// The same for any request to make a token.
    pub fn client_with(&self, request: Value) -> (Api, String) {
        let made = self.master.post("/tokens", request).is(201);
        (
            self.master.with_token(made["token"].as_str()),
            format!("client:{}", made["id"].as_str().unwrap()),
        )
    }

    /// Sends it what a service manager sends to stop it.
    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    /// Waits for its end, and returns its exit status.
    pub fn wait(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }

    /// `kill -9`.
    pub fn kill(self) {}
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
