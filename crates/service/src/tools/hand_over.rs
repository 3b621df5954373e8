//! `think` and `delegate`: a turn in another session, whose answer is the call's result.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use schemars::JsonSchema;
use senota_agent::TokenBudget;
use senota_api::{Session, Ticket, TurnOptions};
use senota_config::DelegationSettings;
use senota_events::{
    Code, Contract, Crossing, Ending, Excerpt, Participant, PersonaName, Result, Said, SessionId,
    Setup, Target, WorkspaceUse,
};
use senota_store::NewTicket;
use senota_tools::{Context, Definition, Failure, Output, Report, Tool};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::{Action, Actor};
use crate::terms::Tab;
use crate::work::{Loan, Task, Work, check_active};

pub(super) const THINK: &str = "think";

/// The bounds that one turn shares with all the turns that it sets off, however deep.
#[derive(Clone)]
pub(crate) struct Chain {
    depth: u32,
    rounds: Arc<AtomicU32>,
    tokens: Arc<TokenBudget>,
    /// The first turn, which pays for them all.
    pub tab: Tab,
    /// The session that this one turn has with each persona, so that a second call goes on in it.
    sessions: Arc<Mutex<HashMap<PersonaName, SessionId>>>,
}

impl Chain {
    /// For a turn that no persona has asked for.
    pub(crate) fn new(bounds: &DelegationSettings, session: &Session, tab: Tab) -> Self {
        Self {
            tab,
            // How deep a helper's session is, when a person goes on with it, is not known.
            depth: if session.parent.is_some() { u32::MAX } else { 0 },
            rounds: Arc::default(),
            tokens: Arc::new(TokenBudget::new(bounds.max_tokens)),
            sessions: Arc::default(),
        }
    }

    /// The turn that sets the others off is not charged.
    pub(crate) fn budget(&self) -> Option<Arc<TokenBudget>> {
        (self.depth > 0).then(|| Arc::clone(&self.tokens))
    }
}

/// The tools that the persona has, unless its turn is as deep as turns may be.
pub(super) fn tools(actor: &Arc<Actor>) -> Vec<Arc<dyn Tool>> {
    static THINKING: LazyLock<Contract> = LazyLock::new(|| {
        definition(THINK, "Think something over alone.").contract::<Topic, Handed>()
    });
    if actor.origin.chain.depth >= actor.settings.delegation().max_depth {
        return Vec::new();
    }
    let mut tools = Vec::new();
    if actor.persona.may_call(THINK) {
        tools.push(super::tool(THINKING.clone(), Think(Arc::clone(actor))));
    }
    if !actor.persona.partners.is_empty() {
        let description =
            "Hand a task to another persona and get its answer. Call again to reply to it.";
        let mut contract = definition("delegate", description).contract::<Assignment, Handed>();
        contract.input_schema["properties"]["persona"]["enum"] =
            serde_json::json!(actor.persona.partners);
        tools.push(super::tool(contract, Delegate(Arc::clone(actor))));
    }
    tools
}

