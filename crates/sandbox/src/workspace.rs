//! Which folders may be lent to commands, and what stays protected inside them.

use std::path::{Path, PathBuf};

use crate::trail::{Trail, resolve};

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

/// Whether `path` ends in `folder`, or passes through it, where a command could redirect it.
fn leads_through(path: &Path, folder: &Path) -> bool {
    let trail = Trail::of(path);
    trail.end.starts_with(folder) || trail.enters(folder)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::WorkspaceError::{ContainsData, ContainsHome, InsideData, Missing};
    use super::*;

    #[test]
    fn only_folders_clear_of_home_and_data_are_lent() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for folder in ["home/project", "home/data/inner", "elsewhere"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        fs::write(root.join("file"), "").unwrap();
        symlink("home", root.join("alias")).unwrap();
        symlink("../home/data", root.join("elsewhere/link")).unwrap();
        symlink("home/project/absent", root.join("dangling")).unwrap();
        let check = |workspace: &str, data: &str| {
            check_workspace(&root.join(workspace), Some(&root.join("home")), &root.join(data))
        };

        assert_eq!(check("alias/project", "home/data"), Ok(root.join("home/project")));
        assert_eq!(check("absent", "home/data"), Err(Missing));
        assert_eq!(check("file", "home/data"), Err(Missing));
        assert_eq!(check("alias", "elsewhere"), Err(ContainsHome));
        assert_eq!(check("", "home/data"), Err(ContainsHome));
        assert_eq!(check("home/data", "home/data"), Err(ContainsData));
        assert_eq!(check("home/project", "alias/project/not/yet"), Err(ContainsData));
        assert_eq!(check("home/project", "dangling"), Err(ContainsData));
        assert_eq!(check("elsewhere", "elsewhere/link"), Err(ContainsData));
        assert_eq!(check("home/data/inner", "alias/data"), Err(InsideData));
    }
}
