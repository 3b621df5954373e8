//! A tool as text in a prompt.

use std::collections::HashSet;
use std::fmt::Write;

use serde_json::Value;

use crate::ToolSpec;
use crate::schema::{Shape, declared_types};

/// Deeper values are named by their type alone, which also ends recursive schemas.
const SHOWN_DEPTH: usize = 4;
const DOCUMENTED_DEPTH: usize = 8;
/// References let a small schema describe a huge value. Its text may take this many times the
/// schema's own size, plus a little.
const GROWTH: usize = 8;
const FREE_BYTES: usize = 4096;
/// What a signature leaves out, as a schema spells it and as a prompt does.
const NOTED_KEYWORDS: &[(&str, &str)] = &[
    ("default", "default"),
    ("format", "format"),
    ("pattern", "pattern"),
    ("minimum", "at least"),
    ("exclusiveMinimum", "more than"),
    ("maximum", "at most"),
    ("exclusiveMaximum", "less than"),
    ("multipleOf", "multiple of"),
    ("minLength", "min length"),
    ("maxLength", "max length"),
    ("minItems", "min items"),
    ("maxItems", "max items"),
];

/// One compact line such as `read_file(path, start_line?: int): Read a text file.`
///
/// A field without a type is a string, and `?` marks one that may be left out.
pub fn signature(tool: &ToolSpec) -> String {
    let shape = Shape::of(&tool.input_schema);
    let parameters = deepest_that_fits(tool, SHOWN_DEPTH, |writer| {
        let each: Option<Vec<_>> = shape.alternatives().map(|one| writer.fields(&one, 0)).collect();
        Some(each?.join(" | "))
    });
    let head = format!("{}({})", tool.name, parameters.as_deref().unwrap_or("…"));
    let description = one_line(&tool.description);
    if description.is_empty() { head } else { format!("{head}: {description}") }
}

/// The [`signature`], then an indented line for each field with a description, default, format or
/// bounds, such as `  attendees[].email: Address. (format "email")`.
pub fn documented_signature(tool: &ToolSpec) -> String {
    let notes = deepest_that_fits(tool, DOCUMENTED_DEPTH, |writer| {
        let mut lines = Vec::new();
        writer.document(&Shape::of(&tool.input_schema), "", &mut Vec::new(), &mut lines)?;
        Some(distinct(lines).concat())
    });
    signature(tool) + &notes.unwrap_or_default()
}

fn deepest_that_fits(
    tool: &ToolSpec,
    max_depth: usize,
    write: impl Fn(&mut Writer) -> Option<String>,
) -> Option<String> {
    let budget = GROWTH * tool.input_schema.to_string().len() + FREE_BYTES;
    (0..=max_depth).rev().find_map(|max_depth| write(&mut Writer { max_depth, budget }))
}

/// Its methods give `None` once the budget of bytes written and schemas visited is spent.
struct Writer {
    max_depth: usize,
    budget: usize,
}

impl Writer {
    fn spend(&mut self, cost: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(cost + 1)?;
        Some(())
    }

    fn fields(&mut self, object: &Shape<'_>, depth: usize) -> Option<String> {
        let required: HashSet<_> = object.required_names().collect();
        self.spend(object.required_names().count())?;
        let field = |name: &str| {
            self.spend(name.len())?;
            let optional = !required.contains(name);
            let mut types = if self.max_depth == 0 {
                vec!["any".to_owned()]
            } else {
                self.type_names(&object.field(name), depth + 1)?
            };
            // Leaving a field out says the same as null, in fewer tokens.
            if optional && types.len() > 1 {
                types.retain(|name| name != "null");
            }
            let mark = if optional { "?" } else { "" };
            if types == ["string"] {
                return Some(format!("{name}{mark}"));
            }
            Some(format!("{name}{mark}: {}", types.join("|")))
        };
        Some(object.field_names().map(field).collect::<Option<Vec<_>>>()?.join(", "))
    }

    fn type_names(&mut self, shape: &Shape<'_>, depth: usize) -> Option<Vec<String>> {
        self.spend(shape.nodes().count())?;
        let mut names = Vec::new();
        for one in shape.alternatives() {
            let own: Vec<_> = if let Some(values) = one.allowed_values() {
                let values: Vec<_> = values.into_iter().map(Value::to_string).collect();
                self.spend(values.iter().map(String::len).sum())?;
                values
            } else {
                let types = one.nodes().flat_map(declared_types);
                types.map(|it| self.type_name(it, &one, depth)).collect::<Option<_>>()?
            };
            if own.is_empty() {
                return Some(vec!["any".to_owned()]);
            }
            names.extend(own);
        }
        Some(distinct(names))
    }

    fn type_name(&mut self, json_type: &str, shape: &Shape<'_>, depth: usize) -> Option<String> {
        self.spend(json_type.len())?;
        let is_shown = depth < self.max_depth;
        Some(match json_type {
            "integer" => "int".to_owned(),
            "boolean" => "bool".to_owned(),
            "array" if is_shown => match self.type_names(&shape.item(), depth + 1)?.as_slice() {
                [item] => format!("{item}[]"),
                items => format!("({})[]", items.join("|")),
            },
            "object" if is_shown && shape.field_names().next().is_some() => {
                format!("{{{}}}", self.fields(shape, depth)?)
            }
            other => other.to_owned(),
        })
    }

    /// Adds the lines for all that lies within `shape`. A schema inside itself is not repeated.
    fn document<'s>(
        &mut self,
        shape: &Shape<'s>,
        path: &str,
        enclosing: &mut Vec<&'s Value>,
        lines: &mut Vec<String>,
    ) -> Option<()> {
        for node in shape.nodes() {
            if enclosing.len() == self.max_depth
                || enclosing.iter().any(|outer| std::ptr::eq(*outer, node))
            {
                continue;
            }
            enclosing.push(node);
            let dot = if path.is_empty() { "" } else { "." };
            let fields = node["properties"].as_object().into_iter().flatten();
            let fields = fields.map(|(name, schema)| (format!("{path}{dot}{name}"), schema));
            let items = node.get("items").map(|schema| (format!("{path}[]"), schema));
            for (path, schema) in fields.chain(items) {
                let inner = shape.within(schema);
                self.spend(path.len() + inner.nodes().count())?;
                let note = self.note(schema, &inner)?;
                if !note.is_empty() {
                    lines.push(format!("\n  {}:{note}", one_line(&path)));
                }
                self.document(&inner, &path, enclosing, lines)?;
            }
            enclosing.pop();
        }
        Some(())
    }

    /// What is written beside a reference or a union comes before what they lead to.
    fn note<'s>(&mut self, schema: &'s Value, shape: &Shape<'s>) -> Option<String> {
        let find = |keyword: &str| {
            let mut found = [schema].into_iter().chain(shape.nodes()).map(|node| &node[keyword]);
            found.find(|value| !value.is_null())
        };
        let description = find("description").and_then(Value::as_str).unwrap_or_default();
        let facts: Vec<_> = (NOTED_KEYWORDS.iter())
            .filter_map(|(keyword, words)| Some(format!("{words} {}", find(keyword)?)))
            .collect();
        self.spend(description.len() + facts.iter().map(String::len).sum::<usize>())?;
        let mut note = one_line(description);
        if !note.is_empty() {
            note.insert(0, ' ');
        }
        if !facts.is_empty() {
            write!(note, " ({})", facts.join(", ")).ok()?;
        }
        Some(note)
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn distinct(mut texts: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    texts.retain(|text| seen.insert(text.clone()));
    texts
}
