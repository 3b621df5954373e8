//! `find_files`: the files and folders whose names match.

use schemars::JsonSchema;
use senota_events::{Excerpt, Target, WorkspaceUse};
use serde::{Deserialize, Serialize};

use super::grep;
use crate::define::{Definition, Preparation};
use crate::files::glob::NamePattern;
use crate::files::place::Place;
use crate::files::reading::{self, Findings};
use crate::files::survey::Survey;
use crate::files::walk::Entry;
use crate::slow::Limit;
use crate::wording::{count, quoted};
use crate::{Context, Report, Tool};

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "find_files",
        description: "Find files by name.",
        target: Target::InProcess,
        workspace: WorkspaceUse::Read,
        excerpt: Excerpt::HeadAndTail,
    };
    definition.tool::<Arguments, Found>(prepare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    pattern: String,
    path: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Found {
    files: usize,
    folders: usize,
    /// Whether all were searched for and listed.
    complete: bool,
}

fn prepare(arguments: Arguments, context: &Context) -> Preparation {
    let Arguments { pattern, path } = arguments;
    reading::prepare(path.as_deref(), context, move |place, limit| find(&pattern, place, limit))
}

fn find(pattern: &str, place: &Place, limit: &Limit) -> Findings {
    let names = NamePattern::new(pattern, place);
    let (mut files, mut folders) = (0_usize, 0_usize);
    let is_wanted = |entry: &Entry| names.matches(entry.path);
    let survey = Survey::of(place, limit, is_wanted, |entry, survey| {
        *(if entry.is_folder() { &mut folders } else { &mut files }) += 1;
        survey.rows.push(entry.show(&place.workspace));
    })?;

    let summary = match folders {
        0 => count(files, "file"),
        _ => format!("{} and {}", count(files, "file"), count(folders, "folder")),
    };
    let (shown, name) = (quoted(pattern), place.in_words());
    let result = Found { files, folders, complete: survey.is_complete() };
    if !survey.rows.is_empty() {
        let lead = format!("Found {summary} matching {shown} in {name}.");
        return Ok(survey.finish(Report::new(result, summary, lead), limit));
    }
    let lead = format!("No file name in {name} matches {shown}.");
    let (_, mut report) = survey.finish(Report::new(result, summary, lead), limit);
    // Small models look for a word in files by this tool's name, and then give up.
    let is_word = pattern.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | ' '));
    match is_word.then(|| grep::search(pattern, None, place, limit)) {
        Some(Ok((lines, found))) if !lines.is_empty() => {
            report.lead = format!("{} But files contain it. {}", report.lead, found.lead);
            Ok((lines, Report { note: found.note, ..report }))
        }
        _ => Ok((String::new(), report)),
    }
}
