//! Which folders may be lent to commands, and what stays protected inside them.

use std::path::{Component, Path, PathBuf};

/// Names at the top of a workspace that a command cannot change, rename, remove or create, because
/// the host runs or obeys what they hold. [`Access::git`](crate::Access::git) opens `.git`.
pub const PROTECTED: [&str; 4] = [".git", ".mcp.json", ".senota", ".agents"];

/// Why a folder cannot be a workspace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum WorkspaceError {
    /// It does not exist, or is not a folder.
    #[error("the workspace is not an existing folder")]
    Missing,
    /// It is the home folder, or contains it.
    #[error("the workspace contains the home folder")]
    ContainsHome,
    /// It is Senota's data folder, or contains it.
    #[error("the workspace contains Senota's data")]
    ContainsData,
    /// It lies inside Senota's data folder.
    #[error("the workspace is inside Senota's data")]
    InsideData,
}

/// Checks that `workspace` may be lent to commands, and returns its canonical path.
///
/// `home` and `data` need not exist yet.
pub fn check_workspace(
    workspace: &Path,
    home: Option<&Path>,
    data: &Path,
) -> Result<PathBuf, WorkspaceError> {
    let workspace = workspace
        .canonicalize()
        .ok()
        .filter(|path| path.is_dir())
        .ok_or(WorkspaceError::Missing)?;
    if home.is_some_and(|home| leads_through(home, &workspace)) {
        return Err(WorkspaceError::ContainsHome);
    }
    if leads_through(data, &workspace) {
        return Err(WorkspaceError::ContainsData);
    }
    if workspace.starts_with(resolve(data)) {
        return Err(WorkspaceError::InsideData);
    }
    Ok(workspace)
}

/// Whether `path` ends in `folder`, or follows a symlink there, which a command could redirect.
fn leads_through(path: &Path, folder: &Path) -> bool {
    let is_link_in_folder = |step: &Path| {
        step.is_symlink() && step.parent().is_some_and(|parent| resolve(parent).starts_with(folder))
    };
    resolve(path).starts_with(folder) || path.ancestors().any(is_link_in_folder)
}

/// The canonical form of a path whose last components may not exist yet.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    if let Ok(canonical) = path.canonicalize() {
        return canonical;
    }
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut resolved = PathBuf::new();
    for component in absolute.components() {
        if component == Component::ParentDir {
            resolved.pop();
            continue;
        }
        resolved.push(component);
        if let Ok(canonical) = resolved.canonicalize() {
            resolved = canonical;
        }
    }
    resolved
}
