//! Which parts of the host's files are readable.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::Options;
use crate::platform::trail::Trail;
use crate::workspace::resolve;

const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/opt",
    "/run/current-system",
    "/run/resolvconf",
    "/run/systemd/resolve",
    "/sbin",
    "/snap",
    "/sys/devices/system",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/usr",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/dpkg",
    // Often a symlink out of `/etc`.
    "/etc/resolv.conf",
];

/// Where the system keeps its secrets, marked only by not being readable for everyone.
const SYSTEM_SETTINGS: [&str; 2] = ["/etc", "/usr/local/etc"];

/// Left out wherever they appear at the top of a lent folder.
const CREDENTIALS: &[&str] = &[
    ".aws",
    ".condarc",
    ".docker",
    ".env",
    ".envrc",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".ssh",
    "auth.json",
    "auth.toml",
    "credentials",
    "credentials.json",
    "credentials.toml",
];

/// Folders in the home that hold everything's private files, so are never lent whole.
const CATCH_ALLS: [&str; 5] = [".cache", ".config", ".local", ".local/share", ".local/state"];

#[derive(Clone)]
pub(in crate::platform) struct View {
    /// Readable files and folders, by their canonical paths.
    pub(in crate::platform) trees: BTreeSet<PathBuf>,
    /// What is unreadable inside them. A hole may contain a tree in turn.
    pub(in crate::platform) holes: BTreeSet<PathBuf>,
    /// The folders that must not even be listed.
    pub(in crate::platform) private: Vec<PathBuf>,
    /// The symlinks on the way to the trees, and their contents.
    pub(in crate::platform) symlinks: BTreeMap<PathBuf, PathBuf>,
}

impl View {
    /// The system and `wanted`, less whatever would give too much away.
    pub(super) fn survey(options: &Options, wanted: &[PathBuf], cache: &Path, temp: &Path) -> Self {
        let home = options.home.as_deref().map(resolve);
        let data = resolve(&options.data);
        let mut too_wide = vec![temp.to_owned()];
        too_wide.extend(home.iter().flat_map(|home| CATCH_ALLS.map(|name| home.join(name))));
        let mut view = Self {
            trees: BTreeSet::new(),
            holes: BTreeSet::new(),
            private: home.iter().cloned().chain([data.clone(), temp.to_owned()]).collect(),
            symlinks: options.home.iter().flat_map(|home| Trail::of(home).symlinks).collect(),
        };

        let mut trees = BTreeSet::new();
        let system = SYSTEM.iter().map(|path| (Path::new(path), true));
        for (path, is_system) in system.chain(wanted.iter().map(|path| (path.as_path(), false))) {
            if !path.exists() {
                continue;
            }
            let trail = Trail::of(path);
            let end = &trail.end;
            let is_refused = trail.enters(&options.workspace)
                || trail.enters(cache)
                || *end == options.workspace
                || end.starts_with(&data)
                || end.starts_with("/proc")
                || end.starts_with("/dev")
                || !is_system && too_wide.iter().any(|wide| wide.starts_with(end))
                || end.ancestors().any(has_credential_name);
            if !is_refused {
                if !is_system {
                    view.holes.extend(entries(end).filter(|entry| has_credential_name(entry)));
                }
                view.symlinks.extend(trail.symlinks);
                trees.insert(trail.end);
            }
        }
        view.holes.extend(view.private.iter().filter(|path| path.exists()).cloned());
        view.holes.extend(system_secrets());
        view.settle(trees, &options.workspace);
        view
    }

    /// Keeps only the trees and holes that make a difference, outermost first.
    fn settle(&mut self, trees: BTreeSet<PathBuf>, workspace: &Path) {
        let mut marks: BTreeMap<PathBuf, bool> =
            trees.into_iter().map(|tree| (tree, true)).collect();
        marks.extend(std::mem::take(&mut self.holes).into_iter().map(|hole| (hole, false)));
        for (path, readable) in marks {
            // Covering a symlink would cover its target, which is judged on its own.
            if readable != self.covers(&path) && !path.starts_with(workspace) && !path.is_symlink()
            {
                if readable { &mut self.trees } else { &mut self.holes }.insert(path);
            }
        }
    }

    fn covers(&self, path: &Path) -> bool {
        let mut marked =
            path.ancestors().filter(|p| self.trees.contains(*p) || self.holes.contains(*p));
        marked.next().is_some_and(|nearest| self.trees.contains(nearest))
    }
}

/// Whether an entry that appeared after the survey would have been a hole.
pub(in crate::platform) fn is_secret(path: &Path) -> bool {
    has_credential_name(path)
        || SYSTEM_SETTINGS.iter().any(|settings| path.starts_with(settings))
            && path.symlink_metadata().is_ok_and(|metadata| !is_public(&metadata))
}

fn has_credential_name(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| CREDENTIALS.contains(&name) || name.starts_with(".env."))
}

fn is_public(metadata: &fs::Metadata) -> bool {
    metadata.mode() & 0o004 != 0
}

/// Root owns these files, so dropping its capabilities does not keep it out.
fn system_secrets() -> Vec<PathBuf> {
    if !rustix::process::geteuid().is_root() {
        // For anyone else the modes are enough, unless a group opens one of these.
        let by_group =
            ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private"];
        let is_open = |path: &PathBuf| {
            let access = if path.is_dir() {
                rustix::fs::Access::EXEC_OK
            } else {
                rustix::fs::Access::READ_OK
            };
            rustix::fs::access(path, access).is_ok()
        };
        return by_group.into_iter().map(PathBuf::from).filter(is_open).collect();
    }
    let mut secrets = Vec::new();
    let mut folders = Vec::from(SYSTEM_SETTINGS.map(PathBuf::from));
    while let Some(folder) = folders.pop() {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| !entry.file_type().is_ok_and(|kind| kind.is_symlink()))
        {
            match entry.metadata() {
                Ok(metadata) if !is_public(&metadata) => secrets.push(entry.path()),
                Ok(metadata) if metadata.is_dir() => folders.push(entry.path()),
                _ => {}
            }
        }
    }
    secrets
}

/// The paths in `folder`, or none if it cannot be listed.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
