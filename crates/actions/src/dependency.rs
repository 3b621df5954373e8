//! How a call says that it needs the results of earlier ones: `"after": [1]`.

use std::collections::BTreeSet;

use crate::mend::Mends;
use crate::problem::clip;
use crate::schema::Shape;
use crate::value::{Node, Scalar};
use crate::{Mend, Problem};

/// The taught key comes first.
pub(crate) const KEYS: &[&str] = &["after", "depends_on", "dependsOn"];

/// Whether a field beside a call's name lists dependencies, and is not one of the tool's own.
pub(crate) fn is_field(key: &str, value: &Node, shape: &Shape<'_>, has_wrapper: bool) -> bool {
    // `[1]` would otherwise be mended into the "1" that a tool's paging cursor accepts.
    let is_taught = || {
        let is_number =
            |it: &Node| matches!(it, Node::Word(it) if Scalar::of(it) == Scalar::Number);
        matches!(value, Node::List(items) if items.iter().all(is_number))
            && (has_wrapper || !shape.field(key).allows("array"))
    };
    KEYS.contains(&key) && (!shape.declares(key) || is_taught())
}

/// The positions and ids that are listed.
pub(crate) fn references(written: &Node) -> &[Node] {
    match written {
        Node::List(items) => items,
        Node::Word(word) if Scalar::of(word) == Scalar::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// The indexes of the calls meant, in order. A reference that fits several calls means them all.
pub(crate) fn resolve(
    written: &Node,
    earlier_ids: &[Option<String>],
    mends: &mut Mends,
) -> Result<Vec<usize>, Problem> {
    let mut indexes = BTreeSet::new();
    for reference in references(written) {
        let text = reference.as_text().unwrap_or_default();
        let position = text.trim().parse::<usize>().ok();
        let mut meant = (0..earlier_ids.len())
            .filter(|&it| position == Some(it + 1) || earlier_ids[it].as_deref() == Some(text))
            .peekable();
        if meant.peek().is_none() {
            return Err(no_such_call(text, earlier_ids.len()));
        }
        indexes.extend(meant);
    }
    let taught = indexes.iter().map(|index| Node::Word((index + 1).to_string())).collect();
    if indexes.is_empty() || *written != Node::List(taught) {
        mends.add(Mend::Envelope);
    }
    Ok(indexes.into_iter().collect())
}

fn no_such_call(reference: &str, earlier: usize) -> Problem {
    let remedy = match earlier {
        0 => "this is the first, so leave it out and give the arguments".to_owned(),
        1 => "only 1 comes before this one".to_owned(),
        _ => format!("use numbers from 1 to {earlier}"),
    };
    let reference = clip(reference);
    Problem::at(KEYS[0], format!(r#""{reference}" is not an earlier call in this reply; {remedy}"#))
}
