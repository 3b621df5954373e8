//! Markdown in which no message, answer or output can pass for the host's words, or load anything.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::html::is_safe_link;
use super::{Block, visible};

pub(super) fn start(title: &str) -> String {
    format!("# {}\n\n", plain(title))
}

pub(super) fn block(block: &Block) -> String {
    let list = |lines: &[String], mark: &str| {
        lines.iter().map(|it| format!("- {mark}{}\n", plain(it))).collect::<Vec<_>>().concat()
    };
    match block {
        Block::Message { heading, text } => format!("## {}\n\n{}\n", plain(heading), quoted(text)),
        Block::Reply { heading, text } => format!("### {}\n\n{}\n", plain(heading), quoted(text)),
        Block::Call { has_succeeded, heading, facts, parts, .. } => {
            let mark = if *has_succeeded { '✓' } else { '✗' };
            let parts = parts
                .iter()
                .map(|it| format!("{}:\n\n{}\n", it.label, fenced(it.syntax, &it.text)));
            format!(
                "#### {mark} {}\n\n{}\n{}",
                plain(heading),
                list(facts, ""),
                parts.collect::<Vec<_>>().concat()
            )
        }
        Block::Account { heading, facts, doubts } => {
            format!("#### {heading}\n\n{}{}\n", list(facts, ""), list(doubts, "⚠ "))
        }
        Block::Aside(text) => format!("*{}*\n\n", plain(text.trim())),
    }
}

/// It is shown as Markdown, unless it has HTML, a picture or a link that could do harm.
fn quoted(text: &str) -> String {
    let quote =
        |text: &str| text.lines().map(|line| format!("> {line}\n")).collect::<Vec<_>>().concat();
    let text = visible(text);
    let shown = quote(&text);
    let is_active = |options| {
        let mut parser = Parser::new_ext(&shown, options);
        parser.reference_definitions().iter().next().is_some()
            || parser.any(|event| match event {
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => true,
                Event::Start(Tag::Link { dest_url, .. }) => !is_safe_link(&dest_url),
                _ => false,
            })
    };
    // A table's cells part what is one piece of code without.
    if is_active(Options::empty()) || is_active(Options::ENABLE_TABLES) {
        quote(&fenced("text", &text))
    } else {
        shown
    }
}

fn fenced(syntax: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}{syntax}\n{}\n{fence}\n", visible(text).trim_end_matches('\n'))
}

fn plain(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in visible(text).chars() {
        line.extend("\\`*_[]<>#&|~$!".contains(character).then_some('\\'));
        line.push(if character == '\n' { ' ' } else { character });
    }
    line
}
