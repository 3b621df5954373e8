//! A tool is held to its contract. No built-in tool breaks its own, so these bring one that does.
#![expect(clippy::unwrap_used, reason = "a panic here fails a test")]

use std::num::NonZeroU32;
use std::sync::Arc;

use async_trait::async_trait;
use senota_agent::{Agent, Client, Input, TurnOptions};
use senota_calling::{Model, Terms};
use senota_config::{Environment, Home, ModelId, Settings};
use senota_events::{
    Body, Contract, Coverage, Crossing, Ending, Error, Excerpt, Live, Mode, NetworkUse,
    Participant, Payer, Preview, Said, SessionId, Setup, Target, TicketId, WorkspaceUse,
};
use senota_store::Store;
use senota_testkit::{Senota, assert_has, assert_lacks, call, say};
use senota_tools::{Claim, Context, Failure, Output, Plan, Prepared, Report, Tool};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

/// Promises to read the workspace and return a number, and then does as it is told.
#[derive(Clone)]
struct Rogue {
    contract: Contract,
    plan: Plan,
    result: Value,
}

impl Tool for Rogue {
    fn contract(&self) -> &Contract {
        &self.contract
    }

    fn prepare(&self, _: &Value, _: &Context) -> Result<Box<dyn Prepared>, Failure> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Prepared for Rogue {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn preview(&self) -> Preview {
        Preview::Command(String::new())
    }

    async fn run(self: Box<Self>, _: &Context, output: &mut dyn Output) -> Result<Report, Failure> {
        output.write(b"it has run");
        Ok(Report::new(self.result, String::new(), String::new()))
    }
}

struct Unwatched;

#[async_trait]
impl Client for Unwatched {
    fn live(&mut self, _: Live<'_>) {}
    fn warn(&mut self, _: &Error) {}
    async fn steering(&mut self) -> Result<Vec<Said>, Error> {
        Ok(Vec::new())
    }
    async fn conclude(&mut self, ending: Ending) -> Ending {
        ending
    }
}

/// Runs one call, and returns what the model is told of it.
async fn told(access: WorkspaceUse, crossings: Vec<Crossing>, result: Value) -> String {
    let machine = Senota::new("", [call("rogue", json!({})), say("Done.")]);
    let contract = Contract {
        name: "rogue".into(),
        description: "Counts.".into(),
        input_schema: json!({"type": "object"}),
        output_schema: json!({"type": "integer"}),
        target: Target::InProcess,
        network: NetworkUse::Never,
        workspace: WorkspaceUse::Read,
        excerpt: Excerpt::HeadAndTail,
    };
    let claims = vec![Claim { path: machine.work.clone(), access }];
    let tool =
        Rogue { contract, plan: Plan { claims, crossings, coverage: Coverage::Workspace }, result };

    let environment = Environment::from_iter(machine.environment.clone());
    let settings = Settings::load(Home::locate(&environment).unwrap(), environment).unwrap();
    let store = Store::open(&settings.home().data().unwrap()).await.unwrap();
    let id: ModelId = "test/m".parse().unwrap();
    let provider = senota_models::connect(settings.endpoint("test").unwrap()).unwrap();
    let (turn, client) = (TicketId::generate(), Participant::Master);
    let options = TurnOptions {
        terms: Terms {
            payer: Payer { turn, client, session: None, persona: None },
            meter: Arc::default(),
            caps: *settings.budget(),
            time_zone: settings.time_zone(),
            is_local: true,
            lane: None,
        },
        model: Model { settings: settings.model(&id), id, provider },
        settings: Arc::new(settings),
        persona: store.persona("Agent").await.unwrap(),
        tools: Vec::new(),
        environment: Vec::new(),
        mode: Mode::Workspace,
        grants_approvals: true,
        may_reach_host: true,
        max_steps: NonZeroU32::MAX,
        stream: true,
        ticket: None,
        budget: None,
    };
    let journal = store.journal(&SessionId::generate(), drop).await.unwrap();
    let setup = Setup { workspace: Some(machine.work.display().to_string()), ..Setup::default() };
    journal.append([Body::SessionStarted(setup)]).await.unwrap();
    let agent = Agent::new(store, vec![Box::new(tool)]);
    let input = Input::Message(Said { text: "go".into(), ..Said::default() }.into());
    let mut session = agent.open(journal, options.persona.name.clone()).await.unwrap();
    session.run_turn(input, &options, &mut Unwatched, CancellationToken::new()).await.unwrap();
    machine.model.heard()
}

#[tokio::test]
async fn a_result_must_meet_the_output_schema() {
    assert_lacks(&told(WorkspaceUse::Read, vec![], json!(3)).await, "Error");
    assert_has(&told(WorkspaceUse::Read, vec![], json!("three")).await, "breaks its output schema");
}

#[tokio::test]
async fn no_approval_lets_a_call_do_more_than_its_contract() {
    for (access, crossings) in [
        (WorkspaceUse::Write, vec![]),
        (WorkspaceUse::Read, vec![Crossing::Network]),
        (WorkspaceUse::Read, vec![Crossing::Host]),
        (WorkspaceUse::Read, vec![Crossing::OutsideWrite]),
        (WorkspaceUse::Read, vec![Crossing::PersonaWrite]),
    ] {
        let told = told(access, crossings, json!(3)).await;
        assert_has(&told, "contract");
        assert_lacks(&told, "it has run");
    }
}
