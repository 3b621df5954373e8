//! `edit_file`: replaces one passage, or every copy of it.

use memchr::memmem;
use schemars::JsonSchema;
use senota_events::{Excerpt, Target, WorkspaceUse};
use serde::Deserialize;

use crate::define::{Definition, Preparation};
use crate::files::place::Place;
use crate::files::rewrite::{self, Revision, Rewritten};
use crate::snapshots::LARGEST_BYTES;
use crate::text::document::{line_at, normalise};
use crate::text::near_miss::{closest, squeeze};
use crate::wording::{count, line_range, list, quoted};
use crate::{Context, Failure, Tool, Workspace};

const MOST_LINE_NUMBERS: usize = 10;

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "edit_file",
        description: "Replace text inside a file.",
        target: Target::InProcess,
        workspace: WorkspaceUse::Write,
        excerpt: Excerpt::HeadAndTail,
    };
    definition.tool::<Arguments, Rewritten>(prepare)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: String,
    old: String,
    new: String,
    all: Option<bool>,
}

pub(super) struct Edit {
    old: Vec<u8>,
    new: Vec<u8>,
    all: bool,
}

fn prepare(arguments: Arguments, context: &Context) -> Preparation {
    let Arguments { path, old, new, all } = arguments;
    let place = Place::find(Workspace::of(context)?, &path)?;
    let edit = Edit::new(&old, &new, all)?;
    if place.is_missing() {
        return Err(place.missing());
    }
    rewrite::prepare(place, |place, text| {
        edit.apply(&place.name, text.ok_or_else(|| place.missing())?, context.page_bytes)
    })
}

impl Edit {
    pub(super) fn new(old: &str, new: &str, all: Option<bool>) -> Result<Self, Failure> {
        let edit = Self { old: normalise(old), new: normalise(new), all: all == Some(true) };
        if edit.old.is_empty() {
            return Err(unchanged(
                "old is empty. Give the text to replace, or call write_file with append true to add text.",
            ));
        }
        if edit.old == edit.new {
            return Err(unchanged("old and new are the same. Put the changed text in new."));
        }
        Ok(edit)
    }

    pub(super) fn apply(
        &self,
        name: &str,
        text: &[u8],
        page_bytes: usize,
    ) -> Result<Revision, Failure> {
        let starts: Vec<usize> = memmem::find_iter(text, &self.old).collect();
        let Some(&first) = starts.first() else {
            return Err(self.not_found(name, text, page_bytes));
        };
        // A second copy may overlap the first, as in three equal lines of which two are given.
        if !self.all
            && let Some(gap) = memmem::find(&text[first + 1..], &self.old)
        {
            let copies = if starts.len() > 1 { starts } else { vec![first, first + 1 + gap] };
            return Err(unchanged(&format!(
                "old occurs {} times in {name}, at {}. Add the text around it to old to pick one, \
                 or set all to true to replace every one.",
                copies.len(),
                line_numbers(text, &copies)
            )));
        }
        if starts.len().saturating_mul(self.new.len()) > LARGEST_BYTES {
            return Err(unchanged("the file would grow too large. Call shell to change it."));
        }

        let (mut revised, mut copied) = (Vec::with_capacity(text.len()), 0);
        for &start in &starts {
            revised.extend_from_slice(&text[copied..start]);
            revised.extend_from_slice(&self.new);
            copied = start + self.old.len();
        }
        revised.extend_from_slice(&text[copied..]);
        let (places, lines) = (count(starts.len(), "place"), line_numbers(text, &starts));
        Ok(Revision { text: revised, lead: format!("Changed {name} in {places}, at {lines}.") })
    }

    /// Small models take this tool to edit a file's name too. Names that need quoting get no advice.
    fn as_renaming(&self, name: &str) -> Option<String> {
        let new = str::from_utf8(&self.new).ok()?;
        let is_plain = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
        };
        (name.as_bytes() == self.old && is_plain(name) && is_plain(new))
            .then(|| format!("mv {name} {new}"))
    }

    fn not_found(&self, name: &str, text: &[u8], page_bytes: usize) -> Failure {
        if let Some(command) = self.as_renaming(name) {
            return unchanged(&format!(
                "old is not in {name}. To rename the file, call shell with command {}.",
                quoted(&command)
            ));
        }
        let Some(range) = closest(text, &self.old) else {
            return unchanged(&format!(
                "old is not in {name}. Call read_file, then copy old exactly from the file."
            ));
        };
        let lines = line_range(line_at(text, range.start), line_at(text, range.end));
        let passage = &text[range];
        let has = |text: &[u8], part: &[u8]| !part.is_empty() && memmem::find(text, part).is_some();
        let advice = if has(&squeeze(passage), &squeeze(&self.old)) {
            "It differs only in spaces or letter case. Copy old exactly from it"
        } else if has(passage, &self.new) && !has(&self.old, &self.new) {
            "It already has the new text"
        } else if str::from_utf8(passage).is_err() {
            "Copy old exactly from it, leaving out any \u{fffd}"
        } else {
            "Copy old exactly from it"
        };
        let passage = String::from_utf8_lossy(passage);
        let passage = &passage[..passage.floor_char_boundary(page_bytes)];
        unchanged(&format!(
            "old is not in {name}. The closest text is at {lines}. {advice}:\n{passage}"
        ))
    }
}

fn unchanged(cause: &str) -> Failure {
    Failure(format!("Nothing changed: {cause}"))
}

/// `line 3`, `lines 3, 7 and 9`.
fn line_numbers(text: &[u8], starts: &[usize]) -> String {
    let mut lines = Vec::new();
    let (mut line, mut counted) = (1, 0);
    for &start in starts {
        line += line_at(&text[counted..], start - counted) - 1;
        counted = start;
        if lines.last() != Some(&line) {
            lines.push(line);
        }
    }
    format!(
        "{} {}",
        if lines.len() == 1 { "line" } else { "lines" },
        list(&lines, MOST_LINE_NUMBERS)
    )
}
