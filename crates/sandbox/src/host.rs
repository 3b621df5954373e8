//! Programs that the operator's own command starts, unconfined. No model's text reaches them.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Starts Senota again, apart from this terminal, with its output going to `log`.
pub fn start_detached(arguments: &[&str], log: File) -> io::Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(arguments).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    #[expect(unsafe_code, reason = "a new session can only be started between fork and exec")]
    // SAFETY: `setsid` is one system call, which neither allocates nor takes a lock.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
    command.spawn()
}

/// Runs a system program, such as the service manager's. The error holds what it said.
pub fn run_program(program: &str, arguments: &[&str]) -> io::Result<()> {
    let named = |cause: &dyn std::fmt::Display| io::Error::other(format!("{program}: {cause}"));
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    match output.map_err(|cause| named(&cause))? {
        output if output.status.success() => Ok(()),
        output if output.stderr.trim_ascii().is_empty() => Err(named(&output.status)),
        output => Err(named(&String::from_utf8_lossy(&output.stderr).trim())),
    }
}
