//! The tools of one session, held to their contracts.

use std::sync::Arc;

use senota_actions::{Schema, ToolSpec, Toolset};
use senota_events::{Contract, Crossing, NetworkUse, REDACTED, Target, WorkspaceUse};
use senota_tools::{Context, Failure, Plan, Prepared, Tool};
use serde_json::Value;

pub(crate) struct Toolbox {
    tools: Vec<Entry>,
    /// Parses calls and holds them to their input schemas.
    pub toolset: Toolset,
}

pub(crate) struct Entry {
    tool: Arc<dyn Tool>,
    output_schema: Schema,
}

impl Toolbox {
    pub(crate) fn new(tools: impl Iterator<Item = Arc<dyn Tool>>) -> Self {
        let entry = |tool: Arc<dyn Tool>| Entry {
            output_schema: Schema::new(tool.contract().output_schema.clone()),
            tool,
        };
        let tools: Vec<_> = tools.map(entry).collect();
        Self { toolset: Toolset::new(tools.iter().map(Entry::spec)), tools }
    }

    pub(crate) fn specs(&self) -> impl Iterator<Item = ToolSpec> {
        self.tools.iter().map(Entry::spec)
    }

    /// The name of the tool that runs commands, which can stand in for any that a model invents.
    pub(crate) fn catch_all(&self) -> Option<&str> {
        let mut contracts = self.tools.iter().map(Entry::contract);
        contracts
            .find(|contract| contract.target == Target::Sandbox)
            .map(|contract| &*contract.name)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Entry> {
        self.tools.iter().find(|entry| entry.contract().name == name)
    }
}

impl Entry {
    pub(crate) fn contract(&self) -> &Contract {
        self.tool.contract()
    }

    /// Prepares a call, refusing one that plans more than the contract allows.
    pub(crate) fn prepare(
        &self,
        arguments: &Value,
        context: &Context,
    ) -> Result<Box<dyn Prepared>, Failure> {
        // A file tool can tell whether the mark would reach a file. Nobody can of a command.
        if self.contract().target == Target::Sandbox && arguments.to_string().contains(REDACTED) {
            return Err(Failure(format!(
                "{REDACTED} only stands for a secret that is hidden from you, and would take its \
                 place. Leave the secret where it is."
            )));
        }
        let prepared = self.tool.prepare(arguments, context)?;
        if !allows(self.contract(), prepared.plan()) {
            return Err(Failure("The call would do more than this tool's contract allows.".into()));
        }
        Ok(prepared)
    }

    pub(crate) fn check_result(&self, result: &Value) -> Result<(), Failure> {
        self.output_schema.check(result).first().map_or(Ok(()), |problem| {
            Err(Failure(format!(
                "The tool ran, but its result breaks its output schema: {problem}"
            )))
        })
    }

    fn spec(&self) -> ToolSpec {
        let Contract { name, description, input_schema, .. } = self.contract();
        let (name, description) = (name.clone(), description.clone());
        ToolSpec { name, description, input_schema: input_schema.clone() }
    }
}

fn allows(contract: &Contract, plan: &Plan) -> bool {
    let is_allowed = |crossing: &Crossing| match crossing {
        Crossing::Network => contract.network == NetworkUse::OnApproval,
        Crossing::Command | Crossing::Git | Crossing::Host | Crossing::Port => {
            contract.target == Target::Sandbox
        }
        Crossing::OutsideRead => contract.workspace >= WorkspaceUse::Read,
        Crossing::Schedule | Crossing::Delegation => contract.target == Target::InProcess,
        Crossing::WorkspaceWrite
        | Crossing::OutsideWrite
        | Crossing::ProtectedWrite
        | Crossing::PersonaWrite => contract.workspace == WorkspaceUse::Write,
    };
    plan.crossings.iter().all(is_allowed)
        && plan.claims.iter().all(|claim| claim.access <= contract.workspace)
}
