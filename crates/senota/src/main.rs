//! The `senota` binary: the command line, and the wiring of the crates below it.

mod app;
mod builtin;
mod cli;
mod commands;
mod exit;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use senota_config::Environment;
use senota_events::{Code, Result};

use crate::app::App;
use crate::cli::{Cli, Command};
use crate::exit::Exit;
use crate::terminal::Screen;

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
    // One thread: a turn mostly waits, and more threads would only slow the start.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| Code::TerminalFailed.with("cause", cause))?;
    let exit = runtime.block_on(async {
        let app = App::open(environment, screen).await?;
        let exit = match command {
            Command::Chat(arguments) => commands::chat::run(&app, arguments).await,
            Command::Session(command) => commands::session::run(&app, command).await,
            Command::Rules { command, json } => commands::rules::run(&app, command, json).await,
            Command::Artifact { uri } => commands::artifact::run(&app, &uri).await,
        };
        app.close().await;
        exit
    });
    // A cancelled model or prompt may still be winding down on its thread.
    runtime.shutdown_background();
    exit
}
