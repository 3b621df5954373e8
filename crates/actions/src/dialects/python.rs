//! Python-style calls: `read_file(path="a.txt")`, alone, in a list or inside `print(…)`.

use super::{MAX_NAME_CHARS, Place, Reader, eat_name, is_name_char};
use crate::cursor::Cursor;
use crate::fault::Fault;
use crate::schema::Shape;
use crate::tags::Role;
use crate::value::{self, Node, Syntax};
use crate::{Mend, Problem};

const NAMESPACES: &[&str] = &["functions.", "default_api.", "tools."];

impl Reader<'_, '_> {
    /// Whether a tool's name starts here, followed by `(` or by tagged arguments.
    pub(super) fn named_call_follows(&self, mut cursor: Cursor<'_>) -> bool {
        let is_list = cursor.eat("[");
        if is_list {
            cursor.skip_whitespace();
        }
        // Gemma, when a server has stripped its special tokens.
        if cursor.eat("call:") {
            return self.tools.find(eat_name(&mut cursor)).is_some() && cursor.is_at(&['{', '(']);
        }
        if self.is_in_fence || self.is_marked || (is_list && self.place == Place::ReplyStart) {
            cursor.eat("print(");
            let name = eat_name(&mut cursor);
            let is_plausible = || self.is_marked || self.tools.find(name).is_some();
            return !name.is_empty() && cursor.is_at(&['(']) && is_plausible();
        }
        // Any line of prose may get here, so give up at the first letter that fits no tool.
        if self.place == Place::ReplyStart {
            cursor.eat_any(NAMESPACES);
        }
        let start = cursor;
        let mut candidate = None;
        while cursor.since(start).len() < MAX_NAME_CHARS && cursor.eat_if(is_name_char).is_some() {
            candidate = self.tools.first_starting_with(cursor.since(start));
            if candidate.is_none() {
                return false;
            }
        }
        candidate.is_some_and(|tool| tool.name == cursor.since(start))
            && (cursor.is_at(&['(']) || cursor.after_whitespace().role() == Some(Role::Key))
    }

    pub(super) fn python_list(&mut self) -> Result<(), Fault> {
        self.cursor.eat("[");
        loop {
            self.cursor.take_while(|c| c.is_whitespace() || c == ',');
            let is_over = self.cursor.eat("]") || self.cursor.role().is_some_and(Role::ends_call);
            if is_over {
                return if self.drafts.is_empty() { Err(Fault::NotACall) } else { Ok(()) };
            }
            let name = eat_name(&mut self.cursor);
            match self.cursor.peek() {
                Some('(') => self.python_call(name)?,
                Some(_) => return Err(Fault::NotACall),
                None => return Err(Fault::Truncated),
            }
        }
    }

    /// Reads from the opening parenthesis.
    pub(super) fn python_call(&mut self, name: &str) -> Result<(), Fault> {
        if name != "print" || self.tools.find(name).is_some() {
            return self.python_arguments(name);
        }
        self.cursor.eat("(");
        let name = eat_name(&mut self.cursor);
        if !self.cursor.is_at(&['(']) {
            return Err(Fault::NotACall);
        }
        self.python_arguments(name)?;
        self.cursor.skip_spaces();
        self.cursor.eat(")");
        Ok(())
    }

    fn python_arguments(&mut self, name: &str) -> Result<(), Fault> {
        // Llama calls its built-in tools as `search.call(…)`.
        let name =
            name.strip_suffix(".call").filter(|_| self.tools.find(name).is_none()).unwrap_or(name);
        name.clone_into(&mut self.name);
        let reading = value::read(&mut self.cursor, Syntax::Python);
        let mut arguments = match reading.value {
            // Without a marker this is code or a signature, not a broken call.
            Err(Fault::Expected(_)) if !self.is_marked => return Err(Fault::NotACall),
            other => other?,
        };
        let shape = self.tools.shape(name);
        let has_positional = !reading.positional.is_empty();
        let is_placed =
            !has_positional || place(reading.positional, &mut arguments, &shape).is_some();
        let draft = self.push(arguments);
        draft.mends = reading.mends;
        if !is_placed {
            draft.problems.push(Problem::whole("every argument needs its field name"));
        } else if has_positional {
            draft.mends.add(Mend::Positional);
        }
        Ok(())
    }
}

/// Names a positional argument where only one name is possible. Order is never trusted.
fn place(positional: Vec<Node>, arguments: &mut Node, shape: &Shape<'_>) -> Option<()> {
    let ([value], Node::Object(fields)) = (<[Node; 1]>::try_from(positional).ok()?, arguments)
    else {
        return None;
    };
    let required: Vec<_> = shape.required_names().collect();
    match (value, required.as_slice()) {
        (Node::Object(all), _) if all.iter().all(|(key, _)| shape.declares(key)) => {
            fields.extend(all);
        }
        (value, &[name]) => fields.insert(0, (name.to_owned(), value)),
        _ => return None,
    }
    Some(())
}
