//! What a path from a model really names, and what touching it would cross.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use senota_events::{ArtifactUri, Coverage, Crossing, WorkspaceUse};
use senota_sandbox::PROTECTED;

use super::suggest;
use crate::wording::quoted;
use crate::{Claim, Failure, Plan, Workspace};

/// As many as Linux follows.
const MOST_LINKS: u32 = 40;
const LONGEST_PATH: usize = 4096;

/// Gives the target of a path that is a link.
pub(crate) type Links<'a> = &'a mut dyn FnMut(&Path) -> Option<PathBuf>;

/// A path that has been resolved and is not off limits. It need not exist.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) workspace: Arc<Workspace>,
    /// Absolute, with no `..` and no links.
    pub(crate) real: PathBuf,
    /// What messages call it. They never reveal where a link outside the workspace leads.
    pub(crate) name: String,
    given: PathBuf,
}

impl Place {
    /// `text` is relative to the workspace, or absolute, or starts with `~/`.
    pub(crate) fn find(workspace: Arc<Workspace>, text: &str) -> Result<Self, Failure> {
        Self::find_through(workspace, text, &mut on_disk)
    }

    /// The same, where `links` says what is a link.
    pub(crate) fn find_through(
        workspace: Arc<Workspace>,
        text: &str,
        links: Links,
    ) -> Result<Self, Failure> {
        if text.starts_with("senota://") && text.parse::<ArtifactUri>().is_ok() {
            let uri = quoted(text);
            return Err(Failure(format!("That is not a file. Call read_artifact with uri {uri}.")));
        }
        if text.len() > LONGEST_PATH || text.contains('\0') {
            return Err(Failure("That is not a path. Give one such as \"src/main.rs\".".into()));
        }
        let given = match (Path::new(text).strip_prefix("~"), workspace.home()) {
            (Ok(rest), Some(home)) => home.join(rest),
            (Ok(_), None) => {
                return Err(Failure(format!("There is no home folder. {}", suggest::USE_RELATIVE)));
            }
            (Err(_), _) => PathBuf::from(text),
        };
        let mut real = workspace.root().to_owned();
        follow(&mut real, &given, links, &mut 0)
            .ok_or_else(|| Failure(format!("{text} is a loop of links that leads to no file.")))?;
        if workspace.is_off_limits(&real) {
            return Err(Failure(format!(
                "{text} is off limits: no tool may use Senota's own data or /proc."
            )));
        }
        let is_inside = real.starts_with(workspace.root());
        let name = if is_inside { workspace.show(&real) } else { text.to_owned() };
        Ok(Self { workspace, real, name, given })
    }

    /// The same, but a link at the path's end is meant itself.
    pub(crate) fn find_entry(
        workspace: Arc<Workspace>,
        text: &str,
        links: Links,
    ) -> Result<Self, Failure> {
        let path = Path::new(text);
        match (path.parent().and_then(Path::to_str), path.file_name()) {
            (Some(folder), Some(name)) if !text.contains('\0') => {
                Ok(Self::find_through(workspace, folder, links)?.join(name))
            }
            _ => Self::find_through(workspace, text, links),
        }
    }

    /// An entry of this folder. No link is followed.
    pub(crate) fn join(&self, name: &std::ffi::OsStr) -> Self {
        let (workspace, real) = (Arc::clone(&self.workspace), self.real.join(name));
        Self { name: workspace.show(&real), given: self.given.join(name), workspace, real }
    }

    pub(crate) fn is_inside(&self) -> bool {
        self.real.starts_with(self.workspace.root())
    }

    /// Whether it is known not to exist. What may not be looked at is not missing.
    pub(crate) fn is_missing(&self) -> bool {
        matches!(self.real.try_exists(), Ok(false))
    }

    /// Whether it is an absolute path such as `/path/to/notes.txt`, whose folder exists nowhere.
    pub(crate) fn is_in_invented_folder(&self) -> bool {
        let has_no_folder =
            || self.real.parent().is_some_and(|folder| matches!(folder.try_exists(), Ok(false)));
        self.given.is_absolute() && !self.is_inside() && has_no_folder()
    }

    /// Its name within a sentence, where `.` would be lost.
    pub(crate) fn in_words(&self) -> &str {
        if self.real == self.workspace.root() { "the workspace" } else { &self.name }
    }

