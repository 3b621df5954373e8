//! Seccomp: which system calls fail, and which go to the supervisor.
#![allow(unsafe_code)]

use std::ffi::c_long;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{EACCES, EAFNOSUPPORT, ENETUNREACH, ENOSYS, ENOTTY, EOPNOTSUPP, EPERM};
use rustix::io::Errno;

use super::bpf::Action::{Allow, Fail, Pretend, Supervise};
use super::bpf::{Program, is, lacks, masked};
use super::supervisor::calls;
use super::{Context, checked};

/// `futex_requeue`. Later calls, such as `setxattrat`, could change files behind our back.
const NEWEST_REVIEWED_CALL: u32 = 456;

#[derive(Clone, Copy)]
pub(super) struct Policy {
    pub(super) in_namespaces: bool,
    pub(super) internet: Internet,
    /// Whether the supervisor can act on a command's sockets. If not, there are no unix sockets.
    pub(super) sockets_are_supervised: bool,
}

/// Where IP sockets lead.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Internet {
    None,
    /// TCP on the host's loopback, but only to ports where the command itself listens.
    OwnListeners,
    /// The sandbox's network namespace.
    Private,
    Host,
}

/// Filters the calling process, and returns the listener for its supervisor.
pub(super) fn install(policy: Policy) -> io::Result<OwnedFd> {
    let mut program = Program::new(NEWEST_REVIEWED_CALL);
    files(&mut program);
    sockets(&mut program, policy);
    kernel_features(&mut program);
    if !policy.in_namespaces {
        other_processes(&mut program);
    }
    let mut instructions = program.finish();
    let length = instructions.len().try_into().context("the filter's length")?;
    let program = libc::sock_fprog { len: length, filter: instructions.as_mut_ptr() };
    let load = |flags: libc::c_ulong| {
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | flags;
        // SAFETY: `program` describes `instructions`, which outlives the call.
        checked(unsafe {
            libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            )
        })
    };
    // The flag (Linux 5.19) keeps a signal from restarting a call that has been carried out.
    let listener = match load(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        Err(Errno::INVAL) => load(0),
        result => result,
    };
    let listener = listener.context("seccomp user notification")?.try_into().context("seccomp")?;
    // SAFETY: the kernel has just made this descriptor.
    Ok(unsafe { OwnedFd::from_raw_fd(listener) })
}

fn files(program: &mut Program) {
    let writing = libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC;
    for (call, flags) in calls::OPENS {
        program.rule(*call, &[(&[lacks(*flags, writing)], Allow)], Supervise);
    }
    for (call, mode) in calls::ACCESS_CHECKS {
        program.rule(*call, &[(&[lacks(*mode, libc::W_OK)], Allow)], Supervise);
    }
    program.always(calls::CHANGES, Supervise);
    #[cfg(target_arch = "x86_64")]
    program.always(calls::OLDER_CHANGES, Supervise);
    // Its flags are in memory, where a filter cannot see them. Callers fall back to `openat`.
    program.always(&[libc::SYS_openat2], Fail(ENOSYS));

    // Many file system ioctls change a file through a read-only descriptor, so only known ones pass.
    let family = |letter: u8| masked(1, 0xFF00, i32::from(letter) << 8);
    let request = |number: u32| is(1, number.cast_signed());
    program.rule(
        libc::SYS_ioctl,
        &[
            (&[request(0x5412)], Fail(EPERM)), // TIOCSTI types into a terminal
            (&[request(0x541C)], Fail(EPERM)), // and so can TIOCLINUX.
            (&[request(0x5423)], Fail(EPERM)), // TIOCSETD loads a driver for one.
            (&[request(0x8901)], Fail(EPERM)), // FIOSETOWN aims signals at a process
            (&[request(0x8902)], Fail(EPERM)), // and so does SIOCSPGRP.
            (&[family(b'T')], Allow),          // Terminals, and flags of descriptors
            (&[family(0x89)], Allow),          // Sockets
            (&[request(0x4004_9409)], Allow),  // FICLONE
            (&[request(0x4020_940D)], Allow),  // FICLONERANGE
            (&[request(0x8008_6601)], Allow),  // FS_IOC_GETFLAGS
            (&[request(0xC020_660B)], Allow),  // FS_IOC_FIEMAP
        ],
        Fail(ENOTTY),
    );
}

