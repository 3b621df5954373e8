//! Secrets that Senota makes for itself and keeps in its data folder.

use std::io::{self, Write};
use std::path::Path;

use aes_gcm::aead::Generate;
use aes_gcm::{Aes256Gcm, Key};
use secrecy::{ExposeSecret, SecretString};
use senota_events::{Code, Result};

/// Lets people, secret scanners and the redactor know a token when they see one.
pub(crate) const TOKEN_PREFIX: &str = "snt_";
pub(crate) const TOKEN_DIGITS: usize = 64;

/// A new token for the API.
pub fn random_token() -> String {
    format!("{TOKEN_PREFIX}{}", random_secret())
}

/// 256 random bits, in hexadecimal.
fn random_secret() -> String {
    hex::encode(Key::<Aes256Gcm>::generate())
}

pub(crate) fn read(path: &Path) -> io::Result<SecretString> {
    Ok(std::fs::read_to_string(path)?.trim().into())
}

/// The random secret in a file that only the user can read, which is made if need be.
pub fn read_or_generate(path: &Path) -> Result<SecretString> {
    generate(path)
        .and_then(|()| read(path))
        .map_err(|cause| Code::StoreFailed.with("path", path.display()).with("cause", cause))
}

fn generate(path: &Path) -> io::Result<()> {
    if path.try_exists()? {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", random_secret())?;
    file.as_file().sync_all()?;
    // Of two processes that start at once, both use the secret that lands first.
    match file.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => return Err(lost.error),
        _ => {}
    }
    // A key must outlive a power cut that the file it encrypts survives.
    #[cfg(unix)]
    std::fs::File::open(folder)?.sync_all()?;
    Ok(())
}

/// Whether a header can hold it.
pub(crate) fn is_sendable(secret: &SecretString) -> bool {
    secret.expose_secret().chars().all(|c| c.is_ascii_graphic())
}
