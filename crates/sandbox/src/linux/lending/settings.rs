//! Copies of the user's tool settings, without their credentials.
//!
//! Commands cannot change the copies, so an unasked command cannot plant a git hook for an approved
//! one to run.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, Write as _};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::environment;
use super::repository::Repository;
use super::view::entries;
use crate::Options;
use crate::trail::Trail;

/// The variables that lead tools to the copies.
pub(super) const VARIABLES: [(&str, &str); 3] = [
    ("GIT_CONFIG_GLOBAL", "git/config"),
    ("NPM_CONFIG_USERCONFIG", "npmrc"),
    ("PIP_CONFIG_FILE", "pip/pip.conf"),
];

/// The git settings that decide what a commit looks like, and that run nothing.
const GIT_SETTINGS: &[&str] = &[
    "author.email",
    "author.name",
    "committer.email",
    "committer.name",
    "core.autocrlf",
    "core.eol",
    "core.quotepath",
    "http.sslcainfo",
    "init.defaultbranch",
    "merge.conflictstyle",
    "pull.ff",
    "pull.rebase",
    "safe.directory",
    "user.email",
    "user.name",
];

/// Git, at work on listing the user's settings. Only it can follow their conditional includes.
pub(super) struct GitConfig(Option<Child>);

impl GitConfig {
    pub(super) fn ask(options: &Options, repository: Option<&Repository>) -> Self {
        let files = [
            environment::path_or_home(options, "GIT_CONFIG_GLOBAL", ".gitconfig"),
            in_config_home(options, "git/config"),
        ];
        let git = environment::program(options, "git");
        let git = git.filter(|_| files.iter().flatten().any(|file| file.exists()));
        // It runs unconfined, so gets no variable that could make it load code from the workspace.
        let locations = ["GIT_CONFIG_GLOBAL", "XDG_CONFIG_HOME"].into_iter();
        Self(git.and_then(|git| {
            Command::new(git)
                .args(["config", "--global", "--includes", "--show-origin", "--null", "--list"])
                .envs(locations.filter_map(|name| Some((name, environment::path(options, name)?))))
                .envs(options.home.iter().map(|home| ("HOME", home)))
                .envs(repository.map(|repository| ("GIT_DIR", &repository.own)))
                .stdout(Stdio::piped())
                .spawn()
                .ok()
        }))
    }

    fn settings(self, workspace: &Path) -> Vec<(String, String)> {
        let output = self.0.and_then(|git| git.wait_with_output().ok());
        let listing = output.map(|output| output.stdout).unwrap_or_default();
        let listing = String::from_utf8_lossy(&listing);
        let fields: Vec<&str> = listing.split('\0').collect();
        let records = fields.as_chunks::<2>().0;
        // Settings kept in the workspace, as dotfiles may be, must not pick a file for us to copy.
        let is_writable = records.iter().any(|[origin, _]| {
            Trail::of(Path::new(origin.trim_start_matches("file:"))).enters(workspace)
        });
        (records.iter().filter_map(|[_, setting]| setting.split_once('\n')))
            .filter(|(key, _)| !is_writable || *key != "core.excludesfile")
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .collect()
    }
}

/// Fills `config`, which commands get as their `XDG_CONFIG_HOME`.
pub(super) fn copy(options: &Options, git: GitConfig, config: &Path) -> io::Result<()> {
    let git = git.settings(&options.workspace);
    replace(&config.join("git/config"), git_config(&git).as_bytes())?;

    let in_home = |name: &str| options.home.as_ref().map(|home| home.join(name));
    let excludes = git
        .iter()
        .rfind(|(key, _)| key == "core.excludesfile")
        .and_then(|(_, path)| path.strip_prefix("~/").map_or_else(|| Some(path.into()), in_home));
    let excludes = excludes.or_else(|| in_config_home(options, "git/ignore"));
    if let Some(patterns) = excludes.and_then(|path| read(options, &path)) {
        replace(&config.join("git/ignore"), patterns.as_bytes())?;
    }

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

fn git_config(settings: &[(String, String)]) -> String {
    let mut config = String::new();
    for (key, value) in settings.iter().filter(|(key, _)| GIT_SETTINGS.contains(&key.as_str())) {
        let (section, name) = key.split_once('.').unwrap_or_default();
        let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let _ = writeln!(config, "[{section}]\n\t{name} = \"{value}\"");
    }
    config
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

fn in_config_home(options: &Options, name: &str) -> Option<PathBuf> {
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
            in_secret = keys(line).any(sounds_secret);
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
    text.lines().any(|line| without_userinfo(line) != line || keys(line).any(sounds_secret))
}

/// The word before each `=`. An inline table has several.
fn keys(line: &str) -> impl Iterator<Item = &str> {
    line.rsplit('=').skip(1).filter_map(|before| before.split_whitespace().last())
}
