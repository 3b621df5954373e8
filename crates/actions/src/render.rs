//! The one form of call that models are taught.

use serde_json::Value;

pub(crate) const OPENING_TAG: &str = "<tool_call>";
pub(crate) const CLOSING_TAG: &str = "</tool_call>";

/// Writes `<tool_call>{"name": "x", "arguments": {"a": 1}}</tool_call>`, with a space after colons
/// and commas as models write it.
pub fn render_call(name: &str, arguments: &Value) -> String {
    let (name, arguments) = (Value::from(name), spaced(arguments));
    format!(r#"{OPENING_TAG}{{"name": {name}, "arguments": {arguments}}}{CLOSING_TAG}"#)
}

fn spaced(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(spaced).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let fields: Vec<_> = fields
                .iter()
                .map(|(key, value)| format!("{}: {}", Value::from(key.as_str()), spaced(value)))
                .collect();
            format!("{{{}}}", fields.join(", "))
        }
        scalar => scalar.to_string(),
    }
}
