//! One session as a signed file. `docs/evidence.md` gives the format.

mod import;
mod read;
mod write;

use std::borrow::Cow;

use senota_events::{Digest, SessionId};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use read::{Bundle, verify_file};

const FORMAT: u32 = 1;

/// One line of the file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Line<'a> {
    /// The first.
    SenotaExport {
        format: u32,
        session: SessionId,
        key: String,
    },
    Event {
        seq: i64,
        at: i64,
        #[serde(rename = "type")]
        kind: Cow<'a, str>,
        hash: String,
        #[serde(borrow)]
        payload: &'a RawValue,
    },
    /// That many bytes follow, and then a line break.
    Content(Digest),
    Pruned(Digest),
    /// The last. It signs the SHA-256 of all that comes before it.
    End {
        signature: String,
    },
}

impl Line<'_> {
    fn text(&self) -> String {
        crate::row::json(self) + "\n"
    }
}
