//! The layout of Senota's folder.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use senota_events::{Code, PersonaName, Result};
use sha2::{Digest, Sha256};

use crate::{Environment, secret_file};

const SHORTEST_TOKEN: usize = 16;
/// The file in the data folder whose secret signs the journals.
pub const SIGNING_KEY: &str = "signing.key";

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

    /// `SENOTA_TOKEN`, or else the token in the data folder, which is generated if need be.
    pub fn token(&self, environment: &Environment) -> Result<SecretString> {
        let token = match environment.token() {
            Some(token) => token,
            None => self.data().and_then(|_| secret_file::read_or_generate(&self.token_file()))?,
        };
        if token.expose_secret().len() < SHORTEST_TOKEN || !secret_file::is_sendable(&token) {
            return Err(Code::MasterTokenInvalid.with("limit", SHORTEST_TOKEN));
        }
        Ok(token)
    }

    pub(crate) fn token_file(&self) -> PathBuf {
        self.0.join("data").join("token")
    }

    pub(crate) fn signing_key(&self) -> PathBuf {
        self.0.join("data").join(SIGNING_KEY)
    }

    /// Where the providers' catalogues are kept.
    pub fn catalogues(&self) -> PathBuf {
        self.0.join("data").join("catalogues")
    }

    /// Where a running daemon says where it listens.
    pub fn daemon_record(&self) -> PathBuf {
        self.0.join("data").join("daemon.json")
    }

    /// A persona's own folder.
    pub fn persona(&self, name: &PersonaName) -> PathBuf {
        self.0.join("personas").join(name.as_str())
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

/// Makes a folder and its parents, which only the user can open if they are new.
pub fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Gives a file new content, which only the user can read. Readers get all of the old or the new.
pub fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    // A link into a dotfiles repository stays a link.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    #[cfg(unix)]
    std::fs::File::open(folder)?.sync_all()?;
    Ok(())
}
