//! A persona's folder of Markdown, in which every change becomes a revision.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use senota_config::Settings;
use senota_events::{Code, Error, PersonaName, Result};
use senota_store::{Edit, Store};
use tokio::sync::{Mutex, MutexGuard};

const MOST_FILES: usize = 64;
const LARGEST_KB: usize = 64;
/// A file that its user wrote may be larger than one that Senota would write.
const LARGEST_READ: u64 = 1 << 20;
const LONGEST_NAME: usize = 100;

/// A persona's own files.
#[derive(Clone)]
pub struct PersonaFolder {
    persona: PersonaName,
    path: PathBuf,
    store: Store,
    revising: Arc<Mutex<()>>,
}

impl PersonaFolder {
    pub(crate) fn new(
        settings: &Settings,
        persona: &PersonaName,
        store: Store,
        revising: Arc<Mutex<()>>,
    ) -> Self {
        Self { persona: persona.clone(), path: settings.home().persona(persona), store, revising }
    }

    /// Makes the folder if it is missing, and returns its real path.
    pub fn create(&self) -> Result<PathBuf> {
        let created =
            senota_config::create_private(&self.path).and_then(|()| self.path.canonicalize());
        created.map_err(|cause| failure(&self.path, &cause))
    }

    /// Each file's text, or why it cannot be read.
    pub fn read_all(&self) -> Result<BTreeMap<String, Result<String>>> {
        let read = |name: String| self.read(&name).transpose().map(|text| (name, text));
        Ok(self.names()?.into_iter().filter_map(read).collect())
    }

    /// One file's text, if there is such a file.
    pub fn read(&self, name: &str) -> Result<Option<String>> {
        check_name(name)?;
        let (path, mut bytes) = (self.path.join(name), Vec::new());
        // Opening a pipe would block.
        if !path.is_file() {
            return Ok(None);
        }
        let unreadable = |cause: &dyn std::fmt::Display| {
            Code::InputUnreadable.with("path", path.display()).with("cause", cause)
        };
        File::open(&path)
            .and_then(|file| file.take(LARGEST_READ + 1).read_to_end(&mut bytes))
            .map_err(|cause| unreadable(&cause))?;
        if bytes.len() as u64 > LARGEST_READ {
            return Err(full(name));
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Some(text.into_owned())),
            _ => Err(Code::InputNotText.with("path", path.display())),
        }
    }

    /// Gives a file the text that `revise` makes of its present one. `None` is no file.
    pub async fn revise(
        &self,
        name: &str,
        edit: &Edit,
        revise: impl FnOnce(Option<&str>) -> Result<Option<String>>,
    ) -> Result<()> {
        let revising = self.begin_revision().await?;
        let text = revise(self.read(name)?.as_deref())?;
        let path = self.create()?.join(name);
        let written = match &text {
            Some(text) => self.check_room(name, text.len()).map(|()| replace(&path, text))?,
            None => fs::remove_file(&path),
        };
        written.map_err(|cause| failure(&path, &cause))?;
        self.record(&revising, Some((name, edit))).await
    }

    /// Makes revisions of the changes that were made on disk.
    pub async fn record_found_changes(&self) -> Result<()> {
        self.begin_revision().await.map(drop)
    }

    /// Records the files as they are, so that the coming change can be undone.
    pub(crate) async fn begin_revision(&self) -> Result<MutexGuard<'_, ()>> {
        let revising = self.revising.lock().await;
        self.record(&revising, None).await?;
        Ok(revising)
    }

    /// Makes a revision of each file that has changed. `known` says who changed one of them.
    pub(crate) async fn record(
        &self,
        _revising: &MutexGuard<'_, ()>,
        known: Option<(&str, &Edit)>,
    ) -> Result<()> {
        let mut before = self.store.revised_files(&self.persona).await?;
        let mut changes = Vec::new();
        for (name, text) in self.read_all()? {
            let earlier = before.remove(&name);
            changes.extend(
                text.ok()
                    .filter(|text| earlier.as_ref() != Some(text))
                    .map(|text| (name, Some(text))),
            );
        }
        changes.extend(before.into_keys().map(|name| (name, None)));
        let found = Edit::default();
        for (name, text) in changes {
            let edit = known.filter(|(file, _)| *file == name).map_or(&found, |(_, edit)| edit);
            self.store.add_revision(&self.persona, &name, text.as_deref(), edit).await?;
        }
        Ok(())
    }

    /// Checks that a file may have this many bytes. One that is too large may always shrink.
    pub(crate) fn check_room(&self, name: &str, bytes: usize) -> Result<()> {
        let fits = match self.read(name)? {
            Some(text) => bytes <= text.len().max(LARGEST_KB << 10),
            None => bytes <= LARGEST_KB << 10 && self.names()?.len() < MOST_FILES,
        };
        if fits { Ok(()) } else { Err(full(name)) }
    }

    fn names(&self) -> Result<Vec<String>> {
        let entries = match fs::read_dir(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(|cause| failure(&self.path, &cause))?,
        };
        let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        Ok(names.filter(|name| check_name(name).is_ok()).collect())
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_markdown = Path::new(name).extension().is_some_and(|end| end.eq_ignore_ascii_case("md"));
    let is_plain = !name.starts_with('.')
        && name.len() <= LONGEST_NAME
        && !name.contains(|c: char| c.is_control() || matches!(c, '/' | '\\' | ':'));
    if is_markdown && is_plain { Ok(()) } else { Err(Code::PersonaFileInvalid.with("file", name)) }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    // A link into a dotfiles repository stays a link.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}

fn full(name: &str) -> Error {
    Code::PersonaFolderFull.with("file", name).with("files", MOST_FILES).with("size", LARGEST_KB)
}

fn failure(path: &Path, cause: &io::Error) -> Error {
    Code::StoreFailed.with("path", path.display()).with("cause", cause)
}
