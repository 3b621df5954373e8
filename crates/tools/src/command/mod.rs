//! What can be told about a shell command before it runs, and what it did once it has.

pub(crate) mod access;
pub(crate) mod cargo_fetch;
mod denial;
pub(crate) mod line;
mod missing;
pub(crate) mod prefix;
pub(crate) mod read_only;
pub(crate) mod report;
#[cfg(test)]
mod tests;
pub(crate) mod tracked;
