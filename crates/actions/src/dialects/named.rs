//! Bodies that start with the tool's name, and the JSON arguments that may follow one.

use super::{Reader, eat_name, markup};
use crate::Mend;
use crate::fault::Fault;
use crate::tags::{Role, Tag};
use crate::value::{self, Node, OPENING_BRACES, Syntax};

impl Reader<'_, '_> {
    /// The body after a tag such as `<function=shell>`.
    pub(super) fn function(&mut self, tag: Tag<'_>) -> Result<(), Fault> {
        let name = tag.name().unwrap_or_default();
        name.clone_into(&mut self.name);
        let next = self.cursor.after_whitespace();
        if tag.is_self_closing() {
            self.push(Node::Object(Vec::new()));
            return Ok(());
        } else if self.cursor.is_at(&['(']) {
            self.python_call(name)?;
        } else if next.is_at(&OPENING_BRACES) || next.starts_with("```") {
            self.json_arguments()?;
        } else if self.cursor.is_at(&[' ']) && next.peek().is_some_and(char::is_alphabetic) {
            self.cursor = next;
            return Err(Fault::NotACall);
        } else {
            return self.tagged_arguments();
        }
        // The tag's own bracket may come only now.
        self.cursor.eat(">");
        Ok(())
    }

    pub(super) fn named(&mut self) -> Result<(), Fault> {
        self.cursor.eat_any(&["call:", ":"]);
        let start = self.cursor;
        let mut name = eat_name(&mut self.cursor);
        if self.cursor.role() == Some(Role::KeyEnd)
            && let Some(before_key) = self.name_before_key(name)
        {
            self.mends.add(Mend::Tag);
            (name, self.cursor) = (before_key, start);
            self.cursor.eat(name);
        }
        if self.cursor.is_at(&['(']) && !name.is_empty() {
            return self.python_call(name);
        }
        // DeepSeek V3 writes the call's type before the separator, and the name after it.
        if name == "function" && self.cursor.eat_role(Role::Separator).is_some() {
            name = eat_name(&mut self.cursor);
        }
        // Kimi numbers its calls: `functions.shell:0`.
        if let Some((bare, number)) = name.rsplit_once(':')
            && number.bytes().all(|byte| byte.is_ascii_digit())
        {
            name = bare;
        }
        if self.cursor.eat_role(Role::CallId).is_some() {
            eat_name(&mut self.cursor);
        }
        let has_separator = self.cursor.eat_role(Role::Separator).is_some();
        let next = self.cursor.after_whitespace();
        let is_markup = markup::argument_follows(next);
        let is_call = has_separator
            || is_markup
            || next.is_at(&OPENING_BRACES)
            || self.tools.find(name).is_some();
        if name.is_empty() || !is_call {
            return Err(Fault::NotACall);
        }
        name.clone_into(&mut self.name);
        if is_markup { self.tagged_arguments() } else { self.json_arguments() }
    }

    pub(super) fn json_arguments(&mut self) -> Result<(), Fault> {
        self.cursor.skip_whitespace();
        let is_fenced = self.eat_fence_opening();
        if self.cursor.role().is_some_and(Role::ends_call) {
            self.push(Node::Object(Vec::new()));
            return Ok(());
        }
        if !self.cursor.is_at(&['{', '｛', '"']) && !self.cursor.is_at_end() {
            return Err(Fault::Expected("the arguments as an object"));
        }
        let reading = value::read(&mut self.cursor, Syntax::Json);
        self.push(reading.value?).mends = reading.mends;
        self.eat_fence_closing(is_fenced);
        Ok(())
    }

    /// The tool's name in `shellcommand`, where the `<arg_key>` between the two was lost.
    fn name_before_key<'n>(&self, glued: &'n str) -> Option<&'n str> {
        let mut names =
            glued.char_indices().map(|(end, _)| glued.split_at(end)).filter(|(name, key)| {
                self.tools.named(name).is_some_and(|tool| tool.schema.shape().declares(key))
            });
        names.next().filter(|_| names.next().is_none()).map(|(name, _)| name)
    }

    pub(super) fn eat_fence_opening(&mut self) -> bool {
        let is_fenced = self.cursor.eat("```");
        if is_fenced {
            eat_name(&mut self.cursor);
            self.cursor.skip_whitespace();
        }
        is_fenced
    }

    pub(super) fn eat_fence_closing(&mut self, is_fenced: bool) {
        let mut next = self.cursor.after_whitespace();
        if is_fenced && next.eat("```") {
            self.cursor = next;
        }
    }
}