fn sockets(program: &mut Program, policy: Policy) {
    let kind = |kind| masked(1, 0xF, kind);
    let (unix, v4, v6) = (is(0, libc::AF_UNIX), is(0, libc::AF_INET), is(0, libc::AF_INET6));
    let (stream, packets) = (kind(libc::SOCK_STREAM), kind(libc::SOCK_SEQPACKET));
    let named = if policy.sockets_are_supervised { Allow } else { Fail(EACCES) };
    let (tcp, other_ip) = match policy.internet {
        Internet::None => (Fail(ENETUNREACH), Fail(ENETUNREACH)),
        Internet::OwnListeners => (Allow, Fail(ENETUNREACH)),
        Internet::Private | Internet::Host => (Allow, Allow),
    };
    // A unix datagram socket, even one of a pair, can send to any address without connecting.
    program.rule(
        libc::SYS_socket,
        &[
            (&[unix, stream], named),
            (&[unix, packets], named),
            (&[unix], Fail(EACCES)),
            (&[v4, stream, is(2, 0)], tcp),
            (&[v6, stream, is(2, 0)], tcp),
            (&[v4, stream, is(2, libc::IPPROTO_TCP)], tcp),
            (&[v6, stream, is(2, libc::IPPROTO_TCP)], tcp),
            (&[v4], other_ip),
            (&[v6], other_ip),
            (&[is(0, libc::AF_NETLINK), is(2, libc::NETLINK_ROUTE)], Allow),
        ],
        Fail(EAFNOSUPPORT),
    );
    let pairs = [(&[unix, stream][..], Allow), (&[unix, packets], Allow)];
    program.rule(libc::SYS_socketpair, &pairs, Fail(EACCES));

    if policy.sockets_are_supervised {
        program.always(&[libc::SYS_connect, libc::SYS_bind], Supervise);
    }
    if policy.internet == Internet::OwnListeners {
        program.always(&[libc::SYS_listen], Supervise);
        // TCP Fast Open connects without `connect`.
        for (call, flags) in
            [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)]
        {
            program.rule(call, &[(&[lacks(flags, libc::MSG_FASTOPEN)], Allow)], Fail(EOPNOTSUPP));
        }
    }
}

/// What needs no capability, yet leads around the other rules or exposes much of the kernel.
fn kernel_features(program: &mut Program) {
    // Programs expect these to be missing at times. `clone3` keeps its flags in memory.
    program.always(&[libc::SYS_clone3, libc::SYS_io_uring_setup], Fail(ENOSYS));
    let forbidden = [
        libc::SYS_add_key,
        libc::SYS_bpf,
        libc::SYS_fanotify_init,
        libc::SYS_keyctl,
        libc::SYS_open_by_handle_at,
        libc::SYS_perf_event_open,
        libc::SYS_request_key,
        libc::SYS_setns,
        libc::SYS_syslog,
        libc::SYS_userfaultfd,
    ];
    program.always(&forbidden, Fail(EPERM));
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        program.rule(call, &[(&[lacks(0, libc::CLONE_NEWUSER)], Allow)], Fail(EPERM));
    }
    // A newer listener would take our calls, should the warden die first.
    let new_listener = 1 << 3;
    program.rule(libc::SYS_seccomp, &[(&[lacks(1, new_listener)], Allow)], Fail(EPERM));
    // The supervisor cannot read an undumpable process. Core dumps are off in any case.
    program.rule(libc::SYS_prctl, &[(&[is(0, libc::PR_SET_DUMPABLE)], Pretend)], Allow);
}

/// What PID and IPC namespaces would have put out of reach.
fn other_processes(program: &mut Program) {
    const SHARED_OBJECTS: [c_long; 13] = [
        libc::SYS_mq_open,
        libc::SYS_mq_unlink,
        libc::SYS_msgctl,
        libc::SYS_msgget,
        libc::SYS_msgrcv,
        libc::SYS_msgsnd,
        libc::SYS_semctl,
        libc::SYS_semget,
        libc::SYS_semop,
        libc::SYS_semtimedop,
        libc::SYS_shmat,
        libc::SYS_shmctl,
        libc::SYS_shmget,
    ];
    const F_SETOWN_EX: i32 = 15;
    program.always(&SHARED_OBJECTS, Fail(EPERM));
    // Landlock keeps a tracer inside the tree, but there it could hold up its tracee's death.
    program.always(&[libc::SYS_ptrace], Fail(EPERM));
    for call in calls::ON_A_PROCESS {
        program.rule(*call, &[(&[is(0, 0)], Allow)], Supervise);
    }
    for (call, one_process) in [(libc::SYS_setpriority, 0), (libc::SYS_ioprio_set, 1)] {
        program.rule(call, &[(&[is(0, one_process)], Supervise)], Fail(EPERM));
    }
    let owners = [(&[is(1, libc::F_SETOWN)][..], Supervise), (&[is(1, F_SETOWN_EX)], Fail(EPERM))];
    program.rule(libc::SYS_fcntl, &owners, Allow);
    // The descriptor could be swapped after a check. Callers fall back to `kill`.
    program.always(&[libc::SYS_pidfd_send_signal], Fail(ENOSYS));
}
