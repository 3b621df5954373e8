//! Encrypts the keys in the settings file, so that sharing the file does not share them.

use std::io::{self, Write};
use std::path::Path;

use aes_gcm::aead::{Aead, Generate, KeyInit};
use aes_gcm::{Aes256Gcm, Key, Nonce};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use secrecy::{ExposeSecret, SecretString};
use senota_events::{Code, Result};
use sha2::{Digest, Sha256};

use crate::{Environment, Home};

const PREFIX: &str = "enc:v1:";
const NONCE_BYTES: usize = 12;

/// AES-256-GCM under `SENOTA_SECRET_KEY`, or under a key generated into the data folder.
pub(crate) struct Vault(Aes256Gcm);

pub(crate) fn is_sealed(text: &str) -> bool {
    text.starts_with(PREFIX)
}

impl Vault {
    pub(crate) fn open(home: &Home, environment: &Environment) -> Result<Self> {
        let secret = if let Some(secret) = environment.secret_key() {
            secret
        } else {
            let path = home.data()?.join("secret.key");
            read_or_generate(&path).map_err(|cause| {
                Code::StoreFailed.with("path", path.display()).with("cause", cause)
            })?
        };
        Ok(Self(Aes256Gcm::new(&Sha256::digest(secret.expose_secret()))))
    }

    pub(crate) fn seal(&self, plain: &str) -> String {
        let nonce = Nonce::generate();
        let sealed = self.0.encrypt(&nonce, plain.as_bytes()).expect("a key is far below 64 GiB");
        format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode([nonce.as_slice(), &sealed].concat()))
    }

    /// `None` if `sealed` was damaged or made with another key.
    pub(crate) fn unseal(&self, sealed: &str) -> Option<SecretString> {
        let bytes = URL_SAFE_NO_PAD.decode(sealed.strip_prefix(PREFIX)?).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let plain = self.0.decrypt(&Nonce::from(*nonce), sealed).ok()?;
        Some(String::from_utf8(plain).ok()?.into())
    }
}

fn read_or_generate(path: &Path) -> io::Result<SecretString> {
    if !path.try_exists()? {
        let folder = path.parent().unwrap_or(Path::new("."));
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", hex::encode(Key::<Aes256Gcm>::generate()))?;
        file.as_file().sync_all()?;
        // Of two processes that start at once, both use the key that lands first.
        match file.persist_noclobber(path) {
            Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => {
                return Err(lost.error);
            }
            _ => {}
        }
        // The key must outlive a power cut that the file it encrypts survives.
        #[cfg(unix)]
        std::fs::File::open(folder)?.sync_all()?;
    }
    Ok(std::fs::read_to_string(path)?.trim().into())
}
