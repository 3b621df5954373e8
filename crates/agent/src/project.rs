//! The project's context files, read again before each message.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use senota_config::Redactor;
use senota_events::{Body, Code, ContextFile};

use crate::scribe::Scribe;

const CONTEXT_FILES: [&str; 2] = ["AGENTS.md", ".senota/context/PROJECT.md"];

/// Tells the model of the context files if they differ from what it was last told.
pub(crate) fn refresh_context(scribe: &mut Scribe<'_>, redactor: &Redactor, page_bytes: usize) {
    let Some(root) = scribe.transcript.workspace.clone() else { return };
    let limit = 2 * page_bytes;
    let mut files = Vec::new();
    let mut warnings = Vec::new();
    for path in CONTEXT_FILES {
        // Three times the limit of text is more than the limit in any encoding.
        let mut text = match read(Path::new(&root), path, 3 * limit) {
            Ok(text) => redactor.text(text.trim()),
            Err(cause) if is_absent(&cause) => continue,
            Err(cause) => {
                scribe
                    .client
                    .warn(&Code::ContextUnreadable.with("path", path).with("cause", cause));
                continue;
            }
        };
        if text.len() > limit {
            text.truncate(text.floor_char_boundary(limit));
            let line = text.lines().count();
            text = format!("{text}\n[Cut off. The rest is in {path}, from line {line}.]");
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
            scribe.client.warn(warning);
        }
        scribe.stage(Body::ContextChanged { files });
    }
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
