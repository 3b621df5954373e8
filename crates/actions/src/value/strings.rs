//! Strings: where one ends, and what its backslashes mean.

use super::lookahead::{is_at_call_end, structure_resumes};
use super::{COMMAS, Reader, Syntax};
use crate::Mend;
use crate::cursor::Cursor;
use crate::fault::Fault;

/// Gemma's string delimiters, between which nothing is escaped.
const VERBATIM_DELIMITERS: [&str; 2] = ["<|\"|>", "<escape>"];
const TRIPLE_QUOTES: [&str; 2] = ["\"\"\"", "'''"];
const UNCLEAR_QUOTE: Fault = Fault::Expected("a closing quote");

pub(super) fn is_quote(c: char) -> bool {
    closing_quotes(c).is_some()
}

fn closing_quotes(opening: char) -> Option<&'static [char]> {
    Some(match opening {
        '"' => &['"'],
        '\'' => &['\''],
        '“' | '”' | '„' | '＂' => &['”', '“', '＂', '"'],
        '‘' | '’' => &['’', '‘'],
        _ => return None,
    })
}

impl<'a> Reader<'a> {
    /// Reads a string, if one starts here.
    pub(super) fn string(&mut self, allows_inner_quotes: bool) -> Result<Option<String>, Fault> {
        if let Some(text) = self.verbatim_string()? {
            return Ok(Some(text.to_owned()));
        }
        let has_raw_prefix = self.syntax == Syntax::Python
            && (self.cursor.starts_with("r\"") || self.cursor.starts_with("r'"))
            && self.cursor.eat("r");
        let Some((opening, closing)) =
            self.cursor.peek().and_then(|c| Some((c, closing_quotes(c)?)))
        else {
            return Ok(None);
        };
        let is_python_like = self.syntax == Syntax::Python || opening == '\'';
        let written = if let Some(triple) =
            TRIPLE_QUOTES.into_iter().find(|triple| !allows_inner_quotes && self.cursor.eat(triple))
        {
            self.note_literal();
            self.until(triple, true)?
        } else {
            match opening {
                '"' => {}
                '\'' => self.note_literal(),
                _ => self.mends.add(Mend::Punctuation),
            }
            self.cursor.bump();
            self.quoted(closing, allows_inner_quotes, is_python_like)?
        };
        if written.bytes().any(|byte| byte < b' ') {
            self.mends.add(Mend::RawControl);
        }
        if has_raw_prefix {
            return Ok(Some(written.to_owned()));
        }
        match unescape(written, is_python_like) {
            Ok(text) => Ok(Some(text)),
            Err(BadEscape::HalfSurrogate) => Err(Fault::Expected("a whole character after \\u")),
            Err(BadEscape::Unknown) => {
                self.mends.add(Mend::Backslashes);
                Ok(Some(written.to_owned()))
            }
        }
    }

    fn verbatim_string(&mut self) -> Result<Option<&'a str>, Fault> {
        if let Some(delimiter) = VERBATIM_DELIMITERS.into_iter().find(|it| self.cursor.eat(it)) {
            self.mends.add(Mend::Dialect);
            return self.until(delimiter, false).map(Some);
        }
        if let Some(text) = self.cursor.attempt(eat_plain_template) {
            self.mends.add(Mend::Literal);
            return Ok(Some(text));
        }
        if !self.cursor.eat("\\\"") {
            return Ok(None);
        }
        // In a string whose own quotes are escaped, a backslash could belong to either layer.
        self.mends.add(Mend::StrayEscape);
        let text = self.cursor.take_while(|c| !matches!(c, '\\' | '"'));
        if self.cursor.eat("\\\"") { Ok(Some(text)) } else { Err(self.expected("a closing quote")) }
    }

    fn until(&mut self, delimiter: &str, has_escapes: bool) -> Result<&'a str, Fault> {
        let start = self.cursor;
        loop {
            let text = self.cursor.since(start);
            if self.cursor.eat(delimiter) {
                return Ok(text);
            }
            if self.cursor.bump().ok_or(Fault::Truncated)? == '\\' && has_escapes {
                self.cursor.bump();
            }
        }
    }

    /// Reads to the closing quote, and returns the text before it as written.
    ///
    /// Inner quotes come in pairs, so the string ends at a quote that is outside every pair and
    /// after which the structure resumes.
    fn quoted(
        &mut self,
        closing: &[char],
        allows_inner_quotes: bool,
        is_python_like: bool,
    ) -> Result<&'a str, Fault> {
        let start = self.cursor;
        let mut is_in_pair = false;
        let mut has_opened_bracket = false;
        let mut has_literal_backslashes = false;
        loop {
            let plain = self.cursor.take_while(|c| c != '\\' && c != '}' && !closing.contains(&c));
            has_opened_bracket |= allows_inner_quotes && plain.contains(['{', '(']);
            let text = self.cursor.since(start);
            match self.cursor.bump().ok_or(Fault::Truncated)? {
                '}' => {
                    // The call ends here, so a closing quote was missed.
                    let next = || self.cursor.after_whitespace();
                    if allows_inner_quotes && next().is_at(&['<']) && is_at_call_end(next()) {
                        return Err(UNCLEAR_QUOTE);
                    }
                }
                '\\' => {
                    let text = self.cursor.since(start);
                    let escaped = self.cursor.bump().ok_or(Fault::Truncated)?;
                    // `"C:\Work\"` is a folder, not an escaped quote.
                    if has_literal_backslashes
                        && closing.contains(&escaped)
                        && structure_resumes(self.cursor, &self.open)
                    {
                        return Ok(text);
                    }
                    has_literal_backslashes |= simple_escape(escaped, is_python_like).is_none()
                        && !(escaped == 'u' && has_hex_digits(self.cursor));
                }
                _ if !allows_inner_quotes => return Ok(text),
                _ if is_in_pair => {
                    // Outside code or data, the `, "cwd":` of `"echo "a", "cwd": …` may be our own.
                    let may_end_string = !has_opened_bracket
                        && self.cursor.is_at(&COMMAS)
                        && structure_resumes(self.cursor, &self.open);
                    if may_end_string {
                        return Err(UNCLEAR_QUOTE);
                    }
                    is_in_pair = false;
                }
                _ if structure_resumes(self.cursor, &self.open) => return Ok(text),
                quote => {
                    self.mends.add(Mend::InnerQuotes);
                    is_in_pair = opens_pair(text.chars().next_back(), quote, self.cursor)?;
                }
            }
        }
    }
}

