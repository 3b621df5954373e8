//! The one writer of the settings file.

use std::cell::LazyCell;
use std::fs;
use std::io;

use senota_events::{Code, Error, REDACTED, Result};
use serde_json::{Value, json};

use crate::document::Text;
use crate::file::File;
use crate::mistake::Mistake;
use crate::secrets::stored_in;
use crate::vault::{Vault, is_sealed};
use crate::{
    Environment, Home, ModelId, exposure, headers, reading, ready_made, replace_file, view,
};

/// `providers.NAME.headers.NAME` is as deep as settings go.
const DEEPEST: usize = 4;

/// Changes the settings file as it is at that moment, one process at a time.
///
/// The file is replaced whole, and only by one that is valid. Each method blocks.
pub struct Editor {
    home: Home,
    environment: Environment,
    owns_variables: bool,
}

impl Editor {
    pub(crate) fn new(home: Home, environment: Environment) -> Self {
        Self { home, environment, owns_variables: false }
    }

    /// Says whether the variables are the caller's own, so that it may name one to be sent anywhere.
    #[must_use]
    pub fn owning_variables(self, owns_variables: bool) -> Self {
        Self { owns_variables, ..self }
    }

    /// Applies a JSON merge patch, in which null removes. What it repeats of the view is left alone.
    pub fn change(&self, patch: &Value) -> Result<()> {
        self.merge(|file| {
            let named = patch["providers"].as_object().into_iter().flatten();
            let mut new = named
                .filter(|(name, table)| !table.is_null() && !file.providers.contains_key(*name));
            new.try_for_each(|(name, _)| file.check_new_name(name, None))?;
            Ok(patch.clone())
        })
    }

    /// Adds `[providers.NAME]`.
    pub fn add_provider(&self, name: &str, table: &Value) -> Result<()> {
        self.merge(|file| {
            file.check_new_name(name, None)?;
            Ok(json!({"providers": {name: table}}))
        })
    }

    /// Applies a merge patch to the table of a provider that exists.
    pub fn change_provider(&self, name: &str, patch: &Value) -> Result<()> {
        self.merge(|file| Ok(json!({"providers": {self.find(file, name)?: patch}})))
    }

    /// Applies a merge patch to `[models."provider/model"]`.
    pub fn change_model(&self, model: &ModelId, patch: &Value) -> Result<()> {
        self.merge(|file| {
            let key = file.model_key(model).cloned().unwrap_or_else(|| file.resolve(model));
            Ok(json!({"models": {key.to_string(): patch}}))
        })
    }

    /// Removes a provider's table, and those of its models unless it is ready-made and so remains.
    pub fn remove_provider(&self, name: &str) -> Result<()> {
        self.merge(|file| {
            let name = self.find(file, name)?;
            if !file.providers.contains_key(name) {
                return Err(Code::ProviderNotConfigured.with("provider", name));
            }
            let mut patch = json!({"providers": {name: null}});
            if ready_made::named(name).is_none() {
                for model in models_of(file, name) {
                    patch["models"][model.to_string()] = Value::Null;
                }
            }
            Ok(patch)
        })
    }

    /// Renames a provider wherever the file names it, and keeps its old name as an alias.
    pub fn rename_provider(&self, name: &str, new: &str) -> Result<()> {
        self.edit(|file, text| {
            let old = self.find(file, name)?;
            // An earlier try may have got this far.
            if old == new {
                return Ok(Value::Null);
            }
            file.check_new_name(new, Some(old))?;
            let moved = |model: &ModelId| format!("{new}/{}", model.name);
            text.rename("providers", old, new);
            let base = file.provider(old).and_then(|provider| provider.ready_made);
            match base.map(|base| base.name) {
                Some(base) if base == new => text.remove(&["providers", new, "based_on"]),
                Some(base) => text.set(&["providers", new, "based_on"], &base.into()),
                None => {}
            }
            for (model, table) in &file.models {
                if table.group.as_deref() == Some(old) {
                    text.set(&["models", &model.to_string(), "group"], &new.into());
                }
            }
            for model in models_of(file, old).filter(|model| file.model_key(model) == Some(model)) {
                if model.provider != new && file.models.contains_key(&moved(model).parse()?) {
                    let cause = "has a table already; remove one of the two first";
                    return Err(Mistake::at(&["models", &moved(model)], cause).in_change());
                }
                text.rename("models", &model.to_string(), &moved(model));
            }
            if let Some(model) = file.default_model.as_ref().filter(|model| model.provider == old) {
                text.set(&["default_model"], &moved(model).into());
            }
            let former = file.aliases.keys().filter(|alias| file.current_name(alias) == old);
            for alias in former.map(String::as_str).chain([old]) {
                text.set(&["aliases", alias], &new.into());
            }
            text.remove(&["aliases", new]);
            Ok(Value::Null)
        })
    }

    /// Encrypts the secrets that were typed into the file.
    pub(crate) fn seal(&self) -> Result<()> {
        self.edit(|_, _| Ok(Value::Null))
    }

