//! The host's account of a turn, in a few lines.

use console::Style;
use senota_events::{Account, Citation, Compaction, Finding, Setback};

use super::{Screen, describe};

const MOST_NAMED: usize = 5;

/// Nothing for a turn without calls or doubtful citations. `base` says which stream it is for.
pub(super) fn lines(screen: Screen, base: &Style, account: &Account) -> Vec<String> {
    let Account { succeeded, setbacks, changes, outside_undo, .. } = account;
    let line = |key: &str, name: &str, items: Vec<String>, count: u64| {
        let more = usize::try_from(count).unwrap_or(usize::MAX).saturating_sub(MOST_NAMED);
        let more = (more > 0).then(|| screen.text("change.more", &[("count", &more.to_string())]));
        let items: Vec<_> =
            items.iter().take(MOST_NAMED).map(|it| describe::shortened(it)).chain(more).collect();
        (count > 0).then(|| screen.text(&format!("account.{key}"), &[(name, &items.join(", "))]))
    };
    let ran = succeeded.iter().map(|(tool, count)| format!("{tool} ×{count}")).collect();
    let failed =
        setbacks.iter().rev().map(|Setback { what, summary, .. }| format!("{what} ({summary})"));
    let changed = changes.iter().map(|change| describe::change(screen, change)).collect();
    let has_calls = !succeeded.is_empty() || !setbacks.is_empty();
    let unchanged = || has_calls.then(|| screen.text("account.unchanged", &[]));
    let facts = [
        line("ran", "calls", ran, succeeded.len() as u64),
        line("setbacks", "calls", failed.collect(), account.setback_count),
        line("changed", "changes", changed, account.change_count)
            .or_else(|| unchanged().filter(|_| outside_undo.is_empty())),
        line("outside-undo", "paths", outside_undo.clone(), outside_undo.len() as u64),
    ];
    let facts = facts.into_iter().flatten().map(|fact| base.clone().dim().apply_to(fact));
    let doubts = account.citations.iter().filter_map(|citation| doubt(screen, citation));
    let doubts = doubts.map(|doubt| base.clone().yellow().apply_to(format!("! {doubt}")));
    facts.chain(doubts).map(|line| line.to_string()).collect()
}

fn doubt(screen: Screen, Citation { uri, quote, finding }: &Citation) -> Option<String> {
    let key = format!("account.{}", <&str>::from(finding));
    let (uri, quote) =
        (describe::shortened(uri), describe::shortened(quote.as_deref().unwrap_or_default()));
    (*finding != Finding::Holds).then(|| screen.text(&key, &[("uri", &uri), ("quote", &quote)]))
}

pub(super) fn compaction(screen: Screen, compaction: &Compaction) -> String {
    let [before, after] =
        [compaction.tokens_before, compaction.tokens_after].map(|it| it.to_string());
    screen.text("turn.compacted", &[("before", &before), ("after", &after)])
}
