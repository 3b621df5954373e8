//! Calls whose tool is known beforehand, so that the model writes only the arguments.

use std::cell::Cell;

use crate::cursor::Cursor;
use crate::draft::{Draft, Source};
use crate::fault::{Fault, Form};
use crate::limits::MAX_CALL_BYTES;
use crate::mend::Mends;
use crate::value::{self, Node, Syntax};
use crate::{Call, Ending, Mend, ReplyParser, Toolset};

impl Toolset {
    /// Reads a call as a provider's native tool API gives it. Empty text is `{}`.
    ///
    /// After [`Ending::CutOff`] the call never runs, since some servers close unfinished JSON
    /// themselves. Pass that ending only for the call that the length limit may have struck.
    pub fn read_arguments(&self, tool: &str, text: &str, ending: Ending) -> Call {
        let mut mends = Mends::default();
        let mut draft = Draft::new(tool, lone_value(text, &mut mends));
        draft.mends = mends;
        self.lone_call(draft, text, ending)
    }

    /// Reads the reply to "write only the arguments of `tool` as one JSON object".
    ///
    /// The object may be fenced, follow reasoning or a lead-in, or stand in a whole call of that
    /// tool. Anything else gives a call with problems. The call is never a dependent one.
    pub fn read_filling(&self, tool: &str, reply: &str, ending: Ending) -> Call {
        let refusal = |fault| self.lone_call(Draft::new(tool, Err(fault)), reply, ending);
        let Some(found) = self.find(tool) else { return refusal(Fault::NotACall) };
        let mut calls = match ReplyParser::read_filling(self, found, reply, ending) {
            Ok(calls) => calls,
            Err(fault) => return refusal(fault),
        };
        if calls.iter().any(|call| call.name != found.name) {
            return refusal(Fault::OtherTool);
        }
        if let Some(index) = calls.iter().position(|call| !call.is_runnable()) {
            return calls.swap_remove(index);
        }
        match calls.pop() {
            Some(call) if calls.iter().all(|other| other.arguments == call.arguments) => call,
            Some(_) => refusal(Fault::Several),
            None => refusal(Fault::NotACall),
        }
    }

    fn lone_call(&self, draft: Draft, written: &str, ending: Ending) -> Call {
        let is_cut_off = ending == Ending::CutOff;
        let source = Source { written, form: Form::Arguments, is_cut_off, earlier_ids: &[] };
        draft.into_call(self, source)
    }
}

/// The one value in `text`. Some servers send it twice.
fn lone_value(text: &str, mends: &mut Mends) -> Result<Node, Fault> {
    if text.len() > MAX_CALL_BYTES {
        return Err(Fault::TooLarge);
    }
    let reach = Cell::new(0);
    let mut cursor = Cursor::new(text, &reach).after_whitespace();
    if cursor.is_at_end() {
        return Ok(Node::Object(Vec::new()));
    }
    let start = cursor;
    let reading = value::read(&mut cursor, Syntax::Json);
    let (value, written) = (reading.value?, cursor.since(start));
    mends.add_all(&reading.mends);
    value::skip_spare_brackets(&mut cursor, mends);
    cursor.skip_whitespace();
    if cursor.is_at_end() {
        return Ok(value);
    }
    if !cursor.is_at(&value::OPENING_BRACES) {
        return Err(Fault::Expected("nothing after the object"));
    }
    while cursor.eat(written) {
        cursor.skip_whitespace();
    }
    let rest = cursor.take_while(|_| true);
    if !rest.is_empty() && value::read_whole(rest).is_none_or(|(repeat, _)| repeat != value) {
        return Err(Fault::Several);
    }
    mends.add(Mend::DuplicateKey);
    Ok(value)
}
