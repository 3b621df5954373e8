//! What is lent to commands besides the workspace: the system, toolchains, settings and caches.
//!
//! Nothing that a command can write has a say in this.

mod cargo;
mod cargo_project;
pub(super) mod environment;
mod git_config;
mod prefixes;
pub(super) mod repository;
mod settings;
mod toolchains;
pub(super) mod view;

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use self::cargo::CargoHome;
use self::git_config::GitConfig;
use self::repository::Repository;
use self::view::{Findings, View};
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
    /// The repository's work tree, if that is lent and reaches above the workspace.
    pub(super) work_tree: Option<PathBuf>,
    pub(super) cargo: CargoHome,
    /// Stands in for a target folder outside the workspace.
    cargo_target: Option<PathBuf>,
}

impl Loan {
    pub(super) fn survey(options: &Options, temp: &Temp) -> io::Result<Self> {
        let created = DirBuilder::new().recursive(true).mode(0o700).create(&options.cache);
        let cache = created.and_then(|()| options.cache.canonicalize());
        let cache = cache.context(format_args!("creating {}", options.cache.display()))?;
        let cargo = CargoHome::new(options, &cache);
        let repository = Repository::around(options);
        let git_config = GitConfig::ask(options, repository.as_ref());

        let mut found = toolchains::paths(options);
        let secrets = prefixes::credential_files(options, &found);
        found.extend(cargo.readable().chain(cargo_project::readable(options)));
        found.extend(repository.iter().map(|repository| repository.work_tree.clone()));
        let tracked = repository.as_ref().map(|repository| repository.tracked_secrets(options));
        let findings = Findings { paths: found, secrets, tracked: tracked.unwrap_or_default() };
        let view = View::survey(options, findings, &cache, temp.root());

        settings::copy(options, git_config, &temp.config()).context("copying settings")?;
        // A command may have made a mess of its cache. That must not stop the one that clears it.
        let _ = ruleset::writing_only_in(File::open(&cache)?, || {
            (cargo.copy_settings())
                .and(settings::link_python_packages(options, &cache))
                .and(toolchains::link_cached(options, &cache.join("xdg")))
        });
        let (git_folder, work_tree) =
            repository.map(|found| (found.shared, found.work_tree)).unzip();
        let work_tree = work_tree.filter(|top| *top != options.workspace && view.covers(top));
        let git_folder = git_folder.filter(|folder| !folder.starts_with(&options.workspace));
        let cargo_target = cargo_project::builds_outside(options).then(|| cache.join("target"));
        Ok(Self {
            options: options.clone(),
            view,
            cache,
            git_folder,
            work_tree,
            cargo,
            cargo_target,
        })
    }
}
