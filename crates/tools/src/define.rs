//! Makes a [`Tool`] of a function over typed arguments.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use senota_events::{Contract, Coverage, Excerpt, NetworkUse, Outcome, Target, WorkspaceUse};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Context, Effects, Failure, Plan, Prepared, Report, Tool};

/// What preparing a call comes to.
pub(crate) type Preparation = Result<Box<dyn Prepared>, Failure>;

/// The parts of a contract that types cannot give.
#[derive(Clone, Copy)]
pub struct Definition {
    /// The name that models call it by.
    pub name: &'static str,
    /// One short sentence for the prompt.
    pub description: &'static str,
    /// Where it runs.
    pub target: Target,
    /// What it may do to the workspace.
    pub workspace: WorkspaceUse,
    /// How its output is cut down for the model.
    pub excerpt: Excerpt,
}

impl Definition {
    /// The tool that takes `A` and whose result is an `R`.
    ///
    /// Doc comments on `A` would become descriptions, and so part of every prompt.
    pub(crate) fn tool<A, R>(self, prepare: fn(A, &Context) -> Preparation) -> Box<dyn Tool>
    where
        A: JsonSchema + DeserializeOwned + 'static,
        R: JsonSchema,
    {
        Box::new(Typed { contract: self.contract::<A, R>(), prepare })
    }

    /// The contract of a tool that takes `A` and whose result is an `R`.
    pub fn contract<A: JsonSchema, R: JsonSchema>(self) -> Contract {
        Contract {
            name: self.name.into(),
            description: self.description.into(),
            input_schema: schema::<A>(SchemaSettings::draft2020_12().for_deserialize()),
            output_schema: schema::<R>(SchemaSettings::draft2020_12().for_serialize()),
            target: self.target,
            network: match self.target {
                Target::Sandbox => NetworkUse::OnApproval,
                Target::InProcess | Target::Person => NetworkUse::Never,
            },
            workspace: self.workspace,
            excerpt: self.excerpt,
        }
    }
}

fn schema<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

struct Typed<A> {
    contract: Contract,
    prepare: fn(A, &Context) -> Preparation,
}

impl<A: DeserializeOwned> Tool for Typed<A> {
    fn contract(&self) -> &Contract {
        &self.contract
    }

    fn prepare(&self, arguments: &Value, context: &Context) -> Preparation {
        (self.prepare)(typed_arguments(arguments)?, context)
    }
}

/// Arguments that met a tool's input schema, as the type that the schema was made from.
pub fn typed_arguments<A: DeserializeOwned>(arguments: &Value) -> Result<A, Failure> {
    A::deserialize(arguments)
        .map_err(|error| Failure(format!("The arguments are not valid: {error}.")))
}

impl Plan {
    pub(crate) fn touching_nothing() -> Self {
        Self { claims: Vec::new(), crossings: Vec::new(), coverage: Coverage::Workspace }
    }
}

impl From<Failure> for Report {
    fn from(failure: Failure) -> Self {
        let lead = format!("Error: {}", failure.0);
        Self { outcome: Outcome::Failed, ..Self::new((), failure.summary(), lead) }
    }
}

impl Failure {
    /// Its first sentence, which gives the cause.
    fn summary(&self) -> String {
        const CHARACTERS: usize = 160;
        let line = self.0.lines().next().unwrap_or_default();
        let sentence = line.split(". ").next().unwrap_or_default();
        sentence.trim_end_matches('.').chars().take(CHARACTERS).collect()
    }
}

impl Report {
    /// A success that changed nothing and has no note.
    #[expect(clippy::missing_panics_doc, reason = "plain data always serialises")]
    pub fn new(result: impl Serialize, summary: String, lead: String) -> Self {
        Self {
            outcome: Outcome::Succeeded,
            result: serde_json::to_value(result).expect("results are plain data"),
            summary,
            lead,
            note: String::new(),
            effects: Effects::default(),
            evidence: Vec::new(),
            confinement: None,
            untrusted: false,
        }
    }

    /// Adds sentences to the note.
    pub(crate) fn add_note(&mut self, sentences: &str) {
        if !self.note.is_empty() && !sentences.is_empty() {
            self.note.push(' ');
        }
        self.note.push_str(sentences);
    }
}
