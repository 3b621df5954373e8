//! `senota settings`.

use senota_api::{GetSettings, UpdateSettings};
use senota_config::{parse_key, spell_key};
use senota_events::{Code, Result};
use serde_json::{Map, Value, json};

use crate::app::App;
use crate::cli::SettingsCommand;
use crate::terminal::{inert, print_json, print_line};

pub(super) async fn run(app: &App, command: Option<SettingsCommand>, json: bool) -> Result<()> {
    let (key, value) = match command.unwrap_or(SettingsCommand::Get { key: None }) {
        SettingsCommand::Get { key } => (key, None),
        SettingsCommand::Set { key, value } => (Some(key), Some(typed(value))),
        SettingsCommand::Unset { key } => (Some(key), Some(Value::Null)),
    };
    let path = key.as_deref().map(parts).transpose()?.unwrap_or_default();
    let is_change = value.is_some();
    let view = match value {
        Some(value) => app.call(UpdateSettings { settings: patch(&path, value) }).await?,
        None => app.call(GetSettings {}).await?,
    };
    if json && path.is_empty() {
        return print_json(&view);
    }
    let settings = Value::Object(view.settings);
    let shown = path.iter().fold(&settings, |table, name| &table[name]);
    match shown {
        Value::Null if !is_change => Err(Code::SettingNotSet.with("key", key.unwrap_or_default())),
        _ if json => print_json(shown),
        // For scripts, a single value that was asked for comes bare.
        Value::String(text) if !is_change => print_line(&inert(text)),
        Value::Number(_) | Value::Bool(_) if !is_change => print_line(&shown.to_string()),
        _ => {
            let path: Vec<_> = path.iter().map(String::as_str).collect();
            lines(&path, shown).iter().try_for_each(|line| print_line(line))
        }
    }
}

/// `key = value` for each setting in `value`, which lies at `path`.
pub(super) fn lines(path: &[&str], value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Object(table) => {
            table.iter().flat_map(|(name, value)| lines(&[path, &[name]].concat(), value)).collect()
        }
        _ => vec![inert(&format!("{} = {value}", spell_key(path.iter().copied())))],
    }
}

fn parts(key: &str) -> Result<Vec<String>> {
    let cause = "write it as budget.day_usd, or with quotes as 'models.\"work/big\".temperature'";
    parse_key(key).ok_or_else(|| Code::ValueInvalid.with("field", "KEY").with("cause", cause))
}

/// What is not JSON is text. Only `unset` removes.
fn typed(text: String) -> Value {
    let value = serde_json::from_str(&text).ok().filter(|value: &Value| !value.is_null());
    value.unwrap_or(Value::String(text))
}

fn patch(path: &[String], value: Value) -> Map<String, Value> {
    match path.iter().rev().fold(value, |inner, name| json!({name: inner})) {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}
