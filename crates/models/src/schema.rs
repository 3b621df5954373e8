//! Rewrites any JSON Schema into the subset that a service takes.
//!
//! The result may allow more than the schema does, since the caller validates anyway. It forbids
//! only fields that the schema never mentions, in an object that has others.

use serde_json::{Map, Value, json};

use crate::json::{items, set};

/// These end recursion, and references that multiply.
const DEEPEST: usize = 16;
const MOST_NODES: usize = 2000;

const TYPES: [&str; 6] = ["string", "number", "boolean", "null", "array", "object"];
const CHOICES: [&str; 2] = ["anyOf", "oneOf"];
/// These may bring in fields that `properties` does not list.
const CONDITIONS: [&str; 5] =
    ["patternProperties", "if", "dependentSchemas", "dependencies", "unevaluatedProperties"];

type Node = Map<String, Value>;

/// What a service can hold a reply to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// OpenAI's: like `Closed`, but every field is required, so an optional one may be null.
    Strict,
    /// Anthropic's: every value has a type and every object a fixed set of fields.
    Closed,
    /// Gemini's, and that of servers that compile a grammar.
    Open,
}

/// `schema` in `dialect`, unless that cannot express it.
pub(crate) fn constraint(schema: &Value, dialect: Dialect) -> Option<Value> {
    let rewritten = Rewriter::new(schema, dialect).value(schema, 0)?;
    (dialect == Dialect::Open || rewritten["type"] == "object").then_some(rewritten)
}

/// `schema` as a tool API takes it: one object at the top, and items for each array.
pub(crate) fn parameters(schema: &Value) -> Value {
    let flatten = |node: &Value| {
        let flat = Rewriter::new(schema, Dialect::Open).flatten(node, 0);
        flat.or_else(|| node.as_object().cloned())
    };
    let mut top = flatten(schema).unwrap_or_default();
    let mut properties =
        top.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    for choice in CHOICES.iter().filter_map(|key| top.shift_remove(*key)) {
        for branch in items(&choice).filter_map(flatten) {
            for (name, field) in fields(&branch) {
                let known = properties.entry(name).or_insert_with(|| field.clone());
                if known != field {
                    *known = json!({"anyOf": [known, field]});
                }
            }
        }
    }
    top.retain(|key, _| {
        !["$schema", "$ref", "allOf", "enum", "const", "not"].contains(&key.as_str())
    });
    top.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    let mut top = top.into();
    give_items(&mut top);
    top
}

fn give_items(schema: &mut Value) {
    let Some(node) = schema.as_object_mut() else { return };
    if types(node).contains(&"array") {
        node.entry("items").or_insert_with(|| json!({}));
    }
    for (key, inner) in node {
        match (key.as_str(), inner) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(give_items);
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(list)) => {
                list.iter_mut().for_each(give_items);
            }
            ("items" | "additionalProperties", inner) => give_items(inner),
            _ => {}
        }
    }
}

struct Rewriter<'a> {
    root: &'a Value,
    dialect: Dialect,
    nodes: usize,
    /// The references that lead to the current node.
    inside: Vec<String>,
}

impl<'a> Rewriter<'a> {
    fn new(root: &'a Value, dialect: Dialect) -> Self {
        Self { root, dialect, nodes: 0, inside: vec!["#".to_owned()] }
    }

    fn value(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let outer = self.inside.len();
        let rewritten = match self.flatten(schema, depth) {
            Some(node) => self.node(node, depth),
            None if self.nodes > MOST_NODES => None,
            None => self.anything(),
        };
        self.inside.truncate(outer);
        rewritten
    }