    pub(crate) fn plan_to_read(&self) -> Plan {
        let crossings = if self.is_inside() { vec![] } else { vec![Crossing::OutsideRead] };
        self.plan(WorkspaceUse::Read, crossings)
    }

    pub(crate) fn plan_to_write(&self) -> Plan {
        let crossings = match (self.is_inside(), self.is_protected()) {
            (true, false) => vec![Crossing::WorkspaceWrite],
            (true, true) => vec![Crossing::ProtectedWrite],
            (false, false) => vec![Crossing::OutsideWrite],
            (false, true) => vec![Crossing::OutsideWrite, Crossing::ProtectedWrite],
        };
        self.plan(WorkspaceUse::Write, crossings)
    }

    fn plan(&self, access: WorkspaceUse, crossings: Vec<Crossing>) -> Plan {
        let coverage = match crossings[..] {
            [] | [Crossing::WorkspaceWrite] => Coverage::Workspace,
            _ => Coverage::Path(self.real.to_string_lossy().into_owned()),
        };
        Plan { claims: vec![Claim { path: self.real.clone(), access }], crossings, coverage }
    }

    pub(crate) fn is_protected(&self) -> bool {
        let root = self.workspace.root();
        let has_protected_name = |path: &Path| {
            let mut names = path.strip_prefix(root).unwrap_or(path).iter();
            names.any(|name| PROTECTED.iter().any(|protected| name.eq_ignore_ascii_case(protected)))
        };
        // A protected name may itself be a link, and then the host obeys what it leads to.
        let is_behind = |name: &&str| {
            resolve(root, name.as_ref()).is_some_and(|target| self.real.starts_with(target))
        };
        has_protected_name(&self.real)
            || has_protected_name(&self.given)
            || PROTECTED.iter().any(is_behind)
    }

    /// Words an error from using this place. `verb` is `read` or `written`.
    pub(crate) fn failure(&self, verb: &str, error: &io::Error) -> Failure {
        let name = &self.name;
        Failure(match error.kind() {
            ErrorKind::NotFound => return self.missing(),
            ErrorKind::IsADirectory => format!(
                "{} is a folder, not a file. Call list_files with path {} to see its files.",
                quoted(name),
                quoted(name)
            ),
            ErrorKind::NotADirectory => {
                format!("{name} cannot be {verb}: a part of that path is not a folder.")
            }
            _ => format!("{name} cannot be {verb}: {error}."),
        })
    }

    /// Words an error from listing this place.
    pub(crate) fn folder_failure(&self, error: &io::Error) -> Failure {
        if error.kind() == ErrorKind::NotADirectory && self.real.is_file() {
            let (name, path) = (&self.name, quoted(&self.name));
            return Failure(format!(
                "{name} is a file, not a folder. Call read_file with path {path} to read it."
            ));
        }
        self.failure("read", error)
    }

    /// Says that it does not exist, and what was probably meant.
    pub(crate) fn missing(&self) -> Failure {
        let advice = suggest::did_you_mean(self)
            .or_else(|| (!self.is_inside()).then(|| suggest::USE_RELATIVE.into()));
        let sentence = format!("{} does not exist. {}", self.name, advice.unwrap_or_default());
        Failure(sentence.trim_end().into())
    }
}

/// Where `path` leads from the link-free folder `base`, through links that dangle too.
/// `None` for a loop.
pub(crate) fn resolve(base: &Path, path: &Path) -> Option<PathBuf> {
    let mut real = base.to_owned();
    follow(&mut real, path, &mut on_disk, &mut 0)?;
    Some(real)
}

fn on_disk(path: &Path) -> Option<PathBuf> {
    path.read_link().ok()
}

fn follow(real: &mut PathBuf, path: &Path, links: Links, followed: &mut u32) -> Option<()> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::RootDir | Component::Prefix(_) => real.push(component),
            Component::Normal(name) => {
                real.push(name);
                // Links in /proc lead to Senota's open files. Unresolved, they are refused.
                if !real.starts_with("/proc")
                    && let Some(target) = links(real)
                {
                    *followed += 1;
                    if *followed > MOST_LINKS {
                        return None;
                    }
                    real.pop();
                    follow(real, &target, links, followed)?;
                }
            }
        }
    }
    Some(())
}
