//! Follows a path step by step, to learn what it depends on.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// The kernel's limit on symlinks in one path.
pub(crate) const MAX_SYMLINKS: usize = 40;

/// The way that a path takes. Steps that do not exist are taken as written.
pub(crate) struct Trail {
    /// Every entry on the way, symlinks included. Whoever can replace one can redirect the path.
    pub(crate) steps: Vec<PathBuf>,
    /// The symlinks among the steps, and their contents.
    pub(crate) symlinks: Vec<(PathBuf, PathBuf)>,
    pub(crate) end: PathBuf,
}

impl Trail {
    pub(crate) fn of(path: &Path) -> Self {
        let mut trail = Self { steps: Vec::new(), symlinks: Vec::new(), end: PathBuf::new() };
        trail.follow(&std::path::absolute(path).unwrap_or_else(|_| path.to_owned()));
        trail
    }

    /// Whether the path depends on anything inside `folder`.
    pub(crate) fn enters(&self, folder: &Path) -> bool {
        self.steps.iter().any(|step| step != folder && step.starts_with(folder))
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::Prefix(_) | Component::RootDir => self.end.push(component),
                Component::ParentDir => drop(self.end.pop()),
                Component::CurDir => {}
                Component::Normal(name) => {
                    self.end.push(name);
                    self.steps.push(self.end.clone());
                    if self.symlinks.len() < MAX_SYMLINKS
                        && let Ok(target) = fs::read_link(&self.end)
                    {
                        self.symlinks.push((self.end.clone(), target.clone()));
                        self.end.pop();
                        self.follow(&target);
                    }
                }
            }
        }
    }
}

/// The canonical form of a path whose last components may not exist yet.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    Trail::of(path).end
}
