//! Landlock: what a command may read. It may write nothing but a few devices.
//!
//! Only rights up to ABI 3 are used, so what the tests prove on a new kernel holds on an old one.
#![allow(unsafe_code)]

use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io, ptr};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, make_bitflags,
};
use rustix::fs::{Mode, OFlags, open};

use super::lending::view::View;
use super::{Context, checked};

/// `/dev/tty` leads to the command's own terminal or to none, since it has a session of its own.
pub(super) const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{Execute | ReadFile | ReadDir});
const READ_WRITE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | WriteFile});

pub(super) fn kernel_abi() -> io::Result<u32> {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no memory.
    let abi =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0, VERSION) };
    let abi = checked(abi).context("Landlock is not enabled in this kernel")?;
    u32::try_from(abi).context("Landlock's version")
}

/// A ruleset that is built once and applied to many commands.
pub(super) struct Rules {
    view: View,
    /// Readable without exceptions.
    whole: Vec<PathBuf>,
    in_namespaces: bool,
    ruleset: RulesetCreated,
    /// Folders that are granted entry by entry, and when they last changed. A rule belongs to an
    /// inode, so a file that has since been replaced has none.
    split: Vec<(PathBuf, Option<SystemTime>)>,
    uses: u32,
}

impl Rules {
    pub(super) fn new(view: View, whole: Vec<PathBuf>, in_namespaces: bool) -> io::Result<Self> {
        let ruleset = handling(AccessFs::from_all(ABI::V3))?;
        let mut rules = Self { view, whole, in_namespaces, ruleset, split: Vec::new(), uses: 0 };
        rules.grant_all()?;
        Ok(rules)
    }

    /// Gets ready for another command.
    pub(super) fn renew(&mut self) -> io::Result<()> {
        // Each command leaves a rule for its `/proc` behind.
        const MOST_USES: u32 = 100;
        self.uses += 1;
        if self.uses > MOST_USES || self.is_stale() {
            *self = self.rebuilt()?;
        }
        Ok(())
    }

    /// Confines the calling process, which may open its `terminal` again.
    pub(super) fn enforce(&self, terminal: Option<BorrowedFd>) -> io::Result<()> {
        let ruleset = match terminal {
            // A clone shares its rules, and would open this terminal to every later command.
            Some(terminal) => {
                let rule = PathBeneath::new(terminal, READ_WRITE);
                self.rebuilt()?.ruleset.add_rule(rule).context("Landlock")?
            }
            None if self.is_stale() => self.rebuilt()?.ruleset,
            None => self.ruleset.try_clone()?,
        };
        let proc = PathBeneath::new(PathFd::new("/proc").context("Landlock")?, READ);
        restrict(ruleset.add_rule(proc).context("Landlock")?)
    }

    fn is_stale(&self) -> bool {
        self.split.iter().any(|(folder, then)| modified(folder) != *then)
    }

    fn rebuilt(&self) -> io::Result<Self> {
        Self::new(self.view.clone(), self.whole.clone(), self.in_namespaces)
    }

    fn grant_all(&mut self) -> io::Result<()> {
        for tree in self.view.trees.clone() {
            self.grant_around_holes(&tree)?;
        }
        for tree in self.whole.clone() {
            self.grant(&tree, READ)?;
        }
        for device in DEVICES {
            self.grant(Path::new(device), READ_WRITE)?;
        }
        if self.in_namespaces {
            // Only what is lent exists here, so every folder may be listed.
            self.grant(Path::new("/"), AccessFs::ReadDir.into())?;
            self.grant(Path::new("/dev/pts"), READ_WRITE)?;
        }
        Ok(())
    }

    /// Landlock cannot hide a path inside a granted one, so the way to a hole is granted piecemeal.
    fn grant_around_holes(&mut self, path: &Path) -> io::Result<()> {
        if !self.view.holes.iter().any(|hole| hole.starts_with(path)) {
            return self.grant(path, READ);
        }
        self.split.push((path.to_owned(), modified(path)));
        if !self.view.private.iter().any(|private| private.starts_with(path)) {
            self.grant(path, AccessFs::ReadDir.into())?;
        }
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            let entry = entry.path();
            if !self.view.holes.contains(&entry) && !self.view.is_secret(&entry) {
                self.grant_around_holes(&entry)?;
            }
        }
        Ok(())
    }

    fn grant(&mut self, path: &Path, access: BitFlags<AccessFs>) -> io::Result<()> {
        // A symlink grants nothing: its target is readable on its own merits, or not at all.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        if let Ok(fd) = open(path, flags, Mode::empty()) {
            (&mut self.ruleset).add_rule(PathBeneath::new(fd, access)).context("Landlock")?;
        }
        Ok(())
    }
}

/// Runs `work` on a thread that can change nothing outside `folder`.
///
/// This makes it safe to follow paths through a folder where commands may have planted symlinks.
pub(super) fn writing_only_in<T: Send>(
    folder: impl AsFd + Send,
    work: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    let confined = || {
        let writes = AccessFs::from_write(ABI::V3);
        restrict(
            handling(writes)?.add_rule(PathBeneath::new(folder, writes)).context("Landlock")?,
        )?;
        work()
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, confined)?;
        thread.join().map_err(|_| io::ErrorKind::Other)?
    })
}

fn handling(access: BitFlags<AccessFs>) -> io::Result<RulesetCreated> {
    Ruleset::default().handle_access(access).and_then(Ruleset::create).context("Landlock")
}

fn restrict(ruleset: RulesetCreated) -> io::Result<()> {
    match ruleset.restrict_self().context("Landlock")?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("Landlock was not enforced")),
        RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced => Ok(()),
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}
