//! `patch`: changes to many files, all of which are made or none.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use senota_events::{Coverage, Crossing, Evidence, Excerpt, Preview, Target, WorkspaceUse};
use serde::{Deserialize, Serialize};

use super::edit_file::Edit;
use crate::define::{Definition, Preparation};
use crate::files::place::Place;
use crate::files::rewrite::{Draft, Revision};
use crate::slow::off_thread;
use crate::snapshots::{Changeset, Fault, State};
use crate::text::document::normalise;
use crate::wording::count;
use crate::{Claim, Context, Effects, Failure, Output, Plan, Prepared, Report, Tool, Workspace};

const MOST_CHANGES: usize = 500;
/// With all that is in the folders that it moves or deletes.
const MOST_ENTRIES: usize = 5000;
/// What it writes and moves is held in memory.
const MOST_MB: usize = 64;
const SHORTEST_HASH: usize = 8;

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "patch",
        description: "Change many files, all or none.",
        target: Target::InProcess,
        workspace: WorkspaceUse::Write,
        excerpt: Excerpt::HeadAndTail,
    };
    definition.tool::<Arguments, Patched>(prepare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-simple" = [], "x-shown" = []))]
struct Arguments {
    #[schemars(length(min = 1, max = MOST_CHANGES))]
    changes: Vec<Change>,
    dry_run: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Change {
    op: Op,
    path: String,
    content: Option<String>,
    hunks: Option<Vec<Hunk>>,
    to: Option<String>,
    sha256: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Op {
    Add,
    Replace,
    Edit,
    Move,
    Delete,
    Mkdir,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Hunk {
    old: String,
    new: String,
    all: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Patched {
    files_changed: usize,
    dry_run: bool,
}

/// Works the changes out in order, each on what the earlier ones leave.
struct Planner<'a> {
    context: &'a Context,
    workspace: Arc<Workspace>,
    changeset: Changeset,
    claims: Vec<Claim>,
    protected: BTreeSet<String>,
    /// A line for each file that was there, with its hash.
    hashes: String,
    entries: usize,
    bytes: usize,
}

fn prepare(arguments: Arguments, context: &Context) -> Preparation {
    let mut planner = Planner {
        context,
        workspace: Workspace::of(context)?,
        changeset: Changeset::default(),
        claims: Vec::new(),
        protected: BTreeSet::new(),
        hashes: String::new(),
        entries: 0,
        bytes: 0,
    };
    for (number, change) in (1..).zip(arguments.changes) {
        planner.add(change).map_err(|Failure(why)| {
            let why = why
                .trim_start_matches("Nothing changed: ")
                .trim_start_matches("Nothing was written: ");
            Failure(format!("No file was changed, because of change {number}: {why}"))
        })?;
    }
    let Planner { workspace, changeset, mut claims, protected, hashes, .. } = planner;
    let diff = changeset.diff(workspace.root());
    let diff = diff.map_err(|cause| Failure(format!("No file was changed: {cause}.")))?;
    let is_dry = arguments.dry_run == Some(true);
    let (crossings, coverage) = if is_dry {
        for claim in &mut claims {
            claim.access = WorkspaceUse::Read;
        }
        (Vec::new(), Coverage::Workspace)
    } else if protected.is_empty() {
        (vec![Crossing::WorkspaceWrite], Coverage::Workspace)
    } else {
        let paths = Vec::from_iter(protected).join("\n");
        (vec![Crossing::WorkspaceWrite, Crossing::ProtectedWrite], Coverage::Path(paths))
    };
    let (plan, dry_run) = (Plan { claims, crossings, coverage }, is_dry.then_some(hashes));
    Ok(Box::new(Patch { plan, workspace, changeset, diff, dry_run }))
}

impl Planner<'_> {
    fn add(
        &mut self,
        Change { op, path, content, hunks, to, sha256 }: Change,
    ) -> Result<(), Failure> {
        // Models that must fill in every argument write an empty value for one that they leave out.
        let (hunks, to) = (hunks.filter(|it| !it.is_empty()), to.filter(|it| !it.is_empty()));
        let content = content.filter(|it| !it.is_empty() || matches!(op, Op::Add | Op::Replace));
        let place = self.place(&path, matches!(op, Op::Move | Op::Delete))?;
        let (name, failure) = (&place.name, |error| place.failure("written", &error));
        let state = self.changeset.state(&place.real).map_err(failure)?;
        match (op, state) {
            (Op::Add | Op::Mkdir, State::Absent) | (Op::Mkdir, State::Folder { .. }) => {}
            (Op::Add | Op::Mkdir, _) => {
                return Err(Failure(format!("{name} exists. Use op replace to overwrite a file.")));
            }
            (_, State::Absent) => return Err(place.missing()),
            _ => {}
        }
        self.check_hash(name, state, sha256.as_deref().unwrap_or_default().trim())?;
        match (op, content, hunks, to) {
            (Op::Add | Op::Replace, Some(content), None, None) => self.write(&place, |before| {
                Ok(if before.is_empty() { content.into_bytes() } else { normalise(&content) })
            }),
            (Op::Edit, None, Some(hunks), None) => {
                let page_bytes = self.context.page_bytes;
                self.write(&place, |before| {
                    hunks.iter().try_fold(before.to_vec(), |text, Hunk { old, new, all }| {
                        Ok(Edit::new(old, new, *all)?.apply(name, &text, page_bytes)?.text)
                    })
                })
            }
            (Op::Move, None, None, Some(to)) => {
                let to = self.place(&to, true)?;
                let there = self.changeset.state(&to.real).map_err(|error| to.failure("written", &error))?;
                if there != State::Absent || to.real.starts_with(&place.real) {
                    return Err(Failure(format!(
                        "{} exists, or is inside {name}. Give the whole new path, and delete what is there first.",
                        to.name
                    )));
                }
                self.take(&place, Some(&to))
            }
            (Op::Delete, None, None, None) => self.take(&place, None),
            (Op::Mkdir, None, None, None) => self.changeset.make_folder(&place.real).map_err(failure),
            _ => Err(Failure(
                "add and replace take content, edit takes hunks, move takes to, and no op takes another's.".into(),
            )),
        }
    }

    fn place(&mut self, path: &str, is_entry: bool) -> Result<Place, Failure> {
        let find = if is_entry { Place::find_entry } else { Place::find_through };
        let root = self.workspace.root();
        // An earlier change may have moved or deleted one.
        let mut links = |path: &Path| {
            if path.starts_with(root) { self.changeset.link(path) } else { path.read_link().ok() }
        };
        let place = find(Arc::clone(&self.workspace), path, &mut links)?;
        if !place.is_inside() || place.real == self.workspace.root() {
            return Err(Failure(format!(
                "{path} is not inside the workspace. Call write_file or shell for it."
            )));
        }
        self.claims.push(Claim { path: place.real.clone(), access: WorkspaceUse::Write });
        self.count(&place, 0).map(|()| place)
    }

    fn check_hash(&mut self, name: &str, state: State, expected: &str) -> Result<(), Failure> {
        let found = state.sha256().map(hex::encode).unwrap_or_default();
        if !found.is_empty() {
            let _ = writeln!(self.hashes, "{found}  {name}");
        }
        match expected.len() {
            0 => Ok(()),
            SHORTEST_HASH.. if found.starts_with(&expected.to_ascii_lowercase()) => Ok(()),
            SHORTEST_HASH.. => Err(Failure(format!(
                "{name} does not have that sha256, so it is not as you expect. Call read_file, then try again."
            ))),
            _ => Err(Failure(format!("sha256 needs at least its first {SHORTEST_HASH} digits."))),
        }
    }

    fn write(
        &mut self,
        place: &Place,
        revise: impl FnOnce(&[u8]) -> Result<Vec<u8>, Failure>,
    ) -> Result<(), Failure> {
        let mut bytes = 0;
        Draft::new(&mut self.changeset, place, |_, before| {
            let text = revise(before.unwrap_or_default())?;
            bytes = text.len();
            Ok(Revision { text, lead: String::new() })
        })?;
        self.count(place, bytes)
    }

    /// Removes a file, or a folder with all that is in it, leaving a copy at `to`.
    fn take(&mut self, place: &Place, to: Option<&Place>) -> Result<(), Failure> {
        let failure = |error| place.failure("changed", &error);
        let is_folder = self.changeset.state(&place.real).map_err(failure)?.is_folder();
        let children =
            if is_folder { self.changeset.children(&place.real) } else { Ok(BTreeSet::new()) };
        let children = children.map_err(failure)?;
        let bytes =
            self.changeset.take(&place.real, to.map(|to| to.real.as_path())).map_err(failure)?;
        self.count(place, bytes)?;
        to.map_or(Ok(()), |to| self.count(to, 0))?;
        for name in children.iter().filter_map(|child| child.file_name()) {
            self.take(&place.join(name), to.map(|to| to.join(name)).as_ref())?;
        }
        Ok(())
    }

    fn count(&mut self, place: &Place, bytes: usize) -> Result<(), Failure> {
        (self.entries, self.bytes) = (self.entries + 1, self.bytes + bytes);
        if self.entries > MOST_ENTRIES || self.bytes > MOST_MB << 20 {
            return Err(Failure(format!(
                "a patch takes at most {MOST_ENTRIES} paths and {MOST_MB} MB. Call shell for more."
            )));
        }
        self.protected
            .extend(place.is_protected().then(|| place.real.to_string_lossy().into_owned()));
        Ok(())
    }
}

struct Patch {
    plan: Plan,
    workspace: Arc<Workspace>,
    changeset: Changeset,
    diff: String,
    /// The files' hashes, if nothing is to be changed.
    dry_run: Option<String>,
}

#[async_trait]
impl Prepared for Patch {
    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn preview(&self) -> Preview {
        Preview::Diff(self.diff.clone())
    }

    async fn run(
        self: Box<Self>,
        context: &Context,
        output: &mut dyn Output,
    ) -> Result<Report, Failure> {
        let Self { plan, workspace, changeset, diff, dry_run } = *self;
        let effects = changeset.effects(workspace.root());
        let (files_changed, files) = (effects.changes.len(), count(effects.changes.len(), "file"));
        let result = Patched { files_changed, dry_run: dry_run.is_some() };
        let file =
            |claim: &Claim| Evidence::File { path: workspace.show(&claim.path), lines: None };
        let evidence = plan.claims.iter().map(file).collect();
        if let Some(hashes) = dry_run {
            output.write(format!("{hashes}{diff}").as_bytes());
            let lead = format!(
                "The patch would change {files}. Nothing was changed. Each sha256 as it is now, then the diff:"
            );
            return Ok(Report { evidence, ..Report::new(result, "dry run".into(), lead) });
        }
        let context = context.clone();
        let applied = off_thread(move || {
            let applied = changeset.apply(&context.snapshots, &context.call, workspace.root());
            applied.map_err(|Fault { path, cause, is_half_done }| {
                let state = if is_half_done {
                    "The patch is half applied until it can be rolled back"
                } else {
                    "No file was changed"
                };
                Failure(format!("{state}: {} cannot be written: {cause}.", workspace.show(&path)))
            })
        });
        applied.await??;
        for change in &effects.changes {
            output.write(format!("{} {}\n", <&str>::from(change.kind), change.path).as_bytes());
        }
        let report = Report::new(result, files.clone(), format!("The patch changed {files}."));
        Ok(Report { effects: Effects { diff, ..effects }, evidence, ..report })
    }
}
