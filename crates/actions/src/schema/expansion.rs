//! Finds a schema whose references multiply, which would take for ever to check a value against.

use std::collections::HashMap;

use serde_json::Value;

use crate::limits::{MAX_DEPTH, MAX_SUBSCHEMAS};

/// Keywords whose subschemas are all tried on the same value.
const IN_PLACE: &[&str] = &["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];

/// Whether any one value could be checked against more than [`MAX_SUBSCHEMAS`].
pub(super) fn is_excessive(root: &Value) -> bool {
    let mut expansion = Expansion { root, known: HashMap::new() };
    let mut unseen = vec![root];
    while let Some(node) = unseen.pop() {
        if expansion.of(node, 0) > MAX_SUBSCHEMAS {
            return true;
        }
        unseen.extend(node.as_array().into_iter().flatten());
        unseen.extend(node.as_object().into_iter().flat_map(|fields| fields.values()));
    }
    false
}

struct Expansion<'s> {
    root: &'s Value,
    known: HashMap<*const Value, usize>,
}

impl Expansion<'_> {
    fn of(&mut self, schema: &Value, depth: usize) -> usize {
        let pointer = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
        let target = pointer.and_then(|pointer| self.root.pointer(pointer));
        let parts = IN_PLACE.iter().filter_map(|keyword| schema.get(keyword));
        let parts = parts
            .flat_map(|part| part.as_array().map_or(std::slice::from_ref(part), Vec::as_slice));
        let mut parts = parts.chain(target).peekable();
        if parts.peek().is_none() {
            return 1;
        }
        if let Some(known) = self.known.get(&std::ptr::from_ref(schema)) {
            return *known;
        }
        if depth > 2 * MAX_DEPTH {
            return usize::MAX;
        }
        // The validator goes round a cycle once.
        self.known.insert(schema, 1);
        let total = parts.map(|part| self.of(part, depth + 1)).fold(1, usize::saturating_add);
        self.known.insert(schema, total);
        total
    }
}
