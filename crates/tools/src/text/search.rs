//! Finds the matching lines in a stream, in bounded memory however long its lines are.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::io::{self, Read};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkMatch};
use memchr::memrchr;

use crate::Failure;
use crate::slow::Limit;
use crate::wording::{count, quoted};

/// A longer line is searched in pieces of this size.
const PIECE: usize = 1 << 20;
/// Each piece repeats this much of the one before, so that a match across the cut is found.
const OVERLAP: usize = 4096;
/// A longer line is shown only around its matches.
const LONGEST_SHOWN: usize = 400;
const AROUND_MATCH: usize = 80;
const MOST_EXCERPTS: usize = 3;
const LARGEST_REGEX: usize = 10 << 20;

/// What a model searches for. Letter case matters only if it has a capital.
pub(crate) struct Pattern {
    text: String,
    matcher: RegexMatcher,
    /// Why it is taken as plain text, if it is.
    literal_because: Option<&'static str>,
}

impl Pattern {
    /// A regex, or plain text if it is not a valid one.
    pub(crate) fn new(text: &str) -> Result<Self, Failure> {
        Self::compile(text, None)
            .or_else(|| Self::compile(text, Some("is not a valid regex")))
            .ok_or_else(|| Failure("The pattern must be short, and on one line.".into()))
    }

    /// The plain-text reading, to try when a regex such as `f(x)` or `$5` matched nothing.
    pub(crate) fn as_plain_text(&self) -> Option<Self> {
        let differs =
            self.literal_because.is_none() && self.text.contains(|c| "([*+?^$".contains(c));
        differs.then(|| Self::compile(&self.text, Some("matched nothing as a regex")))?
    }

    fn compile(text: &str, literal_because: Option<&'static str>) -> Option<Self> {
        let build = |literal: bool| {
            let mut builder = RegexMatcherBuilder::new();
            builder.case_smart(true).multi_line(true).crlf(true).line_terminator(Some(b'\n'));
            builder.size_limit(LARGEST_REGEX).fixed_strings(literal).build(text).ok()
        };
        // The builder wraps a pattern in a group, which would make `a)(b` valid.
        if literal_because.is_none() && regex_syntax::ast::parse::Parser::new().parse(text).is_err()
        {
            return None;
        }
        let matcher = build(literal_because.is_some())?;
        Some(Self { text: text.to_owned(), matcher, literal_because })
    }

    /// Says how many lines matched in `scope`, and how the pattern was read.
    pub(crate) fn describe(&self, lines: usize, scope: &str) -> String {
        let pattern = quoted(&self.text);
        let found = if lines > 0 {
            format!("Found {} with {pattern} in {scope}.", count(lines, "line"))
        } else if self.text.contains(char::is_uppercase) {
            format!("No matches for {pattern} in {scope}. A lower-case pattern matches any case.")
        } else {
            format!("No matches for {pattern} in {scope}.")
        };
        match self.literal_because {
            Some(cause) => {
                format!("{found} The pattern {cause}, so it was searched as plain text.")
            }
            None => found,
        }
    }
}

/// A matching line. It displays as its text, or as the parts around the matches if it is long.
pub(crate) struct Hit<'a> {
    pub(crate) line: usize,
    /// False for a further piece of a very long line that has matched already.
    pub(crate) is_new_line: bool,
    piece: &'a [u8],
    /// Where `piece` starts in its line.
    offset: usize,
    matcher: &'a RegexMatcher,
}

impl Display for Hit<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let piece = self.piece.strip_suffix(b"\n").unwrap_or(self.piece);
        let piece = piece.strip_suffix(b"\r").unwrap_or(piece);
        if piece.len() <= LONGEST_SHOWN && self.offset == 0 {
            return formatter.write_str(&String::from_utf8_lossy(piece));
        }
        let mut end = 0;
        for excerpts in 0..=MOST_EXCERPTS {
            let next = self.matcher.find_at(piece, end).ok().flatten();
            let Some(found) = next.filter(|_| end < piece.len()) else { break };
            if excerpts == MOST_EXCERPTS {
                return formatter.write_str("[more matches in this line]");
            }
            let start = found.start().saturating_sub(AROUND_MATCH).max(end);
            end = (found.end() + AROUND_MATCH).min(start + LONGEST_SHOWN).min(piece.len());
            let excerpt = String::from_utf8_lossy(&piece[start..end]);
            let excerpt = excerpt.trim_matches('\u{fffd}');
            write!(formatter, "[after {} bytes] {excerpt}… ", self.offset + start)?;
        }
        Ok(())
    }
}

