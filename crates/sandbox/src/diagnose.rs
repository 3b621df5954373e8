//! Guesses, from a failed command's output, which boundary it hit.

use crate::{Confinement, Network, Tier};

/// The access that a failed command probably lacked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Denial {
    /// [`Access::network`](crate::Access::network).
    Network,
    /// [`Access::git`](crate::Access::git).
    Git,
    /// [`Access::host`](crate::Access::host).
    Host,
}

const NO_NETWORK: &[&str] = &[
    "network is unreachable",
    "could not resolve",
    "couldn't resolve",
    "temporary failure in name resolution",
    "temporary failure resolving",
    "name or service not known",
    "failed to lookup address",
    "unable to resolve host",
    "unknownhostexception",
    "no such host",
    "dns error",
    "dial tcp",
    "eai_again",
    "enotfound",
    "enetunreach",
    "spurious network error",
    "failed to establish a new connection",
    "unable to connect to proxy",
    "cannot connect to proxy",
];

const REFUSED: &[&str] = &[
    "read-only file system",
    "permission denied",
    "operation not permitted",
    "device or resource busy",
    "erofs",
    "eacces",
    "eperm",
];

const NEEDS_HOST: &[&str] = &["no new privileges", "cannot connect to the docker daemon", "sudo: "];

/// Which boundary a failed command probably hit, so that the model can be told what to ask for.
///
/// This reads the command's own words, so it is a hint and never a reason to grant anything.
pub fn diagnose(output_tail: &str, confinement: &Confinement) -> Option<Denial> {
    if confinement.tier == Tier::Host {
        return None;
    }
    let output = output_tail.to_lowercase();
    let mentions = |text: &str, phrases: &[&str]| phrases.iter().any(|p| text.contains(p));
    let refusals: Vec<&str> = output.lines().filter(|line| mentions(line, REFUSED)).collect();

    if !confinement.git_writable && refusals.iter().any(|line| names_the_repository(line)) {
        Some(Denial::Git)
    } else if confinement.network != Network::Full && mentions(&output, NO_NETWORK) {
        Some(Denial::Network)
    } else if !refusals.is_empty() || mentions(&output, NEEDS_HOST) {
        Some(Denial::Host)
    } else {
        None
    }
}

/// `.git` as a whole name or a suffix, but not `.gitignore` or `.github`.
fn names_the_repository(line: &str) -> bool {
    line.split(".git")
        .skip(1)
        .any(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '-'))
}
