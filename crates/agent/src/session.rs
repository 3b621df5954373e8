//! Opening a session and starting its turns.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use senota_calling::Model;
use senota_config::{SandboxTier, Settings};
use senota_events::{ArtifactUri, Body, Call, Code, ContextFile, Ending, Mode, Result, SessionId};
use senota_sandbox::{Tier, WorkspaceError};
use senota_store::{Journal, Store};
use senota_tools::{Artifacts, Context, Failure, Tool, Workspace};
use tokio_util::sync::CancellationToken;

use crate::scribe::Scribe;
use crate::toolbox::Toolbox;
use crate::transcript::TurnState;
use crate::turn::Turn;
use crate::{Client, Transcript, capture, project, prompt, recovery};

/// What all sessions share.
#[derive(Clone)]
pub struct Agent {
    settings: Arc<Settings>,
    store: Store,
    tools: Arc<[Arc<dyn Tool>]>,
}

/// A session that this process has the right to run.
pub struct Session {
    agent: Agent,
    journal: Journal,
    transcript: Transcript,
    workspace: Option<Arc<Workspace>>,
    toolbox: Toolbox,
}

/// What starts a turn.
pub enum Input {
    /// A message. It overtakes any call that waits for approval.
    Message {
        /// The user's words.
        text: String,
        /// Text files that come with them.
        attachments: Vec<ContextFile>,
    },
    /// Goes on with the turn that waits for an approval.
    Resume,
}

/// How one turn runs.
#[derive(Clone)]
pub struct TurnOptions {
    /// Who answers.
    pub model: Model,
    /// How much runs without asking.
    pub mode: Mode,
    /// Whether this turn's approvals are granted in advance.
    pub grants_approvals: bool,
    /// The most model replies.
    pub max_steps: NonZeroU32,
    /// Whether to ask for replies in pieces.
    pub stream: bool,
}

impl Agent {
    /// An agent with these tools.
    pub fn new(settings: Arc<Settings>, store: Store, tools: Vec<Box<dyn Tool>>) -> Self {
        Self { settings, store, tools: tools.into_iter().map(Arc::from).collect() }
    }

    /// The real path of `folder`, if it may be lent to a session.
    pub fn check_workspace(&self, folder: &Path) -> Result<String> {
        let home = self.settings.environment().user_home();
        let checked =
            senota_sandbox::check_workspace(folder, home.as_deref(), self.settings.home().root());
        let code = match checked.map(|path| path.into_os_string().into_string()) {
            Ok(Ok(path)) => return Ok(path),
            Ok(Err(_)) | Err(WorkspaceError::Missing) => Code::WorkspaceMissing,
            Err(_) => Code::WorkspaceUnsafe,
        };
        Err(code.with("path", folder.display()))
    }

    /// Starts a session. It is stored with its first message.
    pub fn new_session(&self, folder: Option<&Path>) -> Result<Session> {
        let workspace = folder.map(|folder| self.check_workspace(folder)).transpose()?;
        let (mut journal, mut transcript) = (self.store.create_journal()?, Transcript::default());
        let started = Body::SessionStarted { workspace };
        transcript.apply(&started);
        journal.stage(started);
        Ok(self.session(journal, transcript))
    }

    /// Takes up a stored session, in the workspace that it was lent.
    pub async fn open_session(&self, id: &SessionId) -> Result<Session> {
        let (journal, events) = self.store.open_journal(id).await?;
        let mut transcript = Transcript::default();
        for event in &events {
            transcript.apply(&event.body);
        }
        if let Some(lent) = &transcript.workspace
            && self.check_workspace(Path::new(lent))? != *lent
        {
            // It has become a link to a folder that nobody lent.
            return Err(Code::WorkspaceMissing.with("path", lent));
        }
        Ok(self.session(journal, transcript))
    }

    fn session(&self, journal: Journal, transcript: Transcript) -> Session {
        let workspace =
            transcript.workspace.as_ref().map(|root| Arc::new(self.workspace(root.into())));
        let toolbox = Toolbox::new(&self.tools, workspace.is_some());
        Session { agent: self.clone(), journal, transcript, workspace, toolbox }
    }

