//! The folder lent to a session, and what the tools keep about it between calls.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use senota_sandbox::{Options, Sandbox};

use crate::files::ignored::RuleCache;
use crate::files::place;
use crate::snapshots::Tracker;
use crate::terminals::Terminals;
use crate::{Context, Failure};

/// A folder lent to a session, and its sandbox. It lasts as long as the session is open.
pub struct Workspace {
    root: PathBuf,
    home: Option<PathBuf>,
    data: PathBuf,
    real_data: OnceLock<PathBuf>,
    pub(crate) terminals: Terminals,
    pub(crate) sandbox: Sandbox,
    pub(crate) ignore_rules: RuleCache,
    pub(crate) tracker: Tracker,
}

impl Workspace {
    /// Does no I/O. `options.workspace` is what [`senota_sandbox::check_workspace`] returned.
    pub fn new(options: Options) -> Self {
        Self {
            root: options.workspace.clone(),
            home: options.home.clone(),
            data: options.data.clone(),
            real_data: OnceLock::new(),
            terminals: Terminals::default(),
            sandbox: Sandbox::new(options),
            ignore_rules: RuleCache::default(),
            tracker: Tracker::default(),
        }
    }

    /// The folder's canonical path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether a program is running in one of its terminals, which would end if it were dropped.
    pub fn has_running_terminal(&self) -> bool {
        self.terminals.any_running()
    }

    /// Has every file looked at again before the next command, as is due at a turn's start.
    pub fn distrust_watch(&self) {
        self.tracker.distrust_watch();
    }

    pub(crate) fn of(context: &Context) -> Result<Arc<Self>, Failure> {
        let missing = || Failure("This session has no workspace, so there are no files.".into());
        context.workspace.clone().ok_or_else(missing)
    }

    pub(crate) fn home(&self) -> Option<&Path> {
        self.home.as_deref()
    }

    /// Whether no approval can open `real`: Senota's data holds its keys, and /proc its memory.
    pub(crate) fn is_off_limits(&self, real: &Path) -> bool {
        if real.starts_with(&self.root) {
            return false;
        }
        let data = self.real_data.get_or_init(|| {
            let data = std::path::absolute(&self.data).unwrap_or_else(|_| self.data.clone());
            place::resolve(Path::new("/"), &data).unwrap_or(data)
        });
        // Some file systems ignore letter case.
        let is_data = |folder: &Path| folder.as_os_str().eq_ignore_ascii_case(data);
        real.starts_with("/proc") || real.ancestors().any(is_data)
    }

    /// `real` as the model sees it: relative to the workspace, or absolute outside it.
    pub(crate) fn show(&self, real: &Path) -> String {
        shown(&self.root, real)
    }
}

pub(crate) fn shown(root: &Path, real: &Path) -> String {
    let path = real.strip_prefix(root).unwrap_or(real).to_string_lossy();
    // A line break in a name would pass for another row of a list.
    if path.is_empty() { ".".into() } else { path.replace('\n', "\\n") }
}
