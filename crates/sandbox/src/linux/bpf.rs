//! Compiles rules to a seccomp program.
//!
//! `seccompiler` allows one action per filter and has none for user notification.

use std::ffi::c_long;
use std::mem::offset_of;

use libc::{seccomp_data, sock_filter};

const LOAD: u16 = 0x20;
const AND: u16 = 0x54;
const JUMP_IF_EQUAL: u16 = 0x15;
const JUMP_IF_GREATER: u16 = 0x25;
const RETURN: u16 = 0x06;

/// The `AUDIT_ARCH_*` of this build.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xC000_003E } else { 0xC000_00B7 };

#[derive(Clone, Copy)]
pub(super) enum Action {
    Allow,
    /// Hand the call to the supervisor.
    Supervise,
    Fail(i32),
    /// Report success and do nothing.
    Pretend,
}

/// A test of the low 32 bits of an argument, which is all that the kernel reads of an `int`.
#[derive(Clone, Copy)]
pub(super) struct Test {
    argument: usize,
    mask: u32,
    value: u32,
}

pub(super) fn is(argument: usize, value: i32) -> Test {
    masked(argument, -1, value)
}

pub(super) fn lacks(argument: usize, bits: i32) -> Test {
    masked(argument, bits, 0)
}

pub(super) fn masked(argument: usize, mask: i32, value: i32) -> Test {
    Test { argument, mask: mask.cast_unsigned(), value: value.cast_unsigned() }
}

/// The tests of a case must all hold. The first case that matches decides.
pub(super) type Case<'a> = (&'a [Test], Action);

/// A program that allows whatever no rule mentions.
pub(super) struct Program(Vec<sock_filter>);

impl Program {
    /// Kills programs of another architecture, whose calls have other numbers, and fails calls
    /// newer than `newest_call` as an older kernel would.
    pub(super) fn new(newest_call: u32) -> Self {
        Self(vec![
            load(offset_of!(seccomp_data, arch)),
            jump(JUMP_IF_EQUAL, ARCHITECTURE, 1, 0),
            statement(RETURN, libc::SECCOMP_RET_KILL_PROCESS),
            load(offset_of!(seccomp_data, nr)),
            jump(JUMP_IF_GREATER, newest_call, 0, 1),
            finish(Action::Fail(libc::ENOSYS)),
        ])
    }

    pub(super) fn always(&mut self, calls: &[c_long], action: Action) {
        for call in calls {
            self.rule(*call, &[], action);
        }
    }

    pub(super) fn rule(&mut self, call: c_long, cases: &[Case], otherwise: Action) {
        let mut body = Vec::new();
        for (tests, action) in cases {
            for (index, test) in tests.iter().enumerate() {
                let rest_of_case = (tests.len() - index - 1) * 3 + 1;
                body.push(load(offset_of!(seccomp_data, args) + test.argument * size_of::<u64>()));
                body.push(statement(AND, test.mask));
                body.push(jump(JUMP_IF_EQUAL, test.value, 0, rest_of_case));
            }
            body.push(finish(*action));
        }
        body.push(finish(otherwise));
        self.0.push(jump(JUMP_IF_EQUAL, narrow(call), 0, body.len()));
        self.0.append(&mut body);
    }

    pub(super) fn finish(mut self) -> Vec<sock_filter> {
        self.0.push(finish(Action::Allow));
        self.0
    }
}

fn finish(action: Action) -> sock_filter {
    let verdict = match action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Supervise => libc::SECCOMP_RET_USER_NOTIF,
        Action::Fail(errno) => libc::SECCOMP_RET_ERRNO | errno.cast_unsigned(),
        Action::Pretend => libc::SECCOMP_RET_ERRNO,
    };
    statement(RETURN, verdict)
}

fn load(offset: usize) -> sock_filter {
    statement(LOAD, narrow(offset))
}

fn statement(code: u16, k: u32) -> sock_filter {
    sock_filter { code, jt: 0, jf: 0, k }
}

fn jump(code: u16, k: u32, if_true: usize, if_false: usize) -> sock_filter {
    sock_filter { code, jt: narrow(if_true), jf: narrow(if_false), k }
}

fn narrow<Narrow>(wide: impl TryInto<Narrow>) -> Narrow {
    wide.try_into().ok().expect("the rules are fixed, and each fits its instruction")
}
