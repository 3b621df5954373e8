//! One reading of the text so far: its open arrays and objects, and what each expects next.

use std::rc::Rc;

use super::grammar::{Array, Grammar, Object, RuleId};

/// JSON parsers refuse what is nested much deeper.
const DEEPEST: u8 = 100;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Stack {
    open: Open,
    expects: Expects,
    depth: u8,
    /// The stack as it will be once this is closed.
    outer: Option<Rc<Stack>>,
}

/// An array or object is one of those of a rule.
#[derive(Clone, PartialEq, Eq)]
enum Open {
    Nothing,
    Array { rule: RuleId, which: usize, items: usize },
    Object { rule: RuleId, which: usize, keys: Rc<[Vec<u8>]> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expects {
    Key,
    Colon(RuleId),
    Value(RuleId),
    Comma,
}

impl Stack {
    pub(super) fn start(grammar: &Grammar) -> Self {
        Self { open: Open::Nothing, expects: Expects::Value(grammar.root), depth: 0, outer: None }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.open == Open::Nothing && self.expects == Expects::Comma
    }

    /// Whether a string, number or word may start like this.
    pub(super) fn allows_start(&self, start: &[u8], grammar: &Grammar) -> bool {
        match self.expects {
            Expects::Key => self.allows_key(start, grammar),
            Expects::Value(rule) => self.depth > 0 && grammar.rules[rule].allows_start(start),
            Expects::Colon(_) | Expects::Comma => false,
        }
    }

    pub(super) fn after_scalar(&self, scalar: &[u8], grammar: &Grammar) -> Option<Self> {
        match (self.expects, &self.open) {
            (Expects::Value(rule), _) => grammar.rules[rule].allows(scalar).then(|| self.filled()),
            (Expects::Key, &Open::Object { rule, which, ref keys }) => {
                // Escapes can spell one key in many ways.
                let key =
                    serde_json::to_vec(&serde_json::from_slice::<String>(scalar).ok()?).ok()?;
                let object = &grammar.rules[rule].objects[which];
                let field = object.fields.iter().find(|field| field.key == key);
                let value = field.map_or(object.others, |field| field.rule);
                (!keys.contains(&key) && !grammar.rules[value].is_empty()).then(|| {
                    let keys = keys.iter().cloned().chain([key]).collect();
                    let open = Open::Object { rule, which, keys };
                    Self { open, ..self.expecting(Expects::Colon(value)) }
                })
            }
            _ => None,
        }
    }

    /// The readings after a bracket, colon or comma.
    pub(super) fn after_mark(&self, mark: u8, grammar: &Grammar) -> Vec<Self> {
        let next = match (mark, self.expects) {
            (b'{' | b'[', Expects::Value(rule)) => return self.opened(mark, rule, grammar),
            (b':', Expects::Colon(rule)) => Some(self.expecting(Expects::Value(rule))),
            (b',', Expects::Comma) => match self.array(grammar) {
                Some((array, items)) => Some(array.item(items))
                    .filter(|item| !grammar.rules[*item].is_empty())
                    .map(|item| self.expecting(Expects::Value(item))),
                None => self.allows_key(b"\"", grammar).then(|| self.expecting(Expects::Key)),
            },
            (b']' | b'}', _) if self.may_close(mark, grammar) => self.outer.as_deref().cloned(),
            _ => None,
        };
        next.into_iter().collect()
    }

    fn opened(&self, mark: u8, rule: RuleId, grammar: &Grammar) -> Vec<Self> {
        let outer = Some(Rc::new(self.filled()));
        let inner =
            |open, expects| Self { open, expects, depth: self.depth + 1, outer: outer.clone() };
        let (arrays, objects) = (&grammar.rules[rule].arrays, &grammar.rules[rule].objects);
        match (mark, self.depth) {
            (b'{', ..DEEPEST) => (0..objects.len())
                .map(|which| inner(Open::Object { rule, which, keys: Rc::default() }, Expects::Key))
                .collect(),
            (b'[', 1..DEEPEST) => (arrays.iter().enumerate())
                .map(|(which, array)| {
                    inner(Open::Array { rule, which, items: 0 }, Expects::Value(array.item(0)))
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    fn may_close(&self, mark: u8, grammar: &Grammar) -> bool {
        let is_between = |parts: usize| parts == 0 || self.expects == Expects::Comma;
        if mark == b']' {
            return (self.array(grammar))
                .is_some_and(|(array, items)| is_between(items) && items >= array.least);
        }
        self.object(grammar).is_some_and(|(object, keys)| {
            let mut required = object.fields.iter().filter(|field| field.is_required);
            is_between(keys.len()) && required.all(|field| keys.contains(&field.key))
        })
    }

    fn allows_key(&self, start: &[u8], grammar: &Grammar) -> bool {
        let Some((object, keys)) = self.object(grammar) else { return false };
        let has_values = |rule: RuleId| !grammar.rules[rule].is_empty();
        start.starts_with(b"\"") && has_values(object.others)
            || object.fields.iter().any(|field| {
                field.key.starts_with(start) && !keys.contains(&field.key) && has_values(field.rule)
            })
    }

    fn array<'g>(&self, grammar: &'g Grammar) -> Option<(&'g Array, usize)> {
        let Open::Array { rule, which, items } = self.open else { return None };
        Some((&grammar.rules[rule].arrays[which], items))
    }

    fn object<'g>(&self, grammar: &'g Grammar) -> Option<(&'g Object, &[Vec<u8>])> {
        let Open::Object { rule, which, keys } = &self.open else { return None };
        Some((&grammar.rules[*rule].objects[*which], keys))
    }

    /// The stack after the value that it expects.
    fn filled(&self) -> Self {
        let mut stack = self.expecting(Expects::Comma);
        if let Open::Array { items, .. } = &mut stack.open {
            *items += 1;
        }
        stack
    }

    fn expecting(&self, expects: Expects) -> Self {
        Self { expects, ..self.clone() }
    }
}
