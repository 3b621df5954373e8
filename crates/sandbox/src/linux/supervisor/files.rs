//! Opens, makes, links, renames and removes files for a command.

use std::os::fd::OwnedFd;

use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, RenameFlags, linkat, mkdirat, mknodat, openat,
    renameat_with, symlinkat, unlinkat,
};
use rustix::io::{Errno, Result};

use super::caller::{Caller, Entry, Node, Route};
use super::calls::{At, File, FileCall};
use super::zones::{Becoming, Zone, Zones};
use super::{Answer, Reply};
use crate::platform::lending::Loan;
use crate::trail::MAX_SYMLINKS;

/// Why the supervisor did not carry out a call.
enum Stop {
    /// Not ours to do. The kernel finds the natural error, or else Landlock refuses.
    Declined,
    Failed(Errno),
}

impl From<Errno> for Stop {
    fn from(errno: Errno) -> Self {
        Self::Failed(errno)
    }
}

type Attempt<T = Reply> = std::result::Result<T, Stop>;

/// A path that the supervisor cannot follow may still make sense to the kernel. But one that is
/// missing must fail now: if it appeared a moment later, Landlock would refuse a permitted call.
fn found<T>(result: Result<T>) -> Attempt<T> {
    result.map_err(|errno| if errno == Errno::NOENT { errno.into() } else { Stop::Declined })
}

pub(super) fn answer(caller: &Caller, zones: &Zones, loan: &Loan, call: FileCall) -> Answer {
    match (Files { caller, zones, loan }).carry_out(call) {
        Ok(reply) => Ok(reply),
        Err(Stop::Declined) => Ok(Reply::Continue),
        Err(Stop::Failed(errno)) => Err(errno),
    }
}

struct Files<'a> {
    caller: &'a Caller<'a>,
    zones: &'a Zones<'a>,
    loan: &'a Loan,
}

