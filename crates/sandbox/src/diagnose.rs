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
    /// The user's credentials, which only [`Access::host`](crate::Access::host) gives.
    Login,
}

const NO_NETWORK: &[&str] = &[
    "network is unreachable",
    "could not resolve host",
    "could not resolve proxy",
    "couldn't resolve host",
    "temporary failure in name resolution",
    "temporary failure resolving",
    "name or service not known",
    "failed to lookup address",
    "unable to resolve host",
    "unknownhostexception",
    "no such host",
    // The loopback is private, so a server on the host's seems to be down.
    "connection refused",
    "econnrefused",
    "could not connect to server",
    "couldn't connect to server",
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

const NEEDS_LOGIN: &[&str] = &[
    "could not read username",
    "could not read password",
    "authentication failed for",
    "permission denied (publickey",
    "permission denied, please try again",
    "host key verification failed",
    "code eneedauth",
    "code e401",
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
    let refusals: Vec<&str> = output.lines().filter(|line| mentions(line, REFUSED)).collect();

    if mentions(&output, NEEDS_LOGIN) {
        Some(Denial::Login)
    } else if !confinement.git_writable && refusals.iter().any(|line| names_the_repository(line)) {
        Some(Denial::Git)
    } else if confinement.network != Network::Full && mentions(&output, NO_NETWORK) {
        Some(Denial::Network)
    } else if !refusals.is_empty() || mentions(&output, NEEDS_HOST) {
        Some(Denial::Host)
    } else {
        None
    }
}

/// Only at the start of a word: `ModuleNotFoundError` is not `ENOTFOUND`.
fn mentions(text: &str, phrases: &[&str]) -> bool {
    let mut matches = phrases.iter().flat_map(|phrase| text.match_indices(phrase));
    matches.any(|(start, _)| !text[..start].ends_with(char::is_alphanumeric))
}

/// `.git` as a whole name or a suffix, but not `.gitignore` or `.github`.
fn names_the_repository(line: &str) -> bool {
    line.split(".git")
        .skip(1)
        .any(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNASKED: Confinement = Confinement {
        tier: Tier::Landlock,
        landlock_abi: Some(4),
        network: Network::Loopback,
        workspace_writable: true,
        git_writable: false,
    };
    const OFFLINE: &str = "npm error errno EAI_AGAIN";
    const LOCKED: &str = "fatal: Unable to create '/p/.git/index.lock': Permission denied";

    #[test]
    fn names_the_boundary() {
        let cases = [
            (OFFLINE, Some(Denial::Network)),
            ("[6] Could not resolve hostname", Some(Denial::Network)),
            (LOCKED, Some(Denial::Git)),
            ("touch: cannot touch '/etc/.gitignore': Read-only file system", Some(Denial::Host)),
            ("sudo: The \"no new privileges\" flag is set", Some(Denial::Host)),
            ("fatal: could not read Username for 'https://example.com'", Some(Denial::Login)),
            ("git@example.com: Permission denied (publickey).", Some(Denial::Login)),
            ("Host key verification failed.", Some(Denial::Login)),
            ("npm error ERESOLVE could not resolve", None),
            ("ModuleNotFoundError: No module named 'x'", None),
            ("FileNotFoundError: [Errno 2] No such file or directory", None),
            ("test filePermissions ... FAILED", None),
        ];
        for (output, expected) in cases {
            assert_eq!(diagnose(output, &UNASKED), expected, "{output}");
        }
    }

    #[test]
    fn never_suggests_what_was_granted() {
        assert_eq!(diagnose(OFFLINE, &Confinement { network: Network::Full, ..UNASKED }), None);
        let with_git = Confinement { git_writable: true, ..UNASKED };
        assert_eq!(diagnose(LOCKED, &with_git), Some(Denial::Host));
        assert_eq!(diagnose(LOCKED, &Confinement { tier: Tier::Host, ..with_git }), None);
    }
}
