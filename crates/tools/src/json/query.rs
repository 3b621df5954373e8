//! One page of the answer to a question about JSON.

use std::cmp::Ordering;
use std::io;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::{Document, Kind, Node};
use super::path::{self, Step};
use super::show::{outline, whole};
use crate::files::reading::Findings;
use crate::slow::Limit;
use crate::wording::{count, quoted};
use crate::{Failure, Report, Stored};

const LARGEST_COMPARED_MB: usize = 4;
const MOST_FIELDS: usize = 50;
const HINT_BYTES: usize = 400;
const ITEMS_BETWEEN_LOOKS_AT_THE_CLOCK: u64 = 256;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Condition {
    field: String,
    op: Op,
    value: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Op {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Contains,
    Exists,
}

/// The result of a query.
#[derive(Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Answered {
    shown: u64,
    /// Null unless all were looked at.
    matching: Option<u64>,
    next_cursor: Option<String>,
}

pub(crate) struct Query {
    name: String,
    path: Vec<Step>,
    select: Vec<(String, Vec<Step>)>,
    conditions: Vec<(Vec<Step>, Op, Value)>,
    /// The number of the first member to look at, which is all that a cursor is.
    first: u64,
}

impl Query {
    pub(crate) fn new(
        path: &str,
        select: Vec<String>,
        conditions: Vec<Condition>,
        cursor: &str,
    ) -> Result<Self, Failure> {
        if select.len().max(conditions.len()) > MOST_FIELDS {
            return Err(Failure(format!(
                "select and where take at most {MOST_FIELDS} fields each."
            )));
        }
        let field = |name: String| path::parse(&name).map(|steps| (name, steps));
        let condition =
            |it: Condition| Ok((path::parse(&it.field)?, it.op, it.value.unwrap_or_default()));
        let first = if cursor.is_empty() { Ok(0) } else { cursor.trim().parse() };
        let steps = path::parse(path)?;
        Ok(Self {
            name: if steps.is_empty() { "$".into() } else { path.to_owned() },
            path: steps,
            select: select.into_iter().map(field).collect::<Result<_, _>>()?,
            conditions: conditions.into_iter().map(condition).collect::<Result<_, Failure>>()?,
            first: first.map_err(|_| {
                Failure("That is no cursor. Copy it from the last page, or leave it out.".into())
            })?,
        })
    }

    pub(crate) fn run(&self, stored: Stored, page_bytes: usize, limit: &Limit) -> Findings {
        let mut document = Document::open(stored).map_err(|cause| {
            Failure(format!("That output is not JSON: {cause}. Call read_artifact with a pattern or a start_line."))
        })?;
        let answer = self.answer(&mut document, page_bytes, limit);
        let (mut text, report) =
            answer.map_err(|cause| Failure(format!("The query failed: {cause}.")))??;
        text.truncate(text.floor_char_boundary(page_bytes));
        Ok((text, report))
    }

    fn answer(&self, document: &mut Document, room: usize, limit: &Limit) -> io::Result<Findings> {
        let (name, top) = (&self.name, document.root());
        let node = match document.find(top, &self.path)? {
            Ok(node) => node,
            Err((taken, last)) => {
                let (step, there) =
                    (quoted(&self.path[taken]), outline(document, last, HINT_BYTES)?);
                return Ok(Err(Failure(format!(
                    "There is nothing at {name}. {step} is not in: {there}"
                ))));
            }
        };
        let is_plain = self.conditions.is_empty() && self.first == 0;
        let is_one = match node.kind {
            Kind::Scalar => true,
            Kind::Object => self.first == 0 && self.is_about(document, node)?,
            Kind::Array | Kind::Sequence => false,
        };
        if is_one && !self.admits(document, node)? {
            let result = Answered { shown: 0, matching: Some(0), next_cursor: None };
            let lead = format!("The one value at {name} does not match.");
            return Ok(Ok((String::new(), Report::new(result, "0 values".into(), lead))));
        }
        let single = match (is_one, is_plain && self.select.is_empty()) {
            (true, _) => Some(self.row(document, node, room / 2)?),
            (false, true) => whole(document, node, room)?,
            (false, false) => None,
        };
        let Some(text) = single else { return self.page(document, node, room, limit).map(Ok) };
        let size = match node.kind {
            Kind::Array => format!(", with {}", count(document.count(node)?, "item")),
            _ => String::new(),
        };
        let result = Answered { shown: 1, matching: Some(1), next_cursor: None };
        Ok(Ok((text, Report::new(result, "1 value".into(), format!("The value at {name}{size}:")))))
    }

