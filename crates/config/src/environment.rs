//! Every environment variable that Senota itself reads is named here.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use secrecy::SecretString;
use senota_events::Language;

/// The variables of the shell that called Senota.
#[derive(Clone, Default)]
pub struct Environment(Vec<(OsString, OsString)>);

impl FromIterator<(OsString, OsString)> for Environment {
    fn from_iter<I: IntoIterator<Item = (OsString, OsString)>>(variables: I) -> Self {
        Self(variables.into_iter().collect())
    }
}

impl Environment {
    /// This process's variables.
    pub fn of_process() -> Self {
        std::env::vars_os().collect()
    }

    /// All of them, for the sandbox to choose from.
    pub fn variables(&self) -> &[(OsString, OsString)] {
        &self.0
    }

    /// `HOME`, or `USERPROFILE` on Windows.
    pub fn user_home(&self) -> Option<PathBuf> {
        self.get("HOME").or_else(|| self.get("USERPROFILE")).map(PathBuf::from)
    }

    /// The first of `SENOTA_LANG`, `LC_ALL`, `LC_MESSAGES` and `LANG`.
    pub fn language(&self) -> Language {
        ["SENOTA_LANG", "LC_ALL", "LC_MESSAGES", "LANG"]
            .into_iter()
            .find_map(|name| self.get(name))
            .map_or_else(Language::default, |locale| Language::of_locale(&locale.to_string_lossy()))
    }

    /// Whether `NO_COLOR` or `TERM=dumb` rules out styled text.
    pub fn wants_plain_text(&self) -> bool {
        self.get("NO_COLOR").is_some() || self.get("TERM").is_some_and(|term| term == "dumb")
    }

    /// `SENOTA_HOME`.
    pub(crate) fn senota_home(&self) -> Option<PathBuf> {
        self.get("SENOTA_HOME").map(PathBuf::from)
    }

    /// `SENOTA_SECRET_KEY`.
    pub(crate) fn secret_key(&self) -> Option<SecretString> {
        self.secret("SENOTA_SECRET_KEY")
    }

    /// A variable that holds a secret, such as the key of a provider that the user named.
    pub(crate) fn secret(&self, name: &str) -> Option<SecretString> {
        Some(self.get(name)?.to_string_lossy().trim().into())
    }

    /// An empty variable counts as unset.
    fn get(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.0.iter().find(|(key, _)| key == name)?;
        (!value.is_empty()).then_some(value)
    }
}
