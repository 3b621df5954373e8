//! Helps with the paths of which a command said "No such file".

use std::sync::Arc;

use senota_sandbox::Job;

use crate::Workspace;
use crate::files::place::Place;
use crate::files::suggest::{self, USE_RELATIVE};
use crate::wording::quoted;

/// Each may cost a walk of the workspace.
const MOST_PATHS: usize = 3;

/// A sentence or two for each such path about which there is something to say.
pub(super) fn advice(workspace: &Arc<Workspace>, job: &Job, output: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for path in named_paths(output, &job.command) {
        if paths.len() < MOST_PATHS && !paths.contains(&path) {
            paths.push(path);
        }
    }
    let places = paths.into_iter().filter_map(|path| Place::find(workspace.clone(), path).ok());
    places.filter_map(|place| advice_on(&place, job)).collect()
}

/// Programs set a path off with colons or quotes, after their own name and sometimes a few words.
fn named_paths<'a>(output: &'a str, command: &'a str) -> impl Iterator<Item = &'a str> {
    let complaints = output.lines().filter(|line| line.to_lowercase().contains("no such file"));
    complaints
        .flat_map(|line| line.split([':', '\'', '"', '`', '‘', '’']).skip(1).map(str::trim))
        .filter_map(move |field| match field.rsplit(' ').next() {
            _ if field.is_empty() => None,
            _ if command.contains(field) => Some(field),
            last_word => last_word.filter(|word| word.contains(['/', '.'])),
        })
}

fn advice_on(place: &Place, job: &Job) -> Option<String> {
    let name = &place.name;
    let is_outside_argument = !place.is_inside() && job.command.contains(name);
    if !place.is_missing() {
        return (is_outside_argument && !job.access.host).then(|| {
            format!(
                "{name} is outside the workspace, where the sandbox may hide it. \
                 To read it, call read_file. Otherwise call shell again with access [\"host\"]."
            )
        });
    }
    let advice = match suggest::did_you_mean(place) {
        Some(advice) => advice,
        None if !is_outside_argument => return None,
        None if place.is_in_invented_folder() && place.real.extension().is_some() => {
            format!(
                "{USE_RELATIVE} For a new file, use {}.",
                quoted(&suggest::path_to_write(place))
            )
        }
        None => format!("{USE_RELATIVE} Commands already start there."),
    };
    Some(format!("{name} does not exist. {advice}"))
}
