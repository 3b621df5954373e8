//! The settings as clients see them: all but the secrets.

use senota_events::REDACTED;
use serde_json::{Value, json};
use url::Url;

use crate::file::File;
use crate::secrets::stored_in;

pub(crate) fn of(file: &File) -> Value {
    let mut view = without_nulls(json!(file));
    for (name, table) in &file.providers {
        let shown = &mut view["providers"][name];
        for (header, _) in stored_in(table) {
            match header {
                Some(name) => shown["headers"][name] = REDACTED.into(),
                None => shown["api_key"] = REDACTED.into(),
            }
        }
    }
    view
}

/// A query may hold a key.
pub(crate) fn address(url: &Url) -> String {
    match url.as_str().split_once('?') {
        Some((before, _)) => format!("{before}?{REDACTED}"),
        None => url.to_string(),
    }
}

/// `value` without the fields that are null, in it and in the objects that it holds.
pub fn without_nulls(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let set = fields.into_iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| (name, without_nulls(value))).collect()
}
