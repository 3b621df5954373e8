//! From a JSON Schema to a [`Grammar`]. What it does not understand, it allows.

use std::collections::HashMap;
use std::ptr;

use serde_json::Value;

use super::grammar::{ANYTHING, Array, Field, Grammar, NOTHING, Object, Rule, RuleId};
use super::scalar::Numbers;

/// Unions multiply. Past these limits, on all the work and on one place's, a place takes any value.
const MOST_STEPS: usize = 200_000;
const MOST_BRANCHES: usize = 1024;

/// Keywords that allow, or may declare, more fields than `properties` has.
const OPENING: [&str; 8] = [
    "additionalProperties",
    "patternProperties",
    "unevaluatedProperties",
    "minProperties",
    "if",
    "dependentSchemas",
    "dependentRequired",
    "dependencies",
];

/// Subschemas that all apply to one value, with one option chosen from each union.
#[derive(Clone, Default)]
struct Branch<'s> {
    schemas: Vec<&'s Value>,
    unread: Vec<&'s Value>,
    unions: Vec<&'s [Value]>,
    /// Whether a reference leads out of the document, to fields that are not known.
    is_partial: bool,
}

struct Compiler<'s> {
    document: &'s Value,
    rules: Vec<Rule>,
    /// By the addresses of the subschemas that a rule stands for, which ends recursion.
    known: HashMap<Vec<*const Value>, RuleId>,
    waiting: Vec<(RuleId, Vec<&'s Value>)>,
    steps: usize,
}

pub(super) fn compile(document: &Value) -> Grammar {
    let rules = vec![Rule::anything(), Rule::default()];
    let mut compiler =
        Compiler { document, rules, known: HashMap::new(), waiting: Vec::new(), steps: 0 };
    let root = compiler.rule_for(vec![document]);
    while let Some((id, schemas)) = compiler.waiting.pop() {
        compiler.rules[id] = compiler.build(schemas).unwrap_or_else(Rule::anything);
    }
    Grammar { rules: compiler.rules, root }.without_dead_ends()
}

impl<'s> Compiler<'s> {
    /// The rule for values that meet all of `schemas`. It is built later.
    fn rule_for(&mut self, schemas: Vec<&'s Value>) -> RuleId {
        if schemas.is_empty() {
            return ANYTHING;
        }
        let addresses = schemas.iter().copied().map(ptr::from_ref).collect();
        *self.known.entry(addresses).or_insert_with(|| {
            self.waiting.push((self.rules.len(), schemas));
            self.rules.push(Rule::default());
            self.rules.len() - 1
        })
    }

