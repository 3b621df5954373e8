//! `read_file`: one page of a text file.

use std::io::{BufReader, Read};

use schemars::JsonSchema;
use senota_events::{Excerpt, Target, WorkspaceUse};
use serde::Deserialize;

use crate::define::{Definition, Preparation};
use crate::files::open;
use crate::files::place::Place;
use crate::files::reading::{self, Findings};
use crate::slow::Limit;
use crate::text::document::{SNIFFED_BYTES, decoded, is_binary};
use crate::text::page::{Next, Page, Paged, Window};
use crate::wording::quoted;
use crate::{Context, Failure, Tool};

const BUFFER_BYTES: usize = 64 << 10;

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "read_file",
        description: "Read a text file and count its lines.",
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
    reading::prepare(Some(&path), context, move |place, limit| read(place, window, limit))
}

fn read(place: &Place, window: Window, limit: &Limit) -> Findings {
    let failure = |error| place.failure("read", &error);
    let mut source = decoded(open::file(&place.real).map_err(failure)?);
    let mut start = Vec::with_capacity(SNIFFED_BYTES);
    source.by_ref().take(SNIFFED_BYTES as u64).read_to_end(&mut start).map_err(failure)?;
    if is_binary(&start) {
        return Err(Failure(format!(
            "{} is a binary file, not text. Call shell with a program that reads its format.",
            place.name
        )));
    }
    let source = start.chain(BufReader::with_capacity(BUFFER_BYTES, source));
    let page = Page::read(source, window, limit).map_err(failure)?;
    let mut report = page.report(&place.name, limit)?;
    if let Some(next) = page.next {
        let path = quoted(&place.name);
        report.add_note(&format!(
            "To search the whole file, call grep with a pattern and path {path}."
        ));
        report.add_note(&how_to_read_on(&place.name, next, window.max_bytes));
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
