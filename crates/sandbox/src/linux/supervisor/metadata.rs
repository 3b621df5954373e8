//! Changes a file's length, mode, owner, times and attributes for a command.
//!
//! Landlock does not cover these, so no such call is ever passed on to the kernel.

use rustix::fs::{
    AtFlags, CWD, Gid, Mode, OFlags, Timespec, Timestamps, UTIME_NOW, Uid, XattrFlags, chmod,
    chown, ftruncate, open, removexattr, setxattr, utimensat,
};
use rustix::io::{Errno, Result};

use super::caller::Caller;
use super::calls::{Change, File, Pointer};
use super::zones::Zones;
use super::{Answer, Reply};

const LARGEST_ATTRIBUTE: usize = 64 * 1024;

pub(super) fn answer(caller: &Caller, zones: &Zones, file: File, change: Change) -> Answer {
    let node = caller.node(file)?;
    zones.of_file(&node.location).ok_or(Errno::ACCESS)?;
    let path = node.handle();
    match change {
        Change::Length(length) => {
            let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
            ftruncate(open(path, flags, Mode::empty())?, length)
        }
        Change::Mode(mode) => chmod(path, Mode::from_raw_mode(mode)),
        Change::Owner { user, group } => {
            let given = |id: u32| (id != u32::MAX).then_some(id);
            chown(path, given(user).map(Uid::from_raw), given(group).map(Gid::from_raw))
        }
        Change::Times { times, fraction } => {
            utimensat(CWD, path, &read_times(caller, times, fraction)?, AtFlags::empty())
        }
        Change::SetAttribute { name, value, length, flags } => {
            let length = usize::try_from(length).ok().filter(|length| *length <= LARGEST_ATTRIBUTE);
            let value = caller.bytes(value, length.ok_or(Errno::TOOBIG)?)?;
            setxattr(path, caller.string(name)?, &value, XattrFlags::from_bits_retain(flags))
        }
        Change::RemoveAttribute { name } => removexattr(path, caller.string(name)?),
    }?;
    Ok(Reply::Done)
}

fn read_times(caller: &Caller, times: Pointer, fraction: Option<i64>) -> Result<Timestamps> {
    let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
    if times == 0 {
        return Ok(Timestamps { last_access: now, last_modification: now });
    }
    let words_per_time = if fraction.is_some() { 2 } else { 1 };
    let bytes = caller.bytes(times, 2 * words_per_time * size_of::<i64>())?;
    let words: Vec<i64> = bytes.as_chunks().0.iter().copied().map(i64::from_ne_bytes).collect();
    let time = |words: &[i64]| Timespec {
        tv_sec: words[0],
        tv_nsec: fraction.map_or(0, |nanoseconds| words[1].saturating_mul(nanoseconds)),
    };
    let (access, modification) = words.split_at(words_per_time);
    Ok(Timestamps { last_access: time(access), last_modification: time(modification) })
}
