//! The layout of Senota's folder.

use std::fs::DirBuilder;
use std::io;
use std::path::{Path, PathBuf};

use senota_events::{Code, Result};
use sha2::{Digest, Sha256};

use crate::Environment;

/// `$SENOTA_HOME`, by default `~/.senota`.
#[derive(Clone, Debug)]
pub struct Home(PathBuf);

impl Home {
    /// Finds it without touching the disk.
    pub fn locate(environment: &Environment) -> Result<Self> {
        environment
            .senota_home()
            .or_else(|| Some(environment.user_home()?.join(".senota")))
            .and_then(|path| std::path::absolute(path).ok())
            .map(Self)
            .ok_or_else(|| Code::HomeUnknown.into())
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        &self.0
    }

    /// The settings file.
    pub fn settings_file(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    /// The folder of the database, artifacts and keys, made private to the user if it is new.
    pub fn data(&self) -> Result<PathBuf> {
        let path = self.0.join("data");
        create_private(&path)
            .map_err(|cause| Code::StoreFailed.with("path", path.display()).with("cause", cause))?;
        Ok(path)
    }

    /// Where built-in models are kept.
    pub fn models(&self) -> PathBuf {
        self.0.join("models")
    }

    /// Where sandboxed commands of `workspace` keep their package caches.
    pub fn sandbox_cache(&self, workspace: &Path) -> PathBuf {
        let digest = Sha256::digest(workspace.as_os_str().as_encoded_bytes());
        self.0.join("sandbox").join(hex::encode(&digest[..8]))
    }
}

pub(crate) fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
