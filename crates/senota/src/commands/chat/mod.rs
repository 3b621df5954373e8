//! `senota chat`: one turn for a script or a person, or a prompt loop.

mod conversation;
mod input;
mod prompt_loop;
mod turn;

use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::path::PathBuf;

use senota_api::{
    CreateSession, GetSession, ListSessions, OpenMainSession, Session, Status, WhenBusy,
};
use senota_events::{Code, Result};

pub(super) use self::conversation::{Conversation, absolute_model};
pub(super) use self::input::{Attachments, read_file};
pub(super) use self::turn::Input;
use crate::app::App;
use crate::cli::Chat;
use crate::exit::Exit;

pub(super) async fn run(app: &App, arguments: Chat) -> Result<Exit> {
    let attachments = Attachments::read(&arguments.attach)?;
    let (session, workspace) = find_session(app, &arguments).await?;
    let awaits_approval =
        session.as_ref().is_some_and(|session| session.status == Status::AwaitingApproval);
    let Chat { message, model, persona, mode, yes, max_steps, no_stream, json, steer, .. } =
        arguments;
    let choices =
        CreateSession { persona, workspace, title: None, model: model.map(absolute_model), mode };
    let mut conversation = Conversation::open(app, session, choices, json).await?;
    (conversation.options.yes, conversation.options.no_stream) = (yes, no_stream);
    conversation.options.max_steps = max_steps;
    conversation.when_busy = if steer { WhenBusy::Steer } else { WhenBusy::Queue };

    let text = match message {
        Some(text) => text,
        None if !io::stdin().is_terminal() => input::read_piped_message()?,
        None if app.screen.stdout_is_terminal && app.screen.can_ask && !json => {
            return prompt_loop::run(conversation, attachments, awaits_approval).await;
        }
        None => String::new(),
    };
    let input = match (text.trim().is_empty(), awaits_approval && attachments.is_empty()) {
        (false, _) => input::message(&text, attachments)?,
        (true, true) => Input::Resume,
        (true, false) => return Err(Code::MessageMissing.into()),
    };
    let exit = conversation.run_once(input).await;
    if input::has_unread_pipe() {
        app.screen.warning(&Code::InputIgnored.into());
    }
    exit
}

/// The session to go on with, if any, and the workspace.
async fn find_session(app: &App, arguments: &Chat) -> Result<(Option<Session>, Option<String>)> {
    let settings = app.settings()?;
    let folder = match (&arguments.workspace, arguments.no_workspace) {
        (_, true) => None,
        (Some(folder), _) => Some(folder.clone()),
        (None, _) => Some(std::env::current_dir().unwrap_or_else(|_| PathBuf::from("."))),
    };
    let workspace = || {
        folder.as_deref().map(|folder| senota_agent::check_workspace(settings, folder)).transpose()
    };
    let session = match (&arguments.session, arguments.latest, &arguments.persona) {
        (Some(id), ..) => {
            let session = app.call(GetSession { id: id.clone() }).await?;
            let names_workspace = arguments.workspace.is_some() || arguments.no_workspace;
            if names_workspace && workspace()? != session.workspace {
                return Err(Code::WorkspaceMismatch.with("session", session.id));
            }
            session
        }
        (None, false, _) => return Ok((None, workspace()?)),
        (None, true, Some(name)) if arguments.no_workspace => {
            app.call(OpenMainSession { name: name.clone() }).await?
        }
        (None, true, persona) => {
            let latest = ListSessions {
                workspace: Some(workspace()?.unwrap_or_default()),
                persona: persona.clone(),
                mine: Some(true),
                limit: Some(NonZeroU32::MIN),
                ..ListSessions::default()
            };
            app.call(latest).await?.items.pop().ok_or(Code::NothingToContinue)?
        }
    };
    let workspace = session.workspace.clone();
    Ok((Some(session), workspace))
}
