//! The supervised system calls, decoded from their registers into one form each.

use std::ffi::c_long;

use libc::{AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW};

/// Has the same number everywhere, but `libc` names it only on some targets.
const SYS_FCHMODAT2: c_long = 452;

/// Supervised when the flags, at the given argument, ask for more than reading.
pub(in crate::platform) const OPENS: &[(c_long, usize)] = &[
    (libc::SYS_openat, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, 1),
];

/// Supervised when the mode, at the given argument, asks about writing.
pub(in crate::platform) const ACCESS_CHECKS: &[(c_long, usize)] = &[
    (libc::SYS_faccessat, 2),
    (libc::SYS_faccessat2, 2),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_access, 1),
];

/// Every other call that changes a file without a descriptor that is open for writing.
pub(in crate::platform) const CHANGES: &[c_long] = &[
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_linkat,
    libc::SYS_unlinkat,
    libc::SYS_renameat,
    libc::SYS_renameat2,
    libc::SYS_truncate,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    SYS_FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];

/// The older spellings of [`CHANGES`], which newer architectures never had.
#[cfg(target_arch = "x86_64")]
pub(in crate::platform) const OLDER_CHANGES: &[c_long] = &[
    libc::SYS_creat,
    libc::SYS_mkdir,
    libc::SYS_mknod,
    libc::SYS_symlink,
    libc::SYS_link,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_rename,
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
];

/// Calls that act on the process in their first argument, where 0 is the caller.
pub(in crate::platform) const ON_A_PROCESS: &[c_long] = &[
    libc::SYS_kill,
    libc::SYS_tkill,
    libc::SYS_tgkill,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_rt_tgsigqueueinfo,
    libc::SYS_prlimit64,
    libc::SYS_sched_setaffinity,
    libc::SYS_sched_setattr,
    libc::SYS_sched_setparam,
    libc::SYS_sched_setscheduler,
];

/// An address in the caller's memory.
pub(super) type Pointer = u64;

/// A path in the caller's memory, relative to one of its descriptors.
#[derive(Clone, Copy)]
pub(super) struct At {
    pub(super) folder: i32,
    pub(super) path: Pointer,
}

/// A file that exists.
#[derive(Clone, Copy)]
pub(super) enum File {
    Descriptor(i32),
    /// With `AT_SYMLINK_NOFOLLOW` and `AT_EMPTY_PATH` flags.
    Path(At, i32),
}

pub(super) enum Call {
    File(FileCall),
    Metadata(File, Change),
    Socket(SocketCall),
    /// A process id as `kill` takes it.
    Process(i32),
}

#[derive(Clone, Copy)]
pub(super) enum FileCall {
    Open { at: At, flags: u32, mode: u32 },
    MakeFolder { at: At, mode: u32 },
    MakeNode { at: At, mode: u32 },
    Symlink { target: Pointer, at: At },
    Link { from: File, to: At },
    Remove { at: At, flags: u32 },
    Rename { from: At, to: At, flags: u32 },
    CheckWritable(File),
}

#[derive(Clone, Copy)]
pub(super) enum Change {
    Length(u64),
    Mode(u32),
    Owner {
        user: u32,
        group: u32,
    },
    /// Two times, each in seconds and then `fraction`s of that many nanoseconds, if it has any.
    Times {
        times: Pointer,
        fraction: Option<i64>,
    },
    SetAttribute {
        name: Pointer,
        value: Pointer,
        length: u64,
        flags: u32,
    },
    RemoveAttribute {
        name: Pointer,
    },
}

#[derive(Clone, Copy)]
pub(super) enum SocketCall {
    Bind { socket: i32, address: Pointer, length: u32 },
    Connect { socket: i32, address: Pointer, length: u32 },
    Listen { socket: i32, backlog: i32 },
}

struct Arguments([u64; 6]);

impl Arguments {
    #[expect(clippy::cast_possible_truncation, reason = "the kernel ignores the upper half too")]
    fn bits(&self, index: usize) -> u32 {
        self.0[index] as u32
    }

    fn int(&self, index: usize) -> i32 {
        self.bits(index).cast_signed()
    }

    /// A descriptor followed by a path.
    fn at(&self, index: usize) -> At {
        At { folder: self.int(index), path: self.0[index + 1] }
    }

    fn path(&self, index: usize) -> At {
        At { folder: AT_FDCWD, path: self.0[index] }
    }

    fn owner(&self, index: usize) -> Change {
        Change::Owner { user: self.bits(index), group: self.bits(index + 1) }
    }

    /// The calls that set times take a null path to mean the descriptor itself.
    fn timed(&self, flags: i32) -> File {
        if self.0[1] == 0 { File::Descriptor(self.int(0)) } else { File::Path(self.at(0), flags) }
    }
}

pub(super) fn decode(data: &libc::seccomp_data) -> Option<Call> {
    let (number, arguments) = (c_long::from(data.nr), &Arguments(data.args));
    let call = file_call(number, arguments)
        .map(Call::File)
        .or_else(|| metadata_call(number, arguments))
        .or_else(|| other_call(number, arguments));
    #[cfg(target_arch = "x86_64")]
    let call = call.or_else(|| older_call(number, arguments));
    call
}

