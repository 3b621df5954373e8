//! The file tools, as they reach a persona's own folder.
//!
//! Its files are at `senota://persona/<name>`. With no workspace, a plain name means one of them.

use std::sync::Arc;

use async_trait::async_trait;
use senota_config::Settings;
use senota_events::{
    Contract, Coverage, Crossing, Evidence, Participant, Preview, SessionId, WorkspaceUse,
};
use senota_store::Edit;
use senota_tools::{Context, Failure, Output, Plan, Prepared, Report, Tool, Workspace};
use serde_json::Value;

use crate::{PersonaFolder, TurnOptions, workspace};

const FOLDER: &str = "senota://persona";
/// Every persona has these for its own files, whatever its tool set.
const FILE_TOOLS: [&str; 4] = ["read_file", "list_files", "write_file", "edit_file"];
/// And this, since results point to it.
const READ_ARTIFACT: &str = "read_artifact";

/// What a turn's file tools have to go by.
#[derive(Clone, Copy)]
pub(crate) struct Reach<'a> {
    pub session: &'a SessionId,
    pub has_workspace: bool,
    pub has_stranger: bool,
}

/// Whether a stranger may hear of a file. The others hold what the persona knows of its user.
pub(crate) fn is_public(name: &str) -> bool {
    name.eq_ignore_ascii_case("character.md")
}

pub(crate) fn address(name: &str) -> String {
    format!("{FOLDER}/{name}")
}

/// Those of `tools` that a turn's persona has.
pub(crate) fn offered(
    tools: &[Arc<dyn Tool>],
    options: &TurnOptions,
    folder: &PersonaFolder,
    Reach { session, has_workspace, has_stranger }: Reach<'_>,
) -> impl Iterator<Item = Arc<dyn Tool>> {
    let author = Participant::Persona(options.persona.name.clone());
    let edit = Edit { author: Some(author), session: Some(session.clone()) };
    tools.iter().filter_map(move |tool| {
        let contract = tool.contract();
        let is_granted = options.persona.may_call(&contract.name) || contract.name == READ_ARTIFACT;
        if !FILE_TOOLS.contains(&contract.name.as_str()) {
            let is_usable = has_workspace || !contract.needs_workspace();
            return (is_granted && is_usable).then(|| Arc::clone(tool));
        }
        let (tool, folder, edit) = (Arc::clone(tool), folder.clone(), edit.clone());
        let settings = Arc::clone(&options.settings);
        Some(Arc::new(FileTool { tool, folder, edit, settings, is_granted, has_stranger })
            as Arc<dyn Tool>)
    })
}

struct FileTool {
    tool: Arc<dyn Tool>,
    folder: PersonaFolder,
    edit: Edit,
    settings: Arc<Settings>,
    /// Whether the persona may use it in the workspace too.
    is_granted: bool,
    has_stranger: bool,
}

impl Tool for FileTool {
    fn contract(&self) -> &Contract {
        self.tool.contract()
    }

    fn prepare(&self, arguments: &Value, context: &Context) -> Result<Box<dyn Prepared>, Failure> {
        let path = arguments["path"].as_str().unwrap_or(".").trim();
        let name = match (path.strip_prefix(FOLDER), &context.workspace) {
            (Some(name), _) => name.trim_start_matches('/'),
            (None, None) => path.trim_start_matches("./"),
            (None, Some(_)) if self.is_granted => return self.tool.prepare(arguments, context),
            (None, Some(_)) => {
                let (tool, example) = (&self.contract().name, address("notes.md"));
                return Err(Failure(format!(
                    "You may use {tool} only on your own files, such as {example}."
                )));
            }
        };
        self.prepare_own(name, arguments.clone(), context)
    }
}

impl FileTool {
    fn prepare_own(
        &self,
        name: &str,
        mut arguments: Value,
        context: &Context,
    ) -> Result<Box<dyn Prepared>, Failure> {
        let writes = self.contract().workspace == WorkspaceUse::Write;
        // Writing waits for approval, but even an edit that fails tells of what a file holds.
        if self.has_stranger && !is_public(name) && self.contract().name != "write_file" {
            return Err(Failure(
                "Your notes are private, and someone other than your user talks here.".into(),
            ));
        }
        let is_folder = !writes && matches!(name, "" | ".");
        let existing = if is_folder { None } else { self.folder.read(name)? };
        if writes {
            self.folder.check_room(name, size_after(&existing.unwrap_or_default(), &arguments))?;
        }
        arguments["path"] = if is_folder { "." } else { name }.into();
        let options = workspace::options(&self.settings, self.folder.create()?, Vec::new());
        let workspace = Some(Arc::new(Workspace::new(options)));
        let call = self.tool.prepare(&arguments, &Context { workspace, ..context.clone() })?;

        let Plan { claims, crossings, .. } = call.plan();
        let (claims, path) = match (&crossings[..], claims.first()) {
            ([], _) => return Ok(call),
            ([Crossing::WorkspaceWrite], Some(claim)) => (claims.clone(), claim.path.display()),
            _ => return Err(Failure(format!("{name} is a link out of your folder. Leave it be."))),
        };
        let coverage = Coverage::Path(path.to_string());
        let plan = Plan { claims, crossings: vec![Crossing::PersonaWrite], coverage };
        let (folder, edit, name) = (self.folder.clone(), self.edit.clone(), name.to_owned());
        Ok(Box::new(Revising { call, plan, folder, edit, name }))
    }
}

/// About how large a write or an edit would leave a file.
fn size_after(existing: &str, arguments: &Value) -> usize {
    let text = |name: &str| arguments[name].as_str().unwrap_or_default();
    if text("old").is_empty() {
        let kept = if arguments["append"] == true { existing.len() } else { 0 };
        return kept + text("content").len();
    }
    let places = existing.matches(text("old")).count().max(1);
    (existing.len() + places * text("new").len()).saturating_sub(places * text("old").len())
}

/// A change to one of the persona's files, which leaves a revision.
struct Revising {
    call: Box<dyn Prepared>,
    plan: Plan,
    folder: PersonaFolder,
    edit: Edit,
    name: String,
}

#[async_trait]
impl Prepared for Revising {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn preview(&self) -> Preview {
        self.call.preview()
    }

    async fn run(
        self: Box<Self>,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let Self { call, folder, edit, name, .. } = *self;
        let revising = folder.begin_revision().await?;
        let mut report = call.run(context, output).await?;
        folder.record(&revising, Some((&name, &edit))).await?;
        // Its revisions take the place of undo.
        let _ = context.snapshots.forget(std::slice::from_ref(&context.call));
        report.effects.undoable = false;
        for evidence in &mut report.evidence {
            *evidence = Evidence::File { path: address(&name), lines: None };
        }
        for change in &mut report.effects.changes {
            change.path = address(&change.path);
        }
        Ok(report)
    }
}
