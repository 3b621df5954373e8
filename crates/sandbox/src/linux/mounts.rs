//! The root folder of the namespaces tier, in which only what is lent exists.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::mount::{
    MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change,
    mount_remount, unmount,
};

use super::lending::Loan;
use super::temp::Temp;
use super::{Context, checked, ruleset};

pub(super) const TEMP: &str = "/tmp";
pub(super) const SHARED_MEMORY: &str = "/dev/shm";
pub(super) const CONFIG: &str = "/run/sandbox";

const LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

enum Mount {
    ReadOnly(PathBuf),
    Writable(PathBuf),
    /// An empty folder, apart from what is mounted inside it.
    Empty,
    /// A file that nobody can open.
    Sealed(PathBuf),
    Terminals,
    Symlink(PathBuf),
}

pub(super) fn change_root(loan: &Loan, temp: &Temp) -> io::Result<()> {
    let root = temp.mount_point();
    mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)
        .context("detaching from the host's mounts")?;
    let plan = plan(loan, temp)?;
    let inside = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    for (path, what) in &plan {
        apply(what, &inside(path)).context(format_args!("mounting {}", path.display()))?;
    }
    // The kernel grants a new `/proc` only while the old one is in sight.
    fs::create_dir_all(root.join("proc"))?;
    mount_proc(&root.join("proc"))?;
    for (path, _) in plan.iter().filter(|(_, what)| matches!(what, Mount::Empty)) {
        mount_remount(inside(path), MountFlags::BIND | MountFlags::RDONLY | INERT, "")?;
    }
    rustix::process::chdir(&root)?;
    rustix::process::pivot_root(".", ".").context("changing the root")?;
    unmount(".", UnmountFlags::DETACH).context("dropping the old root")?;
    Ok(rustix::process::chdir("/")?)
}

/// Mounts a `/proc` that shows the caller's PID namespace.
pub(super) fn mount_proc(target: &Path) -> io::Result<()> {
    mount("proc", target, "proc", INERT | MountFlags::NOEXEC, None).context("mounting /proc")
}

/// Hides the pseudo-terminals that commands share behind a set that only the caller has.
pub(super) fn mount_own_terminals() -> io::Result<()> {
    apply(&Mount::Terminals, Path::new("/dev/pts")).context("mounting /dev/pts")
}

const INERT: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

/// What goes where. Paths sort before those inside them, which is the order to mount in.
fn plan(loan: &Loan, temp: &Temp) -> io::Result<BTreeMap<PathBuf, Mount>> {
    let sealed = temp.root().join("sealed");
    File::create(&sealed)?.set_permissions(Permissions::from_mode(0o000))?;

    let mut plan = BTreeMap::from([
        ("/".into(), Mount::Empty),
        ("/dev/pts".into(), Mount::Terminals),
        (TEMP.into(), Mount::Writable(temp.files())),
        (SHARED_MEMORY.into(), Mount::Writable(temp.shared_memory())),
        (CONFIG.into(), Mount::ReadOnly(temp.config())),
    ]);
    let devices = ruleset::DEVICES.iter().map(PathBuf::from).filter(|device| device.exists());
    for path in devices.chain(loan.view.trees.iter().cloned()) {
        plan.insert(path.clone(), Mount::ReadOnly(path));
    }
    for path in &loan.view.holes {
        // Landlock guards a file without making git think that it has changed. But its rule for
        // the temp folder reaches everything that is mounted inside.
        if path.is_dir() {
            plan.insert(path.clone(), Mount::Empty);
        } else if path.exists() && temp_folder_around(path).is_some() {
            plan.insert(path.clone(), Mount::Sealed(sealed.clone()));
        }
    }
    // So that a write to the home folder is refused, not puzzled over.
    if let Some(home) = loan.options.home.as_ref().and_then(|home| home.canonicalize().ok()) {
        plan.entry(home).or_insert(Mount::Empty);
    }
    let repository = loan.git_folder.iter().chain(&loan.work_tree);
    for path in [&loan.options.workspace, &loan.cache].into_iter().chain(repository) {
        plan.insert(path.clone(), Mount::Writable(path.clone()));
    }
    let links = LINKS.iter().map(|(link, target)| (link.into(), target.into()));
    for (link, target) in links.chain(loan.view.symlinks.clone()) {
        plan.entry(link).or_insert(Mount::Symlink(target));
    }
    // The supervisor judges by path, so the folders that lead to a mount must not be movable.
    let in_writable = |path: &PathBuf| {
        let base = temp_folder_around(path)?;
        Some(base.join(path.strip_prefix(base).ok()?.iter().next()?))
    };
    for folder in plan.keys().filter_map(in_writable).collect::<Vec<_>>() {
        plan.entry(folder).or_insert(Mount::Empty);
    }
    Ok(plan)
}

fn temp_folder_around(path: &Path) -> Option<&'static Path> {
    [TEMP, SHARED_MEMORY].into_iter().map(Path::new).find(|folder| path.starts_with(folder))
}

fn apply(what: &Mount, target: &Path) -> io::Result<()> {
    if let Some(parent) = target.parent() {
        fs::create_dir_all(parent)?;
    }
    let mount_new = |kind: &str, flags, options: &CStr| {
        fs::create_dir_all(target)?;
        Ok(mount(kind, target, kind, flags, options)?)
    };
    match what {
        Mount::Writable(source) => bind(source, target),
        Mount::ReadOnly(source) | Mount::Sealed(source) => {
            bind(source, target).and_then(|()| make_read_only(target))
        }
        Mount::Empty => mount_new("tmpfs", INERT, c"mode=755"),
        Mount::Terminals => mount_new("devpts", MountFlags::NOSUID, c"ptmxmode=666,mode=600"),
        Mount::Symlink(_) if target.is_symlink() => Ok(()),
        Mount::Symlink(original) => symlink(original, target),
    }
}

fn bind(source: &Path, target: &Path) -> io::Result<()> {
    if source.is_dir() {
        fs::create_dir_all(target)?;
    } else if !target.exists() {
        File::create(target)?;
    }
    Ok(mount_bind_recursive(source, target)?)
}

/// Unlike a remount, this reaches the mounts beneath `target` too.
fn make_read_only(target: &Path) -> io::Result<()> {
    let target = CString::new(target.as_os_str().as_bytes())?;
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    // SAFETY: both pointers are valid for the call, and the size is that of the attributes.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            target.as_ptr(),
            libc::AT_RECURSIVE,
            &raw const attributes,
            size_of_val(&attributes),
        )
    })?;
    Ok(())
}
