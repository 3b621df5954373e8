//! Systems without a sandbox: every command is refused.

use std::ffi::OsString;
use std::future::{Future, ready};

use tokio_util::sync::CancellationToken;

use crate::{Finished, Job, Options, SandboxError};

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
}

pub(crate) fn run_if_helper() {}

pub(crate) fn lendable_variables(_: Vec<(OsString, OsString)>) -> Vec<(OsString, OsString)> {
    Vec::new()
}
