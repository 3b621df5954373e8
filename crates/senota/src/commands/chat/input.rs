//! Messages and attachments, from arguments, pipes and files.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use senota_api::MESSAGE_LIMIT_MB as LIMIT_MB;
use senota_events::{Code, ContextFile, Result};

use super::Input;

const STDIN: &str = "stdin";
const LIMIT: usize = LIMIT_MB << 20;

pub(super) fn message(text: &str, attachments: Vec<ContextFile>) -> Result<Input> {
    check_size(text.len() + attachments.iter().map(|file| file.text.len()).sum::<usize>())?;
    Ok(Input::Message { text: text.trim_end().to_owned(), attachments })
}

pub(super) fn read_piped_message() -> Result<String> {
    read_text(Ok(io::stdin().lock()), STDIN)
}

/// Input beside a message is not read, since it may be a calling loop's or may never end.
pub(super) fn has_unread_pipe() -> bool {
    !io::stdin().is_terminal()
        && rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0)
}

/// A text file, or standard input for `-`.
pub(crate) fn read_file(path: &Path) -> Result<ContextFile> {
    if path.as_os_str() == "-" {
        return Ok(ContextFile { text: read_piped_message()?, path: STDIN.to_owned() });
    }
    let name = path.to_string_lossy().into_owned();
    Ok(ContextFile { text: read_text(File::open(path), &name)?, path: name })
}

fn read_text(source: io::Result<impl Read>, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    source
        .and_then(|source| source.take(LIMIT as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Code::InputUnreadable.with("path", name).with("cause", cause))?;
    check_size(bytes.len())?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.replace("\r\n", "\n")),
        _ => Err(Code::InputNotText.with("path", name)),
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > LIMIT { Err(Code::MessageTooLarge.with("limit", LIMIT_MB)) } else { Ok(()) }
}