    /// `None` once there has been too much work.
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps += steps;
        (self.steps <= MOST_STEPS).then_some(())
    }

    fn build(&mut self, schemas: Vec<&'s Value>) -> Option<Rule> {
        let (mut rule, mut forks) = (Rule::default(), 0);
        let mut branches = vec![Branch { unread: schemas, ..Branch::default() }];
        while let Some(mut branch) = branches.pop() {
            while let Some(schema) = branch.unread.pop() {
                self.spend(1 + branch.schemas.len() / 8)?;
                branch.read(schema, self.document);
            }
            if let Some(options) = branch.unions.pop() {
                forks = Some(forks + options.len()).filter(|forks| *forks <= MOST_BRANCHES)?;
                self.spend(options.len() * (1 + branch.schemas.len() / 8))?;
                let choose = |option| Branch { unread: vec![option], ..branch.clone() };
                branches.extend(options.iter().map(choose));
            } else if !branch.schemas.contains(&&Value::Bool(false)) {
                self.add(&branch, &mut rule)?;
            }
        }
        Some(rule)
    }

    fn add(&mut self, branch: &Branch<'s>, rule: &mut Rule) -> Option<()> {
        let mut lists = (branch.each("const").map(std::slice::from_ref))
            .chain(branch.each("enum").filter_map(list))
            .collect::<Vec<_>>();
        if let Some(values) = lists.pop() {
            self.spend(values.len() * (1 + lists.iter().map(|list| list.len()).sum::<usize>()))?;
            for value in values {
                if branch.allows(type_of(value)) && lists.iter().all(|list| list.contains(value)) {
                    self.add_constant(value, rule);
                }
            }
            return Some(());
        }
        for (kind, word) in [("null", "null"), ("boolean", "true"), ("boolean", "false")] {
            rule.literals.extend(branch.allows(kind).then(|| word.into()));
        }
        rule.strings |= branch.allows("string");
        for (kind, numbers) in [("integer", Numbers::Integers), ("number", Numbers::All)] {
            if branch.allows(kind) {
                rule.numbers = rule.numbers.max(numbers);
            }
        }
        if branch.allows("array") {
            rule.arrays.push(self.array(branch)?);
        }
        if branch.allows("object") {
            rule.objects.push(self.object(branch)?);
        }
        Some(())
    }

    fn add_constant(&mut self, value: &Value, rule: &mut Rule) {
        match value {
            Value::Array(items) => {
                let first = items.iter().map(|item| self.constant(item)).collect();
                rule.arrays.push(Array {
                    first,
                    rest: NOTHING,
                    least: items.len(),
                    most: usize::MAX,
                });
            }
            Value::Object(entries) => {
                let field = |(name, value): (&String, _)| Field {
                    key: key(name),
                    rule: self.constant(value),
                    is_required: true,
                };
                let fields = entries.iter().map(field).collect();
                rule.objects.push(Object { fields, others: NOTHING });
            }
            scalar => drop(rule.literals.insert(scalar.to_string().into())),
        }
    }

    fn constant(&mut self, value: &Value) -> RuleId {
        let mut rule = Rule::default();
        self.add_constant(value, &mut rule);
        self.rules.push(rule);
        self.rules.len() - 1
    }

    fn array(&mut self, branch: &Branch<'s>) -> Option<Array> {
        // Older drafts give the first items as `items`, and the rest as `additionalItems`.
        let parts = |schema: &&'s Value| match list(&schema["items"]) {
            Some(first) => (first, schema.get("additionalItems")),
            None => (list(&schema["prefixItems"]).unwrap_or_default(), schema.get("items")),
        };
        let parts: Vec<_> = branch.schemas.iter().map(parts).collect();
        let length = parts.iter().map(|(first, _)| first.len()).max().unwrap_or(0);
        self.spend((length + 1) * parts.len())?;
        let mut item = |index: usize| {
            self.rule_for(
                parts.iter().filter_map(|(first, rest)| first.get(index).or(*rest)).collect(),
            )
        };
        let counts = |name| branch.each(name).filter_map(|count| count.as_u64()?.try_into().ok());
        Some(Array {
            first: (0..length).map(&mut item).collect(),
            rest: item(length),
            least: counts("minItems").max().unwrap_or(0),
            most: counts("maxItems").min().unwrap_or(usize::MAX),
        })
    }

    fn object(&mut self, branch: &Branch<'s>) -> Option<Object> {
        let declared = branch.each("properties").filter_map(Value::as_object).flatten();
        let mut names: HashMap<_, _> = declared.map(|(name, _)| (name.as_str(), false)).collect();
        // By the letter of JSON Schema, fields that it is silent on are allowed. No tool means that.
        let is_opened = |keyword: &&str| branch.each(keyword).any(|value| *value != false);
        let is_open = names.is_empty() || branch.is_partial || OPENING.iter().any(is_opened);
        let required = branch.each("required").filter_map(list).flatten().filter_map(Value::as_str);
        names.extend(required.map(|name| (name, true)));
        self.spend((names.len() + 1) * branch.schemas.len())?;

        // A field may escape `additionalProperties` by a pattern, and those are not matched here.
        let undeclared = |schema: &'s Value| {
            schema.get("additionalProperties").filter(|_| schema.get("patternProperties").is_none())
        };
        let schemas = branch.schemas.iter().copied();
        let field = |(name, is_required): (&str, bool)| {
            let part = |schema: &'s Value| schema["properties"].get(name).or(undeclared(schema));
            let rule = self.rule_for(schemas.clone().filter_map(part).collect());
            Field { key: key(name), rule, is_required }
        };
        let fields = names.into_iter().map(field).collect();
        let others =
            if is_open { self.rule_for(schemas.filter_map(undeclared).collect()) } else { NOTHING };
        Some(Object { fields, others })
    }
}

impl<'s> Branch<'s> {
    fn read(&mut self, schema: &'s Value, document: &'s Value) {
        if self.schemas.iter().any(|read| ptr::eq(*read, schema)) {
            return;
        }
        self.schemas.push(schema);
        if let Some(reference) = schema["$ref"].as_str() {
            let target = reference.strip_prefix('#').and_then(|pointer| document.pointer(pointer));
            self.is_partial |= target.is_none();
            self.unread.extend(target);
        }
        self.unread.extend(list(&schema["allOf"]).unwrap_or_default());
        self.unions.extend(["anyOf", "oneOf"].iter().filter_map(|union| list(&schema[union])));
    }

    fn each(&self, keyword: &str) -> impl Iterator<Item = &'s Value> {
        self.schemas.iter().filter_map(move |schema| schema.get(keyword))
    }

    fn allows(&self, kind: &str) -> bool {
        const TYPES: [&str; 7] =
            ["null", "boolean", "string", "integer", "number", "array", "object"];
        let covers = |name: &Value| {
            name == kind || name == "number" && kind == "integer" || TYPES.iter().all(|t| name != t)
        };
        self.each("type")
            .all(|types| list(types).map_or(covers(types), |all| all.iter().any(covers)))
    }
}

fn list(value: &Value) -> Option<&[Value]> {
    value.as_array().map(Vec::as_slice)
}

fn key(name: &str) -> Vec<u8> {
    Value::from(name).to_string().into()
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::String(_) => "string",
        Value::Number(_) if value.as_f64().is_some_and(|number| number.fract() == 0.0) => "integer",
        Value::Number(_) => "number",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
