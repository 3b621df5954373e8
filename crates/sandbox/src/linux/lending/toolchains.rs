//! Where the user's toolchains are.

use std::path::{Path, PathBuf};

use super::environment;
use crate::Options;

/// The parts of the home folder that hold programs and libraries. Where a tool keeps credentials
/// beside them, only the safe parts are named.
const IN_HOME: &[&str] = &[
    ".asdf",
    ".bun/bin",
    ".bun/install/global",
    ".cache/ms-playwright",
    ".cache/pypoetry/virtualenvs",
    ".conda/envs",
    ".deno/bin",
    ".fnm",
    ".ghcup",
    ".linuxbrew",
    ".local/bin",
    ".local/include",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/pnpm",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/virtualenvs",
    ".nix-profile",
    ".nodenv",
    ".nvm",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".rvm",
    ".sdkman/candidates",
    ".tool-versions",
    ".virtualenvs",
    ".volta",
    "anaconda3",
    "go/bin",
    "mambaforge",
    "micromamba",
    "miniconda3",
    "miniforge3",
];

/// What the programs in a `bin` folder need from beside it.
const BESIDE_BIN: [&str; 6] = ["include", "lib", "lib64", "libexec", "pyvenv.cfg", "share"];

/// Candidates for lending. They need not exist, and the view has the last word.
pub(super) fn paths(options: &Options) -> Vec<PathBuf> {
    let home = options.home.as_deref();
    let mut paths: Vec<PathBuf> =
        home.iter().flat_map(|home| IN_HOME.iter().map(|name| home.join(name))).collect();
    paths.extend(environment::LOCATIONS.iter().flat_map(|name| environment::paths(options, name)));
    paths.extend(go_downloads(options));
    for folder in environment::paths(options, "PATH") {
        let prefix =
            folder.parent().filter(|prefix| folder.ends_with("bin") && Some(*prefix) != home);
        paths.extend(prefix.iter().flat_map(|prefix| siblings(prefix)));
        paths.push(folder);
    }
    paths.sort();
    paths.dedup();
    paths
}

fn siblings(prefix: &Path) -> Vec<PathBuf> {
    // Go's root and a conda environment hold nothing else, and use folders of their own naming.
    if prefix.join("pkg/tool").is_dir() || prefix.join("conda-meta").is_dir() {
        return vec![prefix.to_owned()];
    }
    BESIDE_BIN.map(|name| prefix.join(name)).into()
}

/// The modules that Go has fetched. The folder has the layout of a module proxy.
pub(super) fn go_downloads(options: &Options) -> Option<PathBuf> {
    let modules = environment::path(options, "GOMODCACHE")
        .or_else(|| Some(environment::path_or_home(options, "GOPATH", "go")?.join("pkg/mod")))?;
    Some(modules.join("cache/download"))
}