fn file_call(number: c_long, a: &Arguments) -> Option<FileCall> {
    Some(match number {
        libc::SYS_openat => FileCall::Open { at: a.at(0), flags: a.bits(2), mode: a.bits(3) },
        libc::SYS_mkdirat => FileCall::MakeFolder { at: a.at(0), mode: a.bits(2) },
        libc::SYS_mknodat => FileCall::MakeNode { at: a.at(0), mode: a.bits(2) },
        libc::SYS_symlinkat => FileCall::Symlink { target: a.0[0], at: a.at(1) },
        libc::SYS_linkat => {
            let follow = if a.int(4) & AT_SYMLINK_FOLLOW == 0 { AT_SYMLINK_NOFOLLOW } else { 0 };
            FileCall::Link { from: File::Path(a.at(0), a.int(4) | follow), to: a.at(2) }
        }
        libc::SYS_unlinkat => FileCall::Remove { at: a.at(0), flags: a.bits(2) },
        libc::SYS_renameat => FileCall::Rename { from: a.at(0), to: a.at(2), flags: 0 },
        libc::SYS_renameat2 => FileCall::Rename { from: a.at(0), to: a.at(2), flags: a.bits(4) },
        libc::SYS_faccessat => FileCall::CheckWritable(File::Path(a.at(0), 0)),
        libc::SYS_faccessat2 => FileCall::CheckWritable(File::Path(a.at(0), a.int(3))),
        _ => return None,
    })
}

fn metadata_call(number: c_long, a: &Arguments) -> Option<Call> {
    let descriptor = File::Descriptor(a.int(0));
    let (target, link) = (File::Path(a.path(0), 0), File::Path(a.path(0), AT_SYMLINK_NOFOLLOW));
    let set =
        Change::SetAttribute { name: a.0[1], value: a.0[2], length: a.0[3], flags: a.bits(4) };
    let remove = Change::RemoveAttribute { name: a.0[1] };
    let (file, change) = match number {
        libc::SYS_truncate => (target, Change::Length(a.0[1])),
        libc::SYS_fchmod => (descriptor, Change::Mode(a.bits(1))),
        libc::SYS_fchmodat => (File::Path(a.at(0), 0), Change::Mode(a.bits(2))),
        SYS_FCHMODAT2 => (File::Path(a.at(0), a.int(3)), Change::Mode(a.bits(2))),
        libc::SYS_fchown => (descriptor, a.owner(1)),
        libc::SYS_fchownat => (File::Path(a.at(0), a.int(4)), a.owner(2)),
        libc::SYS_utimensat => {
            (a.timed(a.int(3)), Change::Times { times: a.0[2], fraction: Some(1) })
        }
        libc::SYS_setxattr => (target, set),
        libc::SYS_lsetxattr => (link, set),
        libc::SYS_fsetxattr => (descriptor, set),
        libc::SYS_removexattr => (target, remove),
        libc::SYS_lremovexattr => (link, remove),
        libc::SYS_fremovexattr => (descriptor, remove),
        _ => return None,
    };
    Some(Call::Metadata(file, change))
}

fn other_call(number: c_long, a: &Arguments) -> Option<Call> {
    let (socket, address, length) = (a.int(0), a.0[1], a.bits(2));
    Some(match number {
        libc::SYS_bind => Call::Socket(SocketCall::Bind { socket, address, length }),
        libc::SYS_connect => Call::Socket(SocketCall::Connect { socket, address, length }),
        libc::SYS_listen => Call::Socket(SocketCall::Listen { socket, backlog: a.int(1) }),
        libc::SYS_setpriority | libc::SYS_ioprio_set => Call::Process(a.int(1)),
        libc::SYS_fcntl => Call::Process(a.int(2)),
        _ if ON_A_PROCESS.contains(&number) => Call::Process(a.int(0)),
        _ => return None,
    })
}

#[cfg(target_arch = "x86_64")]
fn older_call(number: c_long, a: &Arguments) -> Option<Call> {
    const CREATE: u32 = (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC).cast_unsigned();
    let at = a.path(0);
    let (target, link) = (File::Path(at, 0), File::Path(at, AT_SYMLINK_NOFOLLOW));
    let times = |index: usize, fraction| Change::Times { times: a.0[index], fraction };
    Some(match number {
        libc::SYS_open => Call::File(FileCall::Open { at, flags: a.bits(1), mode: a.bits(2) }),
        libc::SYS_creat => Call::File(FileCall::Open { at, flags: CREATE, mode: a.bits(1) }),
        libc::SYS_mkdir => Call::File(FileCall::MakeFolder { at, mode: a.bits(1) }),
        libc::SYS_mknod => Call::File(FileCall::MakeNode { at, mode: a.bits(1) }),
        libc::SYS_symlink => Call::File(FileCall::Symlink { target: a.0[0], at: a.path(1) }),
        libc::SYS_link => Call::File(FileCall::Link { from: link, to: a.path(1) }),
        libc::SYS_unlink => Call::File(FileCall::Remove { at, flags: 0 }),
        libc::SYS_rmdir => {
            Call::File(FileCall::Remove { at, flags: libc::AT_REMOVEDIR.cast_unsigned() })
        }
        libc::SYS_rename => Call::File(FileCall::Rename { from: at, to: a.path(1), flags: 0 }),
        libc::SYS_access => Call::File(FileCall::CheckWritable(target)),
        libc::SYS_chmod => Call::Metadata(target, Change::Mode(a.bits(1))),
        libc::SYS_chown => Call::Metadata(target, a.owner(1)),
        libc::SYS_lchown => Call::Metadata(link, a.owner(1)),
        libc::SYS_utime => Call::Metadata(target, times(1, None)),
        libc::SYS_utimes => Call::Metadata(target, times(1, Some(1000))),
        libc::SYS_futimesat => Call::Metadata(a.timed(0), times(2, Some(1000))),
        _ => return None,
    })
}
