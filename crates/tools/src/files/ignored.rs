//! Which files a project does not count as its own.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

const LONGEST_RULES: u64 = 1 << 20;
const MOST_CACHED: usize = 4096;

/// Folders that programs fill, in projects that have no `.gitignore` to say so.
const GENERATED: [&str; 6] =
    ["node_modules", "__pycache__", ".venv", ".pytest_cache", ".mypy_cache", ".ruff_cache"];

/// Compiled `.gitignore` files. Compiling one takes longer than walking a small workspace.
#[derive(Default)]
pub(crate) struct RuleCache(Mutex<HashMap<FolderAndText, Arc<Gitignore>>>);

type FolderAndText = (PathBuf, Vec<u8>);

impl RuleCache {
    /// The rules in `file`, which apply to `folder`.
    pub(crate) fn load(&self, folder: &Path, file: File) -> Option<Arc<Gitignore>> {
        let mut text = Vec::new();
        file.take(LONGEST_RULES).read_to_end(&mut text).ok()?;
        let mut cache = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        let rules = cache.entry((folder.to_owned(), text)).or_insert_with_key(|(folder, text)| {
            let mut builder = GitignoreBuilder::new(folder);
            for line in String::from_utf8_lossy(text).trim_start_matches('\u{feff}').lines() {
                // Git passes over a malformed line too.
                let _ = builder.add_line(None, line);
            }
            Arc::new(builder.build().unwrap_or_else(|_| Gitignore::empty()))
        });
        Some(rules.clone())
    }
}

/// Whether `path` is ignored under `rules`, which run from the outermost folder inwards.
pub(crate) fn is_ignored(rules: &[Arc<Gitignore>], path: &Path, is_folder: bool) -> bool {
    let mut verdicts = rules.iter().rev().map(|rules| rules.matched(path, is_folder));
    match verdicts.find(|verdict| !verdict.is_none()) {
        Some(verdict) => verdict.is_ignore(),
        None => is_folder && is_generated(path),
    }
}

fn is_generated(folder: &Path) -> bool {
    let name = folder.file_name().and_then(OsStr::to_str).unwrap_or_default();
    GENERATED.contains(&name) || (name == "target" && folder.join("CACHEDIR.TAG").exists())
}
