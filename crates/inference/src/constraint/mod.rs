//! Holds a reply to a JSON Schema, one byte at a time.
//!
//! A grammar library would fix the order of an object's fields, which a small model does not keep to,
//! and refuse schemas with keywords that it cannot enforce. Here any order will do, and such keywords
//! are left to whoever validates the reply.

mod compile;
mod grammar;
mod scalar;
mod stack;

use std::rc::Rc;

use serde_json::Value;

use self::grammar::Grammar;
use self::scalar::Quoted;
use self::stack::Stack;

/// Room for a line break and deep indentation. Without a limit a model may write nothing else.
const MOST_BLANKS: u8 = 32;
/// Unions within unions could multiply the readings of a text without end.
const MOST_READINGS: usize = 1024;

/// The start of one JSON object, which can still be finished so that it meets a schema.
#[derive(Clone)]
pub struct Constraint {
    grammar: Rc<Grammar>,
    /// One for each way in which the text so far fits the schema's unions. Never empty.
    readings: Rc<[Stack]>,
    /// The string, number or word that is being written.
    scalar: Vec<u8>,
    /// Where `scalar` stands, if it is a string.
    quoted: Option<Quoted>,
    blanks: u8,
}

impl Constraint {
    /// Any value will do as a schema. One that no object meets allows every object.
    pub fn new(schema: &Value) -> Self {
        let grammar = Rc::new(compile::compile(schema));
        let readings = Rc::new([Stack::start(&grammar)]);
        Self { grammar, readings, scalar: Vec::new(), quoted: None, blanks: MOST_BLANKS }
    }

    /// The constraint after `bytes`, if they are allowed. Nothing may follow the object.
    pub fn after(&self, bytes: &[u8]) -> Option<Self> {
        bytes.iter().try_fold(self.clone(), |text, &byte| text.push(byte))
    }

    /// Whether the object has been closed.
    pub fn is_complete(&self) -> bool {
        self.readings.iter().any(Stack::is_complete)
    }

    fn push(mut self, byte: u8) -> Option<Self> {
        if let Some(quoted) = self.quoted {
            if byte == b'"' && quoted == Quoted::Plain {
                self.scalar.push(byte);
                return self.end_scalar();
            }
            self.quoted = Some(quoted.after(byte)?);
            return self.extend_scalar(byte);
        }
        if byte.is_ascii_alphanumeric() || b"+-.".contains(&byte) {
            return self.extend_scalar(byte);
        }
        if !self.scalar.is_empty() {
            self = self.end_scalar()?;
        }
        match byte {
            b'"' => Self { quoted: Some(Quoted::Plain), ..self }.extend_scalar(byte),
            b' ' | b'\t' | b'\n' | b'\r' => (self.blanks < MOST_BLANKS && !self.is_complete())
                .then(|| Self { blanks: self.blanks + 1, ..self }),
            _ => self.advance(|stack, grammar| stack.after_mark(byte, grammar)),
        }
    }

    fn extend_scalar(mut self, byte: u8) -> Option<Self> {
        self.scalar.push(byte);
        let is_allowed = |stack: &Stack| stack.allows_start(&self.scalar, &self.grammar);
        self.readings.iter().any(is_allowed).then_some(self)
    }

    fn end_scalar(mut self) -> Option<Self> {
        let scalar = std::mem::take(&mut self.scalar);
        self.advance(|stack, grammar| stack.after_scalar(&scalar, grammar))
    }

    fn advance<I>(self, next: impl Fn(&Stack, &Grammar) -> I) -> Option<Self>
    where
        I: IntoIterator<Item = Stack>,
    {
        let mut readings = Vec::new();
        for stack in self.readings.iter().flat_map(|stack| next(stack, &self.grammar)) {
            // Readings that differed inside a value are the same again after it.
            if readings.len() < MOST_READINGS && !readings.contains(&stack) {
                readings.push(stack);
            }
        }
        let is_allowed = !readings.is_empty();
        is_allowed.then(|| Self { readings: readings.into(), quoted: None, blanks: 0, ..self })
    }
}
