//! Finds the artifacts that an answer cites, and checks its quotations against them.

use std::io::{self, BufRead};

use memchr::memmem;
use senota_events::{ArtifactUri, Citation, Code, Finding};
use senota_tools::Artifacts;

const PREFIX: &str = "senota://artifact/";
const MOST_CHECKED: usize = 64;
const MOST_LISTED: usize = 256;
const QUOTES: [(char, char); 4] = [('"', '"'), ('“', '”'), ('「', '」'), ('`', '`')];
/// What may stand between a quotation and its address, besides punctuation.
const LINKS_BEFORE: [&str; 7] = ["source", "from", "see", "in", "来源", "出自", "见"];
const LINKS_AFTER: [&str; 6] = ["says", "reads", "shows", "has", "显示", "写道"];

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
        let quote = || quote_before(before).or_else(|| quote_after(after));
        (length > 0).then(|| (&answer[at..start], quote()))
    })
}

fn quote_before(text: &str) -> Option<String> {
    let is_gap = |c: char| c.is_whitespace() || "()[]<>*_—–-:,.（）：，。".contains(c);
    // The address itself may be in backticks.
    let text = text.strip_suffix('`').unwrap_or(text);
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

fn quote_after(text: &str) -> Option<String> {
    let rest = text.trim_start_matches(['`', ')', ']', '）', ' ']);
    let link = LINKS_AFTER.iter().chain(&[":", "："]).find_map(|word| rest.strip_prefix(word))?;
    let rest = link.trim_start_matches([':', '：', ',', ' ']);
    let (quote, _) =
        QUOTES.iter().find_map(|(open, close)| rest.strip_prefix(*open)?.split_once(*close))?;
    Some(quote.to_owned())
}

/// Whether `source` has the quotation's parts, in order. An ellipsis parts them, and neither
/// white space nor the punctuation that ends a sentence counts.
fn holds(mut source: impl BufRead, quote: &str) -> io::Result<bool> {
    let squeeze = |bytes: &[u8], into: &mut Vec<u8>| {
        into.extend(bytes.iter().filter(|byte| !byte.is_ascii_whitespace()));
    };
    let (quote, mut window) = (quote.replace('…', "...").replace("[...]", "..."), Vec::new());
    for part in quote.split("...") {
        let mut wanted = Vec::new();
        squeeze(part.trim().trim_end_matches(['.', ',', '。', '，']).as_bytes(), &mut wanted);
        let finder = memmem::Finder::new(&wanted);
        let end = loop {
            if let Some(at) = finder.find(&window) {
                break at + wanted.len();
            }
            window.drain(..window.len().saturating_sub(wanted.len()));
            let bytes @ [_, ..] = source.fill_buf()? else { return Ok(false) };
            squeeze(bytes, &mut window);
            let length = bytes.len();
            source.consume(length);
        };
        window.drain(..end);
    }
    Ok(true)
}
