//! One module for each command.

mod artifact;
mod chat;
mod export;
mod inbox;
mod model;
mod persona;
mod probe;
mod provider;
mod rules;
mod schedule;
mod secret;
mod session;
mod settings;
mod token;
mod undo;
mod upkeep;
mod usage;
pub(crate) mod verify;

use std::path::Path;

use senota_events::{Code, Result};

use crate::app::App;
use crate::cli::{Command, DaemonCommand};
use crate::daemon;
use crate::exit::Exit;

pub(crate) async fn run(app: &App, command: Command) -> Result<Exit> {
    if !matches!(&command, Command::Daemon(command) if !matches!(command, DaemonCommand::Status { .. }))
    {
        app.check_settings().await?;
    }
    let done = match command {
        Command::Chat(arguments) => return chat::run(app, arguments).await,
        Command::Session(command) => return session::run(app, command).await,
        Command::Inbox { command, json } => return inbox::run(app, command, json).await,
        Command::Daemon(command) => match command {
            DaemonCommand::Start { background: false } => daemon::serve(app).await,
            DaemonCommand::Start { background: true } => daemon::start_in_background(app).await,
            DaemonCommand::Stop { now } => daemon::stop(app, now).await,
            DaemonCommand::Status { json } => daemon::status(app, json).await,
            DaemonCommand::Install => daemon::install(app).await,
            DaemonCommand::Uninstall => daemon::uninstall(app),
        },
        Command::Persona { command, json } => persona::run(app, command, json).await,
        Command::Model { command, json } => model::run(app, command, json).await,
        Command::Provider { command, json } => provider::run(app, command, json).await,
        Command::Settings { command, json } => settings::run(app, command, json).await,
        Command::Usage(arguments) => usage::run(app, arguments).await,
        Command::Schedule { command, json } => schedule::run(app, command, json).await,
        Command::Token { command, json } => token::run(app, command, json).await,
        Command::Rules { command, json } => rules::run(app, command, json).await,
        Command::Undo(arguments) => undo::run(app, arguments).await,
        Command::Artifact(arguments) => artifact::run(app, arguments).await,
        Command::Verify(arguments) => return verify::store(app, arguments).await,
        Command::Gc(arguments) => upkeep::gc(app, arguments).await,
        Command::Backup { folder, json } => upkeep::back_up(app, folder, json).await,
    };
    done.map(|()| Exit::Done)
}

/// A path as the daemon, which has another current folder, must be given it.
fn absolute(path: &Path) -> Result<String> {
    let unusable =
        |cause: &str| Code::InputUnreadable.with("path", path.display()).with("cause", cause);
    let absolute = std::path::absolute(path).map_err(|cause| unusable(&cause.to_string()))?;
    absolute.into_os_string().into_string().map_err(|_| unusable("its name is not UTF-8"))
}
