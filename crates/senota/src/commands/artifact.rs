//! `senota artifact`.

use std::io::{self, Write};

use futures_util::TryStreamExt;
use senota_api::DescribeArtifact;
use senota_events::{Code, Result};

use crate::app::App;
use crate::cli::Artifact;
use crate::link::Chunks;
use crate::terminal::{inert, print_json, written};

const LONGEST_HELD: usize = 1 << 20;

pub(super) async fn run(app: &App, Artifact { uri, diff, json }: Artifact) -> Result<()> {
    if !diff && !json {
        return print_chunks(app, app.link().await?.artifact(&uri).await?).await;
    }
    let artifact = app.call(DescribeArtifact { id: uri.0.to_string() }).await?;
    match &artifact.diff {
        _ if json => print_json(&artifact),
        Some(diff) => {
            print_chunks(app, Box::pin(futures_util::stream::iter([Ok(diff.clone().into())]))).await
        }
        None if artifact.pruned => Err(Code::ArtifactPruned.with("uri", uri)),
        None => Ok(()),
    }
}

/// A pipe or a file gets the exact bytes; a terminal gets them as harmless text.
pub(super) async fn print_chunks(app: &App, mut chunks: Chunks) -> Result<()> {
    let write = |bytes: &[u8]| {
        if app.screen.stdout_is_terminal {
            return io::stdout().write_all(inert(&String::from_utf8_lossy(bytes)).as_bytes());
        }
        io::stdout().write_all(bytes)
    };
    let mut held = Vec::new();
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
