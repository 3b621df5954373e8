//! A `CARGO_HOME` for commands, which borrows what the user has already fetched.
//!
//! Cargo has no read-only second cache, so ours is filled with symlinks into the user's. When Cargo
//! overwrites one of them, the supervisor gives it a file of its own instead.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use super::view::entries;
use super::{environment, settings};
use crate::Options;
use crate::platform::ruleset;
use crate::trail::{Trail, resolve};

#[derive(Clone)]
pub(in crate::platform) struct CargoHome {
    ours: PathBuf,
    users: Option<PathBuf>,
    /// The user's settings without credentials, unless Cargo will read the original.
    settings: Option<String>,
    /// The original, if Cargo will come across it in a folder above the workspace and it is harmless.
    settings_above: Option<PathBuf>,
    caught_up: OnceLock<()>,
}

impl CargoHome {
    pub(super) fn new(options: &Options, cache: &Path) -> Self {
        let users = environment::path_or_home(options, "CARGO_HOME", ".cargo")
            .filter(|users| !Trail::of(users).enters(&options.workspace));
        let (mut settings, mut settings_above) = (None, None);
        if let Some(users) = &users
            && let Some((file, text)) = read_settings(options, users)
        {
            let is_users = |folder: &Path| resolve(&folder.join(".cargo")) == resolve(users);
            if options.workspace.ancestors().any(is_users) && !settings::has_credentials(&text) {
                settings_above = Some(file);
            } else {
                settings = Some(settings::without_credentials(&text));
            }
        }
        Self {
            ours: cache.join("cargo"),
            users,
            settings,
            settings_above,
            caught_up: OnceLock::new(),
        }
    }

    pub(super) fn readable(&self) -> impl Iterator<Item = PathBuf> {
        let parts = self
            .users
            .iter()
            .flat_map(|users| ["bin", "env", "git/db", "registry"].map(|part| users.join(part)));
        parts.chain(self.settings_above.clone())
    }

    pub(super) fn copy_settings(&self) -> io::Result<()> {
        let file = self.ours.join("config.toml");
        if let Some(settings) = &self.settings {
            return settings::replace(&file, settings.as_bytes());
        }
        let _ = fs::remove_file(file);
        Ok(())
    }

    /// Whether a symlink at `location` stands for one of the user's files.
    pub(in crate::platform) fn borrows(&self, location: &Path) -> bool {
        location.starts_with(self.ours.join("registry"))
    }

    /// Catches up with the user's cache when Cargo takes the lock on ours, which it does before any
    /// other use. So commands that never run Cargo pay nothing.
    pub(in crate::platform) fn before_opening(&self, location: &Path) {
        if location.ends_with(".package-cache")
            && location.parent() == Some(&self.ours)
            && self.caught_up.set(()).is_ok()
            && let (Some(users), Ok(ours)) = (&self.users, File::open(&self.ours))
        {
            // If this fails, Cargo says that it needs the network, which is then true.
            let _ = ruleset::writing_only_in(ours, || catch_up(users, &self.ours));
        }
    }
}

fn read_settings(options: &Options, users: &Path) -> Option<(PathBuf, String)> {
    let mut files = ["config", "config.toml"].into_iter().map(|name| users.join(name));
    files.find_map(|file| settings::read(options, &file).map(|text| (file, text)))
}

fn catch_up(users: &Path, ours: &Path) -> io::Result<()> {
    // Kept as a symlink's text, because reading that cannot block.
    let (stamp, fingerprint) = (ours.join(".borrowed"), PathBuf::from(fingerprint(users)));
    if fs::read_link(&stamp).is_ok_and(|last| last == fingerprint) {
        return Ok(());
    }
    // A crate's sources are one link. Index entries and archives are a link each.
    for (part, depth) in
        [("registry/index", usize::MAX), ("registry/cache", 2), ("registry/src", 2)]
    {
        link(&users.join(part), &ours.join(part), depth)?;
    }
    for repository in entries(&users.join("git/db")) {
        let name = repository.file_name().unwrap_or_default();
        copy_repository(&repository, &ours.join("git/db").join(name))?;
    }
    let _ = fs::remove_file(&stamp);
    symlink(fingerprint, stamp)
}

/// Changes whenever the user's Cargo fetches or removes something.
fn fingerprint(users: &Path) -> String {
    let registries =
        ["registry/cache", "registry/src"].into_iter().flat_map(|part| entries(&users.join(part)));
    let repositories = entries(&users.join("git/db"))
        .flat_map(|db| [db.join("FETCH_HEAD"), db.join("objects/pack")]);
    let mut hasher = DefaultHasher::new();
    for path in registries.chain(repositories) {
        (modified(&path), path).hash(&mut hasher);
    }
    format!("{:x}", hasher.finish())
}

/// Mirrors `depth` levels of folders, and links what is in them.
fn link(from: &Path, to: &Path, depth: usize) -> io::Result<()> {
    if from.ends_with(".git") {
        return copy_repository(from, to);
    }
    if depth == 0 || !from.is_dir() {
        if from.is_file() && modified(to) < modified(from) {
            let _ = fs::remove_file(to);
        }
        return if to.symlink_metadata().is_err() && from.exists() {
            symlink(from, to)
        } else {
            Ok(())
        };
    }
    fs::create_dir_all(to)?;
    for dangling in entries(to).filter(|entry| !entry.exists()) {
        fs::remove_file(dangling)?;
    }
    entries(from).try_for_each(|entry| {
        link(&entry, &to.join(entry.file_name().unwrap_or_default()), depth - 1)
    })
}

/// Objects are borrowed in git's own way. The rest is small, and is copied.
fn copy_repository(from: &Path, to: &Path) -> io::Result<()> {
    if from.ends_with("objects") {
        fs::create_dir_all(to.join("pack"))?;
        settings::replace(&to.join("info/alternates"), from.as_os_str().as_bytes())
    } else if from.is_dir() {
        entries(from).try_for_each(|entry| {
            copy_repository(&entry, &to.join(entry.file_name().unwrap_or_default()))
        })?;
        fs::create_dir_all(to)
    } else if modified(to) < modified(from) {
        settings::replace(to, &fs::read(from)?)
    } else {
        Ok(())
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}
