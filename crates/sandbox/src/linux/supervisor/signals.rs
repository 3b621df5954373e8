//! Keeps signals, limits and priorities inside the command's tree, where no PID namespace does.

use rustix::io::Errno;
use rustix::process::{Pid, getpid};

use super::{Answer, Reply};
use crate::platform::process::{Kin, member_of};

/// `target` is a process, 0 for the caller or its group, -1 for everyone, or a negated group.
pub(super) fn answer(target: i32) -> Answer {
    let Some(id) = Pid::from_raw(target.checked_abs().ok_or(Errno::SRCH)?) else {
        return Ok(Reply::Continue);
    };
    // One member speaks for a group, since the command's groups are in sessions of its own.
    let member = match target {
        -1 => return Err(Errno::PERM),
        ..0 => member_of(id),
        _ => Kin::of(id),
    };
    if member.ok_or(Errno::SRCH)?.descends_from(getpid()) {
        Ok(Reply::Continue)
    } else {
        Err(Errno::PERM)
    }
}
