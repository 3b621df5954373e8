//! What is lent to commands besides the workspace: the system, toolchains, settings and caches.
//!
//! Nothing that a command can write has a say in this.

mod cargo;
pub(super) mod environment;
pub(super) mod repository;
mod settings;
mod toolchains;
pub(super) mod view;

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use self::cargo::CargoHome;
use self::repository::Repository;
use self::view::View;
use super::temp::Temp;
use super::{Context, ruleset};
use crate::Options;

/// Decided once, before the first confined command. Its own paths are canonical.
#[derive(Clone)]
pub(super) struct Loan {
    pub(super) options: Options,
    pub(super) view: View,
    pub(super) cache: PathBuf,
    /// The repository's folder, if that is outside the workspace.
    pub(super) git_folder: Option<PathBuf>,
    pub(super) cargo: CargoHome,
}

impl Loan {
    pub(super) fn survey(options: &Options, temp: &Temp) -> io::Result<Self> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&options.cache);
        let cache = created.and_then(|()| options.cache.canonicalize());
        let cache = cache.context(format_args!("creating {}", options.cache.display()))?;
        let cargo = CargoHome::new(options, &cache);
        let repository = Repository::around(options);
        let git_config = settings::GitConfig::ask(options, repository.as_ref());

        let mut found = toolchains::paths(options);
        found.extend(cargo.readable());
        found.extend(repository.iter().map(|repository| repository.work_tree.clone()));
        let view = View::survey(options, &found, &cache, temp.root());

        settings::copy(options, git_config, &temp.config()).context("copying settings")?;
        // A command may have made a mess of its cache. That must not stop the one that clears it.
        let _ = ruleset::writing_only_in(File::open(&cache)?, || {
            cargo.copy_settings().and(settings::link_python_packages(options, &cache))
        });
        let git_folder = repository.map(|repository| repository.shared);
        let git_folder = git_folder.filter(|folder| !folder.starts_with(&options.workspace));
        Ok(Self { options: options.clone(), view, cache, git_folder, cargo })
    }
}
