//! Finds names and arguments in a JSON value, and tells calls from data that resembles them.

use crate::conform::repeated_key;
use crate::draft::Draft;
use crate::fault::Fault;
use crate::mend::Mends;
use crate::problem::clip;
use crate::schema::Shape;
use crate::toolset::Tool;
use crate::value::{Fields, Node};
use crate::{Mend, Problem, Toolset, dependency};

pub(crate) const NAME_KEYS: &[&str] = &[
    "tool",
    "tool_name",
    "toolName",
    "function",
    "function_name",
    "recipient_name",
    "name",
    "action",
];
const ARGUMENT_KEYS: &[&str] = &[
    "arguments",
    "parameters",
    "args",
    "params",
    "input",
    "tool_input",
    "tool_args",
    "tool_arguments",
    "function_args",
    "kwargs",
    "action_input",
];
const WRAPPER_KEYS: &[&str] = &[
    "tool_calls",
    "tool_call",
    "function_call",
    "functionCall",
    "function",
    "tool_use",
    "tool_uses",
    "toolUse",
    "tool",
    "calls",
    "action",
];
const ID_KEYS: &[&str] = &["id", "call_id", "tool_call_id", "toolUseId"];
/// Keys that say nothing about what the call does.
const REMARK_KEYS: &[&str] = &[
    "id",
    "call_id",
    "tool_call_id",
    "toolUseId",
    "type",
    "index",
    "role",
    "thought",
    "reasoning",
    "description",
];

const JSON_TYPES: &[&str] = &["string", "integer", "number", "boolean", "array", "object"];

/// Every key that a call's object may start with.
pub(crate) fn keys() -> impl Iterator<Item = &'static str> {
    [NAME_KEYS, ARGUMENT_KEYS, WRAPPER_KEYS, REMARK_KEYS, dependency::KEYS]
        .into_iter()
        .flatten()
        .copied()
}

/// The calls in `value`, or `None` if it is data. Without a tag to mark it as a call, a value has
/// to look like nothing else.
pub(crate) fn drafts(value: Node, tools: &Toolset, is_marked: bool) -> Option<Vec<Draft>> {
    let (inner, id) = match value {
        Node::Object(mut fields) => match unwrap(&mut fields) {
            Some(inner) => (vec![inner], id_in(&fields)),
            None => return Some(vec![draft(fields, tools, is_marked)?]),
        },
        Node::List(items) if !items.is_empty() => (items, None),
        _ => return None,
    };
    let mut all = Vec::new();
    for item in inner {
        all.extend(drafts(item, tools, is_marked)?);
    }
    for draft in &mut all {
        draft.mends.add(Mend::Envelope);
        draft.id = draft.id.take().or_else(|| id.clone());
    }
    Some(all)
}

/// The calls in a `value` that was asked to be `tool`'s arguments.
pub(crate) fn fillings(value: Node, tools: &Toolset, tool: &Tool, is_marked: bool) -> Vec<Draft> {
    let shape = tool.schema.shape();
    let keys = match &value {
        Node::Object(fields) => fields.iter().map(|field| field.0.as_str()).collect(),
        _ => Vec::new(),
    };
    let foreign: Vec<_> = keys.iter().filter(|key| !shape.declares(key)).collect();
    let calls_itself = value.get("arguments").is_some()
        && value.get("name").and_then(Node::as_text) == Some(&tool.name);
    let may_be_call = is_marked || keys.is_empty() || !foreign.is_empty() || calls_itself;
    let is_marked = is_marked || foreign.iter().any(|key| ARGUMENT_KEYS.contains(key));
    let calls = may_be_call.then(|| drafts(value.clone(), tools, is_marked)).flatten();
    let Some(mut calls) = calls.filter(|calls| calls.iter().any(|it| !it.name.is_empty())) else {
        return vec![Draft::new(&tool.name, Ok(value))];
    };
    for call in &mut calls {
        call.mends.add(Mend::Envelope);
        // What it waited for has finished, and now the arguments are due.
        if call.after.take().is_some() && call.arguments == Ok(Node::Object(Vec::new())) {
            call.arguments = Err(Fault::Expected("the arguments"));
        }
    }
    calls
}

/// The arguments of a whole call of `tool` that was written where only they belong.
pub(crate) fn without_repeated_envelope(arguments: Node, tool: &Tool, mends: &mut Mends) -> Node {
    let Node::Object(mut fields) = arguments else { return arguments };
    let shape = tool.schema.shape();
    if let [(name_key, name), (key, _)] = fields.as_slice()
        && name_in(name_key, name) == Some(&tool.name)
        && ARGUMENT_KEYS.contains(&key.as_str())
        && !(shape.declares(name_key) || shape.declares(key) || shape.is_free_form())
    {
        mends.add(Mend::Envelope);
        return fields.remove(1).1;
    }
    Node::Object(fields)
}

fn id_in(fields: &Fields) -> Option<String> {
    let (_, id) = fields.iter().find(|(key, _)| ID_KEYS.contains(&key.as_str()))?;
    id.as_text().map(str::to_owned)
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
    take_dependencies(&mut fields, &shape, wrapped.is_some(), &mut draft);
    let is_dependent = draft.after.iter().any(|it| !dependency::references(it).is_empty());
    if !is_marked {
        let is_call = match (tool, &wrapped) {
            (Some(_), Some(arguments)) => !is_schema(arguments),
            (Some(_), None) => {
                is_dependent || !fields.is_empty() || shape.required_names().next().is_none()
            }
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

    let is_remark = |(key, value): &mut (String, Node)| {
        let names_a_call = key == "type" && *value == Node::Text("function".to_owned());
        let is_argument = wrapped.is_none() && shape.declares(key) && !names_a_call;
        !is_argument && REMARK_KEYS.contains(&key.as_str())
    };
    let remarks: Fields = fields.extract_if(.., is_remark).collect();
    draft.id = id_in(&remarks);
    let has_taught_wrapper = wrapper_key.map_or(is_dependent, |key| key == "arguments");
    if name_key != Some("name") || !has_taught_wrapper || !remarks.is_empty() {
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
    // Two names leave it open whose arguments to ask for.
    draft.is_beyond_filling = !draft.problems.is_empty();
    Some(key)
}

fn take_dependencies(fields: &mut Fields, shape: &Shape<'_>, has_wrapper: bool, draft: &mut Draft) {
    let is_wanted =
        |(key, value): &mut (String, Node)| dependency::is_field(key, value, shape, has_wrapper);
    for (key, value) in fields.extract_if(.., is_wanted) {
        if key != dependency::KEYS[0] || draft.after.is_some() {
            draft.mends.add(Mend::Envelope);
        }
        if draft.after.as_ref().is_some_and(|first| *first != value) {
            draft.problems.push(repeated_key(&key));
            draft.is_beyond_filling = true;
        }
        draft.after = Some(value);
    }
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
    let Node::Object(properties) = arguments.get("properties").unwrap_or(arguments) else {
        return false;
    };
    !properties.is_empty()
        && properties.iter().all(|(_, it)| {
            let json_type = it.get("type").and_then(Node::as_text);
            let is_typed = json_type.is_some_and(|it| JSON_TYPES.contains(&it))
                || (it.get("type").is_some() && arguments.get("properties").is_some());
            is_typed && it.get("value").is_none()
        })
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
