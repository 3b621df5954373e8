//! Choosing a tier. Restricted kernels are played by a seccomp filter that the helper inherits.

use std::ffi::c_long;
use std::process::Command;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use senota_sandbox::{Denial, Network, SandboxError, Tier};

use crate::probe::probe;
use crate::world::{HOST, UNASKED, World, job};
use crate::{lifetime, network};

cases![
    namespaces_are_used_where_they_work,
    landlock_takes_over_where_mounting_is_refused,
    a_container_has_neither_namespaces_nor_sockets,
    without_landlock_only_the_host_is_left,
    the_host_cannot_be_chosen_as_a_tier,
];

/// Runs `test` on a thread where `calls` fail.
fn refusing(calls: &[c_long], errno: i32, test: impl FnOnce() + Send) {
    let rules = calls.iter().map(|call| (*call, Vec::new())).collect();
    let refuse = SeccompAction::Errno(errno.cast_unsigned());
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, architecture).unwrap();
    let program = BpfProgram::try_from(filter).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&program).unwrap();
            test();
        });
    });
}

#[track_caller]
fn assert_unavailable(world: &World) {
    let refused = world.try_job(&job(UNASKED, "touch ran"));
    assert!(matches!(refused, Err(SandboxError::Unavailable { .. })), "{refused:?}");
    assert!(!world.options.workspace.join("ran").exists());
}

fn namespaces_are_used_where_they_work(world: &mut World) {
    let works =
        Command::new("sh").args(["-c", &probe("namespaces")]).output().unwrap().status.success();
    let confinement = world.run(UNASKED, "true").confinement;
    assert_eq!(confinement.tier, if works { Tier::Namespaces } else { Tier::Landlock });
}

fn landlock_takes_over_where_mounting_is_refused(world: &mut World) {
    refusing(&[libc::SYS_mount], libc::EACCES, || {
        let confinement = world.fails(UNASKED, "mkdir .git").confinement;
        assert_eq!((confinement.tier, confinement.network), (Tier::Landlock, Network::Loopback));
        world.restart();
        world.options.tier = Some(Tier::Namespaces);
        assert_unavailable(world);
    });
}

fn a_container_has_neither_namespaces_nor_sockets(world: &mut World) {
    refusing(&[libc::SYS_unshare, libc::SYS_pidfd_getfd], libc::EPERM, || {
        let ran = world.fails(UNASKED, &probe("serve-tcp 127.0.0.1:0"));
        assert_eq!(
            (ran.confinement.tier, ran.confinement.network),
            (Tier::Landlock, Network::None)
        );
        assert_eq!(ran.denial(), Some(Denial::Network));
        network::the_hosts_ports_need_network_access(world);
        network::the_hosts_unix_sockets_need_the_host(world);
        lifetime::the_tree_dies_when_the_command_ends(world);
    });
}

fn without_landlock_only_the_host_is_left(world: &mut World) {
    refusing(&[libc::SYS_landlock_create_ruleset], libc::ENOSYS, || {
        assert_unavailable(world);
        world.succeeds(HOST, "true");
    });
}

fn the_host_cannot_be_chosen_as_a_tier(world: &mut World) {
    world.options.tier = Some(Tier::Host);
    assert_unavailable(world);
}
