//! Nothing outlives its command, and no temp folder outlives its sandbox.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use senota_sandbox::{Exit, Job, SandboxError};
use tokio_util::sync::CancellationToken;

use crate::world::{HOST, UNASKED, World, block_on, eventually, job};

cases![
    the_tree_dies_when_the_command_ends,
    the_tree_dies_on_a_timeout,
    the_tree_dies_on_a_cancel,
    the_tree_dies_with_a_dropped_future,
    everything_goes_when_senota_is_killed,
    the_tree_dies_with_its_warden,
    a_killed_helper_is_replaced,
    a_cancelled_job_never_starts,
    the_temp_folder_goes_with_the_sandbox,
];

/// Leaves processes in other sessions and with no parent. Each holds the FIFO `alive` open.
const SCATTER: &str = "exec 3> alive; trap '' TERM HUP
    sleep 600 &
    (setsid sleep 600 &)
    read < <(setsid bash -c '(setsid sleep 600 &); echo; sleep 600')
    echo scattered";

struct Tree(OwnedFd);

impl Tree {
    fn watch(world: &World) -> Self {
        world.as_user("rm -f alive; mkfifo alive");
        let flags = OFlags::NONBLOCK | OFlags::CLOEXEC;
        Self(rustix::fs::open(world.options.workspace.join("alive"), flags, Mode::empty()).unwrap())
    }

    fn is_dead(&self) -> bool {
        rustix::io::read(&self.0, &mut [0]) == Ok(0)
    }
}

pub(crate) fn the_tree_dies_when_the_command_ends(world: &mut World) {
    for access in [UNASKED, HOST] {
        let tree = Tree::watch(world);
        assert_eq!(world.succeeds(access, SCATTER), "scattered");
        assert!(tree.is_dead());
    }
}

fn the_tree_dies_on_a_timeout(world: &mut World) {
    for access in [UNASKED, HOST] {
        let tree = Tree::watch(world);
        // Endless output must not keep the deadline from being noticed.
        let job =
            Job { timeout: Duration::from_millis(200), ..job(access, &format!("{SCATTER}; yes")) };
        let finished = block_on(world.sandbox().run(&job, &mut |_| {}, &CancellationToken::new()));
        assert_eq!(finished.unwrap().exit, Exit::TimedOut);
        assert!(tree.is_dead());
    }
}

fn the_tree_dies_on_a_cancel(world: &mut World) {
    for access in [UNASKED, HOST] {
        let (tree, cancel) = (Tree::watch(world), CancellationToken::new());
        let job = job(access, &format!("{SCATTER}; sleep 600"));
        let mut on_output = |_: &[u8]| {
            assert!(!tree.is_dead());
            cancel.cancel();
        };
        let finished = block_on(world.sandbox().run(&job, &mut on_output, &cancel));
        assert_eq!(finished.unwrap().exit, Exit::Cancelled);
        assert!(tree.is_dead());
    }
}

fn the_tree_dies_with_a_dropped_future(world: &mut World) {
    for access in [UNASKED, HOST] {
        let tree = Tree::watch(world);
        let (scattered, never) = (CancellationToken::new(), CancellationToken::new());
        let job = job(access, &format!("{SCATTER}; sleep 600"));
        let mut on_output = |_: &[u8]| scattered.cancel();
        let run = world.sandbox().run(&job, &mut on_output, &never);
        assert!(block_on(scattered.run_until_cancelled(run)).is_none());
        eventually("the tree dies", || tree.is_dead());
    }
}

fn everything_goes_when_senota_is_killed(world: &mut World) {
    for access in ["unasked", "host"] {
        let tree = Tree::watch(world);
        let tier = if world.options.tier.is_some() { "landlock" } else { "strongest" };
        let mut senota = Command::new(std::env::current_exe().unwrap())
            .args(["--probe", "senota", world.root.to_str().unwrap(), tier, access])
            .arg(format!("touch $TMPDIR/litter; {SCATTER}; sleep 600"))
            .env_clear()
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(senota.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "scattered");
        assert!(!tree.is_dead() && !temp_is_gone(world));
        senota.kill().unwrap();
        senota.wait().unwrap();
        eventually("the tree dies", || tree.is_dead());
        eventually("the temp folder goes", || temp_is_gone(world));
    }
}

fn the_tree_dies_with_its_warden(world: &mut World) {
    let tree = Tree::watch(world);
    let lost = world.try_job(&job(HOST, &format!("{SCATTER}; kill -KILL $PPID; sleep 600")));
    assert!(matches!(lost, Err(SandboxError::Io(_))));
    eventually("the tree dies", || tree.is_dead());
}

fn a_killed_helper_is_replaced(world: &mut World) {
    world.succeeds(UNASKED, "true");
    let helper = world.succeeds(HOST, "cut -d ' ' -f 4 /proc/$PPID/stat");
    world.as_user(&format!("grep -q sandbox-helper /proc/{helper}/comm; kill -KILL {helper}"));
    let status = format!("/proc/{helper}/status");
    eventually("the helper dies", || fs::read_to_string(&status).unwrap().contains("zombie"));
    for access in [UNASKED, UNASKED, HOST] {
        world.succeeds(access, "touch file");
    }
}

fn a_cancelled_job_never_starts(world: &mut World) {
    world.succeeds(UNASKED, "true");
    let cancel = CancellationToken::new();
    cancel.cancel();
    let finished = block_on(world.sandbox().run(&job(UNASKED, "touch ran"), &mut |_| {}, &cancel));
    assert_eq!(finished.unwrap().exit, Exit::Cancelled);
    assert_eq!(world.as_user("ls"), "");
}

fn the_temp_folder_goes_with_the_sandbox(world: &mut World) {
    world.succeeds(
        UNASKED,
        "cd $TMPDIR; mkdir -p a/b; touch a/b/c; ln -s $OLDPWD link; chmod 0 a/b a",
    );
    world.as_user("touch kept");
    world.restart();
    eventually("the temp folder goes", || temp_is_gone(world));
    assert_eq!(world.as_user("ls"), "kept");
}

fn temp_is_gone(world: &World) -> bool {
    fs::read_dir(world.root.join("tmp")).unwrap().next().is_none()
}
