//! `grep`: the lines that match, in one file or all below a folder.

use std::fs::File;
use std::io::{self, Read};

use schemars::JsonSchema;
use senota_events::{Excerpt, Target, WorkspaceUse};
use serde::{Deserialize, Serialize};

use crate::define::{Definition, Preparation};
use crate::files::glob::NamePattern;
use crate::files::open;
use crate::files::place::Place;
use crate::files::reading::{self, Findings};
use crate::files::suggest;
use crate::files::survey::Survey;
use crate::files::walk::Entry;
use crate::slow::Limit;
use crate::text::document::{SNIFFED_BYTES, decoded, is_binary};
use crate::text::search::{Pattern, Search, Searched};
use crate::wording::{count, quoted};
use crate::{Context, Failure, Report, Tool, Workspace};

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "grep",
        description: "Search inside files.",
        target: Target::InProcess,
        workspace: WorkspaceUse::Read,
        excerpt: Excerpt::HeadAndTail,
    };
    definition.tool::<Arguments, Matches>(prepare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Matches {
    lines: usize,
    files: usize,
    /// Whether all were searched for and listed.
    complete: bool,
}

#[derive(Default)]
struct Tally {
    lines: usize,
    matching_files: usize,
    searched_files: usize,
    binary_files: usize,
}

fn prepare(arguments: Arguments, context: &Context) -> Preparation {
    let Arguments { pattern, mut path, glob } = arguments;
    // Small models make up a file to search in. Searching everything answers what they meant.
    let is_made_up = |path: &String| {
        let place = Workspace::of(context).and_then(|workspace| Place::find(workspace, path));
        place.is_ok_and(|place| place.is_missing() && suggest::likely_paths(&place).is_empty())
    };
    let made_up = path.take_if(|path| is_made_up(path));
    reading::prepare(path.as_deref(), context, move |place, limit| {
        let (lines, mut report) = search(&pattern, glob.as_deref(), place, limit)?;
        if let Some(path) = made_up {
            report.lead =
                format!("{path} does not exist, so every file was searched. {}", report.lead);
        }
        Ok((lines, report))
    })
}

pub(super) fn search(pattern: &str, glob: Option<&str>, place: &Place, limit: &Limit) -> Findings {
    let mut pattern = Pattern::new(pattern)?;
    let is_folder = place.real.is_dir();
    let search = |pattern: &Pattern| {
        let search = Search::new(pattern, limit);
        if is_folder {
            search_folder(search, glob, place, limit)
        } else {
            search_file(search, place)
        }
    };
    let (mut tally, mut survey) = search(&pattern)?;
    if let Some(plain) = (tally.lines == 0).then(|| pattern.as_plain_text()).flatten() {
        let retried = search(&plain)?;
        if retried.0.lines > 0 {
            (pattern, (tally, survey)) = (plain, retried);
        }
    }

    let scope = match (is_folder, tally.lines) {
        (false, _) => place.name.clone(),
        (true, 0) => {
            format!("{} ({} searched)", place.in_words(), count(tally.searched_files, "file"))
        }
        (true, _) => count(tally.matching_files, "file"),
    };
    let result =
        Matches { lines: tally.lines, files: tally.matching_files, complete: survey.is_complete() };
    let lead = pattern.describe(tally.lines, &scope);
    let mut report = Report::new(result, count(tally.lines, "matching line"), lead);
    if let Some(glob) = glob.filter(|_| tally.searched_files == 0) {
        report.add_note(&format!(
            "No file name matches the glob {}. Call grep without it.",
            quoted(glob)
        ));
    }
    if tally.binary_files > 0 && (tally.lines == 0 || !is_folder) {
        report.add_note(&format!("Skipped {}.", count(tally.binary_files, "binary file")));
    }
    Ok(survey.finish(report, limit))
}

fn search_file(mut search: Search, place: &Place) -> Result<(Tally, Survey), Failure> {
    let (mut tally, mut survey) = (Tally::default(), Survey::default());
    open::file(&place.real)
        .and_then(|file| tally.search(&mut search, file, &place.name, &mut survey))
        .map_err(|error| place.failure("read", &error))?;
    Ok((tally, survey))
}

fn search_folder(
    mut search: Search,
    glob: Option<&str>,
    place: &Place,
    limit: &Limit,
) -> Result<(Tally, Survey), Failure> {
    let names = glob.map(|glob| NamePattern::new(glob, place));
    let is_wanted = |entry: &Entry| {
        entry.kind.is_file() && names.as_ref().is_none_or(|names| names.matches(entry.path))
    };
    let mut tally = Tally::default();
    let survey = Survey::of(place, limit, is_wanted, |entry, survey| {
        let name = entry.show(&place.workspace);
        let searched = open::file_in(entry.folder, entry.name)
            .and_then(|file| tally.search(&mut search, file, &name, survey));
        if searched.is_err() {
            survey.unreadable.push(name);
        }
    })?;
    Ok((tally, survey))
}

impl Tally {
    fn search(
        &mut self,
        search: &mut Search,
        file: File,
        name: &str,
        survey: &mut Survey,
    ) -> io::Result<()> {
        let (mut text, mut start) = (decoded(file), Vec::with_capacity(SNIFFED_BYTES));
        text.by_ref().take(SNIFFED_BYTES as u64).read_to_end(&mut start)?;
        if is_binary(&start) {
            self.searched_files += 1;
            self.binary_files += 1;
            return Ok(());
        }
        let lines_before = self.lines;
        let searched = search.run(start.chain(text), |hit| {
            self.lines += usize::from(hit.is_new_line);
            survey.rows.push(format_args!("{name}:{}: {hit}", hit.line));
        })?;
        self.searched_files += 1;
        self.matching_files += usize::from(self.lines > lines_before);
        survey.stopped |= searched == Searched::Stopped;
        Ok(())
    }
}
