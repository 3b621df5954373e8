//! From the file's text to checked settings.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use senota_events::{Code, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serde_path_to_error::Segment;

use crate::file::{File, ProviderSettings};
use crate::lenient::{Lenient, WHOLE_NUMBER};
use crate::mistake::Mistake;
use crate::{
    AgentSettings, BudgetSettings, DaemonSettings, DelegationSettings, ModelSettings,
    SandboxSettings,
};

/// The file's text; a missing file is an empty one.
pub(crate) fn read(path: &Path) -> Result<String> {
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(text),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(cause) => {
            Err(Code::SettingsUnreadable.with("path", path.display()).with("cause", cause))
        }
    }
}

pub(crate) fn parse(text: &str) -> Result<File, Mistake> {
    let tree = toml_edit::de::from_str(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let cause = advice_on_syntax(text, offset).unwrap_or_else(|| error.message().to_owned());
        Mistake { offset: Some(offset), cause, ..Mistake::default() }
    })?;
    check(&tree)
}

pub(crate) fn check(tree: &Value) -> Result<File, Mistake> {
    let mut file: File = serde_path_to_error::deserialize(Lenient(tree)).map_err(|error| {
        let keys = error.path().iter().filter_map(|segment| match segment {
            Segment::Map { key } => Some(key.clone()),
            _ => None,
        });
        let mut mistake = Mistake { path: keys.collect(), ..error.into_inner() };
        let name = mistake.path.last().filter(|_| mistake.is_unknown);
        if let Some(place) = name.and_then(|name| place_of(name)) {
            mistake.cause = format!("belongs {place}");
        }
        mistake
    })?;
    file.check_aliases()?;
    check_headers(&file)?;
    file.default_model = file.default_model.as_ref().map(|model| file.resolve(model));
    Ok(file)
}

fn check_headers(file: &File) -> Result<(), Mistake> {
    for (provider, table) in &file.providers {
        let mut seen = BTreeSet::new();
        if let Some(name) = table.headers.keys().find(|name| !seen.insert(name.0.to_lowercase())) {
            let path = ["providers", provider, "headers", &name.0];
            return Err(Mistake::at(&path, "is there already, in other letter case"));
        }
    }
    Ok(())
}

/// Where a setting of this name goes. A line that is added at the end lands in the last table.
fn place_of(name: &str) -> Option<&'static str> {
    fn has<T: DeserializeOwned>(name: &str) -> bool {
        !T::deserialize(Lenient(&json!({name: null}))).is_err_and(|mistake| mistake.is_unknown)
    }
    let places = [
        (has::<File>(name), "at the top of the file, above every [table]"),
        (has::<ProviderSettings>(name), "under [providers.NAME]"),
        (has::<ModelSettings>(name), "under [models.\"provider/model\"]"),
        (has::<AgentSettings>(name), "under [agent]"),
        (has::<BudgetSettings>(name), "under [budget]"),
        (has::<DaemonSettings>(name), "under [daemon]"),
        (has::<SandboxSettings>(name), "under [sandbox]"),
        // Other programs mean the longest reply by this.
        (name != "max_tokens" && has::<DelegationSettings>(name), "under [delegation]"),
    ];
    places.into_iter().find_map(|(is_there, place)| is_there.then_some(place))
}

/// Says in the user's terms what the parser would say in TOML's.
fn advice_on_syntax(text: &str, offset: usize) -> Option<String> {
    let start = text.get(..offset)?.rfind('\n').map_or(0, |at| at + 1);
    let line = text[start..].lines().next()?.trim_ascii();
    let value = line.split_once('=').map_or("", |(_, value)| value.trim_start());
    let word = value.split([' ', '#']).next().unwrap_or_default().to_lowercase();
    let digits = word.trim_end_matches(['k', 'm']);
    let is_number = !digits.is_empty() && digits.chars().all(|c| "0123456789,.$".contains(c));
    Some(match () {
        () if value.starts_with(['“', '”', '‘', '’', '„']) => {
            "the quotes are curly; use straight ones, as in \"text\"".to_owned()
        }
        () if line.contains(['\u{a0}', '\u{200b}', '\u{3000}', '＝', '［']) => {
            "it has a space or sign that only looks like the usual one; type it again".to_owned()
        }
        () if line.starts_with("```") => "remove this fence, which came from Markdown".to_owned(),
        () if line.starts_with("[models.") && !line.contains(['"', '\'']) => {
            "put the model's name in quotes, as in [models.\"provider/model\"]".to_owned()
        }
        () if value.contains('"') && value.contains('\\') => {
            "text with a backslash goes in single quotes, as in 'C:\\folder'".to_owned()
        }
        () if is_number && word.parse::<f64>().is_err() => {
            format!("this {WHOLE_NUMBER}, or a decimal such as 0.5")
        }
        () if ["yes", "no", "on", "off"].contains(&&*word)
            || ["True", "False", "TRUE", "FALSE"].iter().any(|word| value.starts_with(word)) =>
        {
            "write true or false, in lower case".to_owned()
        }
        () => return None,
    })
}
