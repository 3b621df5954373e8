//! `senota chat`: one turn for a script or a person, or a prompt loop.

mod input;
mod prompt_loop;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use senota_agent::{Agent, Input, Session, TurnOptions};
use senota_calling::Model;
use senota_events::{Code, Ending, Result};
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::cli::Chat;
use crate::exit::Exit;
use crate::terminal::{View, ask_line, interrupt, pick_model};

/// A session with the options of its next turn.
struct Conversation<'a> {
    app: &'a App,
    agent: Agent,
    session: Session,
    options: TurnOptions,
    json: bool,
}

pub(crate) async fn run(app: &App, arguments: Chat) -> Result<Exit> {
    let attachments = input::read_attachments(&arguments.attach)?;
    let agent = app.agent();
    let session = open_session(app, &agent, &arguments).await?;
    let options = TurnOptions {
        model: choose_model(app, &arguments, &session)?,
        mode: arguments.mode.or(session.last_mode()).unwrap_or(app.settings.agent().mode),
        grants_approvals: arguments.yes,
        max_steps: arguments.max_steps.unwrap_or(app.settings.agent().max_steps),
        stream: !arguments.no_stream,
    };
    let mut conversation = Conversation { app, agent, session, options, json: arguments.json };

    let resumes = conversation.session.awaits_approval() && attachments.is_empty();
    let text = match arguments.message {
        Some(text) => text,
        None if !io::stdin().is_terminal() => input::read_piped_message()?,
        None if app.screen.stdout_is_terminal && app.screen.can_ask && !arguments.json => {
            return prompt_loop::run(conversation, attachments).await;
        }
        None => String::new(),
    };
    let input = match (text.trim().is_empty(), resumes) {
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

impl Conversation<'_> {
    /// Runs a turn. A person who is there answers the model's questions on the spot.
    async fn run_once(&mut self, mut input: Input) -> Result<Exit> {
        let screen = self.app.screen;
        loop {
            let ending = self.turn(input).await?;
            let is_question = matches!(ending, Ending::Asked { .. });
            if is_question && screen.can_ask {
                let cancel = CancellationToken::new();
                let _watch = interrupt::watch(cancel.clone())?;
                let asked = ask_line(screen.text("your-answer", &[]));
                let answer = cancel.run_until_cancelled(asked).await.ok_or(Code::Cancelled)??;
                let answer = answer.unwrap_or_default();
                if !answer.trim().is_empty() {
                    input = input::message(&answer, Vec::new())?;
                    continue;
                }
            }
            if is_question || ending == Ending::AwaitingApproval {
                let key = if is_question { "how-to-answer" } else { "how-to-approve" };
                screen.note(&screen.text(key, &[("session", self.session.id().as_str())]));
            }
            return Ok(Exit::of_ending(&ending));
        }
    }

    async fn turn(&mut self, input: Input) -> Result<Ending> {
        let cancel = CancellationToken::new();
        let _watch = interrupt::watch(cancel.clone())?;
        let mut view = View::new(self.app.screen, self.json, self.session.open_calls());
        let ending = self.session.run_turn(input, &self.options, &mut view, cancel).await?;
        view.finish().map(|()| ending)
    }
}

async fn open_session(app: &App, agent: &Agent, arguments: &Chat) -> Result<Session> {
    let folder = match (&arguments.workspace, arguments.no_workspace) {
        (_, true) => None,
        (Some(folder), _) => Some(folder.clone()),
        (None, _) => Some(std::env::current_dir().unwrap_or_else(|_| PathBuf::from("."))),
    };
    let workspace = || folder.as_deref().map(|folder| agent.check_workspace(folder)).transpose();
    if let Some(id) = &arguments.session {
        let session = agent.open_session(&app.store.find_session(id).await?).await?;
        let names_workspace = arguments.workspace.is_some() || arguments.no_workspace;
        if names_workspace && workspace()?.as_deref() != session.workspace() {
            return Err(Code::WorkspaceMismatch.with("session", session.id()));
        }
        return Ok(session);
    }
    if arguments.latest {
        let latest = app.store.latest_session(workspace()?.as_deref()).await?;
        return agent.open_session(&latest.ok_or(Code::NothingToContinue)?).await;
    }
    agent.new_session(folder.as_deref())
}

fn choose_model(app: &App, arguments: &Chat, session: &Session) -> Result<Model> {
    if let Some(name) = arguments.model.as_deref().or(session.last_model()) {
        return app.model(name.parse()?);
    }
    if let Some(id) = app.settings.default_model() {
        return app.model(id.clone());
    }
    let path = app.settings.home().settings_file();
    if !app.screen.can_ask {
        return Err(Code::ModelNotChosen.with("path", path.display()));
    }
    let model = app.model(pick_model(app.screen, &app.settings)?)?;
    match app.settings.save_default_model(&model.id) {
        Ok(()) => {
            app.screen.note(&app.screen.text("picker.saved", &[("path", &path.to_string_lossy())]));
        }
        Err(error) => app.screen.warning(&error),
    }
    Ok(model)
}