    fn find<'a>(&self, file: &'a File, name: &str) -> Result<&'a str> {
        Ok(file.provider(name).ok_or_else(|| file.unknown_provider(name, &self.home))?.name)
    }

    fn merge(&self, patch: impl FnOnce(&File) -> Result<Value>) -> Result<()> {
        self.edit(|file, text| {
            let patch = patch(file)?;
            apply(text, &[], &patch, &view::of(file)).map_err(|mistake| mistake.in_change())?;
            Ok(patch)
        })
    }

    /// `change` returns the patch that the caller sent, if it sent one.
    fn edit(&self, change: impl FnOnce(&File, &mut Text) -> Result<Value>) -> Result<()> {
        let path = self.home.settings_file();
        let _alone = self.lock()?;
        let saved = reading::read(&path)?;
        let in_file = |mistake: Mistake| mistake.in_file(&path, &saved);
        reading::parse(&saved).map_err(in_file)?;
        let mut text = Text::parse(&saved).ok_or_else(|| self.unwritable("it is not TOML"))?;

        let before = self.sealed(&mut text, in_file)?;
        let sent = change(&before, &mut text)?;
        let after = self.sealed(&mut text, |mistake| mistake.in_change())?;
        let (known, doubts) = (before.doubts(), after.doubts());
        if let Some(doubt) = doubts.iter().find(|new| known.iter().all(|old| old.path != new.path))
            && !sent.is_null()
        {
            return Err(doubt.in_change());
        }
        exposure::check(&before, &after, |provider| {
            self.owns_variables && sent["providers"][provider]["api_key_env"].is_string()
        })?;

        let text = text.to_string();
        if text == saved {
            return Ok(());
        }
        replace_file(&path, &text).map_err(|cause| self.unwritable(cause))
    }

    /// Checks `text`, encrypts the secrets in it that are in the clear, and returns what it says then.
    fn sealed(&self, text: &mut Text, explain: impl Fn(Mistake) -> Error) -> Result<File> {
        let vault = LazyCell::new(|| Vault::open(&self.home, &self.environment));
        let file = reading::parse(&text.to_string()).map_err(&explain)?;
        for (provider, table) in &file.providers {
            for (header, plain) in stored_in(table).filter(|(_, text)| !is_sealed(text)) {
                let sealed = vault.as_ref().map_err(Clone::clone)?.seal(plain).into();
                match header {
                    Some(name) => text.set(&["providers", provider, "headers", name], &sealed),
                    None => text.set(&["providers", provider, "api_key"], &sealed),
                }
            }
        }
        reading::parse(&text.to_string()).map_err(explain)
    }

    /// The file itself cannot hold the lock, since each write replaces it.
    fn lock(&self) -> Result<fs::File> {
        let path = self.home.data()?.join("settings.lock");
        let locked = fs::File::create(path).and_then(|file| file.lock().map(|()| file));
        locked.map_err(|cause: io::Error| self.unwritable(cause))
    }

    fn unwritable(&self, cause: impl std::fmt::Display) -> Error {
        let path = self.home.settings_file();
        Code::SettingsUnwritable.with("path", path.display()).with("cause", cause)
    }
}

fn models_of<'a>(file: &'a File, provider: &'a str) -> impl Iterator<Item = &'a ModelId> {
    file.models.keys().filter(move |model| file.current_name(&model.provider) == provider)
}

/// Writes what `change` has at `path` and the view, which has `shown` there, does not.
fn apply(text: &mut Text, path: &[&str], change: &Value, shown: &Value) -> Result<(), Mistake> {
    let is_key = matches!(path, ["providers", _, "api_key"]);
    let is_secret =
        is_key || matches!(path, ["providers", _, "headers", name] if headers::is_sensitive(name));
    match change {
        Value::Null if shown.is_null() => check_known(path)?,
        Value::Null => text.remove(path),
        Value::Object(fields) if path.len() < DEEPEST => {
            if matches!(path, ["providers" | "models", _]) && shown.is_null() {
                text.make_table(path);
            }
            for (name, value) in fields {
                let is_same_header = |other: &&String| {
                    matches!(path, [.., "headers"]) && other.eq_ignore_ascii_case(name)
                };
                let name = shown
                    .as_object()
                    .and_then(|set| set.keys().find(is_same_header))
                    .unwrap_or(name);
                apply(text, &[path, &[name]].concat(), value, &shown[name])?;
            }
        }
        _ if change == shown || change.is_number() && change.as_f64() == shown.as_f64() => {}
        // A form that cannot show a secret sends it back blank.
        Value::String(value) if is_secret && value.trim().is_empty() => {}
        // Taking an encrypted secret would let a copy of the file be decrypted.
        Value::String(value) if value.contains(REDACTED) || is_sealed(value.trim()) => {
            return Err(Mistake::at(path, "needs the secret itself, not what stands for it"));
        }
        Value::String(key) if is_key && !key.trim().chars().all(|c| c.is_ascii_graphic()) => {
            return Err(Mistake::at(path, "has spaces or characters that no key has"));
        }
        _ => text.set(path, change),
    }
    Ok(())
}

/// Removing a misspelt setting must not pass for having removed the real one.
fn check_known(path: &[&str]) -> Result<(), Mistake> {
    let tree = path.iter().rev().fold(Value::Null, |inner, name| json!({*name: inner}));
    reading::check(&tree).err().filter(|mistake| mistake.is_unknown).map_or(Ok(()), Err)
}
