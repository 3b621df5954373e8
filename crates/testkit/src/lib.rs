//! For tests: a scripted and strict model server, and handles on the real binary and its API.
#![expect(clippy::unwrap_used, clippy::missing_panics_doc, reason = "a panic here fails a test")]

mod api;
mod daemon;
mod model;
mod product;
mod pty;
mod reply;
mod request;
mod wire;

use std::time::{Duration, Instant};

pub use api::{Api, Events, Response, Socket};
pub use daemon::Daemon;
pub use model::Model;
pub use product::{Run, Running, Senota};
pub use pty::Pty;
pub use reply::{Gate, Reply, Turn, call, call_text, native_call, say, shell};
pub use request::Request;
pub use wire::Protocol;

/// Long enough that only a hang reaches it, however loaded the machine is.
const PATIENCE: Duration = Duration::from_mins(2);

/// Waits until `condition` holds, and panics with `what` if it never does.
#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    assert!(eventually(condition), "gave up waiting until {what}");
}

fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        if condition() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    false
}

/// Asserts that `text` contains `part`, and shows `text` if not.
#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// Asserts that `text` does not contain `part`, and shows `text` if it does.
#[track_caller]
pub fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
}
