//! A tool as one line of a prompt.

use serde_json::Value;

use crate::ToolSpec;
use crate::schema::{Shape, declared_types};

/// Deeper values are named by their type alone, which also ends recursive schemas.
const SHOWN_DEPTH: usize = 4;

/// One compact line such as `read_file(path, start_line?: int): Read a text file.`
///
/// A field without a type is a string, and `?` marks one that may be left out.
pub fn signature(tool: &ToolSpec) -> String {
    let parameters: Vec<_> =
        Shape::of(&tool.input_schema).alternatives().map(|one| fields(&one, 0)).collect();
    let head = format!("{}({})", tool.name, parameters.join(" | "));
    let description: Vec<_> = tool.description.split_whitespace().collect();
    if description.is_empty() { head } else { format!("{head}: {}", description.join(" ")) }
}

fn fields(object: &Shape<'_>, depth: usize) -> String {
    let field = |name: &str| {
        let optional = !object.requires(name);
        let mut types = type_names(&object.field(name), depth + 1);
        // Leaving a field out says the same as null, in fewer tokens.
        if optional && types.len() > 1 {
            types.retain(|name| name != "null");
        }
        let mark = if optional { "?" } else { "" };
        if types == ["string"] {
            return format!("{name}{mark}");
        }
        format!("{name}{mark}: {}", types.join("|"))
    };
    object.field_names().map(field).collect::<Vec<_>>().join(", ")
}

fn type_names(shape: &Shape<'_>, depth: usize) -> Vec<String> {
    let mut names = Vec::new();
    for one in shape.alternatives() {
        let own: Vec<_> = match one.allowed_values() {
            Some(values) => values.into_iter().map(Value::to_string).collect(),
            None => {
                one.nodes().flat_map(declared_types).map(|t| type_name(t, &one, depth)).collect()
            }
        };
        if own.is_empty() {
            return vec!["any".to_owned()];
        }
        for name in own {
            if !names.contains(&name) {
                names.push(name);
            }
        }
    }
    names
}

fn type_name(json_type: &str, shape: &Shape<'_>, depth: usize) -> String {
    match json_type {
        "integer" => "int".to_owned(),
        "boolean" => "bool".to_owned(),
        "array" if depth < SHOWN_DEPTH => match type_names(&shape.item(), depth + 1).as_slice() {
            [item] => format!("{item}[]"),
            items => format!("({})[]", items.join("|")),
        },
        "object" if depth < SHOWN_DEPTH && shape.field_names().next().is_some() => {
            format!("{{{}}}", fields(shape, depth))
        }
        other => other.to_owned(),
    }
}
