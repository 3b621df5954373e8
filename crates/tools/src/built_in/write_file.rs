//! `write_file`: a file's whole content, or more at its end.

use schemars::JsonSchema;
use senota_events::{Excerpt, Target, WorkspaceUse};
use serde::Deserialize;

use crate::define::{Definition, Preparation};
use crate::files::place::Place;
use crate::files::rewrite::{self, Revision, Rewritten};
use crate::files::suggest;
use crate::text::document::{line_count, normalise};
use crate::wording::{count, quoted};
use crate::{Context, Failure, Tool, Workspace};

pub(super) fn tool() -> Box<dyn Tool> {
    let definition = Definition {
        name: "write_file",
        description: "Create or overwrite a file.",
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
    content: String,
    append: Option<bool>,
}

fn prepare(arguments: Arguments, context: &Context) -> Preparation {
    let Arguments { path, content, append } = arguments;
    let place = Place::find(Workspace::of(context)?, &path)?;
    if path.ends_with('/') {
        return Err(Failure(format!(
            "{path} names a folder. Add the file's name to the path; folders are made as needed."
        )));
    }
    if place.is_in_invented_folder() {
        return Err(Failure(format!(
            "Nothing was written: the folder of {path} does not exist. \
             Call write_file again with path {}.",
            quoted(&suggest::path_to_write(&place))
        )));
    }
    rewrite::prepare(place, |place, before| {
        let name = &place.name;
        Ok(match before {
            None if append == Some(true) => created_by_appending(place, content.into_bytes()),
            None => created(name, content.into_bytes()),
            // An empty file has no form to keep.
            Some([]) if append == Some(true) => appended(name, &[], content.as_bytes()),
            Some([]) => replaced(name, &[], content.into_bytes()),
            Some(before) if append == Some(true) => appended(name, before, &normalise(&content)),
            Some(before) => replaced(name, before, normalise(&content)),
        })
    })
}

fn created(name: &str, text: Vec<u8>) -> Revision {
    Revision { lead: format!("Created {name} with {}.", lines(&text)), text }
}

/// Appending takes the file to exist, so the path may well be wrong.
fn created_by_appending(place: &Place, text: Vec<u8>) -> Revision {
    let Revision { text, lead } = created(&place.name, text);
    let doubt = suggest::likely_paths(place).into_iter().next().map(|other| {
        format!(" It did not exist before. If you meant {other}, call write_file with that path.")
    });
    Revision { text, lead: lead + &doubt.unwrap_or_default() }
}

fn replaced(name: &str, before: &[u8], text: Vec<u8>) -> Revision {
    let (had, has) = (lines(before), lines(&text));
    Revision { lead: format!("Replaced all of {name}. It had {had} and now has {has}."), text }
}

/// What is added starts on a line of its own.
fn appended(name: &str, before: &[u8], added: &[u8]) -> Revision {
    let ends_mid_line = before.last().is_some_and(|&byte| byte != b'\n');
    let needs_break = ends_mid_line && added.first().is_some_and(|&byte| byte != b'\n');
    let text = [before, if needs_break { b"\n" } else { b"" }, added].concat();
    Revision { lead: format!("Added to the end of {name}. It now has {}.", lines(&text)), text }
}

fn lines(text: &[u8]) -> String {
    count(line_count(text), "line")
}
