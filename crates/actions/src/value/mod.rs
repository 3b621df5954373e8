//! The one lenient value parser, for JSON and for Python's argument lists.
//!
//! It keeps values as they were written. What they mean is for the schema to say, in `conform`.

mod lookahead;
mod strings;

use std::cell::Cell;

use crate::cursor::Cursor;
use crate::envelope::NAME_KEYS;
use crate::fault::Fault;
use crate::limits::MAX_DEPTH;
use crate::mend::Mends;
use crate::{Mend, dependency};
pub(crate) use lookahead::{eat_key, skip_spare_brackets, skip_trivia};

pub(crate) const OPENING_BRACES: [char; 2] = ['{', '｛'];
const COMMAS: [char; 3] = [',', '，', '、'];
const COLONS: [char; 2] = [':', '：'];

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Node {
    /// Anything unquoted: a number, `true`, `None`, `celsius`.
    Word(String),
    Text(String),
    /// The content of a tag, which has no type until a schema gives it one.
    Untyped(String),
    List(Vec<Node>),
    /// Fields in order, repeated keys included.
    Object(Fields),
}

pub(crate) type Fields = Vec<(String, Node)>;

impl Node {
    /// A scalar as it was written, without quotes.
    pub(crate) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Word(text) | Self::Text(text) | Self::Untyped(text) => Some(text),
            Self::List(_) | Self::Object(_) => None,
        }
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(fields) = self else { return None };
        fields.iter().find(|field| field.0 == key).map(|field| &field.1)
    }
}

/// What an unquoted word says if it is taken at face value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scalar {
    Null,
    Bool(bool),
    Number,
    Other,
}

impl Scalar {
    pub(crate) fn of(word: &str) -> Self {
        match word {
            "null" | "NULL" | "None" | "undefined" => Self::Null,
            "true" | "True" | "TRUE" => Self::Bool(true),
            "false" | "False" | "FALSE" => Self::Bool(false),
            _ if is_json_number(word) => Self::Number,
            _ => Self::Other,
        }
    }
}

fn is_json_number(word: &str) -> bool {
    let are_digits = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    are_digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && are_digits(fraction)
        && are_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    /// An argument list, from its opening parenthesis. It is read as an object.
    Python,
}

#[derive(Debug)]
pub(crate) struct Reading {
    pub(crate) value: Result<Node, Fault>,
    pub(crate) mends: Mends,
    /// Python arguments that have no name.
    pub(crate) positional: Vec<Node>,
    /// The first string under a key such as `name`, which identifies even a broken call.
    pub(crate) name: Option<String>,
    /// An outermost field such as `after`, so that even a broken call waits for its turn.
    pub(crate) after: Option<(String, Node)>,
}

/// Reads one value, leaving the cursor after it or at the fault.
///
/// The first pass ends each string at its first quote, so valid JSON means what it says. Only if
/// that fails are quotes considered as content.
pub(crate) fn read(cursor: &mut Cursor<'_>, syntax: Syntax) -> Reading {
    let (plain, plain_end) = Reader::run(*cursor, syntax, false);
    let may_hold_quotes = match plain.value {
        Err(Fault::Expected(_)) => true,
        // The start of valid JSON is unfinished, whatever another reading could make of it.
        Err(Fault::Truncated) => !plain.mends.is_empty(),
        _ => false,
    };
    let second = may_hold_quotes.then(|| Reader::run(*cursor, syntax, true));
    let (reading, end) = second.filter(|(it, _)| it.value.is_ok()).unwrap_or((plain, plain_end));
    *cursor = end;
    reading
}