    fn workspace(&self, root: PathBuf) -> Workspace {
        let settings = &self.settings;
        let home = settings.environment().user_home();
        let expand = |path: &PathBuf| match (path.strip_prefix("~"), &home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.clone(),
        };
        Workspace::new(senota_sandbox::Options {
            data: settings.home().root().to_owned(),
            cache: settings.home().sandbox_cache(&root),
            environment: settings.environment().variables().to_vec(),
            extra_readable: settings.sandbox().readable.iter().map(expand).collect(),
            tier: settings.sandbox().tier.map(|tier| match tier {
                SandboxTier::Namespaces => Tier::Namespaces,
                SandboxTier::Landlock => Tier::Landlock,
            }),
            workspace: root,
            home,
        })
    }
}

impl Session {
    /// Its id.
    pub fn id(&self) -> &SessionId {
        self.journal.session()
    }

    /// The folder lent to it.
    pub fn workspace(&self) -> Option<&str> {
        self.transcript.workspace.as_deref()
    }

    /// The `provider/model` of its last turn.
    pub fn last_model(&self) -> Option<&str> {
        self.transcript.model.as_deref()
    }

    /// The mode of its last turn.
    pub fn last_mode(&self) -> Option<Mode> {
        self.transcript.mode
    }

    /// The calls of earlier turns that have no outcome yet; the next turn gives them one.
    pub fn open_calls(&self) -> Vec<Call> {
        self.transcript.open_calls().into_iter().map(|(call, _)| call).collect()
    }

    /// Whether its last turn waits for an approval.
    pub fn awaits_approval(&self) -> bool {
        self.transcript.turn == TurnState::AwaitingApproval
    }

    /// Runs one turn to its end. An error means that the end could not be stored.
    pub async fn run_turn(
        &mut self,
        input: Input,
        options: &TurnOptions,
        client: &mut dyn Client,
        cancel: CancellationToken,
    ) -> Result<Ending> {
        if matches!(input, Input::Resume) && !self.awaits_approval() {
            return Err(Code::MessageMissing.into());
        }
        let store = &self.agent.store;
        let redactor = self.agent.settings.redactor(&options.model.id.provider);
        let context = Context {
            workspace: self.workspace.clone(),
            artifacts: Arc::new(SessionArtifacts {
                store: store.clone(),
                session: self.id().clone(),
            }),
            request: match &input {
                Input::Message { text, .. } => redactor.text(text).into(),
                Input::Resume => self.transcript.request.as_str().into(),
            },
            page_bytes: capture::page_bytes(options.model.settings.context_window),
            cancel,
        };
        let mut scribe =
            Scribe { journal: &mut self.journal, transcript: &mut self.transcript, client };

        recovery::close_interrupted_turn(&mut scribe, store, context.page_bytes).await?;
        if let Input::Message { text, mut attachments } = input {
            recovery::close_open_calls(&mut scribe, store, context.page_bytes, recovery::OVERTAKEN)
                .await?;
            if scribe.transcript.system().is_empty() {
                let is_small = prompt::is_small(&options.model);
                scribe.stage(prompt::opening(&self.toolbox, context.workspace.is_some(), is_small));
            }
            project::refresh_context(&mut scribe, &redactor, context.page_bytes);
            for file in &mut attachments {
                file.text = redactor.text(&file.text);
            }
            scribe.stage(Body::UserMessage { text: redactor.text(&text), attachments });
        }
        let (toolbox, redactor, context) = (&self.toolbox, &redactor, &context);
        Turn { scribe, store, toolbox, options, redactor, context }.run().await
    }
}

/// A model reads the artifacts of its own session only.
struct SessionArtifacts {
    store: Store,
    session: SessionId,
}

#[async_trait]
impl Artifacts for SessionArtifacts {
    async fn open(&self, uri: &ArtifactUri) -> Result<Box<dyn std::io::BufRead + Send>, Failure> {
        let opened = self.store.open_artifact(uri, Some(&self.session)).await;
        opened.map_err(|error| Failure(error.to_string()))
    }
}
