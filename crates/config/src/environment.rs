//! Every environment variable that Senota itself reads is named here.

use std::collections::BTreeMap;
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

    /// `XDG_CONFIG_HOME`, by default `~/.config`.
    pub fn user_config(&self) -> Option<PathBuf> {
        let named = self.get("XDG_CONFIG_HOME").map(PathBuf::from);
        named.filter(|path| path.is_absolute()).or_else(|| Some(self.user_home()?.join(".config")))
    }

    /// The variables that configure Senota itself.
    pub fn own(&self) -> impl Iterator<Item = &(OsString, OsString)> {
        self.0.iter().filter(|(name, _)| is_own(name))
    }

    /// The same with another shell's variables on top, but for those that configure Senota itself.
    pub(crate) fn with(&self, lent: &BTreeMap<String, String>) -> Self {
        let lent = lent.iter().map(|(name, value)| (OsString::from(name), value.into()));
        lent.filter(|(name, _)| !is_own(name) && name != "HOME").chain(self.0.clone()).collect()
    }

    /// `TZ`.
    pub(crate) fn time_zone(&self) -> Option<String> {
        self.text("TZ")
    }

    /// `SENOTA_LISTEN`.
    pub(crate) fn listen(&self) -> Option<String> {
        self.text("SENOTA_LISTEN")
    }

    /// `SENOTA_ALLOWED_HOSTS`.
    pub(crate) fn allowed_hosts(&self) -> Vec<String> {
        self.list("SENOTA_ALLOWED_HOSTS")
    }

    /// `SENOTA_ALLOWED_ORIGINS`.
    pub(crate) fn allowed_origins(&self) -> Vec<String> {
        self.list("SENOTA_ALLOWED_ORIGINS")
    }

    /// `SENOTA_ALLOW_INSECURE_HTTP`.
    pub(crate) fn allows_insecure_http(&self) -> bool {
        let is_yes = |word: &String| ["1", "true", "yes", "on"].contains(&word.as_str());
        self.list("SENOTA_ALLOW_INSECURE_HTTP").iter().any(is_yes)
    }

    /// `SENOTA_TOKEN`.
    pub fn token(&self) -> Option<SecretString> {
        self.secret("SENOTA_TOKEN")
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

    fn text(&self, name: &str) -> Option<String> {
        Some(self.get(name)?.to_string_lossy().into_owned())
    }

    fn list(&self, name: &str) -> Vec<String> {
        let text = self.text(name).unwrap_or_default().to_lowercase();
        let items = text.split([',', ';', ' ', '\n']).map(|item| item.trim().trim_end_matches('/'));
        items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    /// An empty variable counts as unset.
    fn get(&self, name: &str) -> Option<&OsStr> {
        let (_, value) = self.0.iter().find(|(key, _)| key == name)?;
        (!value.is_empty()).then_some(value)
    }
}

fn is_own(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b"SENOTA_")
}