/// Reads a text that should be one value and nothing else.
pub(crate) fn read_whole(text: &str) -> Option<(Node, Mends)> {
    let reach = Cell::new(0);
    let mut cursor = Cursor::new(text, &reach);
    let reading = read(&mut cursor, Syntax::Json);
    let value = reading.value.ok().filter(|_| cursor.after_whitespace().is_at_end())?;
    Some((value, reading.mends))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Container {
    Object,
    List,
    Tuple,
    Arguments,
}

impl Container {
    fn closers(self) -> [char; 2] {
        match self {
            Self::Object => ['}', '｝'],
            Self::List => [']', '］'],
            Self::Tuple | Self::Arguments => [')', '）'],
        }
    }
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    syntax: Syntax,
    allows_inner_quotes: bool,
    open: Vec<Container>,
    mends: Mends,
    positional: Vec<Node>,
    name: Option<String>,
    after: Option<(String, Node)>,
}

impl<'a> Reader<'a> {
    fn run(cursor: Cursor<'a>, syntax: Syntax, allows_inner_quotes: bool) -> (Reading, Cursor<'a>) {
        let mut reader = Self {
            cursor,
            syntax,
            allows_inner_quotes,
            open: Vec::new(),
            mends: Mends::default(),
            positional: Vec::new(),
            name: None,
            after: None,
        };
        let value = match syntax {
            Syntax::Json => reader.value(),
            Syntax::Python => reader.object(Container::Arguments),
        };
        let value = value.and_then(|value| {
            let ended_early = lookahead::has_leftovers(reader.cursor);
            if ended_early { Err(Fault::Expected("the end of the call")) } else { Ok(value) }
        });
        let Self { cursor, mends, positional, name, after, .. } = reader;
        (Reading { value, mends, positional, name, after }, cursor)
    }

    fn expected(&self, what: &'static str) -> Fault {
        if self.cursor.is_at_end() { Fault::Truncated } else { Fault::Expected(what) }
    }

    /// Records a spelling that is Python's own and JSON's mistake.
    fn note_literal(&mut self) {
        if self.syntax == Syntax::Json {
            self.mends.add(Mend::Literal);
        }
    }

    fn eat_punctuation(&mut self, spellings: &[char]) -> bool {
        let found = self.cursor.eat_if(|c| spellings.contains(&c));
        if found.is_some_and(|c| !c.is_ascii()) {
            self.mends.add(Mend::Punctuation);
        }
        found.is_some()
    }

    fn skip_trivia(&mut self) {
        lookahead::skip_trivia(&mut self.cursor, true, &mut self.mends);
    }

    fn value(&mut self) -> Result<Node, Fault> {
        self.skip_trivia();
        match self.cursor.peek() {
            Some('{') if self.cursor.starts_with("{{") => self.doubled_object(),
            Some('{' | '｛') => self.object(Container::Object),
            Some('[' | '［') => self.list(Container::List),
            Some('(') if !self.open.is_empty() => self.list(Container::Tuple),
            _ => match self.string(self.allows_inner_quotes)? {
                Some(text) => Ok(Node::Text(text)),
                None => self.word(),
            },
        }
    }

    /// `{{…}}`, as models learnt it from prompts that escaped their braces.
    fn doubled_object(&mut self) -> Result<Node, Fault> {
        self.mends.add(Mend::Brackets);
        self.cursor.bump();
        let object = self.object(Container::Object)?;
        self.cursor.eat("}");
        Ok(object)
    }

    fn word(&mut self) -> Result<Node, Fault> {
        let start = self.cursor;
        let is_word_char = |c: char| c.is_alphanumeric() || "_-+./@".contains(c);
        while !self.cursor.starts_with("//") && !self.cursor.starts_with("/*") {
            if self.cursor.eat_if(is_word_char).is_none() {
                break;
            }
        }
        let word = self.cursor.since(start);
        let scalar = Scalar::of(word);
        // In Python an unquoted word is a variable, whose value we cannot know.
        let is_text = self.syntax == Syntax::Json && word.contains(char::is_alphanumeric);
        if scalar == Scalar::Other && !is_text {
            return Err(self.expected("a value"));
        }
        if scalar != Scalar::Number && !matches!(word, "true" | "false" | "null") {
            self.note_literal();
        }
        Ok(Node::Word(word.to_owned()))
    }

    fn list(&mut self, container: Container) -> Result<Node, Fault> {
        if container == Container::Tuple {
            self.note_literal();
        }
        let mut items = Vec::new();
        self.members(container, |reader| {
            items.push(reader.value()?);
            Ok(())
        })?;
        Ok(Node::List(items))
    }

    fn object(&mut self, container: Container) -> Result<Node, Fault> {
        let mut fields = Vec::new();
        self.members(container, |reader| {
            let key = match container {
                Container::Arguments => {
                    reader.cursor.attempt(lookahead::eat_keyword).map(Into::into)
                }
                _ => Some(reader.key()?),
            };
            let value = reader.value()?;
            let Some(key) = key else {
                reader.positional.push(value);
                return Ok(());
            };
            if let (None, Node::Text(name)) = (&reader.name, &value)
                && NAME_KEYS.contains(&key.as_str())
            {
                reader.name = Some(name.clone());
            }
            if reader.open.len() == 1 && dependency::KEYS.contains(&key.as_str()) {
                reader.after = Some((key.clone(), value.clone()));
            }
            fields.push((key, value));
            Ok(())
        })?;
        Ok(Node::Object(fields))
    }

    fn key(&mut self) -> Result<String, Fault> {
        let key = if let Some(quoted) = self.string(false)? {
            quoted
        } else {
            let bare = self.cursor.take_while(lookahead::is_key_char);
            if bare.is_empty() {
                return Err(self.expected("a field name"));
            }
            self.note_literal();
            bare.to_owned()
        };
        self.skip_trivia();
        if self.eat_punctuation(&COLONS) {
            return Ok(key);
        }
        if self.cursor.eat_any(&["=>", "="]) {
            self.mends.add(Mend::Literal);
            return Ok(key);
        }
        Err(self.expected("a colon after the field name"))
    }

    /// Reads from a container's opening bracket to its end.
    fn members(
        &mut self,
        container: Container,
        mut member: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if self.open.len() == MAX_DEPTH {
            return Err(Fault::TooDeep);
        }
        self.open.push(container);
        if self.cursor.bump().is_some_and(|bracket| !bracket.is_ascii()) {
            self.mends.add(Mend::Punctuation);
        }
        self.skip_trivia();
        let mut is_closed = self.close(container);
        while !is_closed {
            member(self)?;
            is_closed = self.separator(container)?;
        }
        self.open.pop();
        Ok(())
    }

    /// Reads what follows a member, and says whether that ended the container.
    fn separator(&mut self, container: Container) -> Result<bool, Fault> {
        let member_end = self.cursor;
        let follows_quote = member_end.previous().is_some_and(strings::is_quote);
        // Right after a quote, `#` and `//` are more likely the inside of a string.
        lookahead::skip_trivia(&mut self.cursor, !follows_quote, &mut self.mends);
        if self.eat_punctuation(&COMMAS) {
            self.skip_trivia();
            // In a list, a second comma may stand for a lost item.
            while container == Container::Object && self.eat_punctuation(&COMMAS) {
                self.mends.add(Mend::Comma);
                self.skip_trivia();
            }
            let is_closed = self.close(container);
            if is_closed {
                self.mends.add(Mend::Comma);
            }
            return Ok(is_closed);
        }
        if self.close(container) {
            return Ok(true);
        }
        let is_apart = self.cursor.offset() > member_end.offset()
            || (container == Container::Object && self.cursor.is_at(&['"']));
        if (is_apart || !follows_quote) && lookahead::member_follows(self.cursor, container) {
            self.mends.add(Mend::Comma);
            return Ok(false);
        }
        if self.cursor.is_at(&['+']) {
            return Err(self.expected("the final text in one pair of quotes, with no + or code"));
        }
        Err(self.expected("a comma or a closing bracket"))
    }

    /// A closing tag, or an outer container's bracket, stands in for a missing bracket.
    fn close(&mut self, container: Container) -> bool {
        if self.eat_punctuation(&container.closers()) {
            return true;
        }
        let is_implied = self.open.iter().any(|outer| self.cursor.is_at(&outer.closers()))
            || lookahead::only_brackets_remain(self.cursor);
        if is_implied {
            self.mends.add(Mend::Brackets);
        }
        is_implied
    }
}