    /// `schema` with its `$ref` and `allOf` merged in, unless they lead nowhere or in a circle.
    fn flatten(&mut self, schema: &Value, depth: usize) -> Option<Node> {
        self.nodes += 1;
        if depth > DEEPEST || self.nodes > MOST_NODES {
            return None;
        }
        let mut node = schema.as_object()?.clone();
        if let Some(Value::String(reference)) = node.shift_remove("$ref") {
            let target = self.root.pointer(reference.strip_prefix('#')?)?;
            if self.inside.contains(&reference) {
                return None;
            }
            self.inside.push(reference);
            merge(&mut node, self.flatten(target, depth + 1)?);
        }
        for part in items(&node.shift_remove("allOf").unwrap_or_default()) {
            merge(&mut node, self.flatten(part, depth + 1)?);
        }
        Some(node)
    }

    fn node(&mut self, mut node: Node, depth: usize) -> Option<Value> {
        let description = node.shift_remove("description").filter(Value::is_string);
        let is_nullable = node.shift_remove("nullable") == Some(true.into());
        let choice = CHOICES.iter().find_map(|key| node.shift_remove(*key));
        // One that only says which fields go together is left to validation.
        let only_requires = |branch: &Value| {
            branch.as_object().is_some_and(|branch| branch.keys().all(|key| key == "required"))
        };
        let choice = choice.filter(|choice| !items(choice).all(only_requires));
        let literals =
            node.get("const").map(|one| json!([one])).or_else(|| node.get("enum").cloned());

        let mut options = if let Some(literals) = literals {
            self.literals(&literals)?
        } else if let Some(choice) = choice {
            let within = |branch| self.value(&json!({"allOf": [branch, node]}), depth + 1);
            items(&choice).map(within).collect::<Option<_>>()?
        } else {
            let typed = |kind| self.typed(kind, &node, depth);
            types(&node).into_iter().map(typed).collect::<Option<_>>()?
        };
        if options.is_empty() {
            options.push(self.anything()?);
        }
        options.extend(is_nullable.then(|| json!({"type": "null"})));
        let mut rewritten = any_of(options);
        set(&mut rewritten, &["description"], description);
        Some(rewritten)
    }

    /// Services list only strings and numbers, and only of one type at a time.
    fn literals(&self, literals: &Value) -> Option<Vec<Value>> {
        let of = |is: fn(&Value) -> bool| items(literals).filter(|l| is(l)).collect::<Vec<_>>();
        if !of(|literal| literal.is_array() || literal.is_object()).is_empty() {
            return Some(vec![self.anything()?]);
        }
        let listed = [("string", of(Value::is_string)), ("number", of(Value::is_number))];
        let listed = listed.into_iter().filter(|(_, values)| !values.is_empty());
        let unlisted = [("boolean", of(Value::is_boolean)), ("null", of(Value::is_null))];
        let unlisted = unlisted.into_iter().filter(|(_, values)| !values.is_empty());
        let listed = listed.map(|(kind, values)| json!({"type": kind, "enum": values}));
        Some(listed.chain(unlisted.map(|(kind, _)| json!({"type": kind}))).collect())
    }

    fn typed(&mut self, kind: &str, node: &Node, depth: usize) -> Option<Value> {
        let mut rewritten = json!({"type": kind});
        match kind {
            "object" => return self.object(node, depth),
            "array" => rewritten["items"] = self.element(node, depth)?,
            "integer" if self.dialect == Dialect::Open => {
                for bound in ["minimum", "maximum"] {
                    // Grammars spell a bound out digit by digit, and overflow on a large one.
                    let small = node.get(bound).and_then(|n| i32::try_from(n.as_i64()?).ok());
                    set(&mut rewritten, &[bound], small);
                }
            }
            _ if kind == "integer" || TYPES.contains(&kind) => {}
            _ => return self.anything(),
        }
        Some(rewritten)
    }

    /// What any element of an array or tuple meets.
    fn element(&mut self, node: &Node, depth: usize) -> Option<Value> {
        let listed =
            ["prefixItems", "items", "additionalItems"].iter().filter_map(|key| node.get(*key));
        let schemas =
            listed.flat_map(|one| one.as_array().map_or(std::slice::from_ref(one), Vec::as_slice));
        let options = schemas.filter(|schema| **schema != false).map(|s| self.value(s, depth + 1));
        let options: Vec<_> = options.collect::<Option<_>>()?;
        if options.is_empty() { self.anything() } else { Some(any_of(options)) }
    }