/// How the search of one stream ended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Searched {
    ToTheEnd,
    /// The limit was reached.
    Stopped,
}

/// Searches one stream after another, reusing its buffers.
pub(crate) struct Search<'a> {
    pattern: &'a Pattern,
    limit: &'a Limit,
    searcher: Searcher,
}

impl<'a> Search<'a> {
    pub(crate) fn new(pattern: &'a Pattern, limit: &'a Limit) -> Self {
        let searcher = SearcherBuilder::new().bom_sniffing(false).build();
        Self { pattern, limit, searcher }
    }

    pub(crate) fn run(
        &mut self,
        source: impl Read,
        each: impl FnMut(&Hit),
    ) -> io::Result<Searched> {
        let (matcher, cuts) = (&self.pattern.matcher, RefCell::default());
        let mut pieces = Pieces {
            source,
            limit: self.limit,
            stopped: false,
            cuts: &cuts,
            position: 0,
            column: 0,
            offset: 0,
            overlap: Vec::new(),
            pending: VecDeque::new(),
        };
        let mut hits = Hits { matcher, cuts: &cuts, each, last_line: 0 };
        self.searcher.search_reader(matcher, &mut pieces, &mut hits)?;
        Ok(if pieces.stopped { Searched::Stopped } else { Searched::ToTheEnd })
    }
}

/// Where a piece starts that is not the start of a line.
struct Cut {
    /// In the stream that the searcher sees.
    position: u64,
    /// In the real line.
    offset: usize,
}

/// Puts line breaks into very long lines, since the searcher holds a whole line in memory.
struct Pieces<'a, R> {
    source: R,
    limit: &'a Limit,
    stopped: bool,
    cuts: &'a RefCell<Vec<Cut>>,
    position: u64,
    /// The length of the current piece so far.
    column: usize,
    /// Where the current piece starts in its line.
    offset: usize,
    overlap: Vec<u8>,
    pending: VecDeque<u8>,
}

impl<R: Read> Read for Pieces<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.pending.is_empty() {
            return self.pending.read(buffer);
        }
        self.stopped |= self.limit.is_reached();
        if self.stopped {
            return Ok(0);
        }
        let room = buffer.len().min(PIECE - self.column);
        let length = self.source.read(&mut buffer[..room])?;
        let mut in_line = &buffer[..length];
        self.position += length as u64;
        if let Some(last_break) = memrchr(b'\n', in_line) {
            in_line = &in_line[last_break + 1..];
            (self.column, self.offset) = (0, 0);
            self.overlap.clear();
        }
        let before_overlap = (PIECE - OVERLAP).saturating_sub(self.column);
        self.overlap.extend(in_line.get(before_overlap..).unwrap_or_default());
        self.column += in_line.len();

        if self.column == PIECE {
            (self.column, self.offset) = (OVERLAP, self.offset + PIECE - OVERLAP);
            self.cuts.borrow_mut().push(Cut { position: self.position + 1, offset: self.offset });
            self.pending.push_back(b'\n');
            self.pending.extend(self.overlap.drain(..));
            self.position += self.pending.len() as u64;
        }
        Ok(length)
    }
}

/// Turns the searcher's matches in pieces back into hits in real lines.
struct Hits<'a, F> {
    matcher: &'a RegexMatcher,
    cuts: &'a RefCell<Vec<Cut>>,
    each: F,
    last_line: usize,
}

impl<F: FnMut(&Hit)> Sink for Hits<'_, F> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let (cuts, position) = (self.cuts.borrow(), found.absolute_byte_offset());
        let cuts = &cuts[..cuts.partition_point(|cut| cut.position <= position)];
        let offset = cuts.last().filter(|cut| cut.position == position).map_or(0, |cut| cut.offset);
        let piece_number = usize::try_from(found.line_number().unwrap_or(1));
        let line = piece_number.map_err(io::Error::other)? - cuts.len();
        let is_new_line = std::mem::replace(&mut self.last_line, line) != line;
        (self.each)(&Hit {
            line,
            is_new_line,
            piece: found.bytes(),
            offset,
            matcher: self.matcher,
        });
        Ok(true)
    }
}
