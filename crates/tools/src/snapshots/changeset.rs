//! Changes that are worked out in memory, over the files as they are, before any is made.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Bound;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rustix::fs::{Access, access};

use super::effects::Move;
use super::state::{Extent, hash, look};
use super::{Effects, LARGEST_BYTES, State};
use crate::files::{open, walk};
use crate::text::diff;
use crate::workspace::shown;

/// Asking the system for it would mean setting it, under other threads' feet.
static UMASK: LazyLock<u32> = LazyLock::new(|| {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix("Umask:"));
    line.and_then(|octal| u32::from_str_radix(octal.trim(), 8).ok()).unwrap_or(0o022)
});

/// Every path that was looked at, so that nothing is done if one of them has changed since.
#[derive(Default)]
pub(crate) struct Changeset {
    pub(super) steps: BTreeMap<PathBuf, Step>,
}

pub(super) struct Step {
    pub before: State,
    pub after: State,
    pub content: Content,
}

/// Where the bytes of a step's `after` are.
pub(super) enum Content {
    /// Where they have been all along, if it has any.
    InPlace,
    Given(Vec<u8>),
    Recorded(Arc<Path>, Extent),
}

impl Changeset {
    /// What would be at `path`.
    pub(crate) fn state(&mut self, path: &Path) -> io::Result<State> {
        Ok(self.step(path)?.after)
    }

    /// The bytes that the file or link at `path` would have.
    pub(crate) fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let Some(Step { before, after, content }) = self.steps.get(path) else {
            return Ok(Vec::new());
        };
        match (content, after.sha256()) {
            (_, None) => Ok(Vec::new()),
            (Content::Given(bytes), _) => Ok(bytes.clone()),
            (Content::Recorded(record, extent), Some(sha256)) => {
                extent.read(&File::open(record)?, sha256)
            }
            (Content::InPlace, _) => unchanged(path, *before),
        }
    }

    /// Where `path` would lead, if it would be a link.
    pub(crate) fn link(&mut self, path: &Path) -> Option<PathBuf> {
        let State::Link { .. } = self.state(path).ok()? else { return None };
        Some(OsString::from_vec(self.bytes(path).ok()?).into())
    }

    /// The regular file that would be at `path`, if any would.
    pub(crate) fn read(&mut self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        match self.state(path)? {
            State::Absent => Ok(None),
            State::File { .. } => self.bytes(path).map(Some),
            State::Folder { .. } => Err(ErrorKind::IsADirectory.into()),
            State::Link { .. } | State::Unkept { .. } => Err(why_unkept(path)),
        }
    }

    /// Gives a file new content and keeps its mode, or makes it and its folders.
    pub(crate) fn write(&mut self, path: &Path, bytes: Vec<u8>) -> io::Result<()> {
        let Step { before, after, .. } = *self.step(path)?;
        if let (State::File { .. }, State::File { .. }) = (before, after) {
            // Renaming would get round a file's being read-only.
            access(path, Access::WRITE_OK)?;
        }
        let fresh = State::File { mode: 0o666 & !*UMASK, sha256: hash(&bytes) };
        self.set(path, fresh.with_mode_of(after), Content::Given(bytes))
    }

    pub(crate) fn make_folder(&mut self, path: &Path) -> io::Result<()> {
        match self.state(path)? {
            State::Folder { .. } => Ok(()),
            State::Absent => {
                self.set(path, State::Folder { mode: 0o777 & !*UMASK }, Content::InPlace)
            }
            _ => Err(ErrorKind::NotADirectory.into()),
        }
    }

    /// Removes one entry, after making a copy of it at `to` if that is given. Returns its size.
    pub(crate) fn take(&mut self, path: &Path, to: Option<&Path>) -> io::Result<usize> {
        let (state, mut size) = (self.state(path)?, 0);
        if !state.is_kept() {
            return Err(why_unkept(path));
        }
        if let Some(to) = to {
            let bytes = self.bytes(path)?;
            size = bytes.len();
            self.set(to, state, Content::Given(bytes))?;
        }
        self.set(path, State::Absent, Content::InPlace).map(|()| size)
    }

    /// What would be directly in the folder `path`.
    pub(crate) fn children(&mut self, path: &Path) -> io::Result<BTreeSet<PathBuf>> {
        let mut children = BTreeSet::new();
        if self.step(path)?.before.is_folder() {
            let names = walk::sorted_names(&open::folder(path)?)?;
            children.extend(names.iter().map(|(name, _)| path.join(name)));
        }
        let below = self.steps.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded));
        for (inner, step) in below.take_while(|(inner, _)| inner.starts_with(path)) {
            if step.after == State::Absent {
                children.remove(inner);
            } else if inner.parent() == Some(path) {
                children.insert(inner.clone());
            }
        }
        Ok(children)
    }

    /// What applying it would do in `root`, without a diff.
    pub(crate) fn effects(&self, root: &Path) -> Effects {
        Effects::of_files(root, &self.moves())
    }

    /// What it would write. What it only moves or removes is named and not shown.
    pub(crate) fn diff(&self, root: &Path) -> io::Result<String> {
        let moves = self.moves();
        let gone = moves.iter().filter(|(.., after)| *after == State::Absent);
        let gone: BTreeMap<_, _> = gone.filter_map(|it| Some((it.1.sha256()?, it.0))).collect();
        let mut text = String::new();
        for &(path, before, after) in &moves {
            let name = shown(root, path);
            let origin = after.sha256().and_then(|sha256| gone.get(&sha256));
            let part = match (before, after, origin) {
                (.., Some(origin)) => {
                    format!("{name} has the content of {}\n", shown(root, origin))
                }
                (_, State::Absent, _) => format!("{name} is removed\n"),
                (_, State::Folder { .. }, _) => format!("{name}/ is made\n"),
                _ => {
                    let old = before.sha256().map(|_| unchanged(path, before)).transpose()?;
                    diff::of_stored(&name, old.as_deref(), Some(&self.bytes(path)?))
                }
            };
            text += &part;
        }
        Ok(text)
    }

    pub(super) fn moves(&self) -> Vec<Move<'_>> {
        let all = self.steps.iter().map(|(path, step)| (path.as_path(), step.before, step.after));
        all.filter(|(_, before, after)| before != after).collect()
    }

    /// Fails with `NotADirectory` if something else is where a folder is needed.
    pub(super) fn set(&mut self, path: &Path, after: State, content: Content) -> io::Result<()> {
        if let Some(parent) = path.parent().filter(|_| after != State::Absent) {
            self.make_folder(parent)?;
        }
        let step = self.step(path)?;
        (step.after, step.content) = (after, content);
        Ok(())
    }

    fn step(&mut self, path: &Path) -> io::Result<&mut Step> {
        if !self.steps.contains_key(path) {
            let (state, _) = look(path)?;
            let step = Step { before: state, after: state, content: Content::InPlace };
            self.steps.insert(path.to_owned(), step);
        }
        Ok(self.steps.get_mut(path).expect("it is there by now"))
    }
}

/// The content at `path`, provided that it is still as `expected`.
pub(super) fn unchanged(path: &Path, expected: State) -> io::Result<Vec<u8>> {
    let (state, bytes) = look(path)?;
    if state != expected {
        return Err(io::Error::other("something else changed it after it was checked"));
    }
    Ok(bytes)
}

fn why_unkept(path: &Path) -> io::Error {
    let limit = LARGEST_BYTES >> 20;
    let too_large =
        || io::Error::other(format!("it is larger than {limit} MiB. Call shell to change it"));
    open::file(path).err().unwrap_or_else(too_large)
}
