//! Keeps git from pruning the linked worktrees that a command cannot see or change.

use std::fs;
use std::path::{Path, PathBuf};

use crate::platform::jail::Jail;
use crate::platform::lending::repository::{pointer, read_small};
use crate::trail::resolve;

/// The folders in `.git/worktrees` that hold the index and `HEAD` of a worktree elsewhere.
#[derive(Default)]
pub(super) struct OtherWorktrees(Vec<PathBuf>);

impl OtherWorktrees {
    pub(super) fn find(Jail { loan, places, .. }: &Jail) -> Self {
        let workspace = &loan.options.workspace;
        let own = loan.work_tree.as_ref().unwrap_or(workspace).join(".git");
        let git = loan.git_folder.clone().or_else(|| pointer(&own));
        let records = resolve(&git.as_ref().unwrap_or(&own).join("worktrees"));
        let is_elsewhere = |record: &PathBuf| {
            read_small(&record.join("gitdir")).is_some_and(|link| {
                let link = resolve(&record.join(link.trim_end()));
                // A missing one may be in the host's `/tmp`.
                let is_temporary = link.starts_with(&places.temp) && link.exists();
                link != own && !link.starts_with(workspace) && !is_temporary
            })
        };
        let records = fs::read_dir(records).into_iter().flatten().flatten();
        Self(records.map(|record| record.path()).filter(is_elsewhere).collect())
    }

    /// Whether one of them needs the entry at `location`. Lock files come and go in `git gc`.
    pub(super) fn need(&self, location: &Path) -> bool {
        self.0.iter().any(|record| location.starts_with(record))
            && location.extension().is_none_or(|extension| extension != "lock")
    }
}
