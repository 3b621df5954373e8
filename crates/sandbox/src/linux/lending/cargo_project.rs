//! What Cargo uses above a workspace that is only a part of its project.

use std::path::{Path, PathBuf};

use super::environment;
use super::repository::read_small;
use crate::Options;
use crate::trail::resolve;

/// The root of the Cargo workspace, if that is above ours.
fn root_above(options: &Options) -> Option<&Path> {
    let is_root = |folder: &&Path| {
        let manifest = read_small(&folder.join("Cargo.toml")).unwrap_or_default();
        manifest.lines().any(|line| line.trim_start().starts_with("[workspace"))
    };
    options.workspace.ancestors().find(is_root).filter(|root| *root != options.workspace)
}

/// The folder that a member cannot be built without, unless it contains the home folder.
pub(super) fn readable(options: &Options) -> Option<PathBuf> {
    let root = root_above(options).filter(|_| options.workspace.join("Cargo.toml").is_file())?;
    let holds_home = options.home.as_ref().is_some_and(|home| resolve(home).starts_with(root));
    (!holds_home).then(|| root.to_owned())
}

/// Whether Cargo would build in a folder that commands cannot write.
pub(super) fn builds_outside(options: &Options) -> bool {
    let above = options.workspace.ancestors().map(|folder| folder.join(".cargo"));
    let mut folders = above.chain(environment::path_or_home(options, "CARGO_HOME", ".cargo"));
    match folders.find_map(|folder| configured_target(&folder)) {
        Some(target) => !resolve(&target).starts_with(&options.workspace),
        None => root_above(options).is_some(),
    }
}

fn configured_target(folder: &Path) -> Option<PathBuf> {
    let text = ["config", "config.toml"].iter().find_map(|name| read_small(&folder.join(name)))?;
    let mut settings = text.lines().filter_map(|line| line.split_once('='));
    let (_, value) =
        settings.find(|(key, _)| matches!(key.trim(), "target-dir" | "build.target-dir"))?;
    Some(folder.parent()?.join(value.split(['"', '\'']).nth(1)?))
}