impl Files<'_> {
    fn carry_out(&self, call: FileCall) -> Attempt {
        match call {
            FileCall::Open { at, flags, mode } => {
                return self.open(at, OFlags::from_bits_retain(flags), Mode::from_raw_mode(mode));
            }
            FileCall::MakeFolder { at, mode } => {
                let (entry, _) = self.writable_entry(at, Becoming::Folder)?;
                self.caller.lend_umask()?;
                mkdirat(&entry.folder.fd, &entry.name, Mode::from_raw_mode(mode))?;
            }
            FileCall::MakeNode { at, mode } => self.make_node(at, mode)?,
            FileCall::Symlink { target, at } => {
                let (entry, _) = self.writable_entry(at, Becoming::Symlink)?;
                symlinkat(self.caller.string(target)?, &entry.folder.fd, &entry.name)?;
            }
            FileCall::Link { from, to } => self.link(from, to)?,
            FileCall::Remove { at, flags } => {
                let (entry, _) = self.writable_entry(at, Becoming::Absent)?;
                unlinkat(&entry.folder.fd, &entry.name, AtFlags::from_bits_retain(flags))?;
            }
            FileCall::Rename { from, to, flags } => {
                self.rename(from, to, RenameFlags::from_bits_retain(flags))?;
            }
            FileCall::CheckWritable(file) => return self.check_writable(file),
        }
        Ok(Reply::Done)
    }

    fn entry(&self, at: At) -> Attempt<Entry> {
        found(self.caller.route(at).and_then(|route| route.entry()))
    }

    fn zone(&self, entry: &Entry, becoming: Becoming) -> Attempt<Zone> {
        self.zones.of_entry(&entry.location, becoming).ok_or(Stop::Declined)
    }

    fn writable_entry(&self, at: At, becoming: Becoming) -> Attempt<(Entry, Zone)> {
        let entry = self.entry(at)?;
        let zone = self.zone(&entry, becoming)?;
        Ok((entry, zone))
    }

    fn open(&self, at: At, flags: OFlags, mode: Mode) -> Attempt {
        if flags.contains(OFlags::PATH) {
            return Err(Stop::Declined);
        }
        // Landlock checks nothing when both access bits are set, nor truncation before ABI 3.
        let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        if flags.contains(OFlags::WRONLY | OFlags::RDWR) {
            return Err(Errno::ACCESS.into());
        }
        match self.open_or_create(at, flags, mode) {
            Err(Stop::Declined) if flags.contains(OFlags::TRUNC) && !writes => {
                Err(Errno::ACCESS.into())
            }
            attempt => attempt,
        }
    }

    fn open_or_create(&self, at: At, flags: OFlags, mode: Mode) -> Attempt {
        let exclusive = flags.contains(OFlags::CREATE | OFlags::EXCL);
        let overwrites = flags.contains(OFlags::CREATE | OFlags::TRUNC);
        let follow = !exclusive && !flags.contains(OFlags::NOFOLLOW);
        let mut route = found(self.caller.route(at))?;
        for _ in 0..MAX_SYMLINKS {
            match route.node(follow) {
                Ok(_) if exclusive => return Err(Errno::EXIST.into()),
                Ok(node) if overwrites && self.loan.cargo.is_users(&node.location) => {
                    self.give_back(&found(route.entry())?)?;
                }
                Ok(node) if self.zones.of_file(&node.location).is_some() => {
                    return self.reopen(node, flags, mode);
                }
                Ok(_) => return Err(Stop::Declined),
                Err(Errno::NOENT) if flags.contains(OFlags::CREATE) => {}
                Err(errno) => return found(Err(errno)),
            }
            let entry = found(route.entry())?;
            self.zone(&entry, Becoming::File)?;
            self.loan.cargo.before_opening(&entry.location);
            self.caller.lend_umask()?;
            // Exclusive, so that this neither follows a symlink nor blocks on a FIFO.
            let creating = flags | OFlags::EXCL | OFlags::CLOEXEC;
            match openat(&entry.folder.fd, &entry.name, creating, mode) {
                Ok(file) => return Ok(opened(file, flags)),
                // A dangling symlink, or a file that has only just appeared.
                Err(Errno::EXIST) if !exclusive => route = Route::behind(entry).unwrap_or(route),
                Err(errno) => return Err(errno.into()),
            }
        }
        Err(Errno::LOOP.into())
    }

    /// Removes a link to one of the user's cached files, so that a file of our own can replace it.
    fn give_back(&self, entry: &Entry) -> Attempt<()> {
        if self.zone(entry, Becoming::File)? != Zone::Cache {
            return Err(Stop::Declined);
        }
        Ok(unlinkat(&entry.folder.fd, &entry.name, AtFlags::empty())?)
    }

    fn reopen(&self, node: Node, flags: OFlags, mode: Mode) -> Attempt {
        let kind = node.kind()?;
        if flags.contains(OFlags::TMPFILE) {
            self.caller.lend_umask()?;
        }
        self.loan.cargo.before_opening(&node.location);
        let open = move || {
            let ours = flags.difference(OFlags::NOFOLLOW) | OFlags::CLOEXEC;
            Ok(opened(openat(CWD, node.handle(), ours, mode)?, flags))
        };
        match kind {
            FileType::RegularFile | FileType::Directory => Ok(open()?),
            FileType::Fifo => Ok(Reply::Later(Box::new(open))),
            _ => Err(Stop::Declined),
        }
    }

    fn make_node(&self, at: At, mode: u32) -> Attempt<()> {
        let (entry, _) = self.writable_entry(at, Becoming::File)?;
        let kind = match FileType::from_raw_mode(mode) {
            kind @ (FileType::Fifo | FileType::Socket | FileType::RegularFile) => kind,
            FileType::Unknown => FileType::RegularFile,
            _ => return Err(Errno::PERM.into()),
        };
        self.caller.lend_umask()?;
        Ok(mknodat(&entry.folder.fd, &entry.name, kind, Mode::from_raw_mode(mode), 0)?)
    }

    fn link(&self, from: File, to: At) -> Attempt<()> {
        let source = found(self.caller.node(from))?;
        let is_symlink = source.kind()? == FileType::Symlink;
        let becoming = if is_symlink { Becoming::Symlink } else { Becoming::File };
        let (entry, zone) = self.writable_entry(to, becoming)?;
        if self.zones.of_file(&source.location) != Some(zone) {
            return Err(Errno::XDEV.into());
        }
        linkat(CWD, source.handle(), &entry.folder.fd, &entry.name, AtFlags::SYMLINK_FOLLOW)?;
        // Whoever watches the file's folder hears of this, and so knows that it has another name.
        if let (false, Ok(stat)) = (is_symlink, rustix::fs::fstat(&source.fd)) {
            let _ = rustix::fs::chmod(source.handle(), Mode::from_raw_mode(stat.st_mode));
        }
        Ok(())
    }

    fn rename(&self, from: At, to: At, flags: RenameFlags) -> Attempt<()> {
        if flags.contains(RenameFlags::WHITEOUT) {
            return Err(Errno::PERM.into());
        }
        let (from, source) = self.writable_entry(from, Becoming::Absent)?;
        let (to, destination) = self.writable_entry(to, Becoming::Folder)?;
        // What is moved could be swapped for a symlink at the last moment. Where that matters,
        // this error makes `mv` create it afresh, which can be checked.
        let takes_anything = |entry| self.zone(entry, Becoming::Symlink).is_ok();
        let is_safe = takes_anything(&to)
            && (takes_anything(&from) || !flags.contains(RenameFlags::EXCHANGE));
        if source != destination || !is_safe {
            return Err(Errno::XDEV.into());
        }
        Ok(renameat_with(&from.folder.fd, &from.name, &to.folder.fd, &to.name, flags)?)
    }

    /// Tells the truth about writing, which Landlock does not. `pip` picks its target by asking.
    fn check_writable(&self, file: File) -> Attempt {
        let node = self.caller.node(file).map_err(|_| Stop::Declined)?;
        let is_stored = matches!(node.kind()?, FileType::RegularFile | FileType::Directory);
        if is_stored && self.zones.of_file(&node.location).is_none() {
            return Err(Errno::ACCESS.into());
        }
        Ok(Reply::Continue)
    }
}

fn opened(file: OwnedFd, flags: OFlags) -> Reply {
    Reply::Opened { file, close_on_exec: flags.contains(OFlags::CLOEXEC) }
}
