//! The copy of the user's git settings.

use std::fmt::Write as _;
use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::repository::Repository;
use super::{environment, settings};
use crate::Options;
use crate::trail::Trail;

/// The settings that decide what a commit or a checkout holds, and that run nothing.
const PLAIN: &[&str] = &[
    "author.email",
    "author.name",
    "commit.cleanup",
    "committer.email",
    "committer.name",
    "core.autocrlf",
    "core.checkroundtripencoding",
    "core.eol",
    "core.filemode",
    "core.ignorecase",
    "core.quotepath",
    "core.safecrlf",
    "core.symlinks",
    "filter.*.required",
    "http.sslcainfo",
    "i18n.commitencoding",
    "init.defaultbranch",
    "lfs.fetchexclude",
    "lfs.fetchinclude",
    "merge.*.recursive",
    "merge.conflictstyle",
    "merge.renormalize",
    "pull.ff",
    "pull.rebase",
    "safe.directory",
    "user.email",
    "user.name",
];

/// Those that decide it by naming a command.
const COMMANDS: [&str; 4] =
    ["filter.*.clean", "filter.*.process", "filter.*.smudge", "merge.*.driver"];

/// Those that name a file, and where git looks for that file without them.
const FILES: [(&str, &str); 2] =
    [("core.attributesfile", "attributes"), ("core.excludesfile", "ignore")];

/// Git, at work on listing the user's settings. Only it can follow their conditional includes.
pub(super) struct GitConfig(Option<Child>);

impl GitConfig {
    pub(super) fn ask(options: &Options, repository: Option<&Repository>) -> Self {
        let files = [
            environment::path_or_home(options, "GIT_CONFIG_GLOBAL", ".gitconfig"),
            settings::in_config_home(options, "git/config"),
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

    /// Fills `folder`, which git knows as `$XDG_CONFIG_HOME/git`.
    pub(super) fn copy(self, options: &Options, folder: &Path) -> io::Result<()> {
        let output = self.0.and_then(|git| git.wait_with_output().ok());
        let listing = output.map(|output| output.stdout).unwrap_or_default();
        let listing = String::from_utf8_lossy(&listing);
        let fields: Vec<&str> = listing.split('\0').collect();
        let records = fields.as_chunks::<2>().0;
        // Settings kept in the workspace, as dotfiles may be, must not pick a file for us to copy,
        // nor a program for an approved command to run.
        let is_trusted = !records.iter().any(|[origin, _]| {
            Trail::of(Path::new(origin.trim_start_matches("file:"))).enters(&options.workspace)
        });
        let all: Vec<(&str, &str)> = (records.iter())
            .map(|[_, setting]| setting.split_once('\n').unwrap_or((setting, "true")))
            .collect();
        settings::replace(&folder.join("config"), config(&all, is_trusted).as_bytes())?;

        for (setting, name) in FILES {
            let chosen = all.iter().rfind(|(key, _)| is_trusted && *key == setting);
            let file = match chosen.map(|(_, path)| (path, path.strip_prefix("~/"))) {
                Some((_, Some(in_home))) => options.home.as_ref().map(|home| home.join(in_home)),
                Some((path, None)) => Some(path.into()),
                None => settings::in_config_home(options, &format!("git/{name}")),
            };
            if let Some(text) = file.and_then(|file| settings::read(options, &file)) {
                settings::replace(&folder.join(name), text.as_bytes())?;
            }
        }
        Ok(())
    }
}

fn config(all: &[(&str, &str)], is_trusted: bool) -> String {
    // Other worktrees may be out of sight, and the supervisor would refuse to prune them.
    let mut config = String::from("[gc]\n\tworktreePruneExpire = never\n");
    let mut overrides = String::new();
    for (key, value) in all {
        let Some((section, rest)) = key.split_once('.') else { continue };
        let (heading, name, pattern) = match rest.rsplit_once('.') {
            Some((driver, name)) => {
                (format!("[{section} {}]", quoted(driver)), name, format!("{section}.*.{name}"))
            }
            None => (format!("[{section}]"), rest, (*key).to_owned()),
        };
        let is_command = COMMANDS.contains(&pattern.as_str());
        let may_hold_secret =
            || settings::sounds_secret(value) || settings::without_userinfo(value) != *value;
        if is_command && (!is_trusted || may_hold_secret()) {
            // Git must then fail, not store the wrong content.
            let refusal = if section == "filter" { "required = true" } else { "driver = false" };
            let _ = writeln!(overrides, "{heading}\n\t{refusal}");
        } else if is_command || PLAIN.contains(&pattern.as_str()) {
            let _ = writeln!(config, "{heading}\n\t{name} = {}", quoted(value));
        }
    }
    config + &overrides
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
