//! `senota usage`.

use indicatif::HumanCount;
use senota_api::{GetUsage, Today};
use senota_events::{Result, Spent};

use crate::app::App;
use crate::cli::Usage;
use crate::terminal::{Screen, local_time, print_line, print_list};

const USUAL_ROWS: usize = 31;

pub(super) async fn run(app: &App, arguments: Usage) -> Result<()> {
    let Usage { by, session, persona, since, limit, json } = arguments;
    let most = limit.unwrap_or(if json || since.is_some() { usize::MAX } else { USUAL_ROWS });
    let query = GetUsage { by, session, persona, since, limit: None, cursor: None };
    let mut report = app.call(query.clone()).await?;
    while report.items.len() < most && report.next_cursor.is_some() {
        let next = app.call(GetUsage { cursor: report.next_cursor, ..query.clone() }).await?;
        report.items.extend(next.items);
        report.next_cursor = next.next_cursor;
    }
    let has_more = report.next_cursor.is_some() || report.items.len() > most;
    report.items.truncate(most);

    let screen = app.screen;
    print_list(screen, "usage", json, &report.items, |spent| row(screen, spent))?;
    if has_more {
        screen.note(&screen.text("usage.more", &[]));
    }
    if json {
        return Ok(());
    }
    let is_partial = |spent: &Spent| {
        [spent.unknown_tokens, spent.unknown_cost].iter().any(|n| (1..spent.requests).contains(n))
    };
    if report.items.iter().any(is_partial) {
        screen.note(&screen.text("usage.partial", &[]));
    }
    let Today { counted, cap, .. } = report.today;
    let (usd, usd_cap) = (counted.usd.to_string(), cap.usd.to_string());
    let (tokens, token_cap) = (count(counted.tokens), count(cap.tokens));
    let facts =
        [("usd", &*usd), ("usd_cap", &usd_cap), ("tokens", &tokens), ("token_cap", &token_cap)];
    print_line(&format!("\n{}", screen.text("usage.today", &facts)))
}

fn count(number: u64) -> String {
    HumanCount(number).to_string()
}

fn row(screen: Screen, spent: &Spent) -> Vec<String> {
    let sum = |known: Option<String>, missing: u64| match known {
        None => screen.text("word.unknown", &[]),
        Some(known) if missing > 0 => format!("{known}+"),
        Some(known) => known,
    };
    let usage = &spent.usage;
    vec![
        spent.key.clone().unwrap_or_else(|| screen.text("usage.no-key", &[])),
        local_time(spent.at),
        count(spent.requests),
        sum(usage.input_tokens.map(count), spent.unknown_tokens),
        sum(usage.cached_tokens.map(count), spent.unknown_tokens),
        sum(usage.output_tokens.map(count), spent.unknown_tokens),
        sum(usage.cost_usd.map(|cost| cost.to_string()), spent.unknown_cost),
    ]
}
