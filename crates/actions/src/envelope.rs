//! Finds names and arguments in a JSON value, and tells calls from data that resembles them.

use crate::conform::repeated_key;
use crate::draft::Draft;
use crate::problem::clip;
use crate::schema::Shape;
use crate::value::{Fields, Node};
use crate::{Mend, Problem, Toolset};

pub(crate) const NAME_KEYS: &[&str] =
    &["tool", "tool_name", "function", "function_name", "recipient_name", "name", "action"];
const ARGUMENT_KEYS: &[&str] = &[
    "arguments",
    "parameters",
    "args",
    "params",
    "input",
    "tool_input",
    "tool_args",
    "action_input",
];
const WRAPPER_KEYS: &[&str] = &[
    "tool_calls",
    "tool_call",
    "function_call",
    "functionCall",
    "function",
    "tool_use",
    "calls",
    "action",
];
/// Keys that say nothing about what the call does.
const REMARK_KEYS: &[&str] = &[
    "id",
    "call_id",
    "tool_call_id",
    "type",
    "index",
    "role",
    "thought",
    "reasoning",
    "description",
];

/// Every key that a call's object may start with.
pub(crate) fn keys() -> impl Iterator<Item = &'static str> {
    [NAME_KEYS, ARGUMENT_KEYS, WRAPPER_KEYS, REMARK_KEYS].into_iter().flatten().copied()
}

/// The calls in `value`, or `None` if it is data. Without a tag to mark it as a call, a value has
/// to look like nothing else.
pub(crate) fn drafts(value: Node, tools: &Toolset, is_marked: bool) -> Option<Vec<Draft>> {
    let inner = match value {
        Node::Object(mut fields) => match unwrap(&mut fields) {
            Some(inner) => vec![inner],
            None => return Some(vec![draft(fields, tools, is_marked)?]),
        },
        Node::List(items) if !items.is_empty() => items,
        _ => return None,
    };
    let mut all = Vec::new();
    for item in inner {
        all.extend(drafts(item, tools, is_marked)?);
    }
    for draft in &mut all {
        draft.mends.add(Mend::Envelope);
    }
    Some(all)
}

/// Takes the content out of `{"tool_calls": […]}`, `{"function": {…}}` and their like.
fn unwrap(fields: &mut Fields) -> Option<Node> {
    if fields.iter().any(|(key, value)| name_in(key, value).is_some()) {
        return None;
    }
    let index = fields.iter().position(|(key, value)| {
        WRAPPER_KEYS.contains(&key.as_str()) && matches!(value, Node::Object(_) | Node::List(_))
    })?;
    let is_remark = |key: &str| REMARK_KEYS.contains(&key) || key == "content";
    let others = fields.iter().filter(|(key, _)| !is_remark(key)).count() - 1;
    (others == 0).then(|| fields.remove(index).1)
}

fn name_in<'n>(key: &str, value: &'n Node) -> Option<&'n str> {
    match value {
        Node::Text(name) | Node::Word(name) if NAME_KEYS.contains(&key) => Some(name),
        _ => None,
    }
}

