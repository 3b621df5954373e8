//! Messages and attachments, from arguments, pipes and files.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use senota_api::MESSAGE_LIMIT_MB as LIMIT_MB;
use senota_events::{Code, ContextFile, IMAGE_LIMIT_MB, Image, Result};

use super::Input;

const STDIN: &str = "stdin";
const LIMIT: usize = LIMIT_MB << 20;

/// What comes with a message.
#[derive(Default)]
pub(crate) struct Attachments {
    pub files: Vec<ContextFile>,
    pub images: Vec<Image>,
}

impl Attachments {
    /// Text files and pictures, told apart by their content.
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        for path in paths {
            let (name, bytes) = read_bytes(path)?;
            match Image::of(&bytes) {
                Some(_) if bytes.len() > IMAGE_LIMIT_MB << 20 => {
                    return Err(Image::refusal(&name, "it is too large"));
                }
                Some(image) => all.images.push(image),
                None => all.files.push(ContextFile { text: text(&bytes, &name)?, path: name }),
            }
        }
        Ok(all)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.images.is_empty()
    }
}

pub(super) fn message(text: &str, attachments: Attachments) -> Result<Input> {
    check_size(text.len() + attachments.files.iter().map(|file| file.text.len()).sum::<usize>())?;
    Ok(Input::Message { text: text.trim_end().to_owned(), attachments })
}

pub(super) fn read_piped_message() -> Result<String> {
    read_file(Path::new("-")).map(|piped| piped.text)
}

/// Input beside a message is not read, since it may be a calling loop's or may never end.
pub(super) fn has_unread_pipe() -> bool {
    !io::stdin().is_terminal()
        && rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0)
}

/// A text file, or standard input for `-`.
pub(crate) fn read_file(path: &Path) -> Result<ContextFile> {
    let (name, bytes) = read_bytes(path)?;
    Ok(ContextFile { text: text(&bytes, &name)?, path: name })
}

/// Its name, and its start up to just past the largest limit.
fn read_bytes(path: &Path) -> Result<(String, Vec<u8>)> {
    const MOST_READ: u64 = (IMAGE_LIMIT_MB as u64) << 20 | 1;
    let (mut name, mut bytes) = (path.to_string_lossy().into_owned(), Vec::new());
    let read = if name == "-" {
        STDIN.clone_into(&mut name);
        io::stdin().lock().take(MOST_READ).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| file.take(MOST_READ).read_to_end(&mut bytes))
    };
    read.map_err(|cause| Code::InputUnreadable.with("path", &name).with("cause", cause))?;
    Ok((name, bytes))
}

fn text(bytes: &[u8], name: &str) -> Result<String> {
    check_size(bytes.len())?;
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.replace("\r\n", "\n")),
        _ => Err(Code::InputNotText.with("path", name)),
    }
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes > LIMIT { Err(Code::MessageTooLarge.with("limit", LIMIT_MB)) } else { Ok(()) }
}
