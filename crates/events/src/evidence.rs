//! What a call looked at or ran, and the hashes of what went in and came out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One source of a call's output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Evidence {
    /// A file or a folder.
    File {
        /// Relative to the workspace, or absolute outside it.
        path: String,
        /// The first and the last line, from 1, if only those are meant.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lines: Option<[u64; 2]>,
    },
    /// A page, a service, or another call's artifact.
    Url {
        /// Its address.
        url: String,
    },
    /// A process.
    Command {
        /// Its command line.
        command: String,
        /// Null if it was killed, or is still running.
        exit_code: Option<i32>,
        /// The folder in which it started.
        folder: String,
    },
}

/// The lengths and hashes of a call's parts, after redaction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Receipt {
    /// Of its arguments, as compact JSON.
    pub input: Digest,
    /// Of the output that was kept.
    pub output: Digest,
    /// Of its diff, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<Digest>,
    /// How much more it printed than was kept.
    pub dropped_bytes: u64,
}

/// Names some bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Digest {
    /// How many they are.
    pub bytes: u64,
    /// Their SHA-256, in hexadecimal.
    pub sha256: String,
}
