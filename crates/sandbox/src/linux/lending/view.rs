//! Which parts of the host's files are readable.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::Options;
use crate::trail::Trail;
use crate::trail::resolve;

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
    ".env.local",
    ".env.production",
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
    tracked: Vec<PathBuf>,
}

/// What was inferred from the user's environment.
pub(super) struct Findings {
    /// Candidates for lending.
    pub(super) paths: Vec<PathBuf>,
    /// Files that hold credentials, whatever their names.
    pub(super) secrets: Vec<PathBuf>,
    /// What is no secret, whatever its name, because git tracks it.
    pub(super) tracked: Vec<PathBuf>,
}

/// Why a path is wanted, which decides how much it is doubted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    System,
    /// Inferred from the environment, so it may be something else entirely.
    Found,
    /// Named by the operator.
    Chosen,
}

impl View {
    /// The system, `found` and the operator's choices, less whatever would give too much away.
    pub(super) fn survey(options: &Options, found: Findings, cache: &Path, temp: &Path) -> Self {
        let home = options.home.as_deref().map(resolve);
        let data = resolve(&options.data);
        let mut too_wide = vec![temp.to_owned()];
        too_wide.extend(home.iter().flat_map(|home| CATCH_ALLS.map(|name| home.join(name))));
        let is_lendable = |trail: &Trail, origin| {
            let end = &trail.end;
            let is_forbidden = trail.enters(&options.workspace)
                || trail.enters(cache)
                || end.parent().is_none()
                || [&data, Path::new("/proc"), Path::new("/dev")]
                    .iter()
                    .any(|folder| end.starts_with(folder));
            let is_doubtful = too_wide.iter().any(|wide| wide.starts_with(end))
                || end.ancestors().any(has_credential_name);
            !is_forbidden && (origin != Origin::Found || !is_doubtful)
        };
        let mut view = Self {
            trees: BTreeSet::new(),
            holes: BTreeSet::new(),
            private: home.iter().cloned().chain([data.clone(), temp.to_owned()]).collect(),
            symlinks: options.home.iter().flat_map(|home| Trail::of(home).symlinks).collect(),
            tracked: found.tracked,
        };

        // Whether each path is readable. A later mark overrules an earlier one.
        let mut marks: BTreeMap<PathBuf, bool> =
            system_secrets().into_iter().map(|secret| (secret, false)).collect();
        marks.extend(found.secrets.iter().map(|secret| (resolve(secret), false)));
        let in_tracked = view.tracked.iter().flat_map(|folder| entries(folder));
        marks.extend(in_tracked.filter(|entry| view.is_secret(entry)).map(|entry| (entry, false)));
        let wanted = (SYSTEM.iter().map(|path| (Path::new(path), Origin::System)))
            .chain(found.paths.iter().map(|path| (path.as_path(), Origin::Found)))
            .chain(options.extra_readable.iter().map(|path| (path.as_path(), Origin::Chosen)));
        for (path, origin) in wanted.filter(|(path, _)| path.exists()) {
            let trail = Trail::of(path);
            if !is_lendable(&trail, origin) {
                continue;
            }
            if origin != Origin::System {
                for credentials in entries(&trail.end).filter(|entry| view.is_named_secret(entry)) {
                    marks.entry(credentials).or_insert(false);
                }
            }
            view.symlinks.extend(trail.symlinks);
            *marks.entry(trail.end).or_insert(true) |= origin == Origin::Chosen;
        }
        marks.extend(view.private.iter().map(|private| (private.clone(), false)));
        view.settle(marks, &options.workspace);
        view
    }

    /// Keeps only the trees and holes that make a difference, outermost first.
    fn settle(&mut self, marks: BTreeMap<PathBuf, bool>, workspace: &Path) {
        for (path, readable) in marks {
            // Covering a symlink would cover its target, which is judged on its own.
            if readable != self.covers(&path) && !path.starts_with(workspace) && !path.is_symlink()
            {
                if readable { &mut self.trees } else { &mut self.holes }.insert(path);
            }
        }
    }

    pub(in crate::platform) fn covers(&self, path: &Path) -> bool {
        let mut marked =
            path.ancestors().filter(|p| self.trees.contains(*p) || self.holes.contains(*p));
        marked.next().is_some_and(|nearest| self.trees.contains(nearest))
    }

    /// Whether an entry that appeared after the survey would have been a hole.
    pub(in crate::platform) fn is_secret(&self, path: &Path) -> bool {
        self.is_named_secret(path)
            || SYSTEM_SETTINGS.iter().any(|settings| path.starts_with(settings))
                && path.symlink_metadata().is_ok_and(|metadata| !is_public(&metadata))
    }

    fn is_named_secret(&self, path: &Path) -> bool {
        has_credential_name(path) && !self.tracked.iter().any(|tracked| tracked == path)
    }
}

pub(super) fn has_credential_name(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    // A folder named `.env` is a virtualenv.
    name.is_some_and(|name| CREDENTIALS.contains(&name) && !(name == ".env" && path.is_dir()))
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
    not_public(SYSTEM_SETTINGS.map(PathBuf::from).into())
}

fn not_public(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut secrets = Vec::new();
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

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn secrets_are_what_not_everyone_may_read() {
        let etc = tempfile::tempdir().unwrap();
        let folders = [("ssh", 0o755), ("private", 0o710)];
        let files =
            [("passwd", 0o644), ("shadow", 0o640), ("ssh/key", 0o600), ("private/key", 0o644)];
        for (name, mode) in folders.into_iter().chain(files) {
            let path = etc.path().join(name);
            if mode & 0o100 == 0 { fs::write(&path, "") } else { fs::create_dir(&path) }.unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
        let mut secrets = not_public(vec![etc.path().to_owned()]);
        secrets.sort();
        assert_eq!(secrets, ["private", "shadow", "ssh/key"].map(|name| etc.path().join(name)));
    }
}
