//! Lending a folder to a session.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use senota_config::{SandboxTier, Settings};
use senota_events::{Code, Result};
use senota_sandbox::{Options, Tier, WorkspaceError};

/// The real path of `folder`, if it may be lent to a session.
pub fn check_workspace(settings: &Settings, folder: &Path) -> Result<String> {
    let home = settings.environment().user_home();
    let checked = senota_sandbox::check_workspace(folder, home.as_deref(), settings.home().root());
    let code = match checked.map(|path| path.into_os_string().into_string()) {
        Ok(Ok(path)) => return Ok(path),
        Ok(Err(_)) | Err(WorkspaceError::Missing) => Code::WorkspaceMissing,
        Err(_) => Code::WorkspaceUnsafe,
    };
    Err(code.with("path", folder.display()))
}

/// Checks that a folder which was lent is still the same one.
pub(crate) fn check_lent(settings: &Settings, lent: &str) -> Result<()> {
    if check_workspace(settings, Path::new(lent))? != lent {
        // It has become a link to a folder that nobody lent.
        return Err(Code::WorkspaceMissing.with("path", lent));
    }
    Ok(())
}

pub(crate) fn options(
    settings: &Settings,
    root: PathBuf,
    environment: Vec<(OsString, OsString)>,
) -> Options {
    let home = settings.environment().user_home();
    let expand = |path: &PathBuf| match (path.strip_prefix("~"), &home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.clone(),
    };
    Options {
        data: settings.home().root().to_owned(),
        cache: settings.home().sandbox_cache(&root),
        environment,
        extra_readable: settings.sandbox().readable.iter().map(expand).collect(),
        tier: settings.sandbox().tier.map(|tier| match tier {
            SandboxTier::Namespaces => Tier::Namespaces,
            SandboxTier::Landlock => Tier::Landlock,
        }),
        workspace: root,
        home,
    }
}