    fn object(&mut self, node: &Node, depth: usize) -> Option<Value> {
        let required: Vec<_> =
            node.get("required").into_iter().flat_map(items).filter_map(Value::as_str).collect();
        let mut properties = Node::new();
        for (name, field) in fields(node).filter(|(_, field)| **field != false) {
            let mut field = self.value(field, depth + 1)?;
            if self.dialect == Dialect::Strict && !required.contains(&name.as_str()) {
                field = any_of(vec![field, json!({"type": "null"})]);
            }
            properties.insert(name.clone(), field);
        }
        let takes_nothing = depth == 0 && node.contains_key("properties");
        let is_map = properties.is_empty() && !takes_nothing;
        let is_open = CONDITIONS.iter().any(|key| node.get(*key).is_some_and(|v| *v != false))
            || node.get("additionalProperties").map_or(is_map, |more| *more != false);
        if is_open && self.dialect != Dialect::Open {
            return None;
        }
        for name in &required {
            if !properties.contains_key(*name) {
                properties.insert((*name).to_owned(), self.anything()?);
            }
        }
        let required = match self.dialect {
            Dialect::Strict => properties.keys().map(String::as_str).collect(),
            _ => required,
        };
        Some(json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": is_open,
        }))
    }

    /// Spelled out, because llama.cpp takes an empty schema to mean an object.
    fn anything(&self) -> Option<Value> {
        (self.dialect == Dialect::Open)
            .then(|| any_of(TYPES.map(|kind| json!({"type": kind})).into()))
    }
}

/// The types that `node` names, or else implies.
fn types(node: &Node) -> Vec<&str> {
    match node.get("type") {
        Some(Value::String(kind)) => vec![kind],
        Some(kinds) => items(kinds).filter_map(Value::as_str).collect(),
        None if node.contains_key("properties") => vec!["object"],
        None if node.contains_key("items") => vec!["array"],
        None => Vec::new(),
    }
}

fn fields(node: &Node) -> impl Iterator<Item = (&String, &Value)> {
    node.get("properties").and_then(Value::as_object).into_iter().flatten()
}

/// Adds what `other` asks. Where both ask something, either alone allows at least as much.
fn merge(node: &mut Node, other: Node) {
    for (key, theirs) in other {
        let is_choice = CHOICES.contains(&key.as_str());
        if is_choice && CHOICES.iter().any(|key| node.contains_key(*key)) {
            // The choice that is lost may have brought in fields.
            node.insert("additionalProperties".into(), true.into());
            continue;
        }
        match (key.as_str(), node.get_mut(&key), theirs) {
            (_, None, theirs) => drop(node.insert(key, theirs)),
            ("required", Some(Value::Array(ours)), Value::Array(mut theirs)) => {
                theirs.retain(|name| !ours.contains(name));
                ours.extend(theirs);
            }
            ("properties", Some(Value::Object(ours)), Value::Object(theirs)) => {
                for (name, field) in theirs {
                    let both = |own: &mut Value| *own = json!({"allOf": [own, field]});
                    ours.entry(name).and_modify(both).or_insert(field);
                }
            }
            ("items", Some(ours @ Value::Object(_)), theirs @ Value::Object(_)) => {
                *ours = json!({"allOf": [ours, theirs]});
            }
            _ => {}
        }
    }
}

/// One flat choice without repeats, or its only option.
fn any_of(options: Vec<Value>) -> Value {
    let (mut flat, mut description) = (Vec::new(), None);
    for option in options {
        let inner = option["anyOf"].as_array();
        description = description.or_else(|| inner.and(option.get("description").cloned()));
        for option in inner.map_or(std::slice::from_ref(&option), Vec::as_slice) {
            if !flat.contains(option) {
                flat.push(option.clone());
            }
        }
    }
    let mut choice = if flat.len() == 1 { flat.remove(0) } else { json!({"anyOf": flat}) };
    set(&mut choice, &["description"], description);
    choice
}
