//! Runs a command in the sandbox, with the current folder as its workspace.
//!
//! `confine [--landlock] [--network] [--git] [--host] [--time] COMMAND`
//!
//! `--time` runs it 200 times, discards its output and prints how long it took.

use std::error::Error;
use std::io::{self, Write};
use std::time::{Duration, Instant};
use std::{env, thread};

use senota_sandbox::{Access, Job, Options, Sandbox, Tier};
use tokio_util::sync::CancellationToken;

fn main() -> Result<(), Box<dyn Error>> {
    senota_sandbox::run_if_helper();
    let mut flags: Vec<String> = env::args().skip(1).collect();
    let command = flags.pop().ok_or("give a command")?;
    let has = |flag: &str| flags.iter().any(|given| given == flag);
    let data = env::temp_dir().join("senota-confine");
    let sandbox = Sandbox::new(Options {
        workspace: env::current_dir()?,
        home: env::home_dir(),
        cache: data.join("cache"),
        data,
        environment: env::vars_os().collect(),
        extra_readable: Vec::new(),
        tier: has("--landlock").then_some(Tier::Landlock),
    });
    let access = Access { network: has("--network"), git: has("--git"), host: has("--host") };
    let job = Job {
        command,
        timeout: Duration::from_mins(10),
        access,
        read_only: false,
        only_git: false,
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let cancel = CancellationToken::new();

    if !has("--time") {
        let mut print = |output: &[u8]| drop(io::stdout().write_all(output));
        eprintln!("{:?}", runtime.block_on(sandbox.run(&job, &mut print, &cancel))?);
        return Ok(());
    }
    for (pace, pause) in
        [("5 ms apart", Duration::from_millis(5)), ("back to back", Duration::ZERO)]
    {
        let mut times = Vec::new();
        for _ in 0..100 {
            let start = Instant::now();
            runtime.block_on(sandbox.run(&job, &mut |_| {}, &cancel))?;
            times.push(start.elapsed());
            thread::sleep(pause);
        }
        let first = times[0];
        times.sort();
        println!("{pace}: first {first:.2?}, median {:.2?}, 90% {:.2?}", times[50], times[90]);
    }
    Ok(())
}
