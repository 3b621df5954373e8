//! Runs each case in both tiers and, if this is root, again as an unprivileged user.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};
use senota_sandbox::Tier;

use crate::world::World;
use crate::{cargo, files, git, kernels, lifetime, network, privacy, running};

pub(crate) type Case = (&'static str, fn(&mut World));

const NOBODY: u32 = 65534;

pub(crate) fn run() -> ! {
    // `kernels` checks that the strongest tier is `namespaces` wherever the kernel allows them.
    let both = &[("strongest", None), ("landlock", Some(Tier::Landlock))][..];
    let is_root = rustix::process::geteuid().is_root();
    let suites = [
        ("running", running::CASES, both, is_root),
        ("files", files::CASES, both, is_root),
        ("privacy", privacy::CASES, both, is_root),
        ("network", network::CASES, both, is_root),
        ("lifetime", lifetime::CASES, both, is_root),
        ("git", git::CASES, both, is_root),
        ("kernels", kernels::CASES, &both[..1], is_root),
        // Another user cannot reach root's Rust toolchain.
        ("cargo", cargo::CASES, both, false),
    ];
    let mut trials = Vec::new();
    for (suite, cases, tiers, also_unprivileged) in suites {
        for &(case, test) in cases {
            for &(tier_name, tier) in tiers {
                let name = format!("{suite}::{case}::{tier_name}");
                trials.push(Trial::test(&name, move || {
                    test(&mut World::new(tier));
                    Ok(())
                }));
                if also_unprivileged {
                    let unprivileged = format!("{name}::unprivileged");
                    trials.push(Trial::test(unprivileged, move || run_as_nobody(&name)));
                }
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn run_as_nobody(name: &str) -> Result<(), Failed> {
    // The build may be in a folder that only root can enter.
    let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir()?;
    let (original, program) = (std::env::current_exe()?, folder.path().join("it"));
    if fs::hard_link(&original, &program).is_err() {
        // A copy made by this process could still be open in a child that another test is starting.
        assert!(Command::new("cp").args([&original, &program]).status()?.success());
    }
    let output = Command::new(program)
        .args(["--exact", name])
        .env_clear()
        .current_dir("/")
        .uid(NOBODY)
        .gid(NOBODY)
        .output()?;
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() && log.contains("1 passed") { Ok(()) } else { Err(log.into()) }
}
