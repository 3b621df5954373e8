//! `senota artifact`.

use std::io::{self, Write};

use futures_util::TryStreamExt;
use senota_events::{ArtifactUri, Result};

use crate::app::App;
use crate::terminal::{inert, written};

const LONGEST_HELD: usize = 1 << 20;

/// A pipe or a file gets the exact bytes; a terminal gets them as harmless text.
pub(super) async fn run(app: &App, uri: &ArtifactUri) -> Result<()> {
    let write = |bytes: &[u8]| {
        if app.screen.stdout_is_terminal {
            return io::stdout().write_all(inert(&String::from_utf8_lossy(bytes)).as_bytes());
        }
        io::stdout().write_all(bytes)
    };
    let (mut chunks, mut held) = (app.link().await?.artifact(uri).await?, Vec::new());
    while let Some(chunk) = chunks.try_next().await? {
        held.extend(chunk);
        // Whole lines, so that no character is cut in two.
        let lines = held.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let end = if held.len() - lines > LONGEST_HELD { held.len() } else { lines };
        if let failed @ Err(_) = write(held.drain(..end).as_slice()) {
            return written(failed);
        }
    }
    written(write(&held).and_then(|()| io::stdout().flush()))
}