fn draft(mut fields: Fields, tools: &Toolset, is_marked: bool) -> Option<Draft> {
    let mut draft = Draft::new("", Ok(Node::Object(Vec::new())));
    let name_key = take_name(&mut fields, tools, &mut draft);
    let tool = tools.find(&draft.name);
    let shape = tool.map_or_else(Shape::anything, |tool| tool.schema.shape());

    let wrapper_key = ARGUMENT_KEYS.iter().copied().find(|&wanted| {
        fields.iter().any(|(key, value)| key == wanted && !is_own_parameter(key, value, &shape))
    });
    let wrapped = wrapper_key.and_then(|key| take(&mut fields, key, &mut draft));
    if !is_marked {
        let is_call = match (tool, &wrapped) {
            (Some(_), Some(arguments)) => !is_schema(arguments),
            (Some(_), None) => !fields.is_empty() || shape.required_names().next().is_none(),
            (None, Some(Node::Object(_))) => name_key.is_some() && wrapper_key == Some("arguments"),
            (None, _) => false,
        };
        let is_expected = |key: &str| {
            (shape.declares(key) || REMARK_KEYS.contains(&key))
                && (key != "description" || (wrapped.is_none() && shape.declares(key)))
        };
        if !is_call || !fields.iter().all(|(key, _)| is_expected(key)) {
            return None;
        }
    }

    let field_count = fields.len();
    fields.retain(|(key, value)| {
        let names_a_call = key == "type" && *value == Node::Text("function".to_owned());
        let is_argument = wrapped.is_none() && shape.declares(key) && !names_a_call;
        is_argument || !REMARK_KEYS.contains(&key.as_str())
    });
    if (name_key, wrapper_key) != (Some("name"), Some("arguments")) || fields.len() < field_count {
        draft.mends.add(Mend::Envelope);
    }
    if !fields.is_empty() {
        draft.mends.add(Mend::FlatArguments);
    }
    draft.arguments = Ok(match wrapped {
        Some(arguments) => merge(arguments, fields, &shape, &mut draft),
        None => Node::Object(fields),
    });
    Some(draft)
}

/// Moves the tool's name into the draft, and returns the key that held it.
fn take_name(fields: &mut Fields, tools: &Toolset, draft: &mut Draft) -> Option<&'static str> {
    // `{"read_file": {…}}`
    if let [(name, Node::Object(_))] = fields.as_mut_slice()
        && tools.find(name).is_some()
    {
        draft.name = std::mem::replace(name, "arguments".to_owned());
        return None;
    }
    let mut names: Vec<_> = NAME_KEYS
        .iter()
        .filter_map(|&wanted| {
            let (key, value) = fields.iter().find(|(key, _)| key == wanted)?;
            Some((wanted, name_in(key, value)?))
        })
        .collect();
    // `name` is the taught key, so it wins unless it is an argument of a tool named elsewhere.
    let is_argument = |&(key, name): &(&str, &str)| {
        key != "name" && tools.find(name).is_some_and(|tool| tool.schema.shape().declares("name"))
    };
    if !names.iter().any(is_argument) {
        names.sort_by_key(|&(key, _)| key != "name");
    }
    let &(key, name) = names.first()?;
    name.clone_into(&mut draft.name);
    take(fields, key, draft);
    Some(key)
}

/// Removes a key and returns its value. Repeats must agree.
fn take(fields: &mut Fields, key: &str, draft: &mut Draft) -> Option<Node> {
    let mut values = fields.extract_if(.., |field| field.0 == key).map(|field| field.1);
    let first = values.next()?;
    let repeats: Vec<_> = values.collect();
    if repeats.iter().any(|repeat| *repeat != first) {
        draft.problems.push(repeated_key(key));
    } else if !repeats.is_empty() {
        draft.mends.add(Mend::DuplicateKey);
    }
    Some(first)
}

/// Whether a key such as `input` is one of the tool's parameters rather than the wrapper of all.
fn is_own_parameter(key: &str, value: &Node, shape: &Shape<'_>) -> bool {
    key != "arguments"
        && shape.declares(key)
        && (!matches!(value, Node::Object(_)) || shape.field(key).allows("object"))
}

/// Whether these are a tool definition's `parameters`, with types where values would be.
fn is_schema(arguments: &Node) -> bool {
    let Some(Node::Object(properties)) = arguments.get("properties") else { return false };
    !properties.is_empty()
        && properties.iter().all(|(_, it)| it.get("type").is_some() && it.get("value").is_none())
}

/// Adds the fields that stand beside the wrapper. Dropping one would change the call silently.
fn merge(mut arguments: Node, beside: Fields, shape: &Shape<'_>, draft: &mut Draft) -> Node {
    for (key, value) in beside {
        match &mut arguments {
            Node::Object(fields) if shape.declares(&key) => fields.push((key, value)),
            _ => draft.problems.push(Problem::at(
                clip(&key),
                r#"a call holds only "name" and "arguments"; move this field or leave it out"#,
            )),
        }
    }
    arguments
}
