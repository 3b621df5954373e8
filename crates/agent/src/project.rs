//! The project's context files, read again before each message.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use senota_events::{Body, Code, ContextFile};

use crate::turn::Turn;

const CONTEXT_FILES: [&str; 2] = ["AGENTS.md", ".senota/context/PROJECT.md"];

/// Tells the model of the context files if they differ from what it was last told.
pub(crate) fn refresh_context(turn: &mut Turn<'_>) {
    let Turn { scribe, client, redactor, context, options, .. } = turn;
    let Some(root) = context.workspace.as_ref().map(|workspace| workspace.root()) else { return };
    let limit = 2 * context.page_bytes;
    let mut files = Vec::new();
    let mut warnings = Vec::new();
    for path in CONTEXT_FILES {
        // Three times the limit of text is more than the limit in any encoding.
        let mut text = match read(root, path, 3 * limit) {
            Ok(text) => redactor.text(text.trim()),
            Err(cause) if is_absent(&cause) => continue,
            Err(cause) => {
                client.warn(&Code::ContextUnreadable.with("path", path).with("cause", cause));
                continue;
            }
        };
        if cut(&mut text, limit, path) {
            warnings.push(Code::ContextTooLarge.with("path", path).with("limit", limit));
        }
        if text.contains(char::REPLACEMENT_CHARACTER) {
            warnings.push(Code::InputNotText.with("path", path));
        }
        if !text.is_empty() {
            files.push(ContextFile { path: path.to_owned(), text });
        }
    }
    if files != scribe.transcript.context_files {
        for warning in &warnings {
            client.warn(warning);
        }
        scribe.stage(Body::ContextChanged { persona: options.persona.name.clone(), files });
    }
}

/// Shortens the text of the file at `path` to `limit` bytes and a note, if it is longer.
pub(crate) fn cut(text: &mut String, limit: usize, path: &str) -> bool {
    let is_long = text.len() > limit;
    if is_long {
        text.truncate(text.floor_char_boundary(limit));
        let line = text.lines().count().max(1);
        *text = format!("{text}\n[Cut off. The rest is in {path}, from line {line}.]");
    }
    is_long
}

fn read(root: &Path, path: &str, most_bytes: usize) -> io::Result<String> {
    // A cloned repository or a command can plant a link to a private file, or a pipe that blocks.
    let real = root.join(path).canonicalize()?;
    if !real.starts_with(root) || !real.is_file() {
        return Err(io::Error::other("it is not a plain file inside the workspace"));
    }
    let mut bytes = Vec::new();
    File::open(real)?.take(most_bytes as u64).read_to_end(&mut bytes)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n"))
}

fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}