    /// Whether the fields are an object's own, and not those of its values.
    fn is_about(&self, document: &mut Document, node: Node) -> io::Result<bool> {
        let selected = self.select.iter().map(|it| &it.1).filter(|_| self.conditions.is_empty());
        for field in
            selected.chain(self.conditions.iter().map(|it| &it.0)).filter(|it| !it.is_empty())
        {
            if document.find(node, field)?.is_ok() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn page(
        &self,
        document: &mut Document,
        node: Node,
        room: usize,
        limit: &Limit,
    ) -> io::Result<(String, Report)> {
        let (mut members, is_filtered) =
            (document.members(node, self.first)?, !self.conditions.is_empty());
        let (mut text, mut shown, mut matching, mut next, mut is_stopped) =
            (String::new(), 0, 0, None, false);
        while let Some((key, value)) = document.next(&mut members)? {
            let number = members.number - 1;
            if number % ITEMS_BETWEEN_LOOKS_AT_THE_CLOCK == 0
                && number > self.first
                && limit.is_reached()
            {
                (next, is_stopped) = (next.or(Some(number)), true);
                break;
            }
            if !self.admits(document, value)? {
                continue;
            }
            matching += 1;
            if next.is_none() {
                let label = if node.kind == Kind::Object {
                    outline(document, key, 0)?
                } else {
                    number.to_string()
                };
                let row = format!("{label}: {}\n", self.row(document, value, room / 2)?);
                if shown == 0 || text.len() + row.len() <= room {
                    (text, shown) = (text + &row, shown + 1);
                } else {
                    next = Some(number);
                }
            }
            // Only the first page goes on to count.
            if next.is_some() && (!is_filtered || self.first > 0) {
                break;
            }
        }

        let total = document.count(node)?;
        let matching = if is_filtered {
            Some(matching).filter(|_| self.first == 0 && !is_stopped)
        } else {
            Some(total)
        };
        let size = count(total, if node.kind == Kind::Object { "key" } else { "item" });
        let matches = matching
            .filter(|_| is_filtered)
            .map(|it| format!(", of which {it} match"))
            .unwrap_or_default();
        let lead = format!("{} has {size}{matches}. This page shows {shown}.", self.name);
        let result = Answered { shown, matching, next_cursor: next.map(|it| it.to_string()) };
        let mut report = Report::new(result, format!("{shown} of {size}"), lead);
        if let Some(next) = next {
            report.add_note(&format!("For more, make the same call with cursor \"{next}\"."));
        }
        let mut members = document.members(node, 0)?;
        if let (Some(0), Some((_, first))) = (matching, document.next(&mut members)?) {
            let first = outline(document, first, HINT_BYTES)?;
            report.add_note(&format!("A number never equals a string. The first is: {first}"));
        }
        if is_stopped {
            limit.mark_stopped(&mut report);
        }
        Ok((text, report))
    }

    /// The selected fields that `node` has, or else all of it.
    fn row(&self, document: &mut Document, node: Node, room: usize) -> io::Result<String> {
        if self.select.is_empty() {
            return outline(document, node, room);
        }
        let mut fields = Vec::new();
        for (name, field) in &self.select {
            if let Ok(value) = document.find(node, field)? {
                fields.push(format!(
                    "{}:{}",
                    quoted(name),
                    outline(document, value, room / self.select.len())?
                ));
            }
        }
        Ok(format!("{{{}}}", fields.join(",")))
    }

    fn admits(&self, document: &mut Document, item: Node) -> io::Result<bool> {
        for (field, op, wanted) in &self.conditions {
            let holds = match (document.find(item, field)?, op) {
                (found, Op::Exists) => found.is_ok() == (*wanted != false),
                (Err(_), _) => *op == Op::Ne,
                (Ok(found), _) => {
                    let text =
                        document.text(found, LARGEST_COMPARED_MB << 20)?.ok_or_else(|| {
                            io::Error::other(format!(
                                "a field of where is larger than {LARGEST_COMPARED_MB} MB"
                            ))
                        })?;
                    op.holds(&value(&text), wanted)
                }
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Op {
    fn holds(self, found: &Value, wanted: &Value) -> bool {
        let order = compare(found, wanted);
        match (self, found, wanted) {
            (Self::Contains, Value::String(text), Value::String(part)) => text.contains(part),
            (Self::Contains, Value::Array(items), _) => {
                items.iter().any(|item| Self::Eq.holds(item, wanted))
            }
            (Self::Contains | Self::Exists, ..) => false,
            (Self::Eq, ..) => order.is_some_and(Ordering::is_eq),
            (Self::Ne, ..) => order.is_none_or(Ordering::is_ne),
            (Self::Lt, ..) => order.is_some_and(Ordering::is_lt),
            (Self::Le, ..) => order.is_some_and(Ordering::is_le),
            (Self::Gt, ..) => order.is_some_and(Ordering::is_gt),
            (Self::Ge, ..) => order.is_some_and(Ordering::is_ge),
        }
    }
}

/// Values of different types have no order.
fn compare(one: &Value, other: &Value) -> Option<Ordering> {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => match (one.as_i128(), other.as_i128()) {
            (Some(one), Some(other)) => Some(one.cmp(&other)),
            _ => one.as_f64()?.partial_cmp(&other.as_f64()?),
        },
        (Value::String(one), Value::String(other)) => Some(one.cmp(other)),
        _ => (one == other).then_some(Ordering::Equal),
    }
}

/// Valid JSON can hold what no [`Value`] can: half of a surrogate pair, or a number such as `1e999`.
fn value(text: &[u8]) -> Value {
    serde_json::from_slice(text).unwrap_or_else(|_| match text {
        [b'"', ..] => {
            let bytes = serde_json::from_slice::<serde_bytes::ByteBuf>(text).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into()
        }
        [b'-', ..] => f64::MIN.into(),
        [b'0'..=b'9', ..] => f64::MAX.into(),
        // Equal to nothing that could be asked for.
        _ => Value::Array(vec![String::from_utf8_lossy(text).into()]),
    })
}
