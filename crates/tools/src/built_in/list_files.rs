//! `list_files`: a folder's contents, as many levels deep as fit in a page.

use schemars::JsonSchema;
use senota_events::{Excerpt, Target, WorkspaceUse};
use serde::{Deserialize, Serialize};

use crate::define::{Definition, Preparation};
use crate::files::place::Place;
use crate::files::reading::{self, Findings};
use crate::files::survey::Survey;
use crate::files::walk::{Step, walk};
use crate::slow::Limit;
use crate::wording::{count, list};
use crate::{Context, Failure, Report, Tool};

/// More than this is noise, however large the page.
const MOST_NESTED_BYTES: usize = 8000;
const MOST_NAMED: usize = 5;

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "list_files",
        description: "List a folder.",
        target: Target::InProcess,
        workspace: WorkspaceUse::Read,
        excerpt: Excerpt::HeadAndTail,
    };
    definition.tool::<Arguments, Listed>(prepare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Listed {
    /// Directly in the folder.
    files: usize,
    /// Directly in the folder.
    folders: usize,
    /// In the listed subfolders.
    nested_files: usize,
}

#[derive(Default)]
struct Listing {
    counts: Listed,
    survey: Survey,
    /// The folders whose contents are not listed.
    unopened: Vec<String>,
    has_deeper_level: bool,
}

fn prepare(arguments: Arguments, context: &Context) -> Preparation {
    let Arguments { path } = arguments;
    let room = context.page_bytes.min(MOST_NESTED_BYTES);
    reading::prepare(path.as_deref(), context, move |place, limit| list_folder(place, room, limit))
}

fn list_folder(place: &Place, room: usize, limit: &Limit) -> Findings {
    // The first level is listed whole, whatever its size.
    let mut listing = list_levels(place, 1, usize::MAX, limit)?;
    for levels in 2.. {
        if !listing.has_deeper_level {
            break;
        }
        match list_levels(place, levels, room, limit)? {
            deeper if deeper.survey.stopped => break,
            deeper => listing = deeper,
        }
    }

    let Listing { counts, survey, unopened, .. } = listing;
    let direct = format!("{} and {}", count(counts.files, "file"), count(counts.folders, "folder"));
    let name = place.in_words();
    let lead = match counts.nested_files {
        _ if survey.rows.is_empty() => format!("There is nothing in {name}."),
        0 => format!("Found {direct} in {name}."),
        nested => {
            format!(
                "Found {direct} directly in {name}, and {} in subfolders.",
                count(nested, "more file")
            )
        }
    };
    let mut report = Report::new(counts, direct, lead);
    if !unopened.is_empty() {
        report.add_note(&format!(
            "Not shown or counted: what is inside {}. Call list_files with a folder's path to see it.",
            list(&unopened, MOST_NAMED)
        ));
    }
    Ok(survey.finish(report, limit))
}

fn list_levels(
    place: &Place,
    levels: usize,
    room: usize,
    limit: &Limit,
) -> Result<Listing, Failure> {
    let workspace = &place.workspace;
    let mut listing = Listing::default();
    let closed = walk(workspace, &place.real, &mut |entry| {
        if entry.is_git() {
            return Step::Skip;
        }
        let row = entry.show(workspace);
        listing.survey.rows.push(&row);
        if listing.survey.rows.text.len() > room || limit.is_reached() {
            listing.survey.stopped = true;
            return Step::Stop;
        }
        match (entry.depth, entry.is_folder()) {
            (1, false) => listing.counts.files += 1,
            (1, true) => listing.counts.folders += 1,
            (_, false) => listing.counts.nested_files += 1,
            (_, true) => {}
        }
        if entry.is_folder() && (entry.depth == levels || entry.is_ignored()) {
            listing.has_deeper_level |= !entry.is_ignored();
            listing.unopened.push(row);
            return Step::Skip;
        }
        Step::Enter
    });
    listing.survey.add_closed(place, closed)?;
    Ok(listing)
}
