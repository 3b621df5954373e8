//! Finds the artifacts that an answer cites, and checks its quotations against them.

use std::io::{self, BufRead};

use anstream::adapter::StripBytes;
use memchr::memmem;
use senota_events::{ArtifactUri, Citation, Code, Finding};
use senota_tools::Artifacts;

const PREFIX: &str = "senota://artifact/";
const MOST_CHECKED: usize = 64;
const MOST_LISTED: usize = 256;
const QUOTES: [(char, char); 4] = [('"', '"'), ('“', '”'), ('「', '」'), ('`', '`')];
/// What may stand between a quotation and its address, besides punctuation.
const LINKS_BEFORE: [&str; 7] = ["source", "from", "see", "in", "来源", "出自", "见"];
const LINKS_AFTER: [&str; 12] = [
    "says", "said", "reads", "read", "shows", "showed", "reports", "reported", "printed", "has",
    "显示", "写道",
];
const CLOSERS: [char; 5] = ['`', ')', ']', '）', ' '];

pub(crate) async fn check(answer: &str, artifacts: &dyn Artifacts) -> Vec<Citation> {
    let mut citations: Vec<Citation> = Vec::new();
    for (uri, quote) in cited(answer) {
        if citations.iter().any(|it| it.uri == uri && it.quote.as_deref() == quote.as_deref()) {
            continue;
        }
        let finding = match citations.len() {
            MOST_LISTED.. => break,
            MOST_CHECKED.. => Finding::Unchecked,
            _ => look_up(uri, quote.clone(), artifacts).await,
        };
        citations.push(Citation { uri: uri.to_owned(), quote, finding });
    }
    citations
}

async fn look_up(uri: &str, quote: Option<String>, artifacts: &dyn Artifacts) -> Finding {
    let Ok(uri) = uri.parse::<ArtifactUri>() else { return Finding::NoSuchArtifact };
    let (content, quote) = match (artifacts.open(&uri).await, quote) {
        (Ok(stored), Some(quote)) => (stored.content, quote),
        (Ok(_), None) => return Finding::Holds,
        (Err(error), _) if error.code() == Code::ArtifactNotFound => {
            return Finding::NoSuchArtifact;
        }
        (Err(_), _) => return Finding::Unchecked,
    };
    match tokio::task::spawn_blocking(move || holds(content, &quote)).await {
        Ok(Ok(true)) => Finding::Holds,
        Ok(Ok(false)) => Finding::QuoteNotFound,
        _ => Finding::Unchecked,
    }
}

/// Each address, with the quotation that stands right before it or that it introduces.
fn cited(answer: &str) -> impl Iterator<Item = (&str, Option<String>)> {
    let mut start = 0;
    answer.match_indices(PREFIX).filter_map(move |(at, _)| {
        let id = &answer[at + PREFIX.len()..];
        let length = id.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(id.len());
        let (before, after) = (&answer[start.min(at)..at], &id[length..]);
        start = at + PREFIX.len() + length;
        let (uri, earlier) = (&answer[at..start], quote_before(before));
        // After a colon alone, a quotation may as well begin the next thought.
        let later = quote_after(after).filter(|_| {
            earlier.is_none() || !after.trim_start_matches(CLOSERS).starts_with([':', '：'])
        });
        start += later.as_ref().map_or(0, |(_, length)| *length);
        (length > 0).then(|| (uri, later.map(|(quote, _)| quote).or(earlier)))
    })
}

fn quote_before(text: &str) -> Option<String> {
    let is_gap = |c: char| c.is_whitespace() || "()[]<>*_—–-:,.（）：，。".contains(c);
    // The address itself may be in backticks.
    let text = text.strip_suffix('`').unwrap_or(text);
    // Or in a link, whose label may be the quotation or stand after it.
    let labelled = text.strip_suffix("](").and_then(|text| text.rsplit_once('['));
    let text = labelled.filter(|(_, label)| !label.ends_with(['"', '”'])).map_or(text, |it| it.0);
    let line = text.trim_end_matches(is_gap);
    let is_link = |word: &&str| {
        line.get(line.len().saturating_sub(word.len())..)
            .is_some_and(|end| end.eq_ignore_ascii_case(word))
    };
    let joiner = LINKS_BEFORE.into_iter().find(is_link).unwrap_or_default();
    let bare = line[..line.len() - joiner.len()].trim_end_matches(is_gap);
    // Code before an address more often names the command than quotes its output.
    let quoted =
        QUOTES[..3].iter().find_map(|(open, close)| bare.strip_suffix(*close)?.rsplit_once(*open));
    if let Some((_, quote)) = quoted {
        return Some(quote.to_owned());
    }
    let line =
        if bare.ends_with(|c: char| c.is_whitespace()) || joiner.is_empty() { line } else { bare };
    let mut block: Vec<_> =
        line.lines().rev().map_while(|line| line.trim_start().strip_prefix('>')).collect();
    block.reverse();
    Some(block.into_iter().map(str::trim).collect::<Vec<_>>().join(" "))
        .filter(|block| !block.is_empty())
}

/// Also says how much of `text` that takes.
fn quote_after(text: &str) -> Option<(String, usize)> {
    let rest = text.trim_start_matches(CLOSERS);
    let link = LINKS_AFTER.iter().chain(&[":", "："]).find_map(|word| rest.strip_prefix(word))?;
    let rest = link.trim_start_matches([':', '：', ',', ' ']);
    let (quote, rest) =
        QUOTES.iter().find_map(|(open, close)| rest.strip_prefix(*open)?.split_once(*close))?;
    Some((quote.to_owned(), text.len() - rest.len()))
}

/// Whether `source` has the quotation's parts, in order. An ellipsis parts them, and neither
/// white space, colours nor the punctuation that ends a sentence counts.
fn holds(mut source: impl BufRead, quote: &str) -> io::Result<bool> {
    let (quote, mut window) = (quote.replace('…', "...").replace("[...]", "..."), Vec::new());
    let (mut squeezer, mut has_ended) = (Squeezer::default(), false);
    for part in quote.split("...") {
        let (mut wanted, mut own) = (Vec::new(), Squeezer::default());
        own.push(part.trim().trim_end_matches(['.', ',', '。', '，']).as_bytes(), &mut wanted);
        own.finish(&mut wanted);
        let finder = memmem::Finder::new(&wanted);
        let end = loop {
            if let Some(at) = finder.find(&window) {
                break at + wanted.len();
            }
            if has_ended {
                return Ok(false);
            }
            window.drain(..window.len().saturating_sub(wanted.len()));
            let bytes = source.fill_buf()?;
            let length = bytes.len();
            squeezer.push(bytes, &mut window);
            source.consume(length);
            has_ended = length == 0;
            if has_ended {
                squeezer.finish(&mut window);
            }
        };
        window.drain(..end);
    }
    Ok(true)
}

/// Drops white space, and marks both ends of each number, so that `0` is not found in `10`.
#[derive(Default)]
struct Squeezer {
    escapes: StripBytes,
    is_in_number: bool,
}

impl Squeezer {
    const MARK: u8 = 0;

    fn push(&mut self, bytes: &[u8], into: &mut Vec<u8>) {
        for &byte in self.escapes.strip_next(bytes).flatten() {
            if std::mem::replace(&mut self.is_in_number, byte.is_ascii_digit())
                != byte.is_ascii_digit()
            {
                into.push(Self::MARK);
            }
            into.extend((!byte.is_ascii_whitespace()).then_some(byte));
        }
    }

    fn finish(&mut self, into: &mut Vec<u8>) {
        self.push(b" ", into);
    }
}
