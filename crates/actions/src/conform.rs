//! Gives written values the types that a schema wants, when nothing is lost by it.
//!
//! A value that cannot be made to fit is left as it is, for the validator to explain.

use std::fmt::Write;

use serde_json::map::Entry;
use serde_json::{Map, Number, Value};

use crate::limits::MAX_DEPTH;
use crate::mend::Mends;
use crate::problem::clip;
use crate::schema::Shape;
use crate::toolset::fold;
use crate::value::{self, Fields, Node, Scalar};
use crate::{Mend, Problem, Schema};

/// How many layers of encoding or wrapping are taken off the arguments.
const MAX_LAYERS: usize = 4;
const SCHEMA_KEYS: &[&str] = &[
    "type",
    "properties",
    "required",
    "additionalProperties",
    "title",
    "description",
    "$schema",
    "enum",
    "format",
    "minimum",
    "maximum",
];

/// The arguments out of their wrappings, joined by the `raw` ones that were written apart.
pub(crate) fn unwrapped(
    mut written: Node,
    raw: Fields,
    schema: Option<&Schema>,
    mends: &mut Mends,
) -> Node {
    let shape = schema.map_or_else(Shape::anything, Schema::shape);
    for _ in 0..MAX_LAYERS {
        let Some(inner) = peel(&mut written, &shape, mends) else { break };
        written = inner;
    }
    if let Node::Object(fields) = &mut written {
        fields.extend(raw);
    }
    written
}

pub(crate) fn arguments(
    written: Node,
    schema: Option<&Schema>,
    mends: &mut Mends,
    problems: &mut Vec<Problem>,
) -> Value {
    let shape = schema.map_or_else(Shape::anything, Schema::shape);
    Conformer { mends, problems, path: String::new(), depth: 0 }.value(written, &shape)
}

pub(crate) fn repeated_key(path: &str) -> Problem {
    Problem::at(path, "this field is given twice with different values; give it once")
}

/// The arguments under one layer of encoding, wrapping or schema echo.
fn peel(written: &mut Node, shape: &Shape<'_>, mends: &mut Mends) -> Option<Node> {
    let (inner, mend) = match written {
        Node::Word(word) if Scalar::of(word) == Scalar::Null => {
            (Node::Object(Vec::new()), Mend::Envelope)
        }
        Node::Text(text) if text.trim().is_empty() => (Node::Object(Vec::new()), Mend::Envelope),
        Node::Text(text) => {
            let decoded = value::read_whole(text).filter(|it| !matches!(it.0, Node::Word(_)))?;
            mends.add_all(&decoded.1);
            (decoded.0, Mend::EncodedArguments)
        }
        Node::List(items) if matches!(items.as_slice(), [Node::Object(_)]) => {
            (items.pop()?, Mend::Envelope)
        }
        // A tool that takes free-form fields may really be given any of these keys.
        Node::Object(_) if shape.is_free_form() => {
            return None;
        }
        Node::Object(fields) => match fields.as_slice() {
            [(key, _)] if key == "arguments" && !shape.declares(key) => {
                (fields.pop()?.1, Mend::Envelope)
            }
            _ if shape.declares("properties") => return None,
            _ => (take_echoed(fields, "properties")?, Mend::SchemaEcho),
        },
        _ => return None,
    };
    mends.add(mend);
    Some(inner)
}

/// The value under `key`, if all else is the vocabulary of a schema.
fn take_echoed(fields: &mut Fields, key: &str) -> Option<Node> {
    let mut own = fields
        .iter()
        .enumerate()
        .filter(|(_, (it, _))| it == key || !SCHEMA_KEYS.contains(&it.as_str()));
    let (index, _) = own.next().filter(|(_, field)| field.0 == key)?;
    own.next().is_none().then(|| fields.remove(index).1)
}

/// Whether `"type": "object"` or `"type": "array"` repeats the schema where it cannot be a field.
fn echoes_type(fields: &Fields, shape: &Shape<'_>) -> bool {
    let echoed = fields.iter().find(|field| field.0 == "type").and_then(|field| field.1.as_text());
    echoed.is_some_and(|it| matches!(it, "object" | "array") && shape.allows(it))
        && shape.is_closed()
        && !shape.declares("type")
        && !shape.item().declares("type")
}

