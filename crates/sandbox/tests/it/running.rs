//! Starting commands, and what comes back.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use senota_sandbox::{Exit, Job, Network, SandboxError, Tier};
use tokio_util::sync::CancellationToken;

use crate::world::{GIT, HOST, NETWORK, UNASKED, World, block_on, job};

cases![
    output_is_merged_in_order,
    the_ending_is_reported,
    there_is_no_input_terminal_or_core_dump,
    large_output_streams_in_pieces,
    commands_run_concurrently,
    confinement_is_recorded,
    nothing_is_touched_before_the_first_command,
    a_command_that_cannot_start_is_an_error,
    the_workspace_need_not_be_utf8,
];

fn output_is_merged_in_order(world: &mut World) {
    let command = "echo 1; echo 2 >&2; echo 3 >/dev/stdout; echo 4 >/dev/stderr; pwd";
    let expected = format!("1\n2\n3\n4\n{}", world.options.workspace.display());
    for access in [UNASKED, NETWORK, HOST] {
        assert_eq!(world.succeeds(access, command), expected);
    }
}

fn the_ending_is_reported(world: &mut World) {
    assert_eq!(world.run(UNASKED, "exit 7").exit, Exit::Code(7));
    assert_eq!(world.run(UNASKED, "kill -TERM $$").exit, Exit::Signal(libc::SIGTERM));
    assert_eq!(world.succeeds(UNASKED, "yes | head -1; echo ${PIPESTATUS[0]}"), "y\n141");
}

fn there_is_no_input_terminal_or_core_dump(world: &mut World) {
    for access in [UNASKED, HOST] {
        assert_eq!(world.succeeds(access, "cat; ulimit -Hc"), "0");
        world.fails(access, ": < /dev/tty");
    }
}

fn large_output_streams_in_pieces(world: &mut World) {
    let (mut total, mut largest) = (0, 0);
    let mut count = |piece: &[u8]| {
        total += piece.len();
        largest = largest.max(piece.len());
    };
    let job = job(UNASKED, "head -c 50000000 /dev/zero");
    block_on(world.sandbox().run(&job, &mut count, &CancellationToken::new())).unwrap();
    assert_eq!(total, 50_000_000);
    assert!(largest <= 64 * 1024);
}

fn commands_run_concurrently(world: &mut World) {
    world.as_user("mkfifo meeting");
    let (sandbox, cancel) = (world.sandbox(), CancellationToken::new());
    let (writer, reader) = (job(UNASKED, "echo hello > meeting"), job(UNASKED, "cat meeting"));
    let mut heard = Vec::<u8>::new();
    let (mut ignore, mut listen) = (|_: &[u8]| {}, |bytes: &[u8]| heard.extend(bytes));
    let (wrote, read) = block_on(async {
        tokio::join!(
            is_send(sandbox.run(&writer, &mut ignore, &cancel)),
            sandbox.run(&reader, &mut listen, &cancel)
        )
    });
    assert_eq!((wrote.unwrap().exit, read.unwrap().exit), (Exit::Code(0), Exit::Code(0)));
    assert_eq!(heard, b"hello\n");
}

fn is_send<T: Send>(value: T) -> T {
    value
}

fn confinement_is_recorded(world: &mut World) {
    let record = |job: Job| {
        let confinement = world.try_job(&job).unwrap().confinement;
        assert_eq!(confinement.landlock_abi.is_none(), job.access.host);
        assert_eq!(confinement.tier == Tier::Host, job.access.host);
        assert!(job.access.host || world.options.tier.is_none_or(|tier| tier == confinement.tier));
        (
            confinement.network == Network::Full,
            confinement.workspace_writable,
            confinement.git_writable,
        )
    };
    assert_eq!(record(job(UNASKED, "")), (false, true, false));
    assert_eq!(record(job(NETWORK, "")), (true, true, false));
    assert_eq!(record(job(GIT, "")), (false, true, true));
    assert_eq!(record(Job { read_only: true, ..job(GIT, "") }), (false, false, false));
    assert_eq!(record(Job { read_only: true, ..job(HOST, "") }), (true, true, true));
}

fn nothing_is_touched_before_the_first_command(world: &mut World) {
    let before = world.snapshot("../..");
    world.sandbox();
    assert_eq!(world.snapshot("../.."), before);
    world.succeeds(UNASKED, "true");
    assert!(world.options.cache.is_dir());
    assert_eq!(world.as_user("ls -A"), "");
}

fn a_command_that_cannot_start_is_an_error(world: &mut World) {
    for command in ["echo \0".to_owned(), "#".repeat(3_000_000)] {
        assert!(matches!(world.try_job(&job(UNASKED, &command)), Err(SandboxError::Spawn(_))));
    }
    world.succeeds(UNASKED, "true");
    world.restart();
    world.options.workspace = world.root.join("home");
    assert!(matches!(world.try_job(&job(UNASKED, "true")), Err(SandboxError::Workspace(_))));
}

fn the_workspace_need_not_be_utf8(world: &mut World) {
    world.options.workspace = world.root.join(OsStr::from_bytes(b"caf\xE9 au lait"));
    fs::create_dir(&world.options.workspace).unwrap();
    world.succeeds(UNASKED, "touch file");
    world.fails(UNASKED, "mkdir .git");
}
