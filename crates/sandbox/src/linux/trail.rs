//! Follows a path step by step, to learn what it depends on.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// The kernel's limit on symlinks in one path.
pub(super) const MAX_SYMLINKS: usize = 40;

/// The way that an absolute path takes. Steps that do not exist are taken as written.
pub(super) struct Trail {
    /// Every entry on the way, symlinks included. Whoever can replace one can redirect the path.
    pub(super) steps: Vec<PathBuf>,
    /// The symlinks among the steps, and their contents.
    pub(super) symlinks: Vec<(PathBuf, PathBuf)>,
    pub(super) end: PathBuf,
}

impl Trail {
    pub(super) fn of(path: &Path) -> Self {
        let mut trail = Self { steps: Vec::new(), symlinks: Vec::new(), end: PathBuf::from("/") };
        trail.follow(path);
        trail
    }

    /// Whether the path depends on anything inside `folder`.
    pub(super) fn enters(&self, folder: &Path) -> bool {
        self.steps.iter().any(|step| step != folder && step.starts_with(folder))
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::RootDir => self.end = PathBuf::from("/"),
                Component::ParentDir => drop(self.end.pop()),
                Component::CurDir | Component::Prefix(_) => {}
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
