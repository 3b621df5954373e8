//! The settings that npm, pip and conda keep inside an installation, where all else is lent.

use std::path::{Path, PathBuf};

use super::repository::read_small;
use super::view::entries;
use super::{environment, settings};
use crate::Options;

const SYSTEM: [&str; 4] = ["/", "/etc", "/usr", "/usr/local"];

/// Where version managers keep their installations and environments.
const NESTED: [&str; 7] = [
    "envs/*",
    "installs/*/*",
    "node-versions/*/installation",
    "tools/image/node/*",
    "venvs/*",
    "versions/*",
    "versions/node/*",
];

/// The settings files with credentials, in `toolchains` and in the installations that they hold.
pub(super) fn credential_files(options: &Options, toolchains: &[PathBuf]) -> Vec<PathBuf> {
    let mut prefixes = Vec::from(SYSTEM.map(PathBuf::from));
    let on_path = environment::paths(options, "PATH");
    prefixes.extend(on_path.iter().filter_map(|folder| folder.parent().map(Path::to_owned)));
    for folder in toolchains.iter().filter(|folder| folder.is_dir()) {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with("envs") || name == "tools" {
            prefixes.extend(entries(folder));
        }
        prefixes.extend(NESTED.iter().flat_map(|pattern| matching(folder, pattern)));
        prefixes.push(folder.clone());
    }
    let holds_credentials = |file: &PathBuf| {
        // Conda's tokens are parts of a URL's path, so they cannot be recognised.
        read_small(file)
            .is_some_and(|text| file.ends_with(".condarc") || settings::has_credentials(&text))
    };
    let names = ["etc/npmrc", "pip.conf", ".condarc"];
    let files = prefixes.iter().flat_map(|prefix| names.map(|name| prefix.join(name)));
    files.filter(holds_credentials).collect()
}

fn matching(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![folder.to_owned()], |paths, name| match name {
        "*" => paths.iter().flat_map(|path| entries(path)).collect(),
        _ => paths.iter().map(|path| path.join(name)).collect(),
    })
}
