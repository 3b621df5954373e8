//! `senota artifact`.

use std::io::{self, BufRead, Read};

use senota_events::{ArtifactUri, Result};

use crate::app::App;
use crate::exit::Exit;
use crate::terminal::{inert, written};

/// A pipe or a file gets the exact bytes; a terminal gets them as harmless text.
pub(crate) async fn run(app: &App, uri: &ArtifactUri) -> Result<Exit> {
    let mut output = app.store.open_artifact(uri, None).await?;
    let mut copy = || {
        if !app.screen.stdout_is_terminal {
            return io::copy(&mut output, &mut io::stdout().lock()).map(drop);
        }
        let mut line = Vec::new();
        while (&mut output).take(1 << 20).read_until(b'\n', &mut line)? > 0 {
            let text = inert(&String::from_utf8_lossy(&line));
            io::Write::write_all(&mut io::stdout(), text.as_bytes())?;
            line.clear();
        }
        Ok(())
    };
    written(copy()).map(|()| Exit::Done)
}
