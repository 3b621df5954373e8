//! One module for each command.

mod artifact;
mod chat;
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
mod usage;

use senota_events::Result;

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
        Command::Artifact { uri } => artifact::run(app, &uri).await,
    };
    done.map(|()| Exit::Done)
}
