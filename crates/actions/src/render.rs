//! The one form of call that models are taught.

use serde_json::Value;

pub(crate) const OPENING_TAG: &str = "<tool_call>";
pub(crate) const CLOSING_TAG: &str = "</tool_call>";

/// Writes `<tool_call>{"name": "x", "arguments": {"a": 1}}</tool_call>`, with a space after colons
/// and commas as models write it.
pub fn render_call(name: &str, arguments: &Value) -> String {
    render_dependent_call(name, arguments, &[])
}

/// Writes `<tool_call>{"name": "x", "after": [1]}</tool_call>`, with the arguments if there are any.
///
/// `after` holds indexes from zero, as [`Call::after`](crate::Call::after) does. With none, this is
/// [`render_call`].
pub fn render_dependent_call(name: &str, arguments: &Value, after: &[usize]) -> String {
    let mut fields = vec![format!(r#""name": {}"#, Value::from(name))];
    if !after.is_empty() {
        let positions = after.iter().map(|index| index + 1).collect();
        fields.push(format!(r#""after": {}"#, spaced(&positions)));
    }
    if after.is_empty() || arguments.as_object().is_some_and(|it| !it.is_empty()) {
        fields.push(format!(r#""arguments": {}"#, spaced(arguments)));
    }
    format!("{OPENING_TAG}{{{}}}{CLOSING_TAG}", fields.join(", "))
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
