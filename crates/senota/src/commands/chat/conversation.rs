//! A session as this command takes part in it, with the options of its next turn.

use secrecy::ExposeSecret;
use senota_api::{
    CheckModel, CreateSession, GetSession, Session, TurnOptions, UpdateSession, Variables, WhenBusy,
};
use senota_config::BUILTIN;
use senota_events::{Code, Ending, Result, SessionId};
use tokio_util::sync::CancellationToken;

use super::{Input, input};
use crate::app::App;
use crate::exit::Exit;
use crate::terminal::{ask_line, interrupt, pick_model};

pub(crate) struct Conversation<'a> {
    pub(super) app: &'a App,
    /// `None` until the first message, so that a prompt that is left unused leaves nothing behind.
    pub(super) session: Option<SessionId>,
    /// What the user chose. Another client may change the session's model or mode after that.
    pub(super) choices: CreateSession,
    pub(super) has_new_choices: bool,
    /// The `provider/model` that answers.
    pub(super) model: String,
    pub(super) options: TurnOptions,
    pub(super) when_busy: WhenBusy,
    pub(super) json: bool,
    /// The last event that was shown.
    pub(super) seen: u64,
}

impl<'a> Conversation<'a> {
    /// Goes on with a session, for a command other than `chat`.
    pub(crate) async fn join(
        app: &'a App,
        id: &str,
        choices: CreateSession,
        json: bool,
    ) -> Result<Self> {
        let session = app.call(GetSession { id: id.to_owned() }).await?;
        Self::open(app, Some(session), choices, json).await
    }

    pub(super) async fn open(
        app: &'a App,
        session: Option<Session>,
        choices: CreateSession,
        json: bool,
    ) -> Result<Self> {
        let mut conversation = Self {
            app,
            seen: session.as_ref().map_or(0, |session| session.last_seq),
            session: session.map(|session| session.id),
            has_new_choices: true,
            model: String::new(),
            options: TurnOptions::default(),
            when_busy: WhenBusy::Queue,
            json,
            choices,
        };
        match conversation.choose_model(conversation.choices.model.clone()).await {
            Err(error) if error.code() == Code::ModelNotChosen && app.screen.can_ask => {
                conversation.pick_model().await?;
            }
            chosen => chosen?,
        }
        Ok(conversation)
    }

    /// Checks that `model`, or else the one that would answer, can be asked from this shell.
    pub(super) async fn choose_model(&mut self, model: Option<String>) -> Result<()> {
        let check = async |provider: &str| {
            let (session, persona) =
                (self.session.as_ref().map(ToString::to_string), self.choices.persona.clone());
            let environment = Some(self.variables(provider)?);
            self.app.call(CheckModel { model: model.clone(), session, persona, environment }).await
        };
        // Only the service knows which provider it is, and no key is sent for any other.
        let checked = match check("").await {
            Err(error) if error.code() == Code::ApiKeyMissing => {
                check(error.detail("provider").unwrap_or_default()).await
            }
            checked => checked,
        };
        self.model = checked?.model;
        self.options.environment =
            Some(self.variables(self.model.split('/').next().unwrap_or_default())?);
        (self.choices.model, self.has_new_choices) = (model, true);
        Ok(())
    }

    async fn pick_model(&mut self) -> Result<()> {
        let (screen, settings) = (self.app.screen, self.app.settings()?);
        let model = pick_model(screen, settings)?;
        self.choose_model(Some(model.to_string())).await?;
        let path = self.app.home.settings_file();
        match settings.save_default_model(&model) {
            Ok(()) => {
                screen.note(&screen.text("picker.saved", &[("path", &path.to_string_lossy())]));
            }
            Err(error) => screen.warning(&error),
        }
        Ok(())
    }

    /// What this shell lends to a turn: what its commands may have, and the providers' keys.
    fn variables(&self, provider: &str) -> Result<Variables> {
        let lendable =
            senota_sandbox::lendable_variables(self.app.environment.variables().to_vec());
        let lendable = lendable
            .iter()
            .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
        let keys = self.app.settings()?.keys_in_environment(provider);
        Ok(lendable
            .chain(keys.map(|(_, name, key)| (name.to_owned(), key.expose_secret().to_owned())))
            .collect())
    }

    /// Starts the session or applies the user's choices to it. Returns it as it was before.
    pub(super) async fn prepare_session(&mut self) -> Result<Session> {
        let has_new_choices = std::mem::take(&mut self.has_new_choices);
        let Some(id) = self.session.as_ref().map(ToString::to_string) else {
            let session = self.app.call(self.choices.clone()).await?;
            self.session = Some(session.id.clone());
            return Ok(Session { last_seq: 0, ..session });
        };
        let session = self.app.call(GetSession { id: id.clone() }).await?;
        let CreateSession { model, mode, .. } = self.choices.clone();
        if has_new_choices && (model.is_some() || mode.is_some()) {
            self.has_new_choices = true;
            self.app.call(UpdateSession { id, title: None, model, mode }).await?;
            self.has_new_choices = false;
        }
        Ok(session)
    }

    /// Runs a turn. A person who is there answers the model's questions on the spot.
    pub(crate) async fn run_once(&mut self, mut input: Input) -> Result<Exit> {
        let screen = self.app.screen;
        loop {
            let Some(ending) = self.turn(input).await? else { return Ok(Exit::Done) };
            let is_question = matches!(ending, Ending::Asked { .. });
            if is_question && screen.can_ask {
                let cancel = CancellationToken::new();
                let _watch = interrupt::watch(&cancel)?;
                let asked = ask_line(screen.text("your-answer", &[]));
                let answer = cancel.run_until_cancelled(asked).await.ok_or(Code::Cancelled)??;
                let answer = answer.unwrap_or_default();
                if !answer.trim().is_empty() {
                    input = input::message(&answer, super::Attachments::default())?;
                    continue;
                }
            }
            if let Some(session) =
                self.session.as_ref().filter(|_| is_question || ending == Ending::AwaitingApproval)
            {
                let key = if is_question { "how-to-answer" } else { "how-to-approve" };
                screen.note(&screen.text(key, &[("session", session.as_str())]));
            }
            return Ok(Exit::of_ending(&ending));
        }
    }
}

/// A model's file is named from this folder, which is neither the daemon's nor the next command's.
pub(crate) fn absolute_model(model: String) -> String {
    let file = model
        .strip_prefix(BUILTIN)
        .and_then(|rest| rest.strip_prefix('/'))
        .filter(|name| name.starts_with('.'));
    let file = file.and_then(|file| std::path::absolute(file).ok());
    file.map_or(model, |file| format!("{BUILTIN}/{}", file.display()))
}
