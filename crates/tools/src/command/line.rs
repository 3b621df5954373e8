//! Splits a shell line into commands and words, far enough to recognise well-known ones.
//!
//! This is no boundary: the sandbox enforces whatever is concluded from it. Only a line in which
//! nothing special was seen can be covered by a rule for its first words.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

/// What a line uses beyond words and quotes, the mildest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Syntax {
    /// One command whose words are just what is written.
    #[default]
    Plain,
    /// Pipes, `&&`, `||`, `;`, globs or variables.
    Composed,
    /// Redirection, command substitution, groups, background jobs or unclosed quotes.
    Unrestricted,
}

/// A parsed line.
#[derive(Default)]
pub(crate) struct Line {
    /// The words of each command, without quotes, redirections and here-documents.
    commands: Vec<Vec<String>>,
    pub(crate) syntax: Syntax,
}

impl Line {
    pub(crate) fn parse(text: &str) -> Self {
        let mut parser = Parser {
            rest: text.trim_matches([' ', '\t', '\n']).chars().peekable(),
            line: Self::default(),
            words: Vec::new(),
            word: None,
            role: Role::Argument,
            delimiters: Vec::new(),
        };
        while let Some(character) = parser.rest.next() {
            parser.take_in(character);
        }
        parser.end_command();
        parser.line
    }

    pub(crate) fn commands(&self) -> impl Iterator<Item = Vec<&str>> {
        self.commands.iter().map(|words| words.iter().map(String::as_str).collect())
    }
}

/// What the word being read is for.
enum Role {
    Argument,
    RedirectionTarget,
    HereDocumentDelimiter,
}

struct Parser<'a> {
    rest: Peekable<Chars<'a>>,
    line: Line,
    words: Vec<String>,
    word: Option<String>,
    role: Role,
    /// Of the here-documents that start after this line.
    delimiters: Vec<String>,
}

impl Parser<'_> {
    fn take_in(&mut self, character: char) {
        match character {
            ' ' | '\t' => self.end_word(),
            '\'' | '"' => self.quoted(character),
            '\\' => self.escaped(),
            '#' if self.word.is_none() => {
                while self.rest.next_if(|&next| next != '\n').is_some() {}
            }
            '\n' => {
                self.separator(Syntax::Composed);
                self.skip_here_documents();
            }
            ';' | '|' => self.separator(Syntax::Composed),
            '&' if self.rest.next_if_eq(&'&').is_some() => self.separator(Syntax::Composed),
            '&' | '(' | ')' | '`' => self.separator(Syntax::Unrestricted),
            '<' | '>' => self.redirection(character),
            '$' | '*' | '?' | '[' | '{' => {
                self.saw(Syntax::Composed);
                self.push(character);
            }
            _ => self.push(character),
        }
    }

    fn quoted(&mut self, quote: char) {
        self.word.get_or_insert_default();
        while let Some(character) = self.rest.next() {
            match character {
                _ if character == quote => return,
                _ if quote == '\'' => {}
                '\\' if self.rest.peek().is_some_and(|&next| "$`\"\\\n".contains(next)) => {
                    self.escaped();
                    continue;
                }
                '`' => self.saw(Syntax::Unrestricted),
                '$' if self.rest.peek() == Some(&'(') => self.saw(Syntax::Unrestricted),
                '$' => self.saw(Syntax::Composed),
                _ => {}
            }
            self.push(character);
        }
        self.saw(Syntax::Unrestricted);
    }

    fn escaped(&mut self) {
        if let Some(character) = self.rest.next().filter(|&next| next != '\n') {
            self.push(character);
        }
    }

    fn redirection(&mut self, first: char) {
        self.saw(Syntax::Unrestricted);
        // The 2 of `2>` is no argument.
        self.word.take_if(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
        self.end_word();
        let mut operator = String::from(first);
        while let Some(next) = self.rest.next_if(|&next| "<>&|-".contains(next)) {
            operator.push(next);
        }
        self.role = match operator.as_str() {
            "<<" | "<<-" => Role::HereDocumentDelimiter,
            _ => Role::RedirectionTarget,
        };
    }

    fn skip_here_documents(&mut self) {
        for delimiter in take(&mut self.delimiters) {
            while self.rest.peek().is_some() {
                let line: String = self.rest.by_ref().take_while(|&next| next != '\n').collect();
                if line.trim() == delimiter {
                    break;
                }
            }
        }
    }

    fn separator(&mut self, syntax: Syntax) {
        self.saw(syntax);
        self.end_command();
    }

    fn saw(&mut self, syntax: Syntax) {
        self.line.syntax = self.line.syntax.max(syntax);
    }

    fn push(&mut self, character: char) {
        self.word.get_or_insert_default().push(character);
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        match std::mem::replace(&mut self.role, Role::Argument) {
            Role::Argument => self.words.push(word),
            Role::RedirectionTarget => {}
            Role::HereDocumentDelimiter => self.delimiters.push(word),
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.role = Role::Argument;
        if !self.words.is_empty() {
            self.line.commands.push(take(&mut self.words));
        }
    }
}

/// The arguments that are not options.
pub(crate) fn operands<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    arguments.iter().copied().filter(|word| !word.starts_with('-')).collect()
}

/// Git's arguments from its subcommand on.
pub(crate) fn git_subcommand<'a, 'b>(mut arguments: &'a [&'b str]) -> &'a [&'b str] {
    loop {
        arguments = match arguments {
            ["-C" | "-c" | "--git-dir" | "--work-tree", _, rest @ ..] => rest,
            [option, rest @ ..] if option.starts_with('-') => rest,
            _ => return arguments,
        };
    }
}
