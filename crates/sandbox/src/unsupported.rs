//! Systems without a sandbox: every command is refused.

use std::ffi::OsString;
use std::future::{Future, ready};
use std::io;

use tokio_util::sync::CancellationToken;

use crate::{Exit, Finished, Job, Options, Program, SandboxError, Size, Terminal, TerminalOptions};

pub(crate) struct Client {
    reason: &'static str,
}

impl Client {
    pub(crate) fn new(_: Options) -> Self {
        Self { reason: "commands run only on Linux, on x86-64 or AArch64" }
    }

    pub(crate) fn run(
        &self,
        _: &Job,
        _: &mut (dyn FnMut(&[u8]) + Send),
        _: &CancellationToken,
    ) -> impl Future<Output = Result<Finished, SandboxError>> {
        ready(Err(SandboxError::Unavailable { reason: self.reason.into() }))
    }

    pub(crate) fn start(
        &self,
        _: &Job,
        _: TerminalOptions,
        _: &CancellationToken,
    ) -> impl Future<Output = Result<(Terminal, Program), SandboxError>> {
        ready(Err(SandboxError::Unavailable { reason: self.reason.into() }))
    }
}

pub(crate) enum Controls {}

impl Controls {
    pub(crate) async fn write(&self, _: &[u8]) -> io::Result<usize> {
        match *self {}
    }

    pub(crate) fn longest_line(&self) -> Option<usize> {
        match *self {}
    }

    pub(crate) fn resize(&self, _: Size) -> io::Result<()> {
        match *self {}
    }

    pub(crate) fn signal(&self, _: i32) -> io::Result<()> {
        match *self {}
    }
}

pub(crate) enum Running {}

impl Running {
    pub(crate) async fn watch(
        self,
        _: &mut (dyn FnMut(&[u8]) + Send),
        _: &CancellationToken,
    ) -> Result<Exit, SandboxError> {
        match self {}
    }
}

pub(crate) fn run_if_helper() {}

pub(crate) fn lendable_variables(_: Vec<(OsString, OsString)>) -> Vec<(OsString, OsString)> {
    Vec::new()
}
