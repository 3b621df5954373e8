//! Encrypts the keys in the settings file, so that sharing the file does not share them.

use aes_gcm::aead::{Aead, Generate, KeyInit};
use aes_gcm::{Aes256Gcm, Nonce};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use secrecy::{ExposeSecret, SecretString};
use senota_events::Result;
use sha2::{Digest, Sha256};

use crate::{Environment, Home, secret_file};

const PREFIX: &str = "enc:v1:";
const NONCE_BYTES: usize = 12;

/// AES-256-GCM under `SENOTA_SECRET_KEY`, or under a key generated into the data folder.
pub(crate) struct Vault {
    cipher: Aes256Gcm,
    /// The generated key beside the variable, since a shell that lacks the variable encrypts with it.
    spare: Option<Aes256Gcm>,
}

pub(crate) fn is_sealed(text: &str) -> bool {
    text.starts_with(PREFIX)
}

impl Vault {
    pub(crate) fn open(home: &Home, environment: &Environment) -> Result<Self> {
        let cipher = |secret: SecretString| Aes256Gcm::new(&Sha256::digest(secret.expose_secret()));
        let path = home.data()?.join("secret.key");
        let (secret, spare) = match environment.secret_key() {
            Some(secret) => (secret, secret_file::read(&path).ok()),
            None => (secret_file::read_or_generate(&path)?, None),
        };
        Ok(Self { cipher: cipher(secret), spare: spare.map(cipher) })
    }

    pub(crate) fn seal(&self, plain: &str) -> String {
        let nonce = Nonce::generate();
        let sealed =
            self.cipher.encrypt(&nonce, plain.as_bytes()).expect("a key is far below 64 GiB");
        format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode([nonce.as_slice(), &sealed].concat()))
    }

    /// `None` if `sealed` was damaged or made with another key.
    pub(crate) fn unseal(&self, sealed: &str) -> Option<SecretString> {
        let bytes = URL_SAFE_NO_PAD.decode(sealed.strip_prefix(PREFIX)?).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let mut ciphers = std::iter::once(&self.cipher).chain(&self.spare);
        let plain = ciphers.find_map(|it| it.decrypt(&Nonce::from(*nonce), sealed).ok())?;
        Some(String::from_utf8(plain).ok()?.into())
    }
}
