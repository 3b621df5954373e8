//! Where the user's toolchains are.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::environment;
use super::view::entries;
use crate::Options;
use crate::trail::{Trail, resolve};

/// The parts of the home folder that hold programs and libraries. Where a tool keeps credentials
/// beside them, only the safe parts are named.
const IN_HOME: &[&str] = &[
    ".asdf",
    ".bun/bin",
    ".bun/install/global",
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

/// The parts of `~/.cache` that hold programs.
const IN_CACHE: [&str; 2] = ["ms-playwright", "pypoetry/virtualenvs"];

/// What the programs in a `bin` folder need from beside it.
const BESIDE_BIN: [&str; 6] = ["include", "lib", "lib64", "libexec", "pyvenv.cfg", "share"];

/// Candidates for lending. They need not exist, and the view has the last word.
pub(super) fn paths(options: &Options) -> Vec<PathBuf> {
    let home = options.home.as_deref();
    let mut paths: Vec<PathBuf> =
        home.iter().flat_map(|home| IN_HOME.iter().map(|name| home.join(name))).collect();
    paths.extend(environment::LOCATIONS.iter().flat_map(|name| environment::paths(options, name)));
    paths.extend(home.iter().flat_map(|home| IN_CACHE.map(|name| home.join(".cache").join(name))));
    paths.extend(go_downloads(options));
    let mut folders = environment::paths(options, "PATH");
    for (link, program) in linked_programs(options, &folders) {
        folders
            .extend(program.parent().filter(|folder| folder.ends_with("bin")).map(Path::to_owned));
        paths.push(link);
    }
    for folder in folders {
        let prefix =
            folder.parent().filter(|prefix| folder.ends_with("bin") && Some(*prefix) != home);
        paths.extend(prefix.iter().flat_map(|prefix| siblings(prefix)));
        paths.push(folder);
    }
    paths.sort();
    paths.dedup();
    paths
}

/// The links in `folders` to programs elsewhere, and those programs.
fn linked_programs(options: &Options, folders: &[PathBuf]) -> Vec<(PathBuf, PathBuf)> {
    // The system's own folders are large, and lead only to the system.
    let is_users = |folder: &&PathBuf| {
        *folder == Path::new("/usr/local/bin")
            || !["/bin", "/sbin", "/usr"].iter().any(|system| folder.starts_with(system))
    };
    let cache = resolve(&options.cache);
    let follow = |link: PathBuf| {
        let trail = Trail::of(&link);
        let file = trail.end.metadata().ok()?;
        let is_program = file.is_file() && file.permissions().mode() & 0o111 != 0;
        let is_trusted = !trail.enters(&options.workspace) && !trail.enters(&cache);
        (is_program && is_trusted && trail.end.parent() != link.parent())
            .then_some((link, trail.end))
    };
    (folders.iter().filter(is_users).filter_map(|folder| fs::read_dir(folder).ok()))
        .flatten()
        .flatten()
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
        .filter_map(|entry| follow(entry.path()))
        .collect()
}

/// Links the programs in the user's `~/.cache` into `ours`, which commands get in its place.
pub(super) fn link_cached(options: &Options, ours: &Path) -> io::Result<()> {
    let Some(home) = &options.home else { return Ok(()) };
    for part in IN_CACHE {
        let ours = ours.join(part);
        entries(&ours).filter(|link| !link.exists()).try_for_each(fs::remove_file)?;
        for folder in entries(&home.join(".cache").join(part)).filter(|entry| entry.is_dir()) {
            let name = folder.file_name().unwrap_or_default();
            // Hidden folders are the tool's bookkeeping, which it must be able to write.
            if !name.as_encoded_bytes().starts_with(b".") && !ours.join(name).exists() {
                fs::create_dir_all(&ours)?;
                symlink(&folder, ours.join(name))?;
            }
        }
    }
    Ok(())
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
