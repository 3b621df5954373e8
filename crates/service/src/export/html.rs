//! One page that needs no other file, runs no script and loads nothing.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use super::story::Part;
use super::{Block, visible};

const ARTIFACT: &str = "senota://artifact/";

pub(super) fn start(title: &str) -> String {
    let (title, style) = (escaped(title), include_str!("page.css"));
    format!(
        "<!doctype html>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta name=\"referrer\" content=\"no-referrer\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n"
    )
}

pub(super) fn block(block: &Block) -> String {
    let lines = |class: &str, lines: &[String]| {
        lines
            .iter()
            .map(|it| format!("<p class=\"{class}\">{}</p>", escaped(it)))
            .collect::<Vec<_>>()
            .concat()
    };
    match block {
        Block::Message { heading, text } => {
            format!(
                "<section class=\"message\"><header>{}</header><p>{}</p></section>\n",
                escaped(heading),
                escaped(text)
            )
        }
        Block::Reply { heading, text } => {
            format!(
                "<section><header>{}</header>{}</section>\n",
                escaped(heading),
                rendered(&visible(text))
            )
        }
        Block::Call { id, has_succeeded, heading, facts, parts } => {
            let (class, mark) = if *has_succeeded { ("added", '✓') } else { ("removed", '✗') };
            let (id, heading, facts) =
                (escaped(id.as_str()), escaped(heading), lines("aside", facts));
            let parts = parts.iter().map(part).collect::<Vec<_>>().concat();
            format!(
                "<details><summary><span class=\"{class}\">{mark}</span> {heading}</summary>\
                 <div id=\"{id}\">{parts}{facts}</div></details>\n"
            )
        }
        Block::Account { heading, facts, doubts } => {
            format!(
                "<aside><header>{heading}</header>{}{}</aside>\n",
                lines("aside", facts),
                lines("doubt", doubts)
            )
        }
        Block::Aside(text) => format!("<p class=\"aside\">{}</p>\n", escaped(text)),
    }
}

fn part(Part { label, syntax, text }: &Part) -> String {
    let line = |line: &str| match (*syntax, line.chars().next()) {
        ("diff", Some('+')) => format!("<span class=\"added\">{}</span>", escaped(line)),
        ("diff", Some('-')) => format!("<span class=\"removed\">{}</span>", escaped(line)),
        _ => escaped(line),
    };
    format!(
        "<header>{label}</header><pre>\n{}</pre>",
        text.split_inclusive('\n').map(line).collect::<String>()
    )
}

pub(super) fn is_safe_link(address: &str) -> bool {
    ["https://", "http://", "mailto:", ARTIFACT].iter().any(|start| address.starts_with(start))
}

/// HTML stays text, a picture becomes a link to it, and a citation leads to its call.
fn rendered(markdown: &str) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let events = Parser::new_ext(markdown, options).flat_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => vec![Event::Text(text)],
        Event::Start(
            Tag::Link { link_type, dest_url, title, id }
            | Tag::Image { link_type, dest_url, title, id },
        ) => {
            let address = if link_type == LinkType::Email || is_safe_link(&dest_url) {
                dest_url.replacen(ARTIFACT, "#", 1)
            } else {
                "#".into()
            };
            vec![Event::Start(Tag::Link { link_type, dest_url: address.into(), title, id })]
        }
        Event::End(TagEnd::Image) => vec![Event::End(TagEnd::Link)],
        Event::Text(text) if text.contains(ARTIFACT) => {
            vec![Event::InlineHtml(with_citations(&text).into())]
        }
        event => vec![event],
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

fn with_citations(text: &str) -> String {
    let mut parts = text.split(ARTIFACT);
    let start = escaped(parts.next().unwrap_or_default());
    parts.fold(start, |html, part| {
        let (id, rest) =
            part.split_at(part.find(|it: char| !it.is_ascii_alphanumeric()).unwrap_or(part.len()));
        html + &format!("<a href=\"#{id}\">{ARTIFACT}{id}</a>{}", escaped(rest))
    })
}

fn escaped(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    // Writing to a string cannot fail.
    let _ = pulldown_cmark_escape::escape_html(&mut html, &visible(text));
    html
}
