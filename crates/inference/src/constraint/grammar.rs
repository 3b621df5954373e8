//! What a schema allows at each place in a value, with its references and unions worked out.

use std::collections::BTreeSet;

use super::scalar::Numbers;

/// An index into [`Grammar::rules`].
pub(super) type RuleId = usize;

pub(super) const ANYTHING: RuleId = 0;
pub(super) const NOTHING: RuleId = 1;

pub(super) struct Grammar {
    pub rules: Vec<Rule>,
    pub root: RuleId,
}

/// The values that may stand at one place.
#[derive(Default)]
pub(super) struct Rule {
    /// Single strings, numbers and words, as JSON.
    pub literals: BTreeSet<Vec<u8>>,
    pub strings: bool,
    pub numbers: Numbers,
    pub arrays: Vec<Array>,
    pub objects: Vec<Object>,
}

pub(super) struct Array {
    pub first: Vec<RuleId>,
    pub rest: RuleId,
    pub least: usize,
    pub most: usize,
}

pub(super) struct Object {
    pub fields: Vec<Field>,
    pub others: RuleId,
}

pub(super) struct Field {
    /// As JSON.
    pub key: Vec<u8>,
    pub rule: RuleId,
    pub is_required: bool,
}

impl Rule {
    pub(super) fn anything() -> Self {
        Self {
            literals: ["null", "true", "false"].map(Vec::from).into(),
            strings: true,
            numbers: Numbers::All,
            arrays: vec![Array { first: Vec::new(), rest: ANYTHING, least: 0, most: usize::MAX }],
            objects: vec![Object { fields: Vec::new(), others: ANYTHING }],
        }
    }

    pub(super) fn allows(&self, scalar: &[u8]) -> bool {
        self.strings && scalar.starts_with(b"\"")
            || self.literals.contains(scalar)
            || self.numbers.allows(scalar)
    }

    pub(super) fn allows_start(&self, start: &[u8]) -> bool {
        use std::ops::Bound::{Included, Unbounded};
        let next_literal = || self.literals.range::<[u8], _>((Included(start), Unbounded)).next();
        self.strings && start.starts_with(b"\"")
            || next_literal().is_some_and(|literal| literal.starts_with(start))
            || self.numbers.allows_start(start)
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.has_scalars() && self.arrays.is_empty() && self.objects.is_empty()
    }

    fn has_scalars(&self) -> bool {
        self.strings || self.numbers != Numbers::None || !self.literals.is_empty()
    }
}

impl Array {
    pub(super) fn item(&self, index: usize) -> RuleId {
        if index < self.most { *self.first.get(index).unwrap_or(&self.rest) } else { NOTHING }
    }

    fn can_end(&self, can_end: &[bool]) -> bool {
        let needed = self.least.min(self.first.len() + 1);
        self.least <= self.most && (0..needed).all(|index| can_end[self.item(index)])
    }
}

impl Object {
    fn can_end(&self, can_end: &[bool]) -> bool {
        self.fields.iter().all(|field| !field.is_required || can_end[field.rule])
    }
}

impl Grammar {
    /// Drops each array and object that could be opened and never closed, so that whatever is allowed
    /// can also be finished.
    pub(super) fn without_dead_ends(mut self) -> Self {
        let mut can_end: Vec<_> = self.rules.iter().map(Rule::has_scalars).collect();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            // A rule's parts mostly come after it.
            for (id, rule) in self.rules.iter().enumerate().rev() {
                if !can_end[id] {
                    can_end[id] = rule.arrays.iter().any(|array| array.can_end(&can_end))
                        || rule.objects.iter().any(|object| object.can_end(&can_end));
                    has_changed |= can_end[id];
                }
            }
        }
        for rule in &mut self.rules {
            rule.arrays.retain(|array| array.can_end(&can_end));
            rule.objects.retain(|object| object.can_end(&can_end));
        }
        if self.rules[self.root].objects.is_empty() {
            self.root = ANYTHING;
        }
        self
    }
}
