//! The host's account of a turn, in a few lines.

use console::Style;
use senota_events::{Account, Compaction};

use super::{Screen, describe};

const MOST_NAMED: usize = 5;

/// Nothing for a turn without calls or doubtful citations. `base` says which stream it is for.
pub(super) fn lines(screen: Screen, base: &Style, account: &Account) -> Vec<String> {
    let facts = account.facts(screen.language, MOST_NAMED, describe::shortened).into_iter();
    let facts = facts.map(|fact| base.clone().dim().apply_to(fact));
    let doubts = account.doubts(screen.language, describe::shortened).into_iter();
    let doubts = doubts.map(|doubt| base.clone().yellow().apply_to(format!("! {doubt}")));
    facts.chain(doubts).map(|line| line.to_string()).collect()
}

pub(super) fn compaction(screen: Screen, compaction: &Compaction) -> String {
    let [before, after] =
        [compaction.tokens_before, compaction.tokens_after].map(|it| it.to_string());
    screen.text("turn.compacted", &[("before", &before), ("after", &after)])
}
