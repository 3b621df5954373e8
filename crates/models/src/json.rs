//! Reading and writing JSON in which any field may be missing or null.

use serde_json::Value;

/// The items of a list, and none of anything else.
pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The text of a string, and none of anything else.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A string that is not empty.
pub(crate) fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Sets the field at `path` if there is a value, since services refuse even a null.
pub(crate) fn set(object: &mut Value, path: &[&str], value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        *path.iter().fold(object, |object, name| &mut object[name]) = value.into();
    }
}

/// A list that is not empty.
pub(crate) fn any(list: impl Iterator<Item = Value>) -> Option<Vec<Value>> {
    Some(list.collect::<Vec<_>>()).filter(|list| !list.is_empty())
}

/// The sum of the counts that are known, if one is.
pub(crate) fn sum<const N: usize>(counts: [Option<u64>; N]) -> Option<u64> {
    counts.into_iter().flatten().reduce(u64::saturating_add)
}
