//! The `senota` binary: the command line, and the wiring of the crates below it.

mod app;
mod builtin;
mod cli;
mod commands;
mod daemon;
mod exit;
mod host;
mod link;
mod remote;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use senota_config::Environment;
use senota_events::{Code, Result};
use tokio::runtime::Builder;

use crate::app::App;
use crate::cli::{Cli, Command, DaemonCommand, Verify};
use crate::exit::Exit;
use crate::terminal::Screen;

/// The daemon mostly waits too, and each thread costs memory.
const MOST_DAEMON_THREADS: usize = 4;

fn main() -> ExitCode {
    senota_sandbox::run_if_helper();
    let cli = Cli::parse();
    let environment = Environment::of_process();
    let screen = Screen::new(&environment);
    let exit = start(cli.command, environment, screen).unwrap_or_else(|error| {
        screen.error(&error);
        Exit::of_error(&error)
    });
    exit.into()
}

fn start(command: Command, environment: Environment, screen: Screen) -> Result<Exit> {
    if let Command::Verify(arguments @ Verify { file: Some(path), .. }) = &command {
        return commands::verify::file(screen, path, arguments);
    }
    // One thread for a command: a turn mostly waits, and more threads would only slow the start.
    let mut runtime = Builder::new_current_thread();
    if matches!(command, Command::Daemon(DaemonCommand::Start { background: false })) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        runtime = Builder::new_multi_thread();
        runtime.worker_threads(cores.min(MOST_DAEMON_THREADS));
    }
    let runtime =
        runtime.enable_all().build().map_err(|cause| Code::Internal.with("cause", cause))?;
    let exit = runtime.block_on(async {
        let app = App::new(environment, screen)?;
        let exit = commands::run(&app, command).await;
        app.disconnect().await;
        exit
    });
    // A cancelled model or prompt may still be winding down on its thread.
    runtime.shutdown_background();
    exit
}