fn definition(name: &'static str, description: &'static str) -> Definition {
    let (target, workspace) = (Target::InProcess, WorkspaceUse::None);
    Definition { name, description, target, workspace, excerpt: Excerpt::HeadAndTail }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-simple" = []))]
struct Topic {
    topic: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Assignment {
    persona: String,
    task: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Handed {
    session: SessionId,
}

struct Think(Arc<Actor>);
struct Delegate(Arc<Actor>);

#[async_trait]
impl Action for Think {
    type Arguments = Topic;

    fn check(&self, arguments: &Topic, _: &Context) -> Result<Option<Crossing>, Failure> {
        check_words(&arguments.topic)
    }

    async fn run(
        &self,
        Topic { topic }: Topic,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let text =
            format!("{topic}\n\nYou are thinking this over alone. End with what you conclude.");
        let session = self.0.ask(&self.0.persona.name, text, context, output).await?;
        Ok(Report::new(
            Handed { session: session.clone() },
            format!("session {session}"),
            "You concluded:".into(),
        ))
    }
}

#[async_trait]
impl Action for Delegate {
    type Arguments = Assignment;

    fn check(&self, arguments: &Assignment, _: &Context) -> Result<Option<Crossing>, Failure> {
        check_words(&arguments.task)
    }

    async fn run(
        &self,
        arguments: Assignment,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let Actor { service, persona, .. } = &*self.0;
        // Master may have taken the pairing back since the turn began.
        let partners = service.store.persona(persona.name.as_str()).await?.partners;
        let partner = partners.iter().find(|partner| partner.matches(&arguments.persona));
        let partner = partner
            .ok_or_else(|| Failure(format!("You are not paired with {}.", arguments.persona)))?;
        let session = self.0.ask(partner, arguments.task, context, output).await?;
        let summary = format!("session {session}");
        Ok(Report::new(Handed { session }, summary, format!("{partner} answered:")))
    }
}

fn check_words(words: &str) -> Result<Option<Crossing>, Failure> {
    if words.trim().is_empty() {
        return Err(Failure(
            "Say what it is about: the other session knows nothing of this one.".into(),
        ));
    }
    Ok(Some(Crossing::Delegation))
}

impl Actor {
    /// Has `persona` answer `text`, and writes its answer to `output`.
    async fn ask(
        &self,
        persona: &PersonaName,
        text: String,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<SessionId, Failure> {
        let most = self.settings.delegation().max_rounds;
        if self.origin.chain.rounds.fetch_add(1, Ordering::Relaxed) >= most
            || self.origin.chain.tokens.check().is_err()
        {
            return Err(Failure(format!(
                "Nothing was handed over: the {most} rounds or the tokens allowed for that are used \
                 up. Answer with what you have."
            )));
        }
        let session = self.session_with(persona).await?;
        let ticket = self.run_turn(&session, persona, text, context).await?;
        let why = match (&ticket.ending, &ticket.error) {
            (Some(ending), _) if let Some(answer) = ending.words() => {
                output.write(answer.as_bytes());
                return Ok(session);
            }
            (Some(Ending::AwaitingApproval), _) => {
                "it waits in the user's inbox for an approval.".to_owned()
            }
            (Some(Ending::Failed { error }), _) | (_, Some(error)) => error.to_string(),
            _ => "it was stopped.".to_owned(),
        };
        Err(Failure(format!("{persona} gave no answer in session {session}: {why}")))
    }

    async fn session_with(&self, persona: &PersonaName) -> Result<SessionId> {
        let Actor { service, session, persona: own, model, mode, .. } = self;
        let mut sessions = self.origin.chain.sessions.lock().await;
        if let Some(id) = sessions.get(persona) {
            return Ok(id.clone());
        }
        let is_alone = *persona == own.name;
        let has_own_model =
            !is_alone && service.store.persona(persona.as_str()).await?.model.is_some();
        let mut participants =
            vec![Participant::Persona(persona.clone()), Participant::Persona(own.name.clone())];
        participants.dedup();
        let setup = Setup {
            workspace: None,
            creator: Participant::Persona(own.name.clone()),
            participants,
            title: None,
            model: (!has_own_model).then(|| model.clone()),
            mode: Some(*mode),
            parent: Some(session.id.clone()),
        };
        let id = service.start_session(setup).await?.id;
        sessions.insert(persona.clone(), id.clone());
        Ok(id)
    }

    async fn run_turn(
        &self,
        id: &SessionId,
        to: &PersonaName,
        text: String,
        context: &Context,
    ) -> Result<Ticket> {
        let Actor { service, persona, origin, .. } = self;
        let author = Participant::Persona(persona.name.clone());
        let said = Said {
            text,
            author: author.clone(),
            speaker: (*to != persona.name).then(|| persona.name.to_string()),
            to: Some(to.clone()),
            untrusted: origin.is_untrusted(),
            ..Said::default()
        };
        let ticket =
            Work::new(Task::Message(said.into()), &TurnOptions::default()).ticket(id, &author);
        let ticket = NewTicket { may_overtake: true, ..ticket };
        let chain = Chain {
            depth: self.origin.chain.depth + 1,
            sessions: Arc::default(),
            ..self.origin.chain.clone()
        };
        let loan = Loan { variables: origin.variables.clone(), chain: Some(chain) };

        let mut visit = service.visit(id).await?;
        let session = visit.session().await?;
        check_active(&session)?;
        visit.accept(&session, &ticket, loan).await?;
        drop(visit);
        if let Some(ended) =
            context.cancel.run_until_cancelled(service.ticket_when_done(id, &ticket.id)).await
        {
            return ended;
        }
        service.visit(id).await?.cancel(&[ticket.id]).await?;
        Err(Code::Cancelled.into())
    }
}
