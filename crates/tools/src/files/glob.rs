//! Picks files by a pattern from a model.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use super::place::Place;

/// Matches a glob, or any name that contains the pattern, in any letter case. A pattern with a
/// slash is held against the path, from the searched folder or from the workspace.
pub(crate) struct NamePattern {
    glob: Option<GlobMatcher>,
    lowercase: String,
    /// Empty when only the name counts.
    bases: Vec<PathBuf>,
}

impl NamePattern {
    pub(crate) fn new(pattern: &str, start: &Place) -> Self {
        let root = start.workspace.root();
        let below_root = Path::new(pattern).strip_prefix(root).ok().and_then(Path::to_str);
        let pattern = below_root.unwrap_or(pattern).trim_start_matches("./").trim_matches('/');
        let glob = GlobBuilder::new(pattern).case_insensitive(true).literal_separator(true).build();
        let has_folders = pattern.contains('/');
        Self {
            glob: glob.ok().map(|glob| glob.compile_matcher()),
            lowercase: pattern.to_lowercase(),
            bases: if has_folders { vec![start.real.clone(), root.to_owned()] } else { vec![] },
        }
    }

    pub(crate) fn matches(&self, real: &Path) -> bool {
        let matches = |part: &Path| {
            self.glob.as_ref().is_some_and(|glob| glob.is_match(part))
                || part.to_string_lossy().to_lowercase().contains(&self.lowercase)
        };
        if self.bases.is_empty() {
            return real.file_name().is_some_and(|name| matches(name.as_ref()));
        }
        self.bases.iter().filter_map(|base| real.strip_prefix(base).ok()).any(matches)
    }
}
