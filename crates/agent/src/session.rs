//! Opening a session and starting its turns.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::sync::Arc;

use senota_api::Persona;
use senota_calling::{Model, Terms};
use senota_config::Settings;
use senota_events::{
    AttemptId, Body, Code, Decision, Ending, Error, Mode, Participant, PersonaName, Result,
    Reversal, Said, TicketId,
};
use senota_store::{Durability, Journal, Store};
use senota_tools::{Context, Snapshots, Tool, Workspace};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use crate::artifacts::SessionArtifacts;
use crate::breaker::Breaker;
use crate::scribe::Scribe;
use crate::toolbox::Toolbox;
use crate::transcript::TurnState;
use crate::turn::Turn;
use crate::{
    Client, PersonaFolder, TokenBudget, Transcript, capture, own_files, recovery, workspace,
};

/// What all sessions share.
#[derive(Clone)]
pub struct Agent {
    store: Store,
    snapshots: Snapshots,
    tools: Arc<[Arc<dyn Tool>]>,
    /// Held from before a persona's file is changed until its revision is recorded.
    revising: Arc<Mutex<()>>,
}

/// A session that this process has the right to run, as one of its personas sees it.
///
/// After an error it may be ahead of its journal, and must be opened again.
pub struct Session {
    agent: Agent,
    journal: Journal,
    transcript: Transcript,
    /// Kept between turns for its sandbox and its caches, while it is lent in the same way.
    workspace: Option<(senota_sandbox::Options, Arc<Workspace>)>,
    breaker: Breaker,
}

/// What starts a turn.
pub enum Input {
    /// A message. It overtakes any call that waits for approval.
    Message(Box<Said>),
    /// Goes on with the turn that waits for an approval.
    Resume(Option<Decided>),
    /// Goes on with a turn that was interrupted.
    Restart,
    /// Answers again.
    Regenerate,
}

/// A person's answer to an approval.
pub struct Decided {
    /// The call.
    pub call: AttemptId,
    /// The answer.
    pub decision: Decision,
    /// The client through which it came.
    pub client: Participant,
}

/// How one turn runs.
pub struct TurnOptions {
    /// The settings as they are now.
    pub settings: Arc<Settings>,
    /// Who answers.
    pub persona: Persona,
    /// What it runs on.
    pub model: Model,
    /// Who pays for that, and how much at most.
    pub terms: Terms,
    /// The tools that it has besides the agent's.
    pub tools: Vec<Arc<dyn Tool>>,
    /// The variables from which commands get theirs.
    pub environment: Vec<(OsString, OsString)>,
    /// How much runs without asking.
    pub mode: Mode,
    /// Whether this turn's approvals are granted in advance.
    pub grants_approvals: bool,
    /// Whether that, or a rule, may let a command run outside the sandbox.
    pub may_reach_host: bool,
    /// The most model replies.
    pub max_steps: NonZeroU32,
    /// Whether to ask for replies in pieces.
    pub stream: bool,
    /// What the turn is for.
    pub ticket: Option<TicketId>,
    /// The tokens that it shares with other turns, if they are bounded.
    pub budget: Option<Arc<TokenBudget>>,
}

impl Agent {
    /// An agent with these tools. It first rolls back any patch that a crash cut short.
    pub fn new(store: Store, tools: Vec<Box<dyn Tool>>) -> Self {
        let (snapshots, tools) =
            (Snapshots::in_data(store.folder()), tools.into_iter().map(Arc::from));
        snapshots.recover();
        Self { store, snapshots, tools: tools.collect(), revising: Arc::default() }
    }

    /// What its calls have replaced.
    pub fn snapshots(&self) -> &Snapshots {
        &self.snapshots
    }

    /// The names of its tools.
    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|tool| tool.contract().name.as_str())
    }

    /// A persona's own files.
    pub fn folder(&self, settings: &Settings, persona: &PersonaName) -> PersonaFolder {
        PersonaFolder::new(settings, persona, self.store.clone(), Arc::clone(&self.revising))
    }

    /// Takes up a session for `persona`, and ends the turn that its last runner died in, if any.
    pub async fn open(&self, journal: Journal, persona: PersonaName) -> Result<Session> {
        let mut transcript = Transcript::new(persona);
        for event in self.store.events(journal.session()).await? {
            transcript.apply(&event.body);
        }
        if transcript.turn == TurnState::Running {
            let scribe = Scribe::new(&journal, &mut transcript);
            recovery::end_turn(scribe, Ending::Interrupted).await?;
        }
        let (agent, breaker) = (self.clone(), Breaker::default());
        Ok(Session { agent, journal, transcript, workspace: None, breaker })
    }
}

impl Session {
    /// What its persona has seen of it.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }

    /// Takes over the sandbox, and so the terminals, of another persona's view of the same session.
    pub fn inherit(&mut self, earlier: Self) {
        self.workspace = earlier.workspace;
    }

