//! Finds the workspace file that a wrong path was probably meant to name.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use super::place::Place;
use super::walk::{Step, walk};
use crate::wording::{list, quoted};

pub(crate) const USE_RELATIVE: &str = "Use paths relative to the workspace.";

const MOST_ENTRIES: usize = 20_000;
const MOST_SUGGESTIONS: usize = 3;

/// How alike two names are, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Spelling,
    Extension,
    LetterCase,
    Same,
}

/// A sentence that names the likely paths for one that does not exist.
pub(crate) fn did_you_mean(missing: &Place) -> Option<String> {
    let paths: Vec<String> = likely_paths(missing).iter().map(|path| quoted(path)).collect();
    match &paths[..] {
        [] => None,
        [path] => Some(format!("You probably meant {path}. Try again with that path.")),
        _ => {
            Some(format!("Try again with one of these paths: {}.", list(&paths, MOST_SUGGESTIONS)))
        }
    }
}

/// Where in the workspace a file belongs that was given in an invented folder.
pub(crate) fn path_to_write(invented: &Place) -> String {
    let root = invented.workspace.root();
    let fits = |path: &PathBuf| path.parent().is_some_and(Path::is_dir);
    let path = tails(&invented.real).map(|tail| root.join(tail)).find(fits).unwrap_or_default();
    let name = path.file_name();
    match &likely_paths(invented)[..] {
        [existing] if Path::new(existing).file_name() == name => existing.clone(),
        _ => invented.workspace.show(&path),
    }
}

/// The best candidates, all equally good, nearest the top of the workspace first.
pub(crate) fn likely_paths(missing: &Place) -> Vec<String> {
    let workspace = &missing.workspace;
    let root = workspace.root();
    let Some(wanted) = missing.real.file_name().map(|name| name.to_string_lossy()) else {
        return Vec::new();
    };
    let mut candidates = Vec::new();
    let mut seen = 0;
    // A workspace that cannot be listed has nothing to suggest.
    let _ = walk(workspace, root, &mut |entry| {
        if let Some(likeness) = likeness(&wanted, &entry.name.to_string_lossy()) {
            let relative = entry.path.strip_prefix(root).unwrap_or(entry.path);
            let folders = relative.iter().rev().zip(missing.real.iter().rev()).skip(1);
            let shared = folders.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
            let is_whole_tail = shared + 1 == entry.depth;
            let rank = Reverse((likeness, shared, is_whole_tail));
            candidates.push((rank, entry.depth, workspace.show(entry.path)));
        }
        seen += 1;
        match entry.is_ignored() {
            _ if seen >= MOST_ENTRIES => Step::Stop,
            true => Step::Skip,
            false => Step::Enter,
        }
    });
    candidates.retain(|(.., path)| *path != missing.name);
    candidates.sort();
    let best = candidates.first().map(|(rank, ..)| *rank);
    if best.is_none() && root.file_name() == missing.real.file_name() {
        return vec![".".into()];
    }
    candidates.into_iter().filter(|(rank, ..)| Some(*rank) == best).map(|(.., path)| path).collect()
}

/// `a/b/c`, `b/c` and `c` for `/a/b/c`.
fn tails(real: &Path) -> impl Iterator<Item = PathBuf> {
    (1..real.iter().count()).map(move |skipped| real.iter().skip(skipped).collect())
}

fn likeness(wanted: &str, name: &str) -> Option<Likeness> {
    if wanted == name {
        return Some(Likeness::Same);
    }
    let (wanted, name) = (wanted.to_lowercase(), name.to_lowercase());
    if wanted == name {
        return Some(Likeness::LetterCase);
    }
    let stem = Path::new(&wanted).file_stem()?;
    if Some(stem) == Path::new(&name).file_stem() {
        return Some(Likeness::Extension);
    }
    let slips = match stem.to_string_lossy().chars().count() {
        ..4 => return None,
        4..10 => 1,
        _ => 2,
    };
    // Another number is another file: report-2024 is no slip for report-2025.
    let digits = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>();
    let is_close = wanted.len().abs_diff(name.len()) <= slips
        && strsim::osa_distance(&wanted, &name) <= slips
        && digits(&wanted) == digits(&name);
    is_close.then_some(Likeness::Spelling)
}
