//! Where a reply's signed reasoning stood among its text and calls, so that it goes back there.
//!
//! The text and calls themselves are not kept, because the caller may have mended them since.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::conversation::{Call, Turn};

/// Journals store this.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Slot {
    Reasoning(Value),
    Text {
        bytes: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mark: Option<String>,
    },
    Call(Option<String>),
}

/// A piece of a turn, with its mark: a signature or a phase.
pub(crate) enum Piece<'a> {
    Reasoning(Value),
    Text(&'a str, Option<String>),
    Call(&'a Call<'a>, Option<String>),
}

#[derive(Default)]
pub(crate) struct Layout(Vec<Slot>);

impl Layout {
    pub(crate) fn reasoning(&mut self, block: Value) {
        self.0.push(Slot::Reasoning(block));
    }

    pub(crate) fn call(&mut self, mark: Option<&str>) {
        self.0.push(Slot::Call(mark.map(str::to_owned)));
    }

    /// Neighbours with the same mark are one text.
    pub(crate) fn text(&mut self, more: usize, with: Option<&str>) {
        match self.0.last_mut() {
            Some(Slot::Text { bytes, mark }) if mark.as_deref() == with => *bytes += more,
            _ if more == 0 && with.is_none() => {}
            _ => self.0.push(Slot::Text { bytes: more, mark: with.map(str::to_owned) }),
        }
    }

    /// What to store under the name of `protocol`, unless there is only text and calls.
    pub(crate) fn stored(&self, protocol: &str) -> Option<Value> {
        let is_plain =
            |slot: &Slot| matches!(slot, Slot::Text { mark: None, .. } | Slot::Call(None));
        (!self.0.iter().all(is_plain)).then(|| json!({protocol: self.0}))
    }
}

/// All of `turn`, in the order in which the model wrote it over `protocol`. A text may be empty.
pub(crate) fn pieces<'a>(turn: &'a Turn<'a>, protocol: &str) -> Vec<Piece<'a>> {
    let mut slots = turn
        .opaque
        .get(protocol)
        .and_then(|slots| Vec::deserialize(slots).ok())
        .unwrap_or_default();
    fit_text(&mut slots, turn.text);
    let (mut text, mut calls) = (turn.text, turn.calls.iter());
    let fill = |slot| match slot {
        Slot::Reasoning(block) => Some(Piece::Reasoning(block)),
        Slot::Call(mark) => Some(Piece::Call(calls.next()?, mark)),
        Slot::Text { bytes, mark } => {
            let (piece, rest) = text.split_at(bytes);
            text = rest;
            Some(Piece::Text(piece, mark))
        }
    };
    let mut pieces: Vec<_> = slots.into_iter().filter_map(fill).collect();
    pieces.extend(calls.map(|call| Piece::Call(call, None)));
    // Reasoning that leads to nothing is refused.
    let is_idle = |piece: &mut Piece<'_>| {
        matches!(piece, Piece::Reasoning(_))
            || matches!(piece, Piece::Text(t, None) if t.trim().is_empty())
    };
    while pieces.pop_if(is_idle).is_some() {}
    pieces
}

/// Makes the text slots add up to `text`. If it was rewritten, the longest takes all of it.
fn fit_text(slots: &mut Vec<Slot>, text: &str) {
    let mut lengths: Vec<_> = (slots.iter_mut())
        .filter_map(|slot| if let Slot::Text { bytes, .. } = slot { Some(bytes) } else { None })
        .collect();
    let step = |end: usize, bytes: &&mut usize| {
        end.checked_add(**bytes).filter(|end| text.is_char_boundary(*end))
    };
    if lengths.iter().try_fold(0, step) == Some(text.len()) {
        return;
    }
    lengths.sort();
    if let Some(longest) = lengths.pop() {
        *longest = text.len();
        for bytes in lengths {
            *bytes = 0;
        }
    } else {
        let first_call = slots.iter().position(|slot| matches!(slot, Slot::Call(_)));
        slots.insert(
            first_call.unwrap_or(slots.len()),
            Slot::Text { bytes: text.len(), mark: None },
        );
    }
}
