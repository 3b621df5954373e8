//! Hears from the kernel which paths were touched, so that a large workspace need not be walked.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{Stat, fstat, stat, statfs};
use rustix::io::Errno;

use super::tree::Dirty;

/// ext4, XFS, Btrfs, F2FS, ZFS, bcachefs, tmpfs and overlayfs. Others can change unannounced.
const LOCAL: [u64; 8] = [
    0xEF53,
    0x5846_5342,
    0x9123_683E,
    0xF2F5_2010,
    0x2FC1_2FC1,
    0xCA45_1A4E,
    0x0102_1994,
    0x794C_7630,
];

/// A write to a mapped file shows only when the file is closed.
const CHANGES: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE);

pub(super) struct Watch {
    inotify: OwnedFd,
    root: Stat,
    /// From the workspace's top.
    folders: HashMap<i32, PathBuf>,
}

impl Watch {
    pub(super) fn new(root: &Path) -> Option<Self> {
        u64::try_from(statfs(root).ok()?.f_type).ok().filter(|kind| LOCAL.contains(kind))?;
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        Some(Self { inotify, root: stat(root).ok()?, folders: HashMap::new() })
    }

    /// Whether changes directly in `folder` will be heard of. Call it before listing that.
    pub(super) fn add(&mut self, folder: &OwnedFd, path: &Path) -> bool {
        let handle = format!("/proc/self/fd/{}", folder.as_raw_fd());
        fstat(folder).is_ok_and(|folder| folder.st_dev == self.root.st_dev)
            && inotify::add_watch(&self.inotify, handle, CHANGES)
                .map(|watch| self.folders.insert(watch, path.to_owned()))
                .is_ok()
    }

    /// All that was touched since the last time. `None` if this watch is of no more use.
    pub(super) fn drain(&mut self, root: &Path) -> Option<Dirty> {
        stat(root)
            .ok()
            .filter(|now| (now.st_dev, now.st_ino) == (self.root.st_dev, self.root.st_ino))?;
        let (mut dirty, mut buffer) = (Dirty::nothing(), vec![MaybeUninit::uninit(); 16 << 10]);
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
        loop {
            let event = match events.next() {
                Err(Errno::AGAIN) => return Some(dirty),
                event => event.ok()?,
            };
            match (self.folders.get(&event.wd()), event.file_name().map(std::ffi::CStr::to_bytes)) {
                // The queue has overflowed.
                (None, _) => dirty = Dirty::All,
                (Some(folder), None | Some(b".gitignore")) => dirty.add(folder),
                (Some(folder), Some(name)) => dirty.add(&folder.join(OsStr::from_bytes(name))),
            }
            if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            }
        }
    }
}
