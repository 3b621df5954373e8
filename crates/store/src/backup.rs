//! Copies Senota's folder while it is in use.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use senota_events::{Code, Result};
use sqlx::{ConnectOptions, Connection};
use walkdir::WalkDir;

use crate::Store;
use crate::store::options;

/// Caches, and what is true only of the running process.
const LEFT_OUT: &[&str] = &[
    "models",
    "sandbox",
    "data/catalogues",
    "data/daemon.json",
    "data/indexes",
    "data/leases",
    "data/senota.db",
    "data/senota.db-shm",
    "data/senota.db-wal",
    "data/snapshots/mirrors",
    "data/snapshots/pending",
];

impl Store {
    /// Copies `home`, which holds the store, to `target`, and returns the size of the copy. That
    /// appears whole or not at all.
    pub async fn back_up(&self, home: &Path, target: &Path) -> Result<u64> {
        let failed = |cause: &dyn std::fmt::Display| {
            Code::BackupFailed.with("path", target.display()).with("cause", cause)
        };
        // The files are copied after the database, so each that it names is still there.
        let _still = self.hold_off_pruning().await?;
        let staging = stage(home, target).map_err(|cause| failed(&cause))?;
        self.copy_database(&staging.path().join("data")).await.map_err(|cause| failed(&cause))?;
        let (home, to) = (home.to_owned(), target.to_owned());
        let copied = tokio::task::spawn_blocking(move || {
            copy_files(&home, staging.path())?;
            let bytes = flush(staging.path())?;
            fs::rename(staging.path(), &to)?;
            File::open(to.parent().unwrap_or(&to))?.sync_all().map(|()| bytes)
        });
        copied.await.map_err(|cause| failed(&cause))?.map_err(|cause| failed(&cause))
    }

    async fn copy_database(&self, folder: &Path) -> sqlx::Result<()> {
        senota_config::create_private(folder)?;
        // On a connection of its own, so that no turn waits.
        let mut source = options(self.folder()).connect().await?;
        let file = folder.join("senota.db");
        sqlx::query("VACUUM INTO $1").bind(file.to_string_lossy()).execute(&mut source).await?;
        source.close().await?;
        let mut copy = options(folder).connect().await?;
        sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&mut copy).await?;
        copy.close().await
    }
}

/// A private folder beside `target`.
fn stage(home: &Path, target: &Path) -> io::Result<tempfile::TempDir> {
    match fs::read_dir(target).map(|mut entries| entries.next().is_some()) {
        Ok(true) => return Err(io::Error::other("it is not empty")),
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
        _ => {}
    }
    let parent = target.parent().unwrap_or(target);
    let existing = parent.ancestors().find_map(|folder| folder.canonicalize().ok());
    if existing.unwrap_or_default().starts_with(home.canonicalize()?) {
        return Err(io::Error::other("it is inside the folder that is copied"));
    }
    fs::create_dir_all(parent)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(".senota-backup-").tempdir_in(parent)
}

fn copy_files(home: &Path, copy: &Path) -> io::Result<()> {
    let is_wanted = |path: &Path| !LEFT_OUT.iter().any(|name| path == home.join(name));
    let walk = WalkDir::new(home).min_depth(1).follow_links(true).into_iter();
    for entry in walk.filter_entry(|entry| is_wanted(entry.path())) {
        if entry.as_ref().is_err_and(|error| error.loop_ancestor().is_some()) {
            continue;
        }
        let copied = entry.map_err(io::Error::from).and_then(|entry| {
            let to = copy.join(entry.path().strip_prefix(home).map_err(io::Error::other)?);
            match entry.file_type() {
                kind if kind.is_dir() => senota_config::create_private(&to),
                kind if kind.is_file() => fs::copy(entry.path(), to).map(drop),
                _ => Ok(()),
            }
        });
        match copied {
            // Spools come and go.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            copied => copied?,
        }
    }
    Ok(())
}

/// Returns the size of all that is in `folder`.
fn flush(folder: &Path) -> io::Result<u64> {
    let mut bytes = 0;
    for entry in WalkDir::new(folder) {
        let file = File::open(entry?.path())?;
        file.sync_all()?;
        bytes += Some(file.metadata()?).filter(fs::Metadata::is_file).map_or(0, |file| file.len());
    }
    Ok(bytes)
}
