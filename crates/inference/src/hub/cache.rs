//! The layout of the hub cache: `blobs/` named by hash, `snapshots/COMMIT/` with links to them
//! under the files' own names, and `refs/main`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{InferenceError, Result};
use crate::lock::create_parent;

/// One repository's part of the hub cache.
pub(super) struct RepositoryCache {
    folder: PathBuf,
    locks: PathBuf,
}

impl RepositoryCache {
    pub(super) fn new(cache: &Path, repository: &str) -> Self {
        let name = format!("models--{}", repository.replace('/', "--"));
        Self { folder: cache.join(&name), locks: cache.join(".locks").join(&name) }
    }

    pub(super) fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    pub(super) fn blob(&self, hash: &str) -> PathBuf {
        self.folder.join("blobs").join(hash)
    }

    /// The lock that Hugging Face's own tools take too, to download a blob.
    pub(super) fn lock(&self, hash: &str) -> PathBuf {
        self.locks.join(format!("{hash}.lock"))
    }

    /// Every snapshot, that of `main` first. Older ones count too, because `main` moves on whenever
    /// any file of the repository is downloaded.
    pub(super) fn snapshots(&self) -> Vec<PathBuf> {
        let main = fs::read_to_string(self.folder.join("refs/main")).unwrap_or_default();
        let entries = fs::read_dir(self.folder.join("snapshots")).into_iter().flatten().flatten();
        let mut snapshots: Vec<_> = entries.map(|entry| entry.path()).collect();
        snapshots.sort();
        snapshots.sort_by_key(|snapshot| !snapshot.ends_with(main.trim()));
        snapshots
    }

    pub(super) fn set_main(&self, commit: &str) -> Result<()> {
        let path = self.folder.join("refs/main");
        create_parent(&path)?;
        fs::write(&path, commit).map_err(InferenceError::io(&path))
    }

    /// Makes a complete blob appear in a snapshot under the name `file`.
    pub(super) fn link(&self, hash: &str, commit: &str, file: &str) -> Result<()> {
        let path = self.snapshot(commit).join(file);
        create_parent(&path)?;
        #[cfg(unix)]
        let linked = {
            let up = "../".repeat(file.split('/').count() + 1);
            std::os::unix::fs::symlink(format!("{up}blobs/{hash}"), &path)
        };
        #[cfg(not(unix))]
        let linked = fs::hard_link(self.blob(hash), &path);
        match linked {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            // Some file systems have no links. The blob itself then moves.
            Err(_) => fs::rename(self.blob(hash), &path).map_err(InferenceError::io(&path)),
            Ok(()) => Ok(()),
        }
    }
}

/// The files under `folder`, as the hub would list them.
pub(super) fn files_in(folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(files_in(&entry.path()).iter().map(|file| format!("{name}/{file}")));
        } else if entry.path().is_file() {
            files.push(name);
        }
    }
    files
}