/// What such an echo holds, or else the fields beside it.
fn take_echoed_container(fields: &mut Fields, shape: &Shape<'_>) -> Option<Node> {
    let mut keys = ["value", "items", "properties"].into_iter().filter(|key| !shape.declares(key));
    let has_own_fields = fields.iter().any(|(key, _)| shape.declares(key));
    if !has_own_fields {
        return keys.find_map(|key| take_echoed(fields, key));
    }
    let is_echo = |key: &str| matches!(key, "type" | "required") && !shape.declares(key);
    Some(Node::Object(fields.drain(..).filter(|(key, _)| !is_echo(key)).collect()))
}

struct Conformer<'c> {
    mends: &'c mut Mends,
    problems: &'c mut Vec<Problem>,
    path: String,
    depth: usize,
}

impl Conformer<'_> {
    fn value(&mut self, node: Node, shape: &Shape<'_>) -> Value {
        match node {
            Node::Word(word) => self.word(word, shape),
            Node::Text(text) => self.text(text, shape, true),
            Node::Untyped(text) => self.text(text, shape, false),
            Node::List(mut items) => {
                if items.len() == 1 && !shape.allows("array") && !self.path.is_empty() {
                    self.mends.add(Mend::Type);
                    return self.value(items.remove(0), shape);
                }
                self.list(items, shape)
            }
            Node::Object(mut fields) if echoes_type(&fields, shape) => {
                let Some(echoed) = take_echoed_container(&mut fields, shape) else {
                    return self.object(fields, shape);
                };
                self.mends.add(Mend::SchemaEcho);
                self.value(echoed, shape)
            }
            Node::Object(mut fields) if !shape.allows("object") => {
                if wants_list_of("object", shape) {
                    return self.wrap(Node::Object(fields), shape);
                }
                // `{"type": "string", "value": "Paris"}`
                let Some(echoed) = take_echoed(&mut fields, "value") else {
                    return self.object(fields, shape);
                };
                self.mends.add(Mend::SchemaEcho);
                self.value(echoed, shape)
            }
            Node::Object(fields) => self.object(fields, shape),
        }
    }

    fn word(&mut self, word: String, shape: &Shape<'_>) -> Value {
        let scalar = Scalar::of(&word);
        let fits = match scalar {
            Scalar::Null => return Value::Null,
            Scalar::Other => return self.text(word, shape, true),
            Scalar::Bool(_) => shape.allows("boolean"),
            Scalar::Number => allows_numbers(shape),
        };
        if !fits && shape.allows("string") {
            self.mends.add(Mend::Type);
            return self.string(word, shape);
        }
        if !fits && wants_list_of("number", shape) {
            return self.wrap(Node::Word(word), shape);
        }
        match scalar {
            Scalar::Bool(value) => Value::Bool(value),
            _ => self.number(&word, shape),
        }
    }

    fn number(&mut self, mut written: &str, shape: &Shape<'_>) -> Value {
        if let Some((whole, fraction)) = written.split_once('.')
            && fraction.bytes().all(|digit| digit == b'0')
            && shape.nodes().all(|node| node.get("type").is_some())
            && !shape.allows("number")
        {
            self.mends.add(Mend::Type);
            written = whole;
        }
        exact_number(written).map_or_else(
            || {
                let message = format!("the number {} is too large to keep exactly", clip(written));
                self.problems.push(Problem::at(&self.path, message));
                Value::from(written)
            },
            Value::Number,
        )
    }

    /// `was_quoted` says that the model chose a string, so that another type is a mend.
    fn text(&mut self, text: String, shape: &Shape<'_>, was_quoted: bool) -> Value {
        if shape.allows("string") {
            return self.string(text, shape);
        }
        let trimmed = text.trim();
        let is_structured = trimmed.starts_with(['[', '{']);
        let decoded = match Scalar::of(trimmed) {
            Scalar::Null => Some(Node::Word(trimmed.to_owned())),
            Scalar::Bool(_) if shape.allows("boolean") => Some(Node::Word(trimmed.to_owned())),
            Scalar::Number if allows_numbers(shape) => Some(Node::Word(trimmed.to_owned())),
            _ if is_structured && self.depth < MAX_DEPTH => self.decode(trimmed, shape),
            _ => None,
        };
        if let Some(node) = decoded {
            if was_quoted {
                self.mends.add(Mend::Type);
            }
            return self.value(node, shape);
        }
        // "a, b" may be one item or two.
        let is_one_item = !is_structured
            && !trimmed.is_empty()
            && !trimmed.ends_with(']')
            && !trimmed.contains([',', '，', '、', '\n']);
        if is_one_item && wants_list_of("string", shape) {
            return self.wrap(Node::Text(text), shape);
        }
        Value::String(text)
    }

    fn decode(&mut self, text: &str, shape: &Shape<'_>) -> Option<Node> {
        let (node, mends) = value::read_whole(text)?;
        let is_object = matches!(node, Node::Object(_));
        (shape.allows("array") || (is_object && shape.allows("object"))).then(|| {
            self.mends.add_all(&mends);
            node
        })
    }

    fn string(&mut self, text: String, shape: &Shape<'_>) -> Value {
        let allowed = shape.allowed_values().unwrap_or_default();
        if allowed.is_empty() || allowed.iter().any(|value| **value == text) {
            return Value::String(text);
        }
        let lowercase = text.trim().to_lowercase();
        let names = allowed.iter().filter_map(|value| value.as_str());
        let Some(meant) = only(names.filter(|name| name.to_lowercase() == lowercase)) else {
            return Value::String(text);
        };
        self.mends.add(Mend::EnumCase);
        Value::from(meant)
    }

    fn wrap(&mut self, item: Node, shape: &Shape<'_>) -> Value {
        self.mends.add(Mend::Type);
        self.list(vec![item], shape)
    }

    fn list(&mut self, items: Vec<Node>, shape: &Shape<'_>) -> Value {
        let item_shape = shape.item();
        let items = items.into_iter().enumerate();
        items
            .map(|(index, item)| self.child(format_args!("[{index}]"), item, &item_shape))
            .collect()
    }

    fn object(&mut self, fields: Fields, shape: &Shape<'_>) -> Value {
        let mut object = Map::new();
        let dot = if self.path.is_empty() { "" } else { "." };
        let missing: Vec<_> = shape
            .required_names()
            .filter(|name| fields.iter().all(|(key, _)| key != name))
            .collect();
        for (key, node) in fields {
            let key = self.field_name(key, shape, &missing);
            let step = format!("{dot}{}", clip(&key));
            let value = self.child(format_args!("{step}"), node, &shape.field(&key));
            match object.entry(key) {
                Entry::Vacant(entry) => drop(entry.insert(value)),
                Entry::Occupied(entry) if *entry.get() == value => {
                    self.mends.add(Mend::DuplicateKey);
                }
                Entry::Occupied(_) => {
                    self.problems.push(repeated_key(&(self.path.clone() + &step)));
                }
            }
        }
        object.retain(|key, value| {
            let is_dropped = value.is_null()
                && shape.declares(key)
                && !shape.requires(key)
                && !shape.field(key).allows("null");
            if is_dropped {
                self.mends.add(Mend::NullDropped);
            }
            !is_dropped
        });
        Value::Object(object)
    }

    /// The declared field that `key` spells differently, where `key` could not be valid as it is.
    fn field_name(&mut self, key: String, shape: &Shape<'_>, missing: &[&str]) -> String {
        if shape.declares(&key) {
            return key;
        }
        let folded = fold(&key);
        let meant = only(shape.field_names().filter(|name| fold(name) == folded));
        let Some(meant) = meant.filter(|name| shape.is_closed() || missing.contains(name)) else {
            return key;
        };
        self.mends.add(Mend::FieldName);
        meant.to_owned()
    }

    fn child(&mut self, step: std::fmt::Arguments<'_>, node: Node, shape: &Shape<'_>) -> Value {
        let parent_length = self.path.len();
        // Writing to a string cannot fail.
        let _ = self.path.write_fmt(step);
        self.depth += 1;
        let value = self.value(node, shape);
        self.depth -= 1;
        self.path.truncate(parent_length);
        value
    }
}

fn allows_numbers(shape: &Shape<'_>) -> bool {
    shape.allows("integer") || shape.allows("number")
}

/// Whether a lone value should become a list of one. It never becomes a list of lists.
fn wants_list_of(json_type: &str, shape: &Shape<'_>) -> bool {
    let item = shape.item();
    shape.allows("array") && (item.allows(json_type) || !item.allows("array"))
}

/// The number, unless storing it would change the digits before its point.
fn exact_number(written: &str) -> Option<Number> {
    const EXACT_DIGITS: usize = 15;
    let number: Number = written.parse().ok()?;
    let whole = written.split_once('.').map_or(written, |(whole, _)| whole);
    let is_exact = !number.is_f64()
        || whole.len() <= EXACT_DIGITS
        || written.contains(['e', 'E'])
        || format!("{:.0}", number.as_f64()?.trunc()) == whole;
    is_exact.then_some(number)
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
