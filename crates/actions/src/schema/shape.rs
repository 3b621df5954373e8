//! What a schema expects at one place in a value.

use serde_json::Value;

/// Bounds the walk through `$ref` and unions, which may form cycles.
const MAX_STEPS: usize = 256;

static ANYTHING: Value = Value::Bool(true);

/// The subschemas of which a value must match at least one.
///
/// A shape errs towards allowing too much. It guides mending and wording and never decides what is
/// valid, so a value that it rules out is one that the validator would refuse too.
#[derive(Debug, Clone)]
pub(crate) struct Shape<'s> {
    root: &'s Value,
    nodes: Vec<&'s Value>,
}

impl<'s> Shape<'s> {
    pub(crate) fn of(root: &'s Value) -> Self {
        Self::union(root, [root])
    }

    pub(crate) fn anything() -> Self {
        Self::of(&ANYTHING)
    }

    /// The shape of a subschema of the same document.
    pub(crate) fn within(&self, schema: &'s Value) -> Self {
        Self::union(self.root, [schema])
    }

    fn union(root: &'s Value, schemas: impl IntoIterator<Item = &'s Value>) -> Self {
        let mut shape = Self { root, nodes: Vec::new() };
        let mut steps_left = MAX_STEPS;
        for schema in schemas {
            shape.include(schema, &mut steps_left);
        }
        shape
    }

    fn include(&mut self, schema: &'s Value, steps_left: &mut usize) {
        if *steps_left == 0 {
            self.nodes.push(&ANYTHING);
            return;
        }
        *steps_left -= 1;
        let says_enough =
            ["properties", "items", "enum", "const"].iter().any(|key| schema.get(key).is_some());
        if says_enough {
            self.nodes.push(schema);
        } else if let Some(reference) = schema["$ref"].as_str() {
            let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
            self.include(target.unwrap_or(&ANYTHING), steps_left);
        } else if let Some(options) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            for option in options {
                // An option that only adds a constraint leaves the type to its parent.
                let inherits = schema.get("type").is_some()
                    && option.get("$ref").is_none()
                    && declared_types(option).is_empty();
                if inherits { self.nodes.push(schema) } else { self.include(option, steps_left) }
            }
        } else if let Some(part) = schema["allOf"].get(0) {
            self.include(part, steps_left);
        } else if schema != &Value::Bool(false) {
            self.nodes.push(schema);
        }
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = &'s Value> {
        self.nodes.iter().copied()
    }

    pub(crate) fn alternatives(&self) -> impl Iterator<Item = Self> {
        self.nodes().map(|node| Self { root: self.root, nodes: vec![node] })
    }

    fn nodes_allowing(&self, json_type: &str) -> impl Iterator<Item = &'s Value> {
        self.nodes().filter(move |node| match &node["type"] {
            Value::String(only) => only == json_type,
            Value::Array(several) => several.iter().any(|one| one == json_type),
            _ => listed_values(node)
                .is_none_or(|values| values.iter().any(|value| type_of(value) == json_type)),
        })
    }

    pub(crate) fn allows(&self, json_type: &str) -> bool {
        self.nodes_allowing(json_type).next().is_some()
    }

    /// Every value that is allowed, if the schema lists them.
    pub(crate) fn allowed_values(&self) -> Option<Vec<&'s Value>> {
        let mut values = Vec::new();
        for node in self.nodes() {
            match listed_values(node) {
                Some(listed) => values.extend(listed),
                None if node["type"] == "null" => values.push(&Value::Null),
                None => return None,
            }
        }
        Some(values)
    }

    pub(crate) fn field(&self, name: &str) -> Self {
        let schemas = self.nodes_allowing("object").map(|node| {
            let others = || node.get("additionalProperties").filter(|_| !has_patterns(node));
            node["properties"].get(name).or_else(others).unwrap_or(&ANYTHING)
        });
        Self::union(self.root, schemas)
    }

    pub(crate) fn item(&self) -> Self {
        let schemas = self.nodes_allowing("array").map(|node| {
            let is_uniform = node.get("prefixItems").is_none() && node["items"].is_object();
            if is_uniform { &node["items"] } else { &ANYTHING }
        });
        Self::union(self.root, schemas)
    }

    pub(crate) fn field_names(&self) -> impl Iterator<Item = &'s str> {
        let declared = self.nodes().filter_map(|node| node["properties"].as_object());
        declared.flat_map(|fields| fields.keys().map(String::as_str))
    }

    pub(crate) fn declares(&self, name: &str) -> bool {
        self.nodes().any(|node| node["properties"].get(name).is_some())
    }

    pub(crate) fn required_names(&self) -> impl Iterator<Item = &'s str> {
        let lists = self.nodes().filter_map(|node| node["required"].as_array());
        lists.flatten().filter_map(Value::as_str)
    }

    pub(crate) fn requires(&self, name: &str) -> bool {
        self.required_names().any(|required| required == name)
    }

    /// Whether any field is as good as another.
    pub(crate) fn is_free_form(&self) -> bool {
        !self.is_closed() && self.field_names().next().is_none()
    }

    /// Whether fields that are not declared are refused.
    pub(crate) fn is_closed(&self) -> bool {
        self.nodes_allowing("object")
            .all(|node| node["additionalProperties"] == false && !has_patterns(node))
    }
}

/// The types that a schema names, or that its `properties` or `items` suggest.
pub(crate) fn declared_types(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(only) => vec![only],
        Value::Array(several) => several.iter().filter_map(Value::as_str).collect(),
        _ if schema.get("properties").is_some() => vec!["object"],
        _ if schema.get("items").is_some() => vec!["array"],
        _ => listed_values(schema).unwrap_or_default().iter().map(type_of).collect(),
    }
}

fn listed_values(schema: &Value) -> Option<&[Value]> {
    let constant = schema.get("const").map(std::slice::from_ref);
    constant.or_else(|| schema["enum"].as_array().map(Vec::as_slice))
}

fn has_patterns(schema: &Value) -> bool {
    schema.get("patternProperties").is_some()
}

pub(super) fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
