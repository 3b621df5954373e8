//! Line diffs that take bounded time.

use std::time::Duration;

use similar::{DiffOp, TextDiff, TextDiffConfig};

/// After this the diff is still true, only longer than it need be.
const TIME_LIMIT: Duration = Duration::from_millis(500);

/// The unified diff of a file. `before` is `None` for a new one.
pub fn unified(path: &str, before: Option<&[u8]>, after: &[u8]) -> String {
    let old_path = if before.is_some() { path } else { "/dev/null" };
    let before = String::from_utf8_lossy(before.unwrap_or_default());
    let after = String::from_utf8_lossy(after);
    let hunks = bounded().diff_lines(&*before, &*after).unified_diff().to_string();
    format!("--- {old_path}\n+++ {path}\n{hunks}")
}

/// How the LF-separated lines of `before` become those of `after`.
pub fn line_changes(before: &[u8], after: &[u8]) -> Vec<DiffOp> {
    let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
    let [before, after] = [&before, &after].map(|text| text.split('\n').collect::<Vec<_>>());
    bounded().diff_slices(&before, &after).ops().to_vec()
}

fn bounded() -> TextDiffConfig {
    let mut config = TextDiff::configure();
    config.timeout(TIME_LIMIT);
    config
}
