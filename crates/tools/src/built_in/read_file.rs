//! `read_file`: one page of a text file.

use std::io::{BufReader, Read};

use schemars::JsonSchema;
use senota_events::{Evidence, Excerpt, Target, WorkspaceUse};
use serde::Deserialize;

use crate::define::{Definition, Preparation};
use crate::files::open;
use crate::files::place::Place;
use crate::files::reading::{self, Findings};
use crate::slow::Limit;
use crate::text::document::{SNIFFED_BYTES, decoded, is_binary};
use crate::text::mentions;
use crate::text::page::{Next, Page, Paged, Window};
use crate::wording::quoted;
use crate::{Context, Failure, Tool};

const BUFFER_BYTES: usize = 64 << 10;
const GLIMPSES_IN_A_PAGE: usize = 8;
/// For lines that mention the request, which nobody asked to wait for.
const LARGEST_SEARCHED: u64 = 64 << 20;

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "read_file",
        description: "Read a file and count its lines.",
        target: Target::InProcess,
        workspace: WorkspaceUse::Read,
        excerpt: Excerpt::Page,
    };
    definition.tool::<Arguments, Paged>(prepare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: String,
    start_line: Option<usize>,
    max_lines: Option<usize>,
}

fn prepare(arguments: Arguments, context: &Context) -> Preparation {
    let Arguments { path, start_line, max_lines } = arguments;
    let window = Window { start_line, skip_bytes: 0, max_lines, max_bytes: context.page_bytes };
    let request = context.request.clone();
    reading::prepare(Some(&path), context, move |place, limit| read(place, window, &request, limit))
}

fn read(place: &Place, window: Window, request: &str, limit: &Limit) -> Findings {
    let (name, failure) = (&place.name, |error| place.failure("read", &error));
    let file = open::file(&place.real).map_err(failure)?;
    let size = file.metadata().map_err(failure)?.len();
    // The first page of a long file is seldom the part that was wanted.
    let is_glimpse =
        size > window.max_bytes as u64 && window.start_line.or(window.max_lines).is_none();
    let max_bytes = window.max_bytes / if is_glimpse { GLIMPSES_IN_A_PAGE } else { 1 };

    let mut source = decoded(file);
    let mut start = Vec::with_capacity(SNIFFED_BYTES);
    source.by_ref().take(SNIFFED_BYTES as u64).read_to_end(&mut start).map_err(failure)?;
    if is_binary(&start) {
        return Err(Failure(format!(
            "{name} is a binary file, not text. Call shell with a program that reads its format."
        )));
    }
    let source = start.chain(BufReader::with_capacity(BUFFER_BYTES, source));
    let page = Page::read(source, Window { max_bytes, ..window }, limit).map_err(failure)?;
    let mut report = page.report(name, limit)?;
    let path = place.workspace.show(&place.real);
    report.evidence.push(Evidence::File { path, lines: page.lines() });
    let Some(next) = page.next else { return Ok((page.text, report)) };

    if is_glimpse {
        report.add_note("Search them with grep, or pick a start_line.");
        if size <= LARGEST_SEARCHED {
            let open = || open::file(&place.real).map(decoded);
            let mentions =
                mentions::find(request, name, next.line, open, limit).map_err(failure)?;
            report.note = format!("{}\n{mentions}", report.note).trim_end().into();
        }
    } else {
        let path = quoted(name);
        report.add_note(&format!(
            "To search the whole file, call grep with a pattern and path {path}."
        ));
        report.add_note(&how_to_read_on(name, next, max_bytes));
    }
    Ok((page.text, report))
}

fn how_to_read_on(name: &str, Next { line, skip_bytes }: Next, page_bytes: usize) -> String {
    if skip_bytes == 0 {
        return format!("To read on, call read_file with start_line {line}.");
    }
    let (first, last) = (skip_bytes + 1, skip_bytes + page_bytes);
    let file = name.replace('\'', r"'\''");
    format!(
        "To read more of that line, call shell with: sed -n {line}p '{file}' | cut -b {first}-{last}"
    )
}
