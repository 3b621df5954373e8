//! The tools that need the service: schedules, other sessions, other personas.

mod hand_over;
mod read_session;
mod schedule;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use senota_agent::TurnOptions;
use senota_api::{Persona, Session, Variables};
use senota_config::Settings;
use senota_events::{Contract, Coverage, Crossing, Mode, Participant, Preview};
use senota_tools::{Context, Failure, Output, Plan, Prepared, Report, Tool};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use hand_over::Chain;

use crate::Service;

/// A persona that works for another has no user to ask, and must not outlast its bounds.
const NOT_FOR_HELPERS: [&str; 2] = ["ask_user", schedule::NAME];

/// What started a turn.
pub(crate) struct Origin {
    /// The client that it runs for, or the persona.
    pub sponsor: Participant,
    pub is_scheduled: bool,
    /// Whether anyone but the operator has had a say in its session. A call can make it so.
    pub is_untrusted: AtomicBool,
    /// The variables of its sender's shell.
    pub variables: Option<Variables>,
    pub chain: Chain,
}

impl Origin {
    fn is_untrusted(&self) -> bool {
        self.is_untrusted.load(Ordering::Relaxed)
    }
}

/// The turn that these tools act for.
struct Actor {
    service: Service,
    settings: Arc<Settings>,
    session: Session,
    persona: Persona,
    model: String,
    mode: Mode,
    origin: Origin,
}

/// The names of the tools that master can put in a tool set.
pub(crate) fn grantable(service: &Service) -> impl Iterator<Item = &str> {
    service.agent.tool_names().chain([schedule::NAME, hand_over::THINK])
}

/// Gives a turn those of these tools that its persona may use.
pub(crate) fn equip(
    service: &Service,
    session: &Session,
    options: &mut TurnOptions,
    origin: Origin,
) {
    let persona = &mut options.persona;
    if session.parent.is_some() {
        let is_kept = |tool: &&str| persona.may_call(tool) && !NOT_FOR_HELPERS.contains(tool);
        persona.tools = Some(grantable(service).filter(is_kept).map(str::to_owned).collect());
    }
    let actor = Arc::new(Actor {
        service: service.clone(),
        settings: Arc::clone(&options.settings),
        session: session.clone(),
        persona: persona.clone(),
        model: options.model.id.to_string(),
        mode: options.mode,
        origin,
    });
    options.tools.extend(persona.may_call(schedule::NAME).then(|| schedule::tool(&actor)));
    options.tools.extend(hand_over::tools(&actor));
    options.tools.extend(read_session::tool(&actor));
}

/// A tool that touches no file.
#[async_trait]
trait Action: Send + Sync + 'static {
    type Arguments: DeserializeOwned + Send + Sync + 'static;

    /// What a call would do beyond reading, if it can run at all.
    fn check(
        &self,
        arguments: &Self::Arguments,
        context: &Context,
    ) -> Result<Option<Crossing>, Failure>;

    async fn run(
        &self,
        arguments: Self::Arguments,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure>;
}

fn tool(contract: Contract, action: impl Action) -> Arc<dyn Tool> {
    Arc::new(ActionTool { contract, action: Arc::new(action) })
}

struct ActionTool<A> {
    contract: Contract,
    action: Arc<A>,
}

struct Call<A: Action> {
    action: Arc<A>,
    arguments: A::Arguments,
    plan: Plan,
    shown: String,
}

impl<A: Action> Tool for ActionTool<A> {
    fn contract(&self) -> &Contract {
        &self.contract
    }

    fn prepare(&self, given: &Value, context: &Context) -> Result<Box<dyn Prepared>, Failure> {
        let arguments = senota_tools::typed_arguments(given)?;
        let crossings = self.action.check(&arguments, context)?.into_iter().collect();
        let plan = Plan { claims: Vec::new(), crossings, coverage: Coverage::Tool };
        let (action, shown) = (Arc::clone(&self.action), format!("{given:#}"));
        Ok(Box::new(Call { action, arguments, plan, shown }))
    }
}

#[async_trait]
impl<A: Action> Prepared for Call<A> {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn preview(&self) -> Preview {
        Preview::Command(self.shown.clone())
    }

    async fn run(
        self: Box<Self>,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        self.action.run(self.arguments, context, output).await
    }
}
