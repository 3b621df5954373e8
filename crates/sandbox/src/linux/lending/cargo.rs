//! The `CARGO_HOME` of commands.
//!
//! While the user's has all that is needed, commands read that: Cargo rebuilds a dependency whose
//! sources have moved, so any other path would undo the user's builds, and theirs would undo ours.
//!
//! To fetch, Cargo needs a home that it can write, and it has no read-only second cache. So ours is
//! filled with symlinks into the user's. When Cargo overwrites one of them, the supervisor gives it
//! a file of its own instead.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use super::repository::read_small;
use super::view::entries;
use super::{environment, settings};
use crate::Options;
use crate::platform::ruleset;
use crate::trail::{Trail, resolve};

#[derive(Clone)]
pub(in crate::platform) struct CargoHome {
    ours: PathBuf,
    users: Option<PathBuf>,
    /// The user's settings, if they hold no credentials and so can be lent as they are.
    harmless_settings: Option<PathBuf>,
    /// Whether Cargo can work from what is lent of the user's home.
    users_is_usable: bool,
    /// The last answer to "does the user's suffice?", and the fingerprint that it holds for.
    verdict: Arc<Mutex<(u64, bool)>>,
    /// What goes in our `config.toml`.
    settings: Option<String>,
    caught_up: OnceLock<()>,
}

impl CargoHome {
    pub(super) fn new(options: &Options, cache: &Path) -> Self {
        let users = environment::path_or_home(options, "CARGO_HOME", ".cargo")
            .filter(|users| !Trail::of(users).enters(&options.workspace));
        let (file, text) = users.as_ref().and_then(|users| read_settings(options, users)).unzip();
        let hides_settings = text.as_deref().is_some_and(settings::has_credentials);
        // Cargo reads the `.cargo` of each folder above it too, and would merge a copy into itself.
        let is_above = options
            .workspace
            .ancestors()
            .any(|folder| users.as_deref().map(resolve) == Some(resolve(&folder.join(".cargo"))));
        Self {
            ours: cache.join("cargo"),
            users_is_usable: !hides_settings
                && users.as_ref().is_some_and(|users| users.join("registry").is_dir()),
            verdict: Arc::default(),
            users,
            harmless_settings: file.filter(|_| !hides_settings),
            settings: (text.filter(|_| hides_settings || !is_above))
                .map(|text| settings::without_credentials(&text)),
            caught_up: OnceLock::new(),
        }
    }

    pub(super) fn readable(&self) -> impl Iterator<Item = PathBuf> {
        let parts = ["bin", "env", "git", "registry"];
        let parts = self.users.iter().flat_map(move |users| parts.map(|part| users.join(part)));
        parts.chain(self.harmless_settings.clone())
    }

    /// The home for a command in `workspace` that cannot fetch.
    pub(super) fn for_offline_use(&self, workspace: &Path) -> &Path {
        let users = self.users.as_ref().filter(|_| self.users_is_usable);
        let lock = workspace
            .ancestors()
            .map(|folder| folder.join("Cargo.lock"))
            .find(|lock| lock.is_file());
        let Some((users, lock)) = users.zip(lock) else { return &self.ours };

        let now = fingerprint(landmarks(users).chain(landmarks(&self.ours)).chain([lock.clone()]));
        let mut verdict = self.verdict.lock().unwrap_or_else(PoisonError::into_inner);
        if verdict.0 != now {
            *verdict = (now, is_unpacked_for(users, &lock) && has_all_of(users, &self.ours));
        }
        if verdict.1 { users } else { &self.ours }
    }

    pub(super) fn copy_settings(&self) -> io::Result<()> {
        let file = self.ours.join("config.toml");
        if let Some(settings) = &self.settings {
            return settings::replace(&file, settings.as_bytes());
        }
        let _ = fs::remove_file(file);
        Ok(())
    }

    /// Whether `location` is a file of the user's that ours may link to.
    pub(in crate::platform) fn is_users(&self, location: &Path) -> bool {
        self.users
            .as_ref()
            .is_some_and(|users| location.starts_with(resolve(&users.join("registry"))))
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

/// Whether the dependencies in `lock` need no unpacking in `home`. Cargo clears out old sources
/// sooner than the archives that they came from.
fn is_unpacked_for(home: &Path, lock: &Path) -> bool {
    let Some(lock) = read_small(lock) else { return false };
    let (sources, archives) = (names(home, "registry/src"), names(home, "registry/cache"));
    let checkouts = names(home, "git/checkouts");
    lock.split("[[package]]").all(|package| {
        let field =
            |key: &str| package.lines().find_map(|line| line.strip_prefix(key)?.split('"').nth(1));
        match (
            field("name ="),
            field("version ="),
            field("source =").and_then(|url| url.rsplit_once('#')),
        ) {
            (_, _, Some((_, commit))) => checkouts.iter().any(|short| commit.starts_with(short)),
            (Some(name), Some(version), None) => {
                sources.contains(&format!("{name}-{version}"))
                    || !archives.contains(&format!("{name}-{version}.crate"))
            }
            _ => true,
        }
    })
}

/// Whether `users` has everything that commands have fetched into `ours`.
fn has_all_of(users: &Path, ours: &Path) -> bool {
    ["registry/src", "git/checkouts"].into_iter().all(|part| {
        let fetched = names(ours, part);
        fetched.is_empty() || fetched.is_subset(&names(users, part))
    })
}

/// The names in all the registries or repositories of one part of a home, less those of symlinks.
fn names(home: &Path, part: &str) -> HashSet<String> {
    let all = entries(&home.join(part))
        .filter_map(|folder| fs::read_dir(folder).ok())
        .flatten()
        .flatten();
    all.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect()
}

fn catch_up(users: &Path, ours: &Path) -> io::Result<()> {
    // Kept as a symlink's text, because reading that cannot block.
    let stamp = ours.join(".borrowed");
    let fingerprint = PathBuf::from(fingerprint(landmarks(users)).to_string());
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

/// The paths that change whenever Cargo fetches, unpacks or removes something in `home`.
fn landmarks(home: &Path) -> impl Iterator<Item = PathBuf> {
    let parts = ["registry/cache", "registry/src", "git/checkouts"];
    let repositories = entries(&home.join("git/db"));
    (parts.into_iter().flat_map(|part| entries(&home.join(part))))
        .chain(repositories.flat_map(|db| [db.join("FETCH_HEAD"), db.join("objects/pack")]))
}

fn fingerprint(paths: impl Iterator<Item = PathBuf>) -> u64 {
    let mut hasher = DefaultHasher::new();
    paths.for_each(|path| (modified(&path), path).hash(&mut hasher));
    hasher.finish()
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
