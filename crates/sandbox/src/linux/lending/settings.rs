//! Copies of the user's tool settings, without their credentials.
//!
//! Commands cannot change the copies, so an unasked command cannot plant a git hook for an approved
//! one to run.

use std::fs::{self, File};
use std::io::{self, Write as _};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::environment;
use super::git_config::GitConfig;
use super::view::entries;
use crate::Options;
use crate::trail::Trail;

/// The variables that lead tools to the copies.
pub(super) const VARIABLES: [(&str, &str); 3] = [
    ("GIT_CONFIG_GLOBAL", "git/config"),
    ("NPM_CONFIG_USERCONFIG", "npmrc"),
    ("PIP_CONFIG_FILE", "pip/pip.conf"),
];

/// Fills `config`, which commands get as their `XDG_CONFIG_HOME`.
pub(super) fn copy(options: &Options, git: GitConfig, config: &Path) -> io::Result<()> {
    git.copy(options, &config.join("git"))?;

    let in_home = |name: &str| options.home.as_ref().map(|home| home.join(name));
    let pip = environment::path(options, "PIP_CONFIG_FILE");
    let sources = [
        ("npmrc", vec![environment::path_or_home(options, "NPM_CONFIG_USERCONFIG", ".npmrc")]),
        (
            "pip/pip.conf",
            vec![pip, in_config_home(options, "pip/pip.conf"), in_home(".pip/pip.conf")],
        ),
        ("uv/uv.toml", vec![in_config_home(options, "uv/uv.toml")]),
        ("go/env", vec![in_config_home(options, "go/env")]),
    ];
    for (name, candidates) in sources {
        if let Some(text) = candidates.iter().flatten().find_map(|path| read(options, path)) {
            replace(&config.join(name), without_credentials(&text).as_bytes())?;
        }
    }
    Ok(())
}

/// Keeps the user's own Python packages importable, although `pip --user` now installs in `cache`.
pub(super) fn link_python_packages(options: &Options, cache: &Path) -> io::Result<()> {
    let base = environment::path_or_home(options, "PYTHONUSERBASE", ".local");
    for version in base.iter().flat_map(|base| entries(&base.join("lib"))) {
        let packages = version.join("site-packages");
        if let Some(name) = version.file_name().filter(|_| packages.is_dir()) {
            let link = cache.join("python/lib").join(name).join("site-packages/user-packages.pth");
            replace(&link, packages.as_os_str().as_bytes())?;
        }
    }
    Ok(())
}

pub(super) fn in_config_home(options: &Options, name: &str) -> Option<PathBuf> {
    Some(environment::path_or_home(options, "XDG_CONFIG_HOME", ".config")?.join(name))
}

/// Reads a settings file, unless a command could have made it lead to some other file.
pub(super) fn read(options: &Options, path: &Path) -> Option<String> {
    let is_trusted =
        path.is_absolute() && path.is_file() && !Trail::of(path).enters(&options.workspace);
    is_trusted.then(|| fs::read_to_string(path).ok())?
}

/// Writes a new file, without opening whatever had its name.
pub(super) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let _ = fs::remove_file(path);
    File::create_new(path)?.write_all(contents)
}

/// Drops comments, and settings whose names suggest a credential, from an INI or TOML file.
pub(super) fn without_credentials(text: &str) -> String {
    let mut kept = String::new();
    let mut in_secret = false;
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        // A line that is neither a setting nor a heading continues the value before it.
        if line.contains('=') {
            in_secret = sets_secret(line);
        } else if line.starts_with('[') {
            in_secret = false;
        }
        if !in_secret {
            kept.extend([without_userinfo(line).as_str(), "\n"]);
        }
    }
    kept
}

pub(super) fn sounds_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    ["auth", "credential", "key", "pass", "secret", "token"].iter().any(|word| name.contains(word))
}

/// Removes `user:password@` from every URL in `text`.
pub(super) fn without_userinfo(text: &str) -> String {
    let mut parts = text.split("://");
    let mut cleaned = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or(part);
        cleaned.extend(["://", &part[authority.rfind('@').map_or(0, |at| at + 1)..]]);
    }
    cleaned
}

pub(super) fn has_credentials(text: &str) -> bool {
    text.lines().any(|line| without_userinfo(line) != line || sets_secret(line))
}

fn sets_secret(line: &str) -> bool {
    keys(line).any(sounds_secret) && !names_cargos_providers(line)
}

/// Such as `credential-provider = "cargo:token"`, which says only where tokens are kept.
fn names_cargos_providers(line: &str) -> bool {
    let Some((key, value)) = line.split_once('=') else { return false };
    let is_built_in = |word: &str| word.starts_with("cargo:") && !word.contains("from-stdout");
    let words = value.split(|c: char| c.is_whitespace() || "[],\"'".contains(c));
    let mut words = words.filter(|word| !word.is_empty()).peekable();
    key.contains("credential-provider") && words.peek().is_some() && words.all(is_built_in)
}

/// The word before each `=`. An inline table has several.
fn keys(line: &str) -> impl Iterator<Item = &str> {
    line.rsplit('=').skip(1).filter_map(|before| before.split_whitespace().last())
}