    /// Whether a program is running in one of its terminals, which would end if it were dropped.
    pub fn has_running_terminal(&self) -> bool {
        self.workspace.as_ref().is_some_and(|(_, workspace)| workspace.has_running_terminal())
    }

    /// Checks that its workspace is still the folder that was lent.
    pub fn check_workspace(&self, settings: &Settings) -> Result<()> {
        self.transcript.workspace.iter().try_for_each(|lent| workspace::check_lent(settings, lent))
    }

    /// Ends the turn that waits for an approval.
    pub async fn cancel_waiting_turn(&mut self) -> Result<()> {
        recovery::end_turn(Scribe::new(&self.journal, &mut self.transcript), Ending::Cancelled)
            .await
    }

    /// Records an undo or a redo, of which the model is then told.
    pub async fn record_reversal(&mut self, reversal: Reversal) -> Result<()> {
        let mut scribe = Scribe::new(&self.journal, &mut self.transcript);
        // An imported session may end in the middle of a step.
        recovery::close_open_calls(&mut scribe, recovery::STOPPED).await?;
        scribe.stage(Body::WorkspaceReverted(reversal));
        scribe.commit(Durability::Flushed).await
    }

    /// Keeps a message that gets no turn: no persona is there, or its turn fails with `error`.
    pub async fn note(&mut self, said: Said, error: Option<Error>) -> Result<()> {
        let mut scribe = Scribe::new(&self.journal, &mut self.transcript);
        let was_waiting = scribe.transcript.turn == TurnState::AwaitingApproval;
        recovery::close_open_calls(&mut scribe, recovery::OVERTAKEN).await?;
        scribe.stage(Body::UserMessage(said));
        let ending = error.map(|error| Ending::Failed { error });
        if let Some(ending) = ending.or(was_waiting.then_some(Ending::Cancelled)) {
            scribe.end_turn(ending, Vec::new());
        }
        scribe.commit(Durability::Flushed).await
    }

    /// Runs one turn to its end. An error means that it did not start, or its end was not stored.
    pub async fn run_turn(
        &mut self,
        input: Input,
        options: &TurnOptions,
        client: &mut dyn Client,
        cancel: CancellationToken,
    ) -> Result<Ending> {
        let session = self.journal.session().clone();
        match input {
            Input::Resume(_) if self.transcript.turn != TurnState::AwaitingApproval => {
                return Err(Code::ApprovalNotFound.with("session", session));
            }
            Input::Restart | Input::Regenerate if !self.transcript.can_answer_again() => {
                return Err(Code::NothingToRegenerate.with("session", session));
            }
            Input::Resume(_) => {}
            _ => self.breaker = Breaker::default(),
        }
        let (workspace, has_stranger) = (
            self.lend_workspace(options),
            self.transcript.has_stranger
                || matches!(&input, Input::Message(said) if said.untrusted),
        );
        let folder = self.agent.folder(&options.settings, &options.persona.name);
        let reach = own_files::Reach {
            session: &session,
            has_workspace: workspace.is_some(),
            has_stranger,
        };
        let tools = own_files::offered(&self.agent.tools, options, &folder, reach);
        let toolbox = &Toolbox::new(tools.chain(options.tools.iter().cloned()));
        let redactor = &options.settings.redactor(&options.model.id.provider);
        let context = &Context {
            call: AttemptId::generate(),
            workspace,
            snapshots: self.agent.snapshots.clone(),
            redactor: redactor.clone(),
            artifacts: Arc::new(SessionArtifacts { store: self.agent.store.clone(), session }),
            request: match &input {
                Input::Message(said) => redactor.text(&said.text).into(),
                _ => self.transcript.request.as_str().into(),
            },
            page_bytes: capture::page_bytes(options.model.settings.context_window),
            cancel,
        };
        let (scribe, breaker) =
            (Scribe::new(&self.journal, &mut self.transcript), &mut self.breaker);
        let turn = Turn {
            scribe,
            client,
            breaker,
            toolbox,
            options,
            redactor,
            context,
            has_stranger,
            decided: None,
        };
        turn.run(input, &folder).await
    }

    /// The workspace, if there is one and the persona has a tool for it.
    fn lend_workspace(&mut self, options: &TurnOptions) -> Option<Arc<Workspace>> {
        let mut contracts = self.agent.tools.iter().map(|tool| tool.contract());
        contracts.find(|tool| tool.needs_workspace() && options.persona.may_call(&tool.name))?;
        let root = self.transcript.workspace.as_ref()?.into();
        let wanted = workspace::options(&options.settings, root, options.environment.clone());
        self.workspace.take_if(|(lent, it)| *lent != wanted && !it.has_running_terminal());
        let lend = || (wanted.clone(), Arc::new(Workspace::new(wanted)));
        let (_, workspace) = self.workspace.get_or_insert_with(lend);
        self.agent.snapshots.recover();
        workspace.distrust_watch();
        Some(Arc::clone(workspace))
    }
}