/// Reads a JavaScript template literal that has nothing to compute or unescape.
fn eat_plain_template<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    cursor.eat("`").then_some(())?;
    let text = cursor.take_while(|c| !matches!(c, '`' | '\\'));
    (cursor.eat("`") && !text.is_empty() && !text.contains("${")).then_some(text)
}

/// Whether an inner quote opens a pair, as opposed to being an apostrophe or an inch mark. One that
/// looks like a string's end, as in `"ls", "-la"` or `"a" + "b"`, makes the reading a guess.
fn opens_pair(before: Option<char>, quote: char, mut after: Cursor<'_>) -> Result<bool, Fault> {
    if after.starts_with(" + \"") {
        return Err(UNCLEAR_QUOTE);
    }
    let Some(before) =
        before.filter(|&c| !c.is_whitespace() && !is_quote(c) && !"([{=,:+".contains(c))
    else {
        return Ok(true);
    };
    let gap = after.take_while(|c| c.is_whitespace() || COMMAS.contains(&c));
    let is_mark =
        before.is_ascii_digit() || (matches!(quote, '\'' | '’') && before.is_alphabetic());
    if is_mark && !after.peek().is_some_and(|c| is_quote(c) && !gap.is_empty()) {
        return Ok(false);
    }
    if gap.is_empty() && !after.is_at(&['}', ']', ':']) { Ok(true) } else { Err(UNCLEAR_QUOTE) }
}

fn has_hex_digits(mut cursor: Cursor<'_>) -> bool {
    cursor.take_at_most(4, |c| c.is_ascii_hexdigit()).len() == 4
}

fn simple_escape(escaped: char, is_python_like: bool) -> Option<char> {
    Some(match escaped {
        '"' | '\\' | '/' => escaped,
        '\'' if is_python_like => escaped,
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        _ => return None,
    })
}

enum BadEscape {
    Unknown,
    HalfSurrogate,
}

fn unescape(written: &str, is_python_like: bool) -> Result<String, BadEscape> {
    let mut text = String::with_capacity(written.len());
    let mut rest = written;
    while let Some(backslash) = rest.find('\\') {
        text.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        if rest.starts_with("\\u") {
            let units: Vec<_> = std::iter::from_fn(|| take_code_unit(&mut rest)).collect();
            if units.is_empty() {
                return Err(BadEscape::Unknown);
            }
            text.push_str(&String::from_utf16(&units).map_err(|_| BadEscape::HalfSurrogate)?);
        } else {
            let escaped = rest[1..].chars().next().and_then(|c| simple_escape(c, is_python_like));
            text.push(escaped.ok_or(BadEscape::Unknown)?);
            rest = &rest[2..];
        }
    }
    text.push_str(rest);
    Ok(text)
}

fn take_code_unit(rest: &mut &str) -> Option<u16> {
    let (digits, after) = rest.strip_prefix("\\u")?.split_at_checked(4)?;
    let unit = u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
    *rest = after;
    Some(unit)
}
